//! The part of `git2::Oid` that the ref listing uses.

use std::fmt;

/// The name of a Git object, in lowercase hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Oid([u8; 40]);

impl Oid {
    /// Reads exactly 40 digits.
    #[allow(clippy::should_implement_trait, reason = "git2 has it as a method")]
    pub fn from_str(text: &str) -> Result<Self, &'static str> {
        let digits = <[u8; 40]>::try_from(text.to_ascii_lowercase().as_bytes()).ok();
        digits.filter(|digits| digits.iter().all(u8::is_ascii_hexdigit)).map(Self).ok_or("not an object name")
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}
