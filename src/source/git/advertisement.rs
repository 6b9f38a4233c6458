//! A Git server's first answer in protocol version 0: all of its refs, and what it can do.
//!
//! It is parsed here because git2 panics on a ref whose name is not UTF-8.

pub mod ls_refs;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Write};

use git2::Oid;
use url::Url;

use super::refs::{Refs, Scope, is_usual};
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
    /// Reads an advertisement only as far as its first ref, which carries the terms. Thousands may follow.
    pub fn read(url: Url, from: &mut impl Read) -> Result<Self> {
        let first = first_ref(from).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => malformed(),
            _ => SourceError::new(error.to_string()),
        })?;
        Ok(Advertisement::parse(url, &[first.as_slice(), FLUSH.as_bytes()].concat())?.offer)
    }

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

/// A server's refs, in either version of the protocol.
pub struct Listing {
    pub refs: Refs,
    /// What HEAD, the branches and the tags point at directly, in order.
    pub tips: Vec<Oid>,
    /// Version 2 does not state the terms of a fetch in version 0, which is all that libgit2 speaks.
    pub offer: Option<Offer>,
}

impl From<Advertisement> for Listing {
    fn from(Advertisement { refs, tips, offer }: Advertisement) -> Self {
        Self { refs, tips, offer: Some(offer) }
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
                    if peeled.is_none() && is_usual(name) {
                        tips.insert(object);
                    }
                    refs.insert(peeled.unwrap_or(name).into(), object);
                }
            }
        }
        let refs = Refs::new(refs.into_iter().collect(), Scope::Everything);
        Ok(Self { refs, tips: tips.into_iter().collect(), offer: Offer { url, capabilities } })
    }
}

/// Copies packets up to the first flush, or up to the server's refusal.
pub fn copy_message(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    loop {
        let packet = read_packet(from)?;
        to.write_all(&packet)?;
        if packet.len() == 4 || packet[4..].starts_with(b"ERR ") {
            return Ok(());
        }
    }
}

/// The packet after those that name the service and the version.
fn first_ref(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut packet = read_packet(from)?;
    if packet[4..].starts_with(b"#") {
        copy_message(from, &mut io::sink())?;
        packet = read_packet(from)?;
    }
    if packet[4..].starts_with(b"version ") { read_packet(from) } else { Ok(packet) }
}

/// One packet, with the four digits of its length.
fn read_packet(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut packet = vec![0; 4];
    from.read_exact(&mut packet)?;
    let length = str::from_utf8(&packet).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
    let length = length.ok_or_else(|| io::Error::other("the server does not answer in Git's protocol"))?;
    packet.resize(length.max(4), 0);
    from.read_exact(&mut packet[4..])?;
    Ok(packet)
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
    fn the_terms_are_read_without_the_refs_that_follow() {
        super::super::libgit2::prepare();
        let (url, whole) = (Url::parse("https://git.example/repo").unwrap(), sample());
        let mut rest = whole.as_slice();
        assert!(Offer::read(url.clone(), &mut rest).unwrap().allows_shallow());
        assert!(String::from_utf8_lossy(rest).contains("refs/heads/caf"));
        assert!(Offer::read(url, &mut &whole[..40]).is_err());
    }

    #[test]
    fn an_answer_that_is_cut_off_anywhere_is_refused() {
        let whole = sample();
        assert!((0..whole.len()).all(|length| parse(&whole[..length]).is_err()));
    }
}
