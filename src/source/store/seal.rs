//! Encryption for what is kept on disk and may hold a secret.

use std::io;

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};

/// An AES-256-GCM key.
pub struct Seal(LessSafeKey);

fn failed(_: ring::error::Unspecified) -> io::Error {
    io::Error::other("the system gives no random numbers, or the text is too long to encrypt")
}

impl Seal {
    pub fn derived_from(secret: &[u8]) -> io::Result<Self> {
        let material = Salt::new(HKDF_SHA256, b"skiff store").extract(secret);
        let key = UnboundKey::from(material.expand(&[], &AES_256_GCM).map_err(failed)?);
        Ok(Self(LessSafeKey::new(key)))
    }

    /// A key that ends with this process.
    pub fn random() -> io::Result<Self> {
        let mut secret = [0; 32];
        SystemRandom::new().fill(&mut secret).map_err(failed)?;
        Self::derived_from(&secret)
    }

    /// The result opens only under the same `name`, so one file cannot be passed off as another.
    pub fn close(&self, name: &[u8], mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).map_err(failed)?;
        bytes.reserve_exact(AES_256_GCM.tag_len() + NONCE_LEN);
        let once = Nonce::assume_unique_for_key(nonce);
        self.0.seal_in_place_append_tag(once, Aad::from(name), &mut bytes).map_err(failed)?;
        bytes.extend(nonce);
        Ok(bytes)
    }

    /// `None` for another key or name, or for damaged bytes.
    pub fn open(&self, name: &[u8], mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let (sealed, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
        let length = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(name), sealed).ok()?.len();
        bytes.truncate(length);
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_name_open_undamaged_bytes() {
        let seal = |secret: &str| Seal::derived_from(secret.as_bytes()).unwrap();
        let closed = seal("one").close(b"a", b"hunter2".to_vec()).unwrap();
        assert!(!closed.windows(7).any(|it| it == b"hunter2"));
        assert_eq!(seal("one").open(b"a", closed.clone()).unwrap(), b"hunter2");
        assert_eq!(seal("two").open(b"a", closed.clone()), None);
        assert_eq!(seal("one").open(b"b", closed.clone()), None);
        assert_eq!(seal("one").open(b"a", closed[1..].to_vec()), None);
        assert_eq!(seal("one").open(b"a", Vec::new()), None);
    }
}
