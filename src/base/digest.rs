//! A hash that can be stored.

use std::fmt;
use std::hash::{Hash, Hasher};

use ring::digest::{self, Context, SHA256};
use serde::{Deserialize, Serialize};

/// Half of a SHA-256. Unlike a [`super::fingerprint`], it is the same in every run of one build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u64, u64);

struct Sha256(Context);

impl Hasher for Sha256 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        Digest::from(self.0.clone().finish()).0
    }
}

impl From<digest::Digest> for Digest {
    fn from(hash: digest::Digest) -> Self {
        let mut words = hash.as_ref().as_chunks::<8>().0.iter().map(|bytes| u64::from_be_bytes(*bytes));
        Self(words.next().unwrap_or_default(), words.next().unwrap_or_default())
    }
}

impl Digest {
    pub fn of(value: &(impl Hash + ?Sized)) -> Self {
        let mut hasher = Sha256(Context::new(&SHA256));
        value.hash(&mut hasher);
        hasher.0.finish().into()
    }

    /// The same in every build, so it may outlast the cache.
    pub fn of_text(text: &str) -> Self {
        digest::digest(&SHA256, text.as_bytes()).into()
    }

    /// For large sets, in which a rare collision does no harm.
    pub fn short(self) -> u32 {
        self.0 as u32
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_the_start_of_sha_256() {
        assert_eq!(Digest::of(&()).to_string(), "e3b0c44298fc1c149afbf4c8996fb924");
        assert_ne!(Digest::of(&("a", "bc")), Digest::of(&("ab", "c")));
    }
}
