//! Finds secrets line by line, in text that cannot be parsed or is not worth it.

use super::Secrets;
use super::names::Secrecy;
use crate::base::mask::urls;

/// What the rest of a document says about a line.
struct Context<'a> {
    is_secret: bool,
    /// The secrecy of a `value`, by the last `name` or `path`.
    of_value: Secrecy,
    /// The indentation and the secrecy of the field that the line is under.
    block: Option<(usize, Secrecy)>,
    secrets: &'a mut Secrets,
}

impl Secrets {
    /// Adds what looks secret in YAML, JSON or `name=value` lines, however broken they are.
    pub fn scan(&mut self, text: &str) {
        for document in text.split("\n---") {
            let is_secret = pieces(document).map(pair).any(|pair| pair == ("kind", "Secret"));
            let mut context = Context { is_secret, of_value: Secrecy::None, block: None, secrets: self };
            document.lines().for_each(|line| context.read(line));
        }
    }
}

impl Context<'_> {
    fn read(&mut self, line: &str) {
        // An item of a list counts as indented under its field.
        let content = line.trim_start_matches([' ', '\t', '-']);
        if content.is_empty() || content.starts_with('#') {
            return;
        }
        self.secrets.add_url_parts(content, &urls::Parts::of_text(content));
        let (indent, (field, value)) = (line.len() - content.len(), pair(content));
        self.block = self.block.filter(|(outer, _)| indent > *outer);
        let secrecy = self.secrecy(field, value).max(self.block.map_or(Secrecy::None, |(_, secrecy)| secrecy));
        if self.block.is_none() && secrecy != Secrecy::None {
            self.block = Some((indent, if value.is_empty() { secrecy.of_fields() } else { secrecy }));
        }
        self.secrets.insert(value, secrecy);
        if content.contains(['{', '[']) {
            let mut outer = secrecy;
            for (field, value) in pieces(content).map(pair) {
                let own = self.secrecy(field, value);
                if own == Secrecy::Content {
                    outer = own;
                }
                self.secrets.insert(value, own.max(outer));
            }
        }
    }

    fn secrecy(&mut self, field: &str, value: &str) -> Secrecy {
        match field {
            "name" => self.of_value = Secrecy::of(value),
            "path" => self.of_value = Secrecy::of_pointer(value),
            "value" => return self.of_value,
            "literals" => return Secrecy::Content,
            "data" if self.is_secret => return Secrecy::Content,
            _ => return Secrecy::of(field),
        }
        Secrecy::None
    }
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ',', '{', '}', '[', ']'])
}

/// The two sides of `name: value` or `name=value`, without quotes. Anything else is a value with no name.
fn pair(text: &str) -> (&str, &str) {
    fn bare(text: &str) -> &str {
        text.trim().trim_end_matches([',', ';']).trim_matches(['"', '\''])
    }
    let text = text.split(" #").next().unwrap_or(text);
    match text.split_once([':', '=']) {
        // Not the scheme of a URL, or the padding of base64.
        Some((name, value)) if !value.starts_with("//") && value != "=" => (bare(name), bare(value)),
        _ => ("", bare(text)),
    }
}
