//! Finds the places in an object that a jq expression selects.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::Val;
use serde::Deserialize;
use serde_json::Value;

use super::ScriptError;
use crate::manifest::json::{Path, Step};

const MAX_PATHS: usize = 100_000;
const MAX_PROGRAMS: usize = 64;
/// Filters that Argo CD's gojq has and jaq lacks, or defines otherwise.
const GOJQ_FILTERS: &str = "def env: {}; def IN(s): any(s == .; .); def IN(source; s): any(source == s; .);";

type Data = JustLut<Val>;
type Program = jaq_core::Filter<Data>;

/// Compiled expressions. Compiling takes far longer than running, and one expression is run on many objects.
#[derive(Default)]
pub struct Programs(HashMap<String, Program>);

impl Programs {
    pub fn check(&mut self, expression: &str) -> Result<(), ScriptError> {
        self.compiled(expression).map(|_| ())
    }

    /// The paths to what `del(expression)` removes in gojq. jaq's own `del` fails on a missing parent.
    pub fn paths(&mut self, expression: &str, object: &Value) -> Result<Vec<Path>, ScriptError> {
        // jaq's messages quote the values at fault, which may be a Secret's.
        let failed = || {
            let hint = "it must select fields, and [] needs a ? after it where a list may be absent";
            ScriptError::Failed(format!("the jq expression failed on this object; {hint}"))
        };
        let program = self.compiled(expression)?;
        let input = Val::deserialize(object).map_err(|_| failed())?;
        let context = Ctx::<Data>::new(&program.lut, Vars::new([]));
        let mut paths = Vec::new();
        for output in program.id.run((context, input)) {
            let output = output.map_err(|_| failed())?.to_string();
            let selectors: Vec<Selector> = serde_json::from_str(&output).map_err(|_| failed())?;
            paths.extend(locate(object, selectors).unwrap_or_default());
            if paths.len() > MAX_PATHS {
                return Err(ScriptError::Limit(format!("the jq expression selects more than {MAX_PATHS} fields")));
            }
        }
        Ok(paths)
    }

    fn compiled(&mut self, expression: &str) -> Result<&Program, ScriptError> {
        if self.0.len() > MAX_PROGRAMS {
            self.0.clear();
        }
        match self.0.entry(expression.to_owned()) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(new) => Ok(new.insert(compile(expression)?)),
        }
    }
}

fn compile(expression: &str) -> Result<Program, ScriptError> {
    let invalid = |problem: Option<String>| {
        ScriptError::Invalid(format!("not valid jq: {}", problem.as_deref().unwrap_or("it does not compile")))
    };
    // The line break ends a trailing comment.
    let code = format!("{GOJQ_FILTERS} path({}\n)", expression.trim_start_matches('\u{feff}'));
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader
        .load(&arena, File { code: code.as_str(), path: () })
        .map_err(|errors| invalid(errors.first().and_then(|(_, error)| syntax_problem(error))))?;
    let natives = jaq_core::funs::<Data>().chain(jaq_std::funs::<Data>()).chain(jaq_json::funs::<Data>());
    Compiler::<_, Data>::default().with_funs(natives).compile(modules).map_err(|errors| {
        let undefined = errors.first().and_then(|(_, names)| names.first());
        invalid(undefined.map(|(name, kind)| format!("undefined {} {name}", kind.as_str())))
    })
}

fn syntax_problem(error: &load::Error<&str>) -> Option<String> {
    let (wanted, found) = match error {
        load::Error::Lex(errors) => errors.first().map(|(wanted, found)| (wanted.as_str(), *found))?,
        load::Error::Parse(errors) => errors.first().map(|(wanted, found)| (wanted.as_str(), *found))?,
        load::Error::Io(_) => return None,
    };
    let near: String = found.chars().take_while(|character| *character != '\n').take(20).collect();
    Some(match near.as_str() {
        "" | ")" => format!("expected {wanted}"),
        near => format!("expected {wanted} at `{near}`"),
    })
}

/// One step of a path as jq reports it. Negative positions count from the end.
#[derive(Deserialize)]
#[serde(untagged)]
enum Selector {
    Field(String),
    Index(isize),
    Slice { start: Option<isize>, end: Option<isize> },
}

