//! A session is a signed time of expiry, kept in a cookie. The server remembers none, so every replica honours all.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use data_encoding::HEXLOWER;
use ring::hmac::{self, HMAC_SHA256};

use crate::base::Time;

const COOKIE: &str = "skiff_session";
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// What a cookie claims. Only a [`Signer`] can tell whether it is true.
#[derive(Clone)]
pub struct Session {
    pub expires: Time,
    signature: Vec<u8>,
}

/// Begins and checks the sessions of one password.
pub struct Signer(hmac::Key);

impl Signer {
    /// Changing the key or the password ends all sessions.
    pub fn new(session_key: &str, password: &str) -> Self {
        let derived = hmac::sign(&hmac::Key::new(HMAC_SHA256, session_key.as_bytes()), password.as_bytes());
        Self(hmac::Key::new(HMAC_SHA256, derived.as_ref()))
    }

    pub fn begin(&self, now: Time) -> Session {
        let expires = now.after(LIFETIME);
        Session { expires, signature: hmac::sign(&self.0, &expires.unix().to_be_bytes()).as_ref().to_vec() }
    }

    pub fn accepts(&self, session: &Session, now: Time) -> bool {
        let Session { expires, signature } = session;
        now < *expires && hmac::verify(&self.0, &expires.unix().to_be_bytes(), signature).is_ok()
    }
}

impl Session {
    pub fn from_cookie(headers: &HeaderMap) -> Option<Self> {
        // Other sites on the same host may have set cookies that are no ASCII.
        let mut cookies = headers.get_all(header::COOKIE).iter().flat_map(|it| it.as_bytes().split(|it| *it == b';'));
        cookies.find_map(|cookie| {
            let value = str::from_utf8(cookie).ok()?.trim().strip_prefix(COOKIE)?.strip_prefix('=')?;
            let (expires, signature) = value.split_once('.')?;
            let signature = HEXLOWER.decode(signature.as_bytes()).ok()?;
            Some(Self { expires: Time::from_unix(expires.parse().ok()?), signature })
        })
    }
}

/// The Set-Cookie value that answers a request with these headers. No session clears the cookie.
pub fn cookie(session: Option<&Session>, request: &HeaderMap) -> String {
    let value = session.map(|it| format!("{}.{}", it.expires.unix(), HEXLOWER.encode(&it.signature)));
    let age = if session.is_some() { LIFETIME.as_secs() } else { 0 };
    let scheme = request.get("x-forwarded-proto").and_then(|it| it.to_str().ok()?.split(',').next());
    let secure = if scheme.is_some_and(|it| it.trim().eq_ignore_ascii_case("https")) { "; Secure" } else { "" };
    format!("{COOKIE}={}; Path=/; Max-Age={age}; HttpOnly; SameSite=Strict{secure}", value.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sent_back(cookies: &str) -> Option<Session> {
        let cookies = http::HeaderValue::from_bytes(cookies.as_bytes()).unwrap();
        Session::from_cookie(&HeaderMap::from_iter([(header::COOKIE, cookies)]))
    }

    #[test]
    fn a_session_survives_its_cookie_and_lasts_a_week() {
        let (signer, now) = (Signer::new("key", "password"), Time::from_unix(1000));
        let set = cookie(Some(&signer.begin(now)), &HeaderMap::new());
        let session = sent_back(&format!("name=zoë; {}; other=1", set.split(';').next().unwrap())).unwrap();
        assert!(signer.accepts(&session, now));
        assert!(!signer.accepts(&session, now.after(LIFETIME)));
    }

    #[test]
    fn another_key_password_or_expiry_is_refused() {
        let (signer, now) = (Signer::new("key", "password"), Time::from_unix(1000));
        let session = signer.begin(now);
        assert!(!Signer::new("other", "password").accepts(&session, now));
        assert!(!Signer::new("key", "other").accepts(&session, now));
        assert!(!signer.accepts(&Session { expires: session.expires.after(LIFETIME), ..session }, now));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_cookie_that_was_not_signed_is_refused(value in "-?[0-9]{0,22}\\.?[0-9a-g]{0,66}") {
            let session = sent_back(&format!("{COOKIE}={value}"));
            prop_assert!(!session.is_some_and(|it| Signer::new("key", "password").accepts(&it, Time::default())));
        }
    }
}
