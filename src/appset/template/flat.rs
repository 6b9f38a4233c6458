//! The default syntax: `{{key}}` stands for one parameter.

use serde_json::{Map, Value};

use super::budget::Output;
use super::fault::Fault;

/// A tag that names no string parameter stays as written: it may be meant for Helm or a later generator.
pub fn render(text: &str, params: &Map<String, Value>, output: &mut Output) -> Result<String, Fault> {
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("{{")
        && let Some((tag, after)) = opened.split_once("}}")
    {
        output.push(before)?;
        match params.get(tag.trim()).and_then(Value::as_str) {
            Some(value) => output.push(value)?,
            None => output.push(&["{{", tag, "}}"].concat())?,
        }
        rest = after;
    }
    output.push(rest)?;
    Ok(output.take())
}