/// The existing places that one of jq's paths stands for: several if it ends in a slice, and never the whole object.
fn locate(object: &Value, selectors: Vec<Selector>) -> Option<Vec<Path>> {
    let (mut here, mut path) = (object, Path::new());
    let mut slice: Option<Range<usize>> = None;
    for selector in selectors {
        let items = slice.take().or_else(|| here.as_array().map(|items| 0..items.len()));
        match selector {
            Selector::Field(name) => {
                here = here.get(&name)?;
                path.push(Step::Field(name));
            }
            Selector::Index(position) => {
                let items = items?;
                let index = index_in(&items, position).filter(|index| items.contains(index))?;
                here = here.get(index)?;
                path.push(Step::Index(index));
            }
            Selector::Slice { start, end } => {
                let items = items?;
                let bound = |position: isize| index_in(&items, position).unwrap_or(0).max(items.start).min(items.end);
                slice = Some(start.map_or(items.start, bound)..end.map_or(items.end, bound));
            }
        }
    }
    match slice {
        Some(items) => Some(items.map(|index| path.iter().cloned().chain([Step::Index(index)]).collect()).collect()),
        None if path.is_empty() => None,
        None => Some(vec![path]),
    }
}

fn index_in(items: &Range<usize>, position: isize) -> Option<usize> {
    let origin = if position < 0 { items.end } else { items.start };
    origin.checked_add_signed(position)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::json::pointer;

    fn select(expression: &str) -> Result<String, ScriptError> {
        let hooks = json!([{"name": "a", "client": {"ca": 1}}, {"name": "b"}, {"name": "c", "client": {"ca": null}}]);
        let object = json!({"data": {"a.b": "hunter2"}, "hooks": hooks});
        let paths = Programs::default().paths(expression, &object)?;
        Ok(paths.iter().map(|path| pointer(path)).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn fields_items_and_slices_are_located() {
        for (expression, pointers) in [
            (r#".data."a.b" # note"#, "/data/a.b"),
            (".hooks[]?.client.ca", "/hooks/0/client/ca /hooks/2/client/ca"),
            (r#".hooks[] | select(.name | test("^b"))"#, "/hooks/1"),
            (r#".hooks[] | select(.name | IN("a", "c")) | .name"#, "/hooks/0/name /hooks/2/name"),
            (".hooks[0, -1]", "/hooks/0 /hooks/2"),
            (".hooks[1:9]", "/hooks/1 /hooks/2"),
            (".hooks[-2:][0].name", "/hooks/1/name"),
        ] {
            assert_eq!(select(expression).as_deref(), Ok(pointers), "{expression}");
        }
    }

    #[test]
    fn what_is_absent_is_no_match() {
        for expression in [".no", ".no.a.b", ".no[]?.a", ".hooks[7]", ".hooks[-7]", ".hooks[2:1]", "."] {
            assert_eq!(select(expression).as_deref(), Ok(""), "{expression}");
        }
    }

    #[test]
    fn a_runtime_error_spoils_the_whole_expression_and_quotes_no_value() {
        for expression in [".hooks, .no[]", ".data[].deeper", ".data[] | error", "1", "halt"] {
            let result = select(expression);
            assert!(matches!(result, Err(ScriptError::Failed(text)) if !text.contains("hunter2")), "{expression}");
        }
    }

    #[test]
    fn an_expression_that_does_not_compile_says_why() {
        let problem = |expression: &str| match Programs::default().check(expression) {
            Err(ScriptError::Invalid(problem)) => problem,
            other => panic!("{expression}: {other:?}"),
        };
        assert!(problem(".spec[0").contains("closing bracket"));
        assert!(problem(".a | selekt(.b)").contains("selekt"));
        assert!(problem("").contains("expected"));
    }

    #[test]
    fn the_environment_is_empty() {
        assert_eq!(select(".data | select(env == {})").as_deref(), Ok("/data"));
    }

    #[test]
    fn endless_output_is_cut_off() {
        let result = Programs::default().paths("repeat(.[0:])", &json!(vec![0; 1000]));
        assert!(matches!(result, Err(ScriptError::Limit(_))));
    }
}
