//! The `ls-refs` command of Git's protocol version 2, which lists only the refs that are asked for.

use std::collections::BTreeSet;

use git2::Oid;

use super::super::refs::{Refs, Scope, is_usual};
use super::{FLUSH, Listing, next_packet, object_id, packet};

/// Asks for version 2, as the header `Git-Protocol` or the variable `GIT_PROTOCOL`.
pub const VERSION_2: &str = "version=2";
const DELIMITER: &str = "0001";

/// How a server first answers a client that asks for version 2.
#[derive(Debug, PartialEq, Eq)]
pub enum Greeting {
    /// Not in version 2, so it is to be read as an advertisement.
    Advertisement,
    /// The server takes a [`request`].
    LsRefs,
    /// In version 2, but with no `ls-refs` for SHA-1 names. The server must be asked again in version 0.
    Unusable,
}

impl Greeting {
    pub fn of(mut body: &[u8]) -> Self {
        // Some HTTP servers name the service first, as in version 0.
        let mut lines = std::iter::from_fn(|| next_packet(&mut body))
            .map(<[u8]>::trim_ascii_end)
            .skip_while(|line| line.is_empty() || line.starts_with(b"#"));
        if lines.next() != Some(b"version 2".as_slice()) {
            return Self::Advertisement;
        }
        let capabilities: Vec<&[u8]> = lines.collect();
        let can_list = capabilities.iter().any(|it| *it == b"ls-refs" || it.starts_with(b"ls-refs="));
        let is_sha1 = capabilities.iter().all(|it| *it == b"object-format=sha1" || !it.starts_with(b"object-format="));
        if can_list && is_sha1 { Self::LsRefs } else { Self::Unusable }
    }
}

/// The command that lists `scope`.
pub fn request(scope: &Scope) -> Vec<u8> {
    let mut text = packet("command=ls-refs\n") + DELIMITER + &packet("peel\n");
    for prefix in scope.prefixes() {
        text += &packet(&format!("ref-prefix {prefix}\n"));
    }
    (text + FLUSH).into_bytes()
}

/// Reads the answer to a [`request`]. `None` if it is cut off, a refusal, or anything else.
pub fn parse(mut body: &[u8], scope: &Scope) -> Option<Listing> {
    let (mut refs, mut tips) = (Vec::<(Box<str>, Oid)>::new(), BTreeSet::new());
    loop {
        let line = match next_packet(&mut body)? {
            [] => break,
            line => String::from_utf8_lossy(line.trim_ascii_end()),
        };
        let mut words = line.split(' ');
        let object = object_id(words.next()?).ok()?;
        let name = words.next()?;
        let peeled = words.find_map(|word| word.strip_prefix("peeled:")).map(object_id).transpose().ok()?;
        if is_usual(name) {
            tips.insert(object);
        }
        // A server may send more than was asked for.
        if scope.includes(name) {
            refs.push((name.into(), peeled.unwrap_or(object)));
        }
    }
    Some(Listing { refs: Refs::new(refs, scope.clone()), tips: tips.into_iter().collect(), offer: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(lines: &[&str]) -> String {
        lines.iter().map(|line| packet(&format!("{line}\n"))).collect::<String>() + FLUSH
    }

    #[test]
    fn a_greeting_is_told_with_or_without_the_name_of_the_service() {
        for (lines, wanted) in [
            (vec!["version 2", "ls-refs"], Greeting::LsRefs),
            (vec!["version 2", "ls-refs=unborn", "object-format=sha1"], Greeting::LsRefs),
            (vec!["version 2", "ls-refs", "object-format=sha256"], Greeting::Unusable),
            (vec!["version 2", "fetch"], Greeting::Unusable),
            (vec!["ERR go away"], Greeting::Advertisement),
            (vec![], Greeting::Advertisement),
        ] {
            for preamble in [String::new(), message(&["# service=git-upload-pack"])] {
                assert_eq!(Greeting::of((preamble + &message(&lines)).as_bytes()), wanted, "{lines:?}");
            }
        }
    }

    #[test]
    fn an_answer_is_peeled_and_filtered_and_must_be_whole() {
        crate::source::git::libgit2::prepare();
        let [commit, tag] = ["a", "b"].map(|digit| digit.repeat(40));
        let body = message(&[
            &format!("{commit} HEAD symref-target:refs/heads/main"),
            &format!("{commit} refs/pull/7/head"),
            &format!("{tag} refs/tags/one peeled:{commit}"),
        ]);
        let scope = Scope::Usual(BTreeSet::new());
        let listing = parse(body.as_bytes(), &scope).unwrap();
        assert_eq!(listing.refs.find("one", "").unwrap().to_string(), commit);
        assert_eq!(listing.refs.find("pull/7/head", ""), None);
        assert_eq!(listing.tips.len(), 2);
        assert!((0..body.len()).all(|length| parse(&body.as_bytes()[..length], &scope).is_none()));
    }
}
