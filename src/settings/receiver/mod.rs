//! Where notifications go: the addresses in `skiff-secret`.

mod address;

pub use address::{Receiver, Service};

use std::collections::BTreeMap;

use crate::base::text::nearest;

const KEY: &str = "notifications.url";
/// Usable or not, over all keys.
const MAX_ADDRESSES: usize = 16;

/// What is wrong with the addresses in `skiff-secret`. It quotes nothing of them.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum ReceiverError {
    #[error("Secret skiff-secret: the key {0} is unknown; did you mean {KEY}?")]
    MisspeltKey(String),
    #[error("Secret skiff-secret: no notifications are sent to {origin}, since it {fault}")]
    BadUrl { origin: String, fault: &'static str },
    #[error("Secret skiff-secret: {0} and all after it are ignored, since {MAX_ADDRESSES} addresses is the limit")]
    TooMany(String),
}

/// From the data of `skiff-secret`. A bad line spoils only itself, and an address that is repeated counts once.
pub(super) fn read(data: &BTreeMap<String, String>) -> (Vec<Receiver>, Vec<ReceiverError>) {
    let is_known = |key: &str| key.strip_prefix(KEY).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let misspelt = nearest(KEY, data.keys().map(String::as_str).filter(|key| !is_known(key)));
    let mut problems = Vec::from_iter(misspelt.map(|key| ReceiverError::MisspeltKey(key.to_owned())));
    let mut receivers = Vec::<Receiver>::new();
    let mut lines = data.iter().filter(|(key, _)| is_known(key)).flat_map(|(key, value)| addresses(key, value));
    for (origin, text) in lines.by_ref().take(MAX_ADDRESSES) {
        match Receiver::parse(text, &origin) {
            Ok(new) if receivers.iter().any(|known| known.identity() == new.identity()) => {}
            Ok(new) => receivers.push(new),
            Err(fault) => problems.push(ReceiverError::BadUrl { origin, fault }),
        }
    }
    problems.extend(lines.next().map(|(origin, _)| ReceiverError::TooMany(origin)));
    (receivers, problems)
}

/// The lines that are neither blank nor a comment, each after the name of its place.
fn addresses<'a>(key: &'a str, value: &'a str) -> impl Iterator<Item = (String, &'a str)> {
    let lines = (1_usize..).zip(value.lines().map(|line| line.trim_start_matches('\u{feff}').trim()));
    let stated = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    stated.map(move |(number, line)| {
        let address = line.split_once(char::is_whitespace).filter(|(_, rest)| rest.trim_start().starts_with('#'));
        (format!("{key} (line {number})"), address.map_or(line, |(address, _)| address))
    })
}

#[cfg(test)]
mod tests;
