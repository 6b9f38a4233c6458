//! Runs Go templates within the limits.

use std::sync::{Arc, LazyLock};

use gotmpl::parse::{DefineNode, ListNode, Node, Parser};
use gotmpl::{MissingKey, Template};
use regex::Regex;

use super::budget::{Budget, OUTPUT_TOO_LARGE, Output};
use super::fault::Fault;
use super::prepare::Preparer;
use super::{TemplateError, value};
use crate::appset::params::Params;

const MAX_SOURCE_KIB: usize = 256;
const MAX_ELSE_IFS: usize = 150;
const MAX_BLOCKS: usize = 16;
const STACK_BYTES: usize = 32 << 20;
/// Cannot be the name of a `define`, short of an escape sequence.
const MAIN: &str = "\0";

/// The parser and the interpreter recurse, to a bounded depth that the caller's stack may have no room for.
pub fn on_large_stack<T: Send>(job: impl FnOnce() -> Result<T, TemplateError> + Send) -> Result<T, TemplateError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("template".into()).stack_size(STACK_BYTES);
        let running = thread.spawn_scoped(scope, job).map_err(Fault::NoThread)?;
        running.join().unwrap_or_else(|_| Err(Fault::Unreadable.into()))
    })
}

/// Renders strings with one set of parameters and one budget.
pub struct Renderer {
    params: gotmpl::Value,
    missing_key: MissingKey,
    budget: Arc<Budget>,
}

impl Renderer {
    /// Starts the budget's clock.
    pub fn new(params: &Params, missing_key: MissingKey) -> Self {
        Self { params: value::from_fields(params), missing_key, budget: Arc::new(Budget::start()) }
    }

    pub fn render(&self, text: &str, output: &mut Output) -> Result<String, Fault> {
        if !text.contains("{{") {
            output.push(text)?;
            return Ok(output.take());
        }
        self.compile(text)?.execute_template_fmt(output, MAIN, &self.params).map_err(explain)?;
        let mut rendered = output.take();
        // The dot that `parse` appended.
        rendered.pop();
        Ok(rendered)
    }

    fn compile(&self, text: &str) -> Result<Template, Fault> {
        check_source(text)?;
        let (main, defines) = parse(text)?;
        let defines = defines.into_iter().map(|define| (define.name, define.body));
        let mut template = Template::new("").missing_key(self.missing_key);
        let mut preparer = Preparer::default();
        for (name, mut body) in defines.chain([(MAIN.into(), main)]) {
            preparer.list(&mut body)?;
            template = template.add_parse_tree(&name, body);
        }
        Ok(template.funcs(preparer.functions(&self.budget)))
    }
}

/// The parser recurses for each `else if` and copies each `block`, with no limit of its own.
fn check_source(text: &str) -> Result<(), Fault> {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{-?\s*(else\s+(if|with)|block)").expect("the pattern is valid"));
    if text.len() > MAX_SOURCE_KIB * 1024 {
        return Err(Fault::Limit("the template", MAX_SOURCE_KIB, "KiB"));
    }
    let (blocks, else_ifs): (Vec<_>, Vec<_>) = KEYWORD.find_iter(text).partition(|at| at.as_str().ends_with("block"));
    if blocks.len() > MAX_BLOCKS || else_ifs.len() > MAX_ELSE_IFS {
        return Err(Fault::BranchLimit { else_ifs: MAX_ELSE_IFS, blocks: MAX_BLOCKS });
    }
    Ok(())
}

/// The parser accepts a missing `end`, and drops all that follows a stray one. A marker after the text comes back
/// as the last node only if neither happened. The dot keeps the marker apart from a final `{`.
fn parse(text: &str) -> Result<(ListNode, Vec<DefineNode>), Fault> {
    let marked = [text, ".{{break}}"].concat();
    let (mut main, defines) = Parser::new(&marked, "{{", "}}").and_then(Parser::parse).map_err(explain)?;
    match main.nodes.pop() {
        Some(Node::Break(at)) if at.offset > text.len() => Ok((main, defines)),
        _ => Err(Fault::Unbalanced),
    }
}

fn explain(error: gotmpl::TemplateError) -> Fault {
    use gotmpl::TemplateError::{Exec, MissingKey, RecursionLimit, Write};
    match error {
        Exec(message) => Fault::Failed(message),
        Write => OUTPUT_TOO_LARGE,
        RecursionLimit => Fault::Limit("the template", 200, "nested actions and template calls"),
        MissingKey { key } => Fault::MissingKey(key),
        other => Fault::Failed(other.to_string()),
    }
}
