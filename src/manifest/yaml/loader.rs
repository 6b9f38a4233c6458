//! Builds one document from the parser's events, or skims them for a key without building it.

use std::collections::HashMap;

use granit_parser::{Event, Options, Parser, ScanError, Span, StrInput};
use serde_json::{Map, Value};

use super::limits::{self, Budget, Size, Weight};
use super::node::Node;
use super::split::{self, Part};
use super::{Document, YamlError, pasted, quirks};

/// The first document of a part, if it has one.
pub fn load(mut part: Part, budget: &mut Budget) -> Result<Option<Document>, YamlError> {
    quirks::check_characters(&part)?;
    loop {
        let outcome = Loader::new(&part, budget).document();
        match outcome {
            Ok(document) => return Ok(document),
            Err(Stop::Content(error)) => return Err(error),
            Err(Stop::Syntax { error, sound_until }) => match quirks::respell(&part.text, &error) {
                Some(text) if budget.reread(text.len()) => part.text = text,
                _ => {
                    let line = error.marker().line();
                    let cause = pasted::in_lines(&part, sound_until.min(line)..=line);
                    return Err(cause.unwrap_or_else(|| YamlError::syntax(error.kind()).at(part.file_line(line))));
                }
            },
        }
    }
}

fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options: Options = granit_parser::options! { emit_comments: false, disallow_directives: true };
    Parser::new_from_str_with_options(text, options)
}

/// Why loading ended early. A syntax error may be one that kubectl forgives.
enum Stop {
    Syntax { error: Box<ScanError>, sound_until: usize },
    Content(YamlError),
}

impl From<YamlError> for Stop {
    fn from(error: YamlError) -> Self {
        Self::Content(error)
    }
}

struct Loader<'a> {
    part: &'a Part,
    parser: Parser<'a, StrInput<'a>>,
    budget: &'a mut Budget,
    anchors: HashMap<usize, (Node, Size)>,
    written_nodes: usize,
    aliased_nodes: usize,
    weight: Weight,
    /// The line before which no syntax error can have its cause.
    sound_until: usize,
}

impl<'a> Loader<'a> {
    fn new(part: &'a Part, budget: &'a mut Budget) -> Self {
        Self {
            part,
            parser: parser(&part.text),
            budget,
            anchors: HashMap::new(),
            written_nodes: 0,
            aliased_nodes: 0,
            weight: Weight::default(),
            sound_until: 1,
        }
    }

    fn document(mut self) -> Result<Option<Document>, Stop> {
        let Some((event, span)) = self.next_node()? else { return Ok(None) };
        let value = self.value(event, span, 0)?;
        // What follows `...` is ignored, as by kubectl. Other leftovers are a mistake that would lose objects.
        if !self.part.text.contains("\n...")
            && let Some((_, extra)) = self.next_node()?
        {
            let message = "more follows the end of the document; put a line of --- between documents";
            return Err(YamlError::new(message).at(self.line(&extra)).into());
        }
        Ok(Some(Document { line: self.line(&span), value }))
    }

