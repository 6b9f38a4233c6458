//! From the text of a file to objects. Messages give places, never content: the file may be a Secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::manifest::Object;
use crate::manifest::yaml::{self, Document};
use crate::source::{Result, SourceError};

pub const SKIP_MARKER: &str = "+argocd:skip-file-rendering";
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";
/// The most objects that one app may have.
pub const MAX_OBJECTS: usize = 10_000;

/// Reads manifests that were given as text, in YAML or JSON. Every document must be an object.
pub fn parse_manifests(texts: &[String]) -> Result<Vec<Object>, SourceError> {
    let mut objects = Vec::new();
    for (index, text) in texts.iter().enumerate() {
        let parsed = objects_in(text);
        objects.extend(parsed.map_err(|error| error.during(format!("manifest {} of {}", index + 1, texts.len())))?);
    }
    Ok(objects)
}

/// What a program printed. Every document must be an object.
pub fn parse_output(tool: &str, bytes: &[u8]) -> Result<Vec<Object>> {
    let text = String::from_utf8_lossy(bytes);
    // A file that becomes a Secret's value is in base64, where only whole groups of three bytes are certain.
    if text.contains(LFS_POINTER) || text.contains(&STANDARD.encode(&LFS_POINTER[..LFS_POINTER.len() / 3 * 3])) {
        fail!("{tool} read a Git LFS pointer, and LFS is not supported; commit the file itself");
    }
    let parse = || objects_in(&yaml::decode(bytes)?);
    parse().map_err(|error| error.during(format!("in the output of {tool}")))
}

/// The documents of a file that holds settings, and no manifests.
pub fn parse_values(bytes: &[u8]) -> Result<Vec<Value>> {
    Ok(yaml::documents(&yaml::decode(bytes)?)?.into_iter().map(|document| document.value).collect())
}

/// The objects in a file of a folder, where other YAML may lie beside the manifests.
pub fn parse_file(path: &str, bytes: &[u8]) -> Result<Vec<Object>> {
    let parse = || -> Result<Vec<Object>> {
        refuse_lfs_pointer(bytes)?;
        let is_yaml = path.ends_with(".yaml") || path.ends_with(".yml");
        match yaml::decode(bytes) {
            Ok(text) if text.contains(SKIP_MARKER) => Ok(Vec::new()),
            Ok(text) if is_yaml => parse_yaml(&text),
            Ok(text) => parse_json(&text),
            Err(_) if String::from_utf8_lossy(bytes).contains(SKIP_MARKER) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    };
    parse().map_err(|error| error.during(format!("Failed to unmarshal \"{path}\"")))
}

/// A pointer is valid YAML without objects, so it would pass for a file that declares nothing.
pub fn refuse_lfs_pointer(bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(LFS_POINTER.as_bytes()) {
        fail!("it is a Git LFS pointer, and LFS is not supported; commit the file itself");
    }
    Ok(())
}

/// Ends the reading of an app that is far too large, before its objects fill the memory. One that is a little too
/// large is read whole, so that its refusal can give the count.
pub fn check_count(objects: &[Object]) -> Result<()> {
    let most = 2 * MAX_OBJECTS;
    if objects.len() > most {
        fail!("the app has over {most} objects and the limit is {MAX_OBJECTS}; split it into several");
    }
    Ok(())
}

fn parse_yaml(text: &str) -> Result<Vec<Object>> {
    if !may_hold_an_object(text) && !yaml::may_have_key(text, "kind") {
        return Ok(Vec::new());
    }
    let (mut objects, mut has_object, mut fault) = (Vec::new(), false, None);
    for document in yaml::stream(text) {
        let document = match document {
            Ok(document) => document,
            Err(error) if error.is_limit() || may_hold_an_object(text) => return Err(error.into()),
            Err(_) => return Ok(Vec::new()),
        };
        has_object |= has_kind(&document.value);
        match objects_of(&document) {
            Ok(found) => objects.extend(found),
            Err(error) => fault = fault.or(Some(error)),
        }
        check_count(&objects)?;
    }
    if has_object || looks_like_a_manifest(text) { fault.map_or(Ok(objects), Err) } else { Ok(Vec::new()) }
}

fn parse_json(text: &str) -> Result<Vec<Object>> {
    let remedy = "a .json file must hold one object; if this is no manifest, leave it out with directory.exclude";
    let with_remedy = |cause: SourceError| SourceError::new(format!("{cause}; {remedy}"));
    match yaml::parse_json(text) {
        Ok(value) => unpack(&value).map_err(with_remedy),
        Err(error) if error.is_limit() => Err(with_remedy(error.into())),
        Err(error) => Err(error.into()),
    }
}

fn objects_in(text: &str) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for document in yaml::stream(text) {
        objects.extend(objects_of(&document?)?);
        check_count(&objects)?;
    }
    Ok(objects)
}

