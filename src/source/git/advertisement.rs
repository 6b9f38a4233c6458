//! A Git server's first answer: its refs and what it can do.
//!
//! It is parsed here because git2 panics on a ref whose name is not UTF-8.

use std::collections::{BTreeMap, BTreeSet};

use git2::Oid;
use url::Url;

use super::refs::Refs;
use crate::source::{Result, SourceError};

const FLUSH: &str = "0000";

/// Where to ask for objects, and on what terms.
#[derive(Clone)]
pub struct Offer {
    /// The repository's URL after redirects.
    pub url: Url,
    capabilities: String,
}

impl Offer {
    pub fn allows_shallow(&self) -> bool {
        self.capabilities.split(' ').any(|capability| capability == "shallow")
    }

    /// An advertisement of just these objects, each as a branch. libgit2 asks only for what it sees advertised,
    /// while servers give out any commit that a ref leads to.
    pub fn advertise(&self, objects: &[Oid]) -> Vec<u8> {
        let mut text = packet("# service=git-upload-pack\n") + FLUSH;
        for (index, object) in objects.iter().enumerate() {
            let capabilities = if index == 0 { format!("\0{}", self.capabilities) } else { String::new() };
            text += &packet(&format!("{object} refs/heads/{index}{capabilities}\n"));
        }
        (text + FLUSH).into_bytes()
    }
}

/// A parsed advertisement.
pub struct Advertisement {
    pub refs: Refs,
    /// What HEAD, the branches and the tags point at directly, in order.
    pub tips: Vec<Oid>,
    pub offer: Offer,
}

impl Advertisement {
    /// Reads what `url` answered. One that is cut off is an error: it could lack the highest tag.
    pub fn parse(url: Url, mut body: &[u8]) -> Result<Self> {
        let (mut refs, mut tips, mut capabilities) = (BTreeMap::<Box<str>, Oid>::new(), BTreeSet::new(), String::new());
        let mut in_preamble = false;
        loop {
            let line = match next_packet(&mut body).ok_or_else(malformed)? {
                [] if std::mem::take(&mut in_preamble) => continue,
                [] => break,
                line => String::from_utf8_lossy(line),
            };
            let (entry, stated) = line.trim_end().split_once('\0').unwrap_or((line.trim_end(), ""));
            capabilities.push_str(stated);
            match entry.split_once(' ').ok_or_else(malformed)? {
                ("#", _) => in_preamble = true,
                ("version" | "shallow", _) | (_, "capabilities^{}" | ".have") => {}
                ("ERR", words) => return Err(SourceError::new(format!("the server says: {words:.200}"))),
                (sha, name) => {
                    let object = object_id(sha)?;
                    let peeled = name.strip_suffix("^{}");
                    if peeled.is_none() && ["HEAD", "refs/heads/", "refs/tags/"].iter().any(|it| name.starts_with(it)) {
                        tips.insert(object);
                    }
                    refs.insert(peeled.unwrap_or(name).into(), object);
                }
            }
        }
        let offer = Offer { url, capabilities };
        Ok(Self { refs: refs.into_iter().collect(), tips: tips.into_iter().collect(), offer })
    }
}

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// Takes one packet off the front. A flush is an empty one.
fn next_packet<'a>(body: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = body.split_at_checked(4)?;
    let length = usize::from_str_radix(str::from_utf8(length).ok()?, 16).ok()?;
    let (line, rest) =
        rest.split_at_checked(if length == 0 { 0 } else { length.checked_sub(4).filter(|it| *it > 0)? })?;
    *body = rest;
    Some(line)
}

fn object_id(sha: &str) -> Result<Oid> {
    match sha.len() {
        40 => Oid::from_str(sha).map_err(|_| malformed()),
        64 => Err(SourceError::new("the repository uses SHA-256 object names, which are not supported")),
        _ => Err(malformed()),
    }
}

fn malformed() -> SourceError {
    SourceError::new("the server's list of refs is cut off or malformed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(body: &[u8]) -> Result<Advertisement> {
        super::super::libgit2::prepare();
        Advertisement::parse(Url::parse("https://git.example/repo").unwrap(), body)
    }

    fn sample() -> Vec<u8> {
        let [commit, tag] = ["a", "b"].map(|digit| digit.repeat(40));
        let lines = [
            format!("{commit} HEAD\0thin-pack shallow\n"),
            format!("{commit} refs/heads/caf?\n"),
            format!("{tag} refs/tags/one\n"),
            format!("{commit} refs/tags/one^{{}}\n"),
        ];
        let text = packet("# service=git-upload-pack\n") + FLUSH + &lines.map(|line| packet(&line)).concat() + FLUSH;
        text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect()
    }

    #[test]
    fn tags_are_peeled_and_a_name_in_latin1_does_no_harm() {
        let parsed = parse(&sample()).unwrap();
        assert_eq!(parsed.refs.find("one", "").unwrap().to_string(), "a".repeat(40));
        assert_eq!(parsed.tips.len(), 2);
        assert!(parsed.offer.allows_shallow());
        assert_eq!(parse(&parsed.offer.advertise(&parsed.tips)).unwrap().tips, parsed.tips);
    }

    #[test]
    fn an_answer_that_is_cut_off_anywhere_is_refused() {
        let whole = sample();
        assert!((0..whole.len()).all(|length| parse(&whole[..length]).is_err()));
    }
}