    /// The event that starts the next node; none at the end of the enclosing collection or of the text.
    fn next_node(&mut self) -> Result<Option<(Event<'a>, Span)>, Stop> {
        for step in self.parser.by_ref() {
            let (event, span) =
                step.map_err(|error| Stop::Syntax { error: Box::new(error), sound_until: self.sound_until })?;
            // An unquoted scalar swallows the lines that follow it, if they are not what they were meant to be.
            let is_plain = matches!(&event, Event::Scalar { style, .. } if style.is_plain());
            self.sound_until = if is_plain { span.start.line() } else { span.end.line() };
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if event.is_node() => return Ok(Some((event, span))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn line(&self, span: &Span) -> usize {
        self.part.file_line(span.start.line())
    }

    fn value(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Value, Stop> {
        let node = self.node(event, span, depth)?;
        Ok(node.into_value().map_err(|error| error.at(self.line(&span)))?)
    }

    /// The node that `event` starts, inside `depth` collections.
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Stop> {
        self.written_nodes += 1;
        self.build(event, &span, depth).map_err(|stop| match stop {
            Stop::Content(error) => Stop::Content(error.at(self.line(&span))),
            syntax => syntax,
        })
    }

    fn build(&mut self, event: Event<'a>, span: &Span, depth: usize) -> Result<Node, Stop> {
        let (node, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if style.is_double_quoted() {
                    quirks::check_escapes(&self.part.text, span)?;
                }
                if let Some(source) = span.byte_range()
                    && style.is_plain()
                {
                    pasted::check_scalar(&self.part.text, source.start, &value)?;
                }
                self.weight.add(Size::leaf(value.len()))?;
                (Node::scalar(&value, style.is_plain(), tag.as_deref())?, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => (Node::Collection(self.list(depth + 1)?), anchor_id),
            Event::MappingStart { anchor_id, .. } => (Node::Collection(self.map(depth + 1)?), anchor_id),
            Event::Alias { anchor_id, .. } => return Ok(self.alias(anchor_id, depth)?),
            _ => return Err(YamlError::new("expected a value").into()),
        };
        if anchor != 0 {
            let size = node.size();
            self.budget.copy(size)?;
            self.weight.add(size)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Node, YamlError> {
        let (node, size) = self.anchors.get(&anchor).ok_or_else(|| YamlError::new("an anchor contains itself"))?;
        self.aliased_nodes += size.nodes;
        limits::check_depth(depth + size.depth)?;
        limits::check_alias_share(self.written_nodes, self.aliased_nodes)?;
        self.budget.copy(*size)?;
        self.weight.add(*size)?;
        Ok(node.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Value, Stop> {
        limits::check_depth(depth)?;
        self.weight.add(Size::EMPTY_LIST)?;
        let mut items = Vec::new();
        while let Some((event, span)) = self.next_node()? {
            items.push(self.value(event, span, depth)?);
        }
        Ok(Value::Array(items))
    }

    fn map(&mut self, depth: usize) -> Result<Value, Stop> {
        limits::check_depth(depth)?;
        self.weight.add(Size::EMPTY_MAP)?;
        let mut map = Map::new();
        while let Some((event, key_span)) = self.next_node()? {
            let key = self.node(event, key_span, depth)?;
            let (event, span) = self.next_node()?.ok_or_else(|| YamlError::new("a key has no value"))?;
            let value = self.value(event, span, depth)?;
            insert(&mut map, key, value).map_err(|error| error.at(self.line(&key_span)))?;
        }
        Ok(Value::Object(map))
    }
}

/// A later entry replaces an earlier one, even if it comes from a merge.
fn insert(map: &mut Map<String, Value>, key: Node, value: Value) -> Result<(), YamlError> {
    match (key, value) {
        (Node::Merge, Value::Array(sources)) => sources.into_iter().rev().try_for_each(|source| merge(map, source))?,
        (Node::Merge, source) => merge(map, source)?,
        (key, value) => _ = map.insert(key.into_key()?, value),
    }
    Ok(())
}

fn merge(map: &mut Map<String, Value>, source: Value) -> Result<(), YamlError> {
    let Value::Object(entries) = source else { return Err(YamlError::new("<< takes a map or a list of maps")) };
    map.extend(entries);
    Ok(())
}

/// False only if the text is well formed, and none of its documents is a map with this key.
pub fn may_have_key(text: &str, key: &str) -> bool {
    split::parts(text).any(|part| part.map_or(true, |part| part_may_have_key(&part.text, key)))
}

fn part_may_have_key(text: &str, key: &str) -> bool {
    let (mut depth, mut is_map, mut expects_key) = (0_usize, false, false);
    for step in parser(text) {
        let Ok((event, _)) = step else { return true };
        if depth == 1 && is_map && event.is_node() {
            // A merge or an alias may bring in any key.
            let is_other = matches!(&event, Event::Scalar { value, .. } if value != key && value != "<<");
            if expects_key && !is_other {
                return true;
            }
            expects_key = !expects_key;
        }
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                if depth == 0 {
                    is_map = matches!(event, Event::MappingStart { .. });
                    expects_key = true;
                }
                depth += 1;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
