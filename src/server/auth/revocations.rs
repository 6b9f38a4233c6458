//! Signed tokens that were withdrawn before they ran out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::Time;

const MOST: usize = 256;

/// The list cannot hold more. The caller must then void all tokens, by a new key.
#[derive(Debug)]
pub struct Full;

/// The ids of revoked tokens, each kept until its token would have run out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revocations(BTreeMap<String, Time>);

impl Revocations {
    /// `None` if the text is damaged. No token can then be trusted.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(Self::default()) } else { serde_json::from_str(text).ok() }
    }

    pub fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// The id is added even if the list is full.
    pub fn revoke(&mut self, id: &str, expires: Time, now: Time) -> Result<(), Full> {
        self.0.insert(id.to_owned(), expires);
        self.0.retain(|_, expires| now < *expires);
        if self.0.len() > MOST { Err(Full) } else { Ok(()) }
    }

    pub fn merged(mut self, other: &Self, now: Time) -> Result<Self, Full> {
        other.0.iter().try_for_each(|(id, expires)| self.revoke(id, *expires, now))?;
        Ok(self)
    }

    /// Drops the ids that `other` holds.
    pub fn subtract(&mut self, other: &Self) {
        self.0.retain(|id, _| !other.contains(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_bounded_and_what_has_run_out_makes_room() {
        let (mut list, at) = (Revocations::default(), Time::from_unix);
        (0..MOST).for_each(|number| list.revoke(&number.to_string(), at(10), at(0)).unwrap());
        assert!(list.clone().revoke("more", at(20), at(9)).is_err());
        list.revoke("more", at(20), at(10)).unwrap();
        assert_eq!([list.contains("more"), list.contains("0")], [true, false]);
    }

    #[test]
    fn a_list_survives_its_text_and_a_damaged_one_is_not_empty() {
        let mut list = Revocations::parse("").unwrap();
        list.revoke("a", Time::from_unix(10), Time::from_unix(0)).unwrap();
        assert_eq!(Revocations::parse(&list.text()), Some(list));
        assert_eq!(Revocations::parse("{\"a\""), None);
    }
}