fn objects_of(Document { line, value }: &Document) -> Result<Vec<Object>> {
    unpack(value).map_err(|error| error.during(format!("the document at line {line}")))
}

/// The object itself, or the items of a list.
fn unpack(value: &Value) -> Result<Vec<Object>> {
    let object = |value: &Value| Object::new(value).map_err(SourceError::new);
    let item = |(index, item): (usize, &Value)| object(item).map_err(|error| error.during(format!("items[{index}]")));
    match value.get("items").filter(|_| has_kind(value)) {
        Some(Value::Array(items)) => items.iter().enumerate().map(item).collect(),
        Some(Value::Null) if value.get("spec").is_none() && value.get("status").is_none() => Ok(Vec::new()),
        _ => Ok(vec![object(value)?]),
    }
}

fn has_kind(value: &Value) -> bool {
    value["kind"].as_str().is_some_and(|kind| !kind.is_empty())
}

/// Whether text without any object was still meant as a manifest. Passing it over would prune what it declares.
fn looks_like_a_manifest(text: &str) -> bool {
    let has_all = |words: &[&str]| words.iter().all(|word| text.contains(word));
    has_all(&["apiVersion:", "kind:", "metadata:"])
        || (starts_a_line(text, "apiVersion") && starts_a_line(text, "metadata"))
        || (starts_a_line(text, "{") && has_all(&["\"apiVersion\"", "\"metadata\""]))
}

/// Likewise for text that cannot be parsed, where an object may lie before or after the fault.
fn may_hold_an_object(text: &str) -> bool {
    looks_like_a_manifest(text) || starts_a_line(text, "kind:") || starts_a_line(text, "\"kind\"")
}

fn starts_a_line(text: &str, word: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(without_pasted_indentation);
    lines.any(|line| line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))
}

