//! One chart's releases, picked out of an `index.yaml` as it streams by. Whole indexes do not fit in memory.

use std::fmt;
use std::io::{BufRead, Read};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::base::version::{Range, Version};
use crate::manifest::yaml;
use crate::source::{Result, SourceError};

const MAX_LINE_BYTES: u64 = 4 << 20;
const MAX_KEPT_BYTES: usize = 16 << 20;

/// One version of a chart.
#[derive(Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct Release {
    pub version: String,
    pub urls: Option<Vec<String>>,
    pub digest: Option<String>,
}

/// The releases of `chart`; an error if it has none.
pub fn releases(mut index: impl BufRead, chart: &str) -> Result<Vec<Release>> {
    let failed = |error: &dyn fmt::Display| SourceError::new(format!("cannot read index.yaml: {error}"));
    if index.fill_buf().map_err(|error| failed(&error))?.starts_with("\u{feff}".as_bytes()) {
        index.consume(3);
    }
    let releases = if index.fill_buf().map_err(|error| failed(&error))?.trim_ascii_start().starts_with(b"{") {
        let mut json = serde_json::Deserializer::from_reader(index);
        Descend(&["entries", chart]).deserialize(&mut json).map_err(|error| failed(&error))?
    } else {
        let entries = scan(index, chart).map_err(|error| failed(&error))?;
        let parse = |entry: &String| yaml::parse_as(entry).map_err(|error| failed(&error));
        entries.iter().map(parse).collect::<Result<Vec<Release>>>()?
    };
    if releases.is_empty() {
        return Err(SourceError::new("index.yaml lists no such chart; check `chart` and repoURL"));
    }
    Ok(releases)
}

/// As in Helm, `1.2.0` also finds `v1.2.0`.
pub fn pick(mut releases: Vec<Release>, target: &str) -> Result<Release> {
    match releases.iter().position(|it| it.version == target) {
        Some(at) => Ok(releases.swap_remove(at)),
        None => highest(releases, target, |it| it.version.as_str()).ok_or_else(no_match),
    }
}

/// The item with the highest version in `range`.
pub fn highest<T>(all: impl IntoIterator<Item = T>, range: &str, version: impl Fn(&T) -> &str) -> Option<T> {
    let range = Range::parse(range)?;
    let versions = all.into_iter().filter_map(|item| Some((Version::parse(version(&item))?, item)));
    versions.filter(|(version, _)| range.contains(version)).max_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
}

pub fn no_match() -> SourceError {
    SourceError::new("no published version or tag matches; check targetRevision")
}

/// One small YAML document for each release, with only the fields of `Release`.
fn scan(mut index: impl BufRead, chart: &str) -> std::io::Result<Vec<String>> {
    let (mut entries, mut bytes, mut kept) = (Vec::<String>::new(), Vec::new(), 0);
    let (mut has_entries, mut in_entries, mut in_chart, mut in_field) = (false, false, false, false);
    let (mut chart_indent, mut dash_indent, mut field_indent) = (None, None, None);
    loop {
        bytes.clear();
        let length = index.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
        if length as u64 == MAX_LINE_BYTES || kept > MAX_KEPT_BYTES {
            return Err(std::io::Error::other("a line is over 4 MiB, or the chart's versions are over 16 MiB"));
        }
        if length == 0 && has_entries {
            return Ok(entries);
        } else if length == 0 {
            return Err(std::io::Error::other("it has no `entries`; check that repoURL is a chart repository"));
        }
        let line = String::from_utf8_lossy(&bytes);
        let mut text = line.trim();
        let mut indent = line.len() - line.trim_start().len();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        if indent == 0 {
            in_entries = key(text) == "entries";
            has_entries |= in_entries;
            continue;
        }
        let is_item = text == "-" || text.starts_with("- ");
        if in_entries && indent <= *chart_indent.get_or_insert(indent) && !is_item {
            in_chart = key(text) == chart;
            continue;
        }
        if !in_entries || !in_chart {
            continue;
        }
        if is_item && indent == *dash_indent.get_or_insert(indent) {
            entries.push(String::from("release: true\n"));
            kept += 128;
            let rest = text.strip_prefix('-').unwrap_or(text).trim_start();
            (indent, text, field_indent) = (indent + text.len() - rest.len(), rest, None);
        }
        let Some(entry) = entries.last_mut().filter(|_| !text.is_empty()) else { continue };
        let depth = indent.saturating_sub(*field_indent.get_or_insert(indent));
        let is_field = depth == 0 && !text.starts_with('-');
        if is_field {
            in_field = matches!(key(text), "version" | "urls" | "digest");
        }
        if in_field {
            let line = if is_field { quoted(text) } else { format!("{}{text}", " ".repeat(depth)) };
            kept += line.len();
            entry.extend([line.as_str(), "\n"]);
        }
    }
}

fn key(text: &str) -> &str {
    text.split_once(':').map_or("", |(key, _)| key.trim_matches(['"', '\'', ' ']))
}

/// Keeps `version: 1.10` from being read as a number.
fn quoted(field: &str) -> String {
    match field.split_once(": ") {
        Some((key, value)) if value.bytes().all(|it| it.is_ascii_hexdigit() || it == b'.') => {
            format!("{key}: '{value}'")
        }
        _ => field.to_owned(),
    }
}

/// Follows these keys through an index that is written as JSON, and skips all else.
struct Descend<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Descend<'_> {
    type Value = Vec<Release>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        if self.0.is_empty() { Vec::deserialize(json) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Descend<'_> {
    type Value = Vec<Release>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            match self.0.split_first() {
                Some((wanted, rest)) if *wanted == key => found = map.next_value_seed(Descend(rest))?,
                _ => map.next_value::<IgnoredAny>().map(|_| ())?,
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "apiVersion: v1
entries:
  other:
  - version: 9.0.0
  web:
  - annotations:
      notes: |
        - version: 8.0.0
    dependencies:
    - name: db
      version: 7.0.0
    digest: 12e4
    urls:
    - web-1.10.tgz
    version: 1.10
  - urls: [web-1.0.0.tgz]
    version: \"1.0.0\"
  zoo:
  - version: 6.0.0
generated: today
";

    #[test]
    fn only_the_wanted_charts_own_fields_are_read() {
        for index in [INDEX.to_owned(), format!("\u{feff}{}", INDEX.replace('\n', "\r\n"))] {
            let found = releases(index.as_bytes(), "web").unwrap();
            assert_eq!(found.iter().map(|it| it.version.as_str()).collect::<Vec<_>>(), ["1.10", "1.0.0"]);
            assert_eq!(found[0].urls, Some(vec!["web-1.10.tgz".to_owned()]));
            assert_eq!(found[0].digest.as_deref(), Some("12e4"));
        }
    }

    #[test]
    fn an_index_may_be_json() {
        let index = br#"{"entries": {"a": [{"version": "1"}], "web": [{"version": "2", "name": "web"}]}}"#;
        assert_eq!(releases(&index[..], "web").unwrap(), [Release { version: "2".into(), ..Release::default() }]);
    }

    #[test]
    fn a_missing_chart_and_a_web_page_are_told_apart() {
        let error = |index: &str| releases(index.as_bytes(), "db").unwrap_err().to_string();
        assert!(error(INDEX).contains("no such chart"));
        assert!(error("<html>Sign in</html>").contains("is a chart repository"));
    }
}
