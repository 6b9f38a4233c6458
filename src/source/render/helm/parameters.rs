//! `helm.parameters`, with the meaning that `--set` gives them and with no text on the command line.
//!
//! `--set` gets each name with a placeholder, so that Helm itself builds the maps and lists. `--set-file`, which Helm
//! applies last, then puts the text there. Whole numbers, booleans and null stay with `--set`: a file of values would
//! turn 10000000 into a float, which templates print as `1e+07`.

use std::collections::{BTreeSet, HashSet};

use crate::api::HelmSource;
use crate::base::mask::is_common;
use crate::manifest::json::{Path, Step};
use crate::manifest::secrets::Secrecy;
use crate::source::render::{Job, Workspace};
use crate::source::{Result, SourceError};

const PLACEHOLDER: &str = "x";

/// One `name=value` or `name={a,b}`.
struct Assignment {
    /// As it was written, with its escapes.
    name: String,
    path: Path,
    /// Without escapes. Only a list has several.
    items: Vec<String>,
    is_list: bool,
    forces_string: bool,
}

/// These flags must come before those of file parameters, which win.
pub fn flags(options: &HelmSource, job: &Job, workspace: &Workspace) -> Result<Vec<String>> {
    let assignments = assignments(options, job)?;
    let mut flags: Vec<String> = assignments.iter().map(Assignment::outline).collect();
    let mut later = BTreeSet::new();
    for assignment in assignments.iter().rev() {
        for (name, _, text) in assignment.texts().filter(|(_, path, _)| !is_overwritten(path, &later)) {
            let file = workspace.write_private(&format!("helm-parameter-{}", flags.len()), text.as_bytes())?;
            flags.push(format!("--set-file={name}={}", file.display()));
        }
        later.insert(assignment.path.clone());
    }
    Ok(flags)
}

/// In the order in which Helm applies them. A repeated name keeps its last value.
fn assignments(options: &HelmSource, job: &Job) -> Result<Vec<Assignment>> {
    let mut seen = HashSet::new();
    let mut parameters: Vec<_> =
        options.parameters.iter().rev().filter(|it| seen.insert((&it.name, it.force_string))).collect();
    parameters.reverse();
    parameters.sort_by_key(|parameter| parameter.force_string);
    let mut assignments = Vec::new();
    for parameter in parameters {
        let line = format!("{}={}", parameter.name, escape_commas(&job.expand(&parameter.value)));
        let mut rest = line.as_str();
        while !rest.is_empty() {
            assignments.push(Assignment::read(&mut rest, parameter.force_string).ok_or_else(|| {
                SourceError::new(format!(
                    "helm.parameters `{}` is not valid for --set; check the name's brackets, and write `\\{{` if the \
                     value starts with a brace and is no list",
                    parameter.name
                ))
            })?);
        }
    }
    Ok(assignments)
}

/// Whether a later assignment is to this place, to one around it or to one within it.
fn is_overwritten(path: &Path, later: &BTreeSet<Path>) -> bool {
    (1..path.len()).any(|length| later.contains(&path[..length]))
        || later.range::<Path, _>(path..).next().is_some_and(|next| next.starts_with(path))
}

impl Assignment {
    /// Takes one assignment from the start of `rest`.
    fn read(rest: &mut &str, forces_string: bool) -> Option<Self> {
        let whole = *rest;
        let path = read_path(rest)?;
        let name = whole.strip_suffix(*rest)?.strip_suffix('=')?.to_owned();
        let Some(list) = rest.strip_prefix('{') else {
            return Some(Self { name, path, items: vec![read_until(rest, &[',']).0], is_list: false, forces_string });
        };
        *rest = list;
        let mut items = Vec::new();
        loop {
            let (item, stop) = read_until(rest, &[',', '}']);
            items.push(item);
            if stop? == '}' {
                *rest = rest.strip_prefix(',').unwrap_or(rest);
                return Some(Self { name, path, items, is_list: true, forces_string });
            }
        }
    }

    /// The flag, with a placeholder for each text.
    fn outline(&self) -> String {
        let flag = if self.forces_string { "--set-string" } else { "--set" };
        let items: Vec<&str> = self.items.iter().map(|it| if self.is_text(it) { PLACEHOLDER } else { it }).collect();
        let (open, close) = if self.is_list { ("{", "}") } else { ("", "") };
        format!("{flag}={}={open}{}{close}", self.name, items.join(","))
    }

    /// Each with the name and the path of its place.
    fn texts(&self) -> impl Iterator<Item = (String, Path, &String)> {
        self.items.iter().enumerate().filter(|(_, item)| self.is_text(item)).map(|(index, text)| {
            let (mut name, mut path) = (self.name.clone(), self.path.clone());
            if self.is_list {
                name += &format!("[{index}]");
                path.push(Step::Index(index));
            }
            (name, path, text)
        })
    }

    /// Whether the item is given as a string, and there is anything in it.
    fn is_text(&self, item: &str) -> bool {
        let is_typed = ["true", "false", "null", "0"].iter().any(|word| item.eq_ignore_ascii_case(word))
            || (!item.starts_with('0') && item.parse::<i64>().is_ok());
        // A long number under a password's name is a password, which no chart calculates with.
        let is_pin = !is_common(item) && Secrecy::of(&self.name) == Secrecy::Password && item.parse::<i64>().is_ok();
        !item.is_empty() && (self.forces_string || !is_typed || is_pin)
    }
}

/// Reads a name such as `a.b[0].c`, and the `=` after it.
fn read_path(rest: &mut &str) -> Option<Path> {
    let (mut path, mut follows_index) = (Path::new(), false);
    loop {
        let (field, stop) = read_until(rest, &['=', '[', '.', ',']);
        if !follows_index {
            path.push(Step::Field(field));
        }
        follows_index = stop == Some('[');
        match stop? {
            '=' => return Some(path),
            '[' => path.push(Step::Index(read_until(rest, &[']']).0.parse().ok()?)),
            '.' => {}
            _ => return None,
        }
    }
}

/// Takes the text up to a stop that is not escaped, and that stop.
fn read_until(rest: &mut &str, stops: &[char]) -> (String, Option<char>) {
    let (mut characters, mut text) = (rest.chars(), String::new());
    let stop = loop {
        match characters.next() {
            Some('\\') => text.extend(characters.next()),
            Some(character) if !stops.contains(&character) => text.push(character),
            stop => break stop,
        }
    };
    *rest = characters.as_str();
    (text, stop)
}

/// To Helm a comma starts the next parameter, except in a `{list}`.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    let mut escaped = String::new();
    for c in value.chars() {
        if c == ',' && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_are_escaped_once_and_not_in_a_list() {
        assert_eq!(escape_commas(r"a,,b\,c"), r"a\,\,b\,c");
        assert_eq!(escape_commas("{a,b}"), "{a,b}");
    }

    #[test]
    fn no_text_is_left_in_a_flag() {
        for (mut line, forces_string, wanted) in [
            (r"db\.main[0].password=hu\,sh", false, r"--set=db\.main[0].password=x"),
            ("list={hush,1,,007,null}", false, "--set=list={x,1,,x,null}"),
            ("db.password=19840704", false, "--set=db.password=x"),
            ("db.passwordLength=19840704", false, "--set=db.passwordLength=19840704"),
            ("pin=4711", true, "--set-string=pin=x"),
        ] {
            assert_eq!(Assignment::read(&mut line, forces_string).unwrap().outline(), wanted);
        }
    }
}