/// Indentation with a no-break space in it says nothing about a line's level.
fn without_pasted_indentation(line: &str) -> &str {
    if line.trim_start_matches(' ').starts_with(yaml::is_false_space) { line.trim_start() } else { line }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: hush\n";

    fn names(path: &str, text: &str) -> Vec<String> {
        parse_file(path, text.as_bytes()).unwrap().iter().map(|object| object.key().name().to_owned()).collect()
    }

    #[test]
    fn lists_are_unpacked_and_empty_documents_dropped() {
        let item = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
        let text = format!("---\n---\nkind: PodList\nitems: [{item}]\n---\nkind: List\nitems: null\n---\n{SECRET}");
        assert_eq!(names("a.yaml", &text), ["a", "login"]);
    }

    #[test]
    fn other_yaml_and_marked_files_are_passed_over() {
        let marked = format!("# {SKIP_MARKER}\n{SECRET}{{{{ broken");
        for text in ["", "replicas: 2\n", "- hosts: all\n", "items: [a]\n", "a: b: c\n", marked.as_str()] {
            assert!(names("a.yaml", text).is_empty(), "{text}");
        }
        assert!(parse_file("a.yaml", &[b"# caf\xe9\n".as_slice(), marked.as_bytes()].concat()).unwrap().is_empty());
    }

    #[test]
    fn a_broken_manifest_is_named_with_its_line_and_without_its_values() {
        for (path, text, wanted) in [
            ("a.yaml", SECRET.replace("kind:", "Kind:"), "no `kind`"),
            ("a.yaml", format!("{SECRET}---\nreplicas: 2\n"), "the document at line"),
            ("a.yaml", format!("{SECRET}---\n{SECRET}  other: one: two\n"), "line 14"),
            ("a.yaml", "kind: List\nitems: [hush]\n".into(), "items[0]"),
            ("a.yaml", "version https://git-lfs.github.com/spec/v1\nsize 1\n".into(), "LFS"),
            ("a.json", r#"{"name": "hush"}"#.into(), "directory.exclude"),
            ("a.json", r#"["hush"]"#.into(), "one object"),
            ("a.json", r#"{"kind": "hush"} {}"#.into(), "line 1"),
        ] {
            let message = parse_file(path, text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(path) && message.contains(wanted) && !message.contains("hush"), "{message}");
        }
    }

    #[test]
    fn a_pasted_manifest_is_refused_with_the_cause_and_its_line() {
        let json = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Secret\",\n  \"metadata\": {\"name\": \"hush\"}\n}\n";
        let indented = |text: &str| text.lines().map(|line| ["\u{a0}", line, "\n"].concat()).collect::<String>();
        for (path, text, wanted) in [
            ("a.yaml", SECRET.replace("  ", "\u{a0}\u{a0}"), "line 4: a no-break space"),
            ("a.yaml", SECRET.replace(": ", ":\u{a0}"), "line 1: a no-break space"),
            ("a.yaml", indented(SECRET), "line 1: a no-break space"),
            ("a.yaml", indented(json), "line 1: a no-break space"),
            ("a.json", json.replace("  ", "\u{a0}"), "line 2: a no-break space"),
            ("a.yaml", format!("```yaml\n{SECRET}```\n"), "line 1: this is a Markdown code fence"),
            ("a.yaml", format!("Try this\n\n~~~yaml\n{SECRET}~~~\n"), "line 3: this is a Markdown code fence"),
            ("a.yaml", format!("{SECRET}```\n"), "line 7: this is a Markdown code fence"),
            ("a.json", format!("```json\n{json}```\n"), "line 1: this is a Markdown code fence"),
        ] {
            let message = parse_file(path, text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(path) && message.contains(wanted) && !message.contains("hush"), "{message}");
        }
    }

    #[test]
    fn bare_carriage_returns_end_lines() {
        assert_eq!(names("a.yaml", &format!("---\n{SECRET}---\n{SECRET}").replace('\n', "\r")), ["login", "login"]);
    }

    #[test]
    fn heavy_data_is_passed_over_in_other_yaml_and_refused_in_a_manifest_or_in_json() {
        let rows = format!("rows:\n{}", "- {kind: a}\n".repeat(45_000));
        assert!(names("a.yaml", &rows).is_empty());
        let json = format!("[{}1]", r#"{"t": 1},"#.repeat(45_000));
        for (path, text) in [("a.yaml", format!("{SECRET}{rows}")), ("a.json", json)] {
            let message = parse_file(path, text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(path) && message.contains("limit of 32 MiB"), "{message}");
        }
    }

    #[test]
    fn reading_stops_far_past_the_limit_on_objects() {
        let text = "{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}\n---\n".repeat(2 * MAX_OBJECTS + 1);
        for outcome in [parse_file("a.yaml", text.as_bytes()), parse_output("helm", text.as_bytes())] {
            assert!(outcome.is_err_and(|error| error.to_string().contains("the limit is 10000")));
        }
    }

    #[test]
    fn utf16_is_read_and_another_encoding_is_an_error() {
        let wide: Vec<u8> = format!("\u{feff}{SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse_file("a.yaml", &wide).unwrap().len(), 1);
        assert!(parse_file("a.yaml", &[b"# caf\xe9\n".as_slice(), SECRET.as_bytes()].concat()).is_err());
        for (bytes, cause) in [(&wide[2..], "without a byte order mark"), (b"\x89PNG\xff".as_slice(), "neither UTF-8")]
        {
            assert!(parse_file("a.yaml", bytes).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }

    #[test]
    fn inline_manifests_must_all_be_objects() {
        assert_eq!(parse_manifests(&[SECRET.into(), SECRET.into()]).unwrap().len(), 2);
        let message = parse_manifests(&[SECRET.into(), "replicas: 2".into()]).unwrap_err().to_string();
        assert!(message.starts_with("manifest 2 of 2"), "{message}");
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_stray_line_never_makes_a_manifest_vanish(line in 0..7_usize, stray in "[ -~\t]{0,12}") {
            let mut lines: Vec<&str> = SECRET.lines().collect();
            lines.insert(line, &stray);
            let parsed = parse_file("a.yaml", lines.join("\n").as_bytes());
            prop_assert!(!parsed.is_ok_and(|objects| objects.is_empty()));
        }
    }
}
