//! Rewrites a parsed Go template before it runs: finds its functions, and makes every step pay into the budget.

use std::collections::BTreeMap;
use std::sync::Arc;

use gotmpl::parse::{ActionNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos, SmolStr};
use gotmpl::{FuncMap, TemplateError, Value, ValueFunc};

use super::budget::{Budget, ITEM_BYTES, STEP_BYTES};
use super::fault::Fault;
use super::functions::{self, Entry, Outcome};

// A template cannot call these, because their names hold a space.
const SPEND: &str = "spend bytes";
const READ: &str = "read value";
const OR_EMPTY: &str = "or empty";

/// The interpreter's functions that take constant time.
const CHEAP: &[&str] = &["and", "or", "not", "len", "call"];
/// The interpreter's functions whose time depends on their arguments.
const READING: &[&str] = &["eq", "ne", "lt", "le", "gt", "ge", "index", "slice"];
/// Functions that change their first argument.
const CHANGING: &[&str] = &["set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"];
/// Each of these in a pipeline nests it one level deeper.
const MAX_CHANGES: usize = 16;

/// Rewrites the bodies of one template.
#[derive(Default)]
pub struct Preparer {
    used: BTreeMap<SmolStr, &'static Entry>,
    /// The cost of one pass through the list being rewritten.
    cost: usize,
}

impl Preparer {
    /// Rewrites a body. An unknown function is an error even in a branch that never runs.
    pub fn list(&mut self, list: &mut ListNode) -> Result<(), Fault> {
        let outer = std::mem::replace(&mut self.cost, STEP_BYTES);
        list.nodes.iter_mut().try_for_each(|node| self.node(node))?;
        let cost = i64::try_from(std::mem::replace(&mut self.cost, outer)).unwrap_or(i64::MAX);
        let pos = list.pos;
        let spend = call(pos, SPEND, Some(Expr::Number(pos, Number::Int(cost))));
        list.nodes.insert(0, Node::Action(ActionNode { pos, pipe: pipeline(pos, vec![spend]) }));
        Ok(())
    }

    /// The functions that the rewritten bodies call.
    pub fn functions(self, budget: &Arc<Budget>) -> FuncMap {
        let mut all = FuncMap::new();
        for (name, entry) in self.used {
            let run = bind(budget, move |budget, args| functions::call(entry, args, budget));
            all.insert(name.to_string(), run);
        }
        all.insert(SPEND.into(), bind(budget, spend));
        all.insert(READ.into(), bind(budget, read));
        all.insert(OR_EMPTY.into(), bind(budget, or_empty));
        all
    }

