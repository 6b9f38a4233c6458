//! The messages that are yet to be delivered. Each is kept once, with the addresses that still wait for it.

use std::collections::BTreeSet;

use data_encoding::HEXLOWER;
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::message::Message;
use crate::settings::Receiver;

/// The most messages that wait for one address.
pub const BACKLOG: usize = 256;

/// Stands for an address where the address itself, which is a credential, may not be kept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AddressId(String);

impl AddressId {
    pub fn new(receiver: &Receiver, salt: &str) -> Self {
        let digest = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes()), receiver.identity().as_bytes());
        Self(HEXLOWER.encode(&digest.as_ref()[..8]))
    }
}

/// A message in the outbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Letter {
    /// Names it for as long as it is in the outbox.
    pub id: u64,
    pub message: Message,
    to: BTreeSet<AddressId>,
}

/// One queue for each address.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outbox {
    /// Oldest first.
    letters: Vec<Letter>,
    next_id: u64,
}

impl Outbox {
    /// Returns whether a full queue lost its oldest message.
    pub fn push(&mut self, message: Message, to: BTreeSet<AddressId>) -> bool {
        let mut has_overflowed = false;
        for address in &to {
            if self.queue(address).count() >= BACKLOG
                && let Some(oldest) = self.first(address).map(|letter| letter.id)
            {
                self.remove(oldest, address);
                has_overflowed = true;
            }
        }
        if !to.is_empty() {
            self.letters.push(Letter { id: self.next_id, message, to });
            self.next_id = self.next_id.wrapping_add(1);
        }
        has_overflowed
    }

    /// The oldest that waits for this address.
    pub fn first(&self, address: &AddressId) -> Option<&Letter> {
        self.queue(address).next()
    }

    /// Takes a letter out of one address's queue.
    pub fn remove(&mut self, id: u64, address: &AddressId) {
        self.retain(|letter, to| letter != id || to != address);
    }

    /// Drops the queues of all other addresses.
    pub fn keep_only(&mut self, addresses: &BTreeSet<AddressId>) {
        self.retain(|_, to| addresses.contains(to));
    }

    /// Drops about the oldest quarter. Returns whether there was anything to drop.
    pub fn shrink(&mut self) -> bool {
        let count = self.letters.len().div_ceil(4);
        self.letters.drain(..count);
        count > 0
    }

    pub fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    fn queue(&self, address: &AddressId) -> impl Iterator<Item = &Letter> {
        self.letters.iter().filter(move |letter| letter.to.contains(address))
    }

    fn retain(&mut self, is_kept: impl Fn(u64, &AddressId) -> bool) {
        self.letters.retain_mut(|Letter { id, to, .. }| {
            to.retain(|address| is_kept(*id, address));
            !to.is_empty()
        });
    }
}

#[cfg(test)]
pub mod tests {
    use super::super::message::tests::saying;
    use super::*;
    use crate::settings::Settings;

    pub fn id(address: &str, salt: &str) -> AddressId {
        let data = [("notifications.url".to_owned(), address.to_owned())].into();
        AddressId::new(&Settings::default().with_receiver(&data).receivers[0], salt)
    }

    #[test]
    fn an_id_follows_all_of_the_address_and_the_salt_but_not_the_line() {
        let chat = |chat: u8| format!("telegram+https://a.example/bot1?chat_id={chat}");
        assert_eq!(id(&chat(1), "a"), id(&format!("# mine\n{}", chat(1)), "a"));
        assert_ne!(id(&chat(1), "a"), id(&chat(2), "a"));
        assert_ne!(id(&chat(1), "a"), id(&chat(1), "b"));
    }

    #[test]
    fn a_dead_address_loses_its_oldest_messages_and_holds_up_no_other() {
        let (dead, live, mut outbox) = (id("https://a.example", ""), id("https://b.example", ""), Outbox::default());
        for number in 0..=BACKLOG {
            assert_eq!(outbox.push(saying("a"), [dead.clone(), live.clone()].into()), number == BACKLOG);
            outbox.remove(outbox.first(&live).unwrap().id, &live);
        }
        assert_eq!([&dead, &live].map(|address| outbox.first(address).map(|letter| letter.id)), [Some(1), None]);
        outbox.keep_only(&[live].into());
        assert!(outbox.is_empty());
    }
}
