//! What a decrypted file holds, in the forms that a generator asks for.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::age::Identity;
use super::file::{decrypt_documents, decrypt_dotenv};
use super::node::Node;

/// The objects in a file of manifests.
pub fn objects(text: &str, keys: &[Identity]) -> Result<Vec<Value>> {
    let documents = decrypt_documents(text, keys)?;
    let filled = documents.iter().filter(|document| !matches!(document, Node::Map(entries) if entries.is_empty()));
    filled.map(|document| Ok(serde_json::to_value(document)?)).collect()
}

/// The whole file. As in SOPS, the name's ending decides the format.
pub fn bytes(name: &str, text: &str, keys: &[Identity]) -> Result<Vec<u8>> {
    let pieces: Vec<String> = match name.rsplit_once('.').map(|(_, ending)| ending) {
        Some("yaml" | "yml") => {
            let documents: Option<Vec<String>> =
                decrypt_documents(text, keys)?.iter().map(|node| serde_saphyr::to_string(node).ok()).collect();
            vec![documents.context("it cannot be written as YAML; encrypt it as a binary file")?.join("---\n")]
        }
        Some("json") => {
            decrypt_documents(text, keys)?.iter().map(serde_json::to_string_pretty).collect::<Result<_, _>>()?
        }
        Some("env") => {
            let line = |(name, value): (String, String)| format!("{name}={}\n", value.replace('\n', "\\n"));
            decrypt_dotenv(text, keys)?.into_iter().map(line).collect()
        }
        Some("ini") => bail!("SOPS's INI format is not supported; encrypt it under a name that does not end in .ini"),
        _ => return binary(decrypt_documents(text, keys)?),
    };
    Ok(pieces.concat().into_bytes())
}

fn binary(mut documents: Vec<Node>) -> Result<Vec<u8>> {
    let entries = if let Some(Node::Map(entries)) = documents.pop() { entries } else { Vec::new() };
    match entries.into_iter().find(|(key, _)| key == "data") {
        Some((_, Node::Scalar(Value::String(text)))) => Ok(text.into_bytes()),
        Some((_, Node::Bytes(bytes))) => Ok(bytes),
        _ => bail!("it was not encrypted as a binary file; end its name in .yaml, .json or .env"),
    }
}

/// The variables of a dotenv file, without `export`, quotes and comments.
pub fn variables(text: &str, keys: &[Identity]) -> Result<Vec<(String, Value)>> {
    let variable = |(name, value): (String, String)| {
        (name.trim().trim_start_matches("export ").trim().to_owned(), Value::from(unquote(value.trim())))
    };
    Ok(decrypt_dotenv(text, keys)?.into_iter().map(variable).collect())
}

fn unquote(value: &str) -> String {
    let mut characters = value.chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        return value.rsplit_once(" #").map_or(value, |(kept, _)| kept.trim_end()).replace('\n', "\\n");
    };
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match character {
            _ if character == quote => return text,
            '\\' if quote == '"' => text.extend(characters.next().map(|next| if next == 'r' { '\r' } else { next })),
            '\n' if quote == '\'' => text.push_str("\\n"),
            _ => text.push(character),
        }
    }
    value.to_owned()
}
