//! Encrypted cookies that expire. Every replica has the key, so any of them can go on with a sign-in.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::Time;
use crate::server::auth::cookies;

/// Browsers drop a cookie of over 4096 bytes.
const MAX_BYTES: usize = 3900;

/// A cookie, by name. Each has its own key, so one cannot pass for another.
#[derive(Clone, Copy)]
pub struct Sealed(&'static str);

/// A sign-in that is under way.
pub const ATTEMPT: Sealed = Sealed("argocd.oauthstate");
/// The access token for the userinfo endpoint.
pub const GRANT: Sealed = Sealed("skiff.userinfo");

impl Sealed {
    /// The Set-Cookie value. `None` if there is no key, or the content is too long.
    pub fn set(self, secret: &[u8], content: &impl Serialize, expires: Time, request: &HeaderMap) -> Option<String> {
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).ok()?;
        let mut bytes = serde_json::to_vec(&(expires.unix(), content)).ok()?;
        self.key(secret)?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .ok()?;
        let value = BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes[..]].concat());
        (value.len() <= MAX_BYTES).then(|| self.line(&value, expires.remaining().as_secs(), request))
    }

    /// The Set-Cookie value that removes it.
    pub fn clear(self, request: &HeaderMap) -> String {
        self.line("", 0, request)
    }

    /// The content, if the request has the cookie, unchanged and in time.
    pub fn open<T: DeserializeOwned>(self, secret: &[u8], request: &HeaderMap, now: Time) -> Option<T> {
        cookies::all(request).filter(|(name, _)| *name == self.0).find_map(|(_, value)| {
            let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(value).ok()?;
            let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
            let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
            let plain = self.key(secret)?.open_in_place(nonce, Aad::empty(), rest).ok()?;
            let (expires, content): (i64, T) = serde_json::from_slice(plain).ok()?;
            (now.unix() < expires).then_some(content)
        })
    }

    fn key(self, secret: &[u8]) -> Option<LessSafeKey> {
        if secret.is_empty() {
            return None;
        }
        let purpose = format!("encrypt the cookie {}", self.0);
        let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), purpose.as_bytes());
        UnboundKey::new(&AES_256_GCM, derived.as_ref()).ok().map(LessSafeKey::new)
    }

    /// Lax, since the provider's redirect comes from another site.
    fn line(self, value: &str, seconds: u64, request: &HeaderMap) -> String {
        let secure = cookies::secure(request);
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.0)
    }
}
