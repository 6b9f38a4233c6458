//! Documents with their keys in the order written, which SOPS's MAC depends on.

use anyhow::{Context, Result, anyhow, bail, ensure};
use granit_parser::{Event, Options, Parser, StrInput};
use serde::{Serialize, Serializer};
use serde_json::Value;

const MAX_VALUES: usize = 50_000;
const MAX_DEPTH: usize = 100;

/// A value in a SOPS file.
pub enum Node {
    Scalar(Value),
    /// Decrypted text that is not UTF-8.
    Bytes(Vec<u8>),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Scalar(value) => value.serialize(serializer),
            Self::Bytes(_) => Err(serde::ser::Error::custom("a value is not UTF-8; write it as base64")),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// The documents of YAML or JSON as SOPS writes it: without aliases, and with scalars in their usual spelling.
pub fn parse(text: &str) -> Result<Vec<Node>> {
    let options: Options = granit_parser::options! { emit_comments: false, disallow_directives: true };
    let mut reader = Reader { parser: Parser::new_from_str_with_options(text, options), nodes: 0 };
    let mut documents = Vec::new();
    while let Some(document) = reader.node(0)? {
        if !matches!(document, Node::Scalar(Value::Null)) {
            documents.push(document);
        }
    }
    Ok(documents)
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    nodes: usize,
}

impl<'a> Reader<'a> {
    /// `None` at the end of the enclosing collection or of the text.
    fn event(&mut self) -> Result<Option<Event<'a>>> {
        for step in self.parser.by_ref() {
            let (event, _) = step.map_err(|error| {
                anyhow!("line {} is not valid YAML or JSON; encrypt the file with sops", error.marker().line())
            })?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if event.is_node() => return Ok(Some(event)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn node(&mut self, depth: usize) -> Result<Option<Node>> {
        ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} levels deep");
        let Some(event) = self.event()? else { return Ok(None) };
        self.nodes += 1;
        ensure!(self.nodes <= MAX_VALUES, "it has more than {MAX_VALUES} values; split it");
        Ok(Some(match event {
            Event::Scalar { value, style, .. } if style.is_plain() => Node::Scalar(plain(&value)),
            Event::Scalar { value, .. } => Node::Scalar(value.into_owned().into()),
            Event::SequenceStart { .. } => {
                Node::List(std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Result<_>>()?)
            }
            Event::MappingStart { .. } => self.map(depth + 1)?,
            _ => bail!("it has a YAML alias, which sops never writes; encrypt the file with sops"),
        }))
    }

    fn map(&mut self, depth: usize) -> Result<Node> {
        let mut entries = Vec::new();
        while let Some(event) = self.event()? {
            let Event::Scalar { value: key, .. } = event else { bail!("a key is not text") };
            entries.push((key.into_owned(), self.node(depth)?.context("a key has no value")?));
        }
        Ok(Node::Map(entries))
    }
}

/// What an unquoted scalar means.
pub fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" | "True" => true.into(),
        "false" | "False" => false.into(),
        _ => text.parse().map_or_else(|_| text.into(), Value::Number),
    }
}
