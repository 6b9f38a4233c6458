//! Decrypts one SOPS file and checks its MAC.

use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::Aes256;
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use data_encoding::HEXUPPER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use super::age::Identity;
use super::node::{self, Node};
use crate::base::text::list;

type Cipher = AesGcm<Aes256, U32>;

const ENCRYPTED: &str = "ENC[AES256_GCM,data:";
const REPAIR: &str = "restore the file from Git's history, and change it only with `sops edit`";
const MAX_RECIPIENTS: usize = 256;
const MAX_PATH_BYTES: usize = 1024;

/// The documents of a YAML, JSON or binary file.
pub fn decrypt_documents(text: &str, keys: &[Identity]) -> Result<Vec<Node>> {
    let mut documents = node::parse(text)?;
    let mut metadata = Value::Null;
    for document in &mut documents {
        let Node::Map(entries) = document else { bail!("it is not encrypted; run `sops encrypt -i` on it") };
        for (_, block) in entries.extract_if(.., |(key, _)| key == "sops") {
            if metadata.is_null() {
                metadata = serde_json::to_value(block)?;
            }
        }
    }
    decrypt(&mut documents, &metadata, keys)?;
    Ok(documents)
}

/// The variables of a dotenv file, in order.
pub fn decrypt_dotenv(text: &str, keys: &[Identity]) -> Result<Vec<(String, String)>> {
    let (mut entries, mut age, mut metadata) = (Vec::new(), Vec::new(), json!({}));
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let (name, value) = line.split_once('=').with_context(|| format!("line {} is not NAME=value", index + 1))?;
        let value = Value::from(value.replace("\\n", "\n"));
        match name.strip_prefix("sops_") {
            None => entries.push((name.to_owned(), Node::Scalar(value))),
            Some(field) if field.starts_with("age__") => {
                age.extend(field.rsplit_once("__map_").map(|(_, field)| json!({field: value})));
            }
            Some(field) if field.starts_with("key_groups") => metadata["key_groups"] = value,
            Some(field) => metadata[field] = value,
        }
    }
    metadata["age"] = age.into();
    let mut documents = [Node::Map(entries)];
    decrypt(&mut documents, &metadata, keys)?;
    let [Node::Map(entries)] = documents else { bail!("it holds no variables") };
    let variables = entries.into_iter().map(|(name, value)| match value {
        Node::Scalar(Value::String(value)) => Ok((name, value)),
        _ => bail!("the value of {name} is not UTF-8 text"),
    });
    variables.collect()
}

fn decrypt(documents: &mut [Node], metadata: &Value, keys: &[Identity]) -> Result<()> {
    let mac = metadata["mac"].as_str().context("it is not encrypted; run `sops encrypt -i` on it")?;
    let only_encrypted = metadata["mac_only_encrypted"] == true || metadata["mac_only_encrypted"] == "true";
    let mut walk = Walk { cipher: cipher(metadata, keys)?, hash: Sha512::new(), only_encrypted };
    if only_encrypted {
        walk.hash.update(Sha256::digest("sops"));
    }
    documents.iter_mut().try_for_each(|document| walk.visit(document, ""))?;
    let stated = open(&walk.cipher, mac, metadata["lastmodified"].as_str().unwrap_or_default());
    let found = HEXUPPER.encode(&walk.hash.finalize());
    let matches = stated.is_some_and(|(stated, _)| stated == found.as_bytes());
    ensure!(matches, "MAC mismatch: it was changed after it was encrypted; {REPAIR}");
    Ok(())
}

