//! Opens the small age files in which SOPS keeps its data key. X25519 recipients only.
//!
//! The `age` crate would add over 50 crates to the build, even without its default features.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ring::{aead, hkdf, hmac};
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

/// A private key.
pub struct Identity {
    secret: [u8; 32],
    public: [u8; 32],
}

impl Identity {
    /// The keys in the text of a key file. Comments and keys of other kinds are passed over.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        lines.flat_map(str::split_whitespace).filter_map(Self::parse)
    }

    fn parse(word: &str) -> Option<Self> {
        let (_, bytes) = bech32::decode(word).ok().filter(|_| word.starts_with("AGE-SECRET-KEY-1"))?;
        let secret: [u8; 32] = bytes.try_into().ok()?;
        Some(Self { secret, public: x25519(secret, X25519_BASEPOINT_BYTES) })
    }

    /// The public key, as `.sops.yaml` names it.
    pub fn recipient(&self) -> String {
        bech32::encode::<bech32::Bech32>(bech32::Hrp::parse_unchecked("age"), &self.public).unwrap_or_default()
    }

    /// The content of an armored file of one chunk. `None` if it is damaged or for someone else.
    pub fn open(&self, armored: &str) -> Option<Vec<u8>> {
        let file = pem::parse(armored).ok()?.into_contents();
        let (header, rest) = file.split_at_checked(file.windows(5).position(|bytes| bytes == b"\n--- ")? + 4)?;
        let (mac_line, payload) = rest.split_at_checked(rest.iter().position(|byte| *byte == b'\n')? + 1)?;
        let file_key = self.file_key(str::from_utf8(header).ok()?)?;

        let mac_key = hmac::Key::new(hmac::HMAC_SHA256, &derive(&file_key, &[], "header")?);
        hmac::verify(&mac_key, header, &STANDARD_NO_PAD.decode(mac_line.trim_ascii()).ok()?).ok()?;

        let (salt, chunk) = payload.split_at_checked(16)?;
        let first_and_last_chunk = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];
        unseal(&derive(&file_key, salt, "payload")?, first_and_last_chunk, chunk)
    }

    /// SOPS writes one age file for each recipient, so only the first X25519 stanza is tried.
    fn file_key(&self, header: &str) -> Option<Vec<u8>> {
        let mut lines = header.strip_prefix("age-encryption.org/v1\n")?.lines();
        let share = lines.find_map(|line| line.strip_prefix("-> X25519 "))?;
        let share: [u8; 32] = STANDARD_NO_PAD.decode(share).ok()?.try_into().ok()?;
        let shared = Some(x25519(self.secret, share)).filter(|shared| *shared != [0; 32])?;
        let key = derive(&shared, &[share, self.public].concat(), "age-encryption.org/v1/X25519")?;
        unseal(&key, [0; 12], &STANDARD_NO_PAD.decode(lines.next()?).ok()?)
    }
}

fn derive(secret: &[u8], salt: &[u8], label: &str) -> Option<[u8; 32]> {
    let mut key = [0; 32];
    let extracted = hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(secret);
    extracted.expand(&[label.as_bytes()], hkdf::HKDF_SHA256).ok()?.fill(&mut key).ok()?;
    Some(key)
}

fn unseal(key: &[u8; 32], nonce: [u8; 12], sealed: &[u8]) -> Option<Vec<u8>> {
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::CHACHA20_POLY1305, key).ok()?);
    let mut buffer = sealed.to_vec();
    let plain = key.open_in_place(aead::Nonce::assume_unique_for_key(nonce), aead::Aad::empty(), &mut buffer).ok()?;
    Some(plain.to_vec())
}
