//! JSON, YAML, Base64, Base32 and checksums.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::{BASE32, HEXLOWER};
use gotmpl::Value;
use regex::Regex;
use serde_json::Value as Json;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::Entry;
use super::args::{Args, Outcome, text};
use crate::appset::template::fault::Fault;
use crate::appset::template::value::{from_json, to_json};
use crate::manifest::yaml;

const MAX_DOCUMENT_KIB: usize = 512;

pub const FUNCTIONS: &[Entry] = &[
    ("b64enc", 1, |a| text(BASE64_STANDARD.encode(a.text(0)?))),
    ("b64dec", 1, |a| decoded(BASE64_STANDARD.decode(a.text(0)?.replace(['\r', '\n'], "")).ok())),
    ("b32enc", 1, |a| text(BASE32.encode(a.text(0)?.as_bytes()))),
    ("b32dec", 1, |a| decoded(BASE32.decode(a.text(0)?.as_bytes()).ok())),
    ("sha1sum", 1, checksum::<Sha1>),
    ("sha256sum", 1, checksum::<Sha256>),
    ("sha512sum", 1, checksum::<Sha512>),
    ("adler32sum", 1, |a| text(adler32(a.text(0)?).to_string())),
    ("toJson", 1, |a| escape_html(&to_json(a.any(0)?).to_string())),
    ("toPrettyJson", 1, |a| escape_html(&format!("{:#}", to_json(a.any(0)?)))),
    ("toRawJson", 1, |a| text(to_json(a.any(0)?).to_string())),
    ("fromJson", 1, |a| Ok(read_json(document(a)?).unwrap_or(Value::Nil))),
    ("mustFromJson", 1, |a| read_json(document(a)?)),
    ("toYaml", 1, to_yaml),
    ("fromYaml", 1, |a| read_yaml(a, Json::Object(serde_json::Map::new()), "a map")),
    ("fromYamlArray", 1, |a| read_yaml(a, Json::Array(Vec::new()), "a list")),
];

fn decoded(bytes: Option<Vec<u8>>) -> Outcome {
    text(String::from_utf8_lossy(&bytes.ok_or_else(|| Fault::Failed("the text is not in this encoding".into()))?))
}

fn checksum<D: Digest>(args: Args) -> Outcome {
    text(HEXLOWER.encode(&D::digest(args.text(0)?)))
}

fn adler32(input: &str) -> u32 {
    const MODULUS: u32 = 65521;
    let (low, high) = input.bytes().fold((1, 0), |(low, high), byte| {
        let low = (low + u32::from(byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    (high << 16) | low
}

/// Go's encoder does this, and a checksum of the JSON depends on it.
fn escape_html(json: &str) -> Outcome {
    text(json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"))
}

fn document(args: Args<'_>) -> Result<&str, Fault> {
    let document = args.text(0)?;
    if document.len() > MAX_DOCUMENT_KIB * 1024 {
        return Err(Fault::Limit("the text", MAX_DOCUMENT_KIB, "KiB"));
    }
    Ok(document)
}

fn read_json(document: &str) -> Outcome {
    let json = serde_json::from_str(document).map_err(|error| Fault::Failed(error.to_string()))?;
    Ok(from_json(&json))
}

fn to_yaml(args: Args) -> Outcome {
    let document = yaml::to_string(&to_json(args.any(0)?))?;
    let document = without_quoted_versions(document);
    text(document.strip_suffix('\n').unwrap_or(&document))
}

/// Go writes `1.2.3` bare, and templates are written against what Go gives.
fn without_quoted_versions(document: String) -> String {
    static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?m)(^|[:-] )"(\d+(?:\.\d+){2,})"$"#).ok());
    let bare = QUOTED.as_ref().map(|quoted| quoted.replace_all(&document, "$1$2").into_owned());
    bare.filter(|bare| yaml::parse(bare).ok() == yaml::parse(&document).ok()).unwrap_or(document)
}

fn read_yaml(args: Args, empty: Json, wanted: &str) -> Outcome {
    match yaml::parse(document(args)?)? {
        Json::Null => Ok(from_json(&empty)),
        json if std::mem::discriminant(&json) == std::mem::discriminant(&empty) => Ok(from_json(&json)),
        _ => Err(Fault::Failed(format!("the YAML must be {wanted}"))),
    }
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn values_are_encoded_and_read_back() {
        check(r#"list (b64enc "hi") (b64dec "aGk=") (b32enc "hi" | b32dec)"#, "[aGk= hi hi]");
        check(
            r#"list (sha1sum "abc" | trunc 6) (sha256sum "abc" | trunc 6) (adler32sum "abc")"#,
            "[a9993e ba7816 38600999]",
        );
        check(r#"list .replicas "<" | toJson"#, r#"[2,"\u003c"]"#);
        check(
            r#"list (toYaml .chart) (fromYaml "a: 1").a (fromYamlArray "[x]") (fromJson "{")"#,
            "[name: web 1 [x] <nil>]",
        );
    }
}