fn cipher(metadata: &Value, keys: &[Identity]) -> Result<Cipher> {
    ensure!(metadata["key_groups"].is_null(), "several key groups are not supported; encrypt it with one group");
    let entries = metadata["age"].as_array().map(Vec::as_slice).unwrap_or_default();
    let field = |name: &'static str| entries.iter().filter_map(move |entry| entry[name].as_str());
    let recipients: Vec<String> = field("recipient").map(str::to_owned).collect();
    ensure!(
        !recipients.is_empty(),
        "it has no age recipient, and only age is supported; add one with `sops updatekeys`"
    );
    ensure!(field("enc").count() <= MAX_RECIPIENTS, "it has more than {MAX_RECIPIENTS} recipients");
    let Some(data_key) = field("enc").find_map(|sealed| keys.iter().find_map(|key| key.open(sealed))) else {
        let held: Vec<String> = keys.iter().map(Identity::recipient).collect();
        ensure!(!held.iter().any(|key| recipients.contains(key)), "its data key is damaged; {REPAIR}");
        let held = if held.is_empty() { "no valid age key".to_owned() } else { format!("keys for {}", list(&held, 5)) };
        bail!(
            "it is encrypted for {}, and Skiff has {held} for the app's project; put a recipient's private key in \
             the Secret sops-age in Skiff's namespace, or for `skiff render` set SOPS_AGE_KEY or \
             SOPS_AGE_KEY_FILE",
            list(&recipients, 5)
        );
    };
    Cipher::new_from_slice(&data_key).ok().with_context(|| format!("its data key is damaged; {REPAIR}"))
}

/// Decrypts values in place, and hashes them as it goes.
struct Walk {
    cipher: Cipher,
    hash: Sha512,
    only_encrypted: bool,
}

impl Walk {
    /// `path` is the keys that lead to the node, each followed by a colon. Each value is bound to its path.
    fn visit(&mut self, node: &mut Node, path: &str) -> Result<()> {
        ensure!(path.len() <= MAX_PATH_BYTES, "the keys that lead to a value are over {MAX_PATH_BYTES} bytes");
        match node {
            Node::Map(entries) => {
                for (key, value) in entries {
                    self.visit(value, &format!("{path}{key}:"))?;
                }
            }
            Node::List(items) => {
                items.retain(|item| !is_comment(item));
                items.iter_mut().try_for_each(|item| self.visit(item, path))?;
            }
            Node::Scalar(Value::String(text)) if text.starts_with(ENCRYPTED) => {
                *node = self.reveal(text, path).with_context(|| {
                    format!("the value at {} is damaged or was moved; {REPAIR}", path.trim_end_matches(':'))
                })?;
            }
            Node::Scalar(value) if !self.only_encrypted => self.hash.update(spelling(value)),
            Node::Scalar(_) | Node::Bytes(_) => {}
        }
        Ok(())
    }

    fn reveal(&mut self, sealed: &str, path: &str) -> Option<Node> {
        let (bytes, kind) = open(&self.cipher, sealed, path)?;
        let value = match (kind, String::from_utf8(bytes)) {
            ("str" | "bytes" | "time", Ok(text)) => Value::String(text),
            ("int" | "float" | "bool", Ok(text)) => node::plain(&text),
            ("str" | "bytes", Err(error)) => {
                self.hash.update(error.as_bytes());
                return Some(Node::Bytes(error.into_bytes()));
            }
            _ => return None,
        };
        self.hash.update(spelling(&value));
        Some(Node::Scalar(value))
    }
}

/// SOPS turns a comment in a list into an item, which the MAC leaves out.
fn is_comment(node: &Node) -> bool {
    matches!(node, Node::Scalar(Value::String(text)) if text.starts_with(ENCRYPTED) && text.ends_with(",type:comment]"))
}

/// A scalar as the MAC sees it.
fn spelling(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// The bytes and the type of an `ENC[...]` value.
fn open<'a>(cipher: &Cipher, sealed: &'a str, bound_to: &str) -> Option<(Vec<u8>, &'a str)> {
    let (data, rest) = sealed.strip_prefix(ENCRYPTED)?.strip_suffix(']')?.split_once(",iv:")?;
    let (iv, rest) = rest.split_once(",tag:")?;
    let (tag, kind) = rest.split_once(",type:")?;
    let iv: [u8; 32] = STANDARD.decode(iv).ok()?.try_into().ok()?;
    let message = [STANDARD.decode(data).ok()?, STANDARD.decode(tag).ok()?].concat();
    let bytes = cipher.decrypt(&iv.into(), Payload { msg: &message, aad: bound_to.as_bytes() }).ok()?;
    Some((bytes, kind))
}