    fn node(&mut self, node: &mut Node) -> Result<(), Fault> {
        self.cost += ITEM_BYTES;
        match node {
            Node::Action(action) => {
                check_change_is_kept(&action.pipe)?;
                self.pipe(&mut action.pipe)
            }
            Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                self.pipe(&mut branch.pipe)?;
                self.list(&mut branch.body)?;
                branch.else_body.iter_mut().try_for_each(|body| self.list(body))
            }
            Node::Template(call) => call.pipe.iter_mut().try_for_each(|pipe| self.pipe(pipe)),
            Node::List(list) => self.list(list),
            Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(()),
        }
    }

    fn pipe(&mut self, pipe: &mut PipeNode) -> Result<(), Fault> {
        if pipe.commands.iter().filter(|command| calls(command, CHANGING)).count() > MAX_CHANGES {
            return Err(Fault::Limit("a pipeline", MAX_CHANGES, "calls to set, unset and merge"));
        }
        for mut command in std::mem::take(&mut pipe.commands) {
            let pos = command.pos;
            self.cost += STEP_BYTES;
            command.args.iter_mut().try_for_each(|arg| self.expr(arg))?;
            let (changed, reads_label) = (changed_variable(&command), reads_label(&command));
            if calls(&command, READING) {
                for arg in command.args.iter_mut().skip(1) {
                    let inner = std::mem::replace(arg, Expr::Nil(pos));
                    *arg = Expr::Pipe(pos, pipeline(pos, vec![call(pos, READ, Some(inner))]));
                }
                if !pipe.commands.is_empty() {
                    pipe.commands.push(call(pos, READ, None));
                }
            }
            pipe.commands.push(command);
            if reads_label {
                pipe.commands.push(call(pos, OR_EMPTY, None));
            }
            // Values are immutable here, so `set $d ...` becomes `($d = set $d ...)`.
            if let Some(variable) = changed {
                let commands = std::mem::take(&mut pipe.commands);
                let assignment = PipeNode { pos, decl: vec![variable], commands, is_assign: true };
                pipe.commands.push(CommandNode { pos, args: vec![Expr::Pipe(pos, assignment)] });
            }
        }
        Ok(())
    }

    fn expr(&mut self, expr: &mut Expr) -> Result<(), Fault> {
        self.cost += ITEM_BYTES;
        match expr {
            Expr::Pipe(_, pipe) => self.pipe(pipe),
            Expr::Chain(_, inner, _) => self.expr(inner),
            Expr::Identifier(pos, name) if !CHEAP.contains(&name.as_str()) && !READING.contains(&name.as_str()) => {
                let unknown = || Fault::UnknownFunction(pos.line, name.to_string());
                self.used.insert(name.clone(), functions::find(name).ok_or_else(unknown)?);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn calls(command: &CommandNode, names: &[&str]) -> bool {
    matches!(command.args.first(), Some(Expr::Identifier(_, name)) if names.contains(&name.as_str()))
}

fn changed_variable(command: &CommandNode) -> Option<SmolStr> {
    match command.args.get(1) {
        Some(Expr::Variable(_, name, fields)) if fields.is_empty() && name.as_str() != "$" => {
            calls(command, CHANGING).then(|| name.clone())
        }
        _ => None,
    }
}

/// Refuses `$_ := set .map ...`: only a variable can be changed here, so the call would silently do nothing.
fn check_change_is_kept(pipe: &PipeNode) -> Result<(), Fault> {
    let discarded = matches!(pipe.decl.as_slice(), [name] if name.as_str() == "$_");
    match pipe.commands.last() {
        Some(last) if discarded && calls(last, CHANGING) && changed_variable(last).is_none() => {
            Err(Fault::LostChange(last.pos.line))
        }
        _ => Ok(()),
    }
}

/// A cluster's labels and annotations are maps of strings in Go, where `index` gives "" for a missing key.
fn reads_label(command: &CommandNode) -> bool {
    let Some(Expr::Field(_, path) | Expr::Variable(_, _, path)) = command.args.get(1) else { return false };
    calls(command, &["index"])
        && matches!(path.as_slice(), [.., parent, map]
            if parent.as_str() == "metadata" && matches!(map.as_str(), "labels" | "annotations"))
}

fn call(pos: Pos, name: &str, arg: Option<Expr>) -> CommandNode {
    CommandNode { pos, args: std::iter::once(Expr::Identifier(pos, name.into())).chain(arg).collect() }
}

fn pipeline(pos: Pos, commands: Vec<CommandNode>) -> PipeNode {
    PipeNode { pos, decl: Vec::new(), commands, is_assign: false }
}

fn bind(budget: &Arc<Budget>, function: impl Fn(&Budget, &[Value]) -> Outcome + Send + Sync + 'static) -> ValueFunc {
    let budget = Arc::clone(budget);
    Arc::new(move |args: &[Value]| function(&budget, args).map_err(|fault| TemplateError::Exec(fault.to_string())))
}

fn spend(budget: &Budget, args: &[Value]) -> Outcome {
    budget.spend(args.first().and_then(Value::as_int).and_then(|cost| usize::try_from(cost).ok()).unwrap_or(0))?;
    Ok(Value::String("".into()))
}

fn read(budget: &Budget, args: &[Value]) -> Outcome {
    let value = args.first().cloned().unwrap_or(Value::Nil);
    budget.spend(match &value {
        Value::List(items) => items.len() * ITEM_BYTES,
        other => other.len().unwrap_or(0),
    })?;
    Ok(value)
}

fn or_empty(_: &Budget, args: &[Value]) -> Outcome {
    Ok(match args.first() {
        None | Some(Value::Nil) => Value::String("".into()),
        Some(value) => value.clone(),
    })
}
