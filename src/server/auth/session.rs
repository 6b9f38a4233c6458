//! The signed cookies of the dashboard's `admin`. Every replica that has the key honours them.

use std::time::Duration;

use axum::http::HeaderMap;
use data_encoding::HEXLOWER;
use ring::hmac::{self, HMAC_SHA256};

use super::cookies;
use super::revocations::{DASHBOARD_ADMIN, Entry};
use crate::base::Time;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// What a ticket is good for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// It lets its bearer in.
    Session,
    /// It shows that this browser has known the password, and opens nothing.
    Device,
}

impl Purpose {
    fn cookie_name(self) -> &'static str {
        match self {
            Self::Session => "skiff_session",
            Self::Device => "skiff_device",
        }
    }

    fn lifetime(self) -> Duration {
        match self {
            Self::Session => DAY * 7,
            Self::Device => DAY * 365,
        }
    }

    /// The Set-Cookie value that answers a request with these headers. No ticket clears the cookie.
    pub fn cookie(self, ticket: Option<&Ticket>, request: &HeaderMap) -> String {
        let value = ticket.map(|it| format!("{}.{}.{}", it.expires.unix(), it.id, HEXLOWER.encode(&it.signature)));
        let age = if ticket.is_some() { self.lifetime().as_secs() } else { 0 };
        let (name, secure) = (self.cookie_name(), cookies::secure(request));
        format!("{name}={}; Path=/; Max-Age={age}; HttpOnly; SameSite=Strict{secure}", value.unwrap_or_default())
    }
}

/// What a cookie claims. Only a [`Signer`] can tell whether it is true.
#[derive(Clone)]
pub struct Ticket {
    pub id: String,
    pub expires: Time,
    pub purpose: Purpose,
    signature: Vec<u8>,
}

impl Ticket {
    pub fn from_cookie(purpose: Purpose, headers: &HeaderMap) -> Option<Self> {
        cookies::all(headers).filter(|(name, _)| *name == purpose.cookie_name()).find_map(|(_, value)| {
            let (expires, rest) = value.split_once('.')?;
            let (id, signature) = rest.split_once('.')?;
            let signature = HEXLOWER.decode(signature.as_bytes()).ok()?;
            Some(Self { id: id.into(), expires: Time::from_unix(expires.parse().ok()?), purpose, signature })
        })
    }

    /// The ticket as the list of sign-outs knows it.
    pub fn entry(&self) -> Entry {
        let issued = Time::from_unix(self.expires.unix().saturating_sub_unsigned(self.purpose.lifetime().as_secs()));
        Entry { subject: DASHBOARD_ADMIN.into(), issued, expires: self.expires, is_session: true }
    }

    fn claim(&self) -> String {
        format!("{}.{}.{}", self.purpose.cookie_name(), self.expires.unix(), self.id)
    }
}

/// Issues and checks the tickets of one password.
pub struct Signer(hmac::Key);

impl Signer {
    /// Changing the key or the password voids all tickets.
    pub fn new(session_key: &str, password: &str) -> Self {
        let derived = hmac::sign(&hmac::Key::new(HMAC_SHA256, session_key.as_bytes()), password.as_bytes());
        Self(hmac::Key::new(HMAC_SHA256, derived.as_ref()))
    }

    pub fn issue(&self, purpose: Purpose, id: String, now: Time) -> Ticket {
        let unsigned = Ticket { id, expires: now.after(purpose.lifetime()), purpose, signature: Vec::new() };
        Ticket { signature: hmac::sign(&self.0, unsigned.claim().as_bytes()).as_ref().to_vec(), ..unsigned }
    }

    /// A value that changes whenever the key or the password does, and tells neither.
    pub fn seal(&self) -> String {
        HEXLOWER.encode(&hmac::sign(&self.0, b"seal").as_ref()[..16])
    }

    pub fn accepts(&self, ticket: &Ticket, now: Time) -> bool {
        now < ticket.expires && hmac::verify(&self.0, ticket.claim().as_bytes(), &ticket.signature).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header;
    use proptest::prelude::*;

    use super::*;

    fn sent_back(cookies: &str) -> Option<Ticket> {
        let cookies = http::HeaderValue::from_bytes(cookies.as_bytes()).unwrap();
        Ticket::from_cookie(Purpose::Session, &HeaderMap::from_iter([(header::COOKIE, cookies)]))
    }

    #[test]
    fn a_session_survives_its_cookie_and_lasts_a_week() {
        let (signer, now) = (Signer::new("key", "password"), Time::from_unix(1000));
        let set = Purpose::Session.cookie(Some(&signer.issue(Purpose::Session, "a".into(), now)), &HeaderMap::new());
        let session = sent_back(&format!("name=zoë; {}; other=1", set.split(';').next().unwrap())).unwrap();
        assert!(signer.accepts(&session, now));
        assert_eq!(session.entry().issued, now);
        assert!(!signer.accepts(&session, now.after(DAY * 7)));
    }

    #[test]
    fn another_key_password_id_purpose_or_expiry_is_refused() {
        let (signer, now) = (Signer::new("key", "password"), Time::from_unix(1000));
        let session = signer.issue(Purpose::Session, "a".into(), now);
        assert!(!Signer::new("other", "password").accepts(&session, now));
        assert!(!Signer::new("key", "other").accepts(&session, now));
        assert!(!signer.accepts(&Ticket { id: "b".into(), ..session.clone() }, now));
        assert!(!signer.accepts(&Ticket { purpose: Purpose::Device, ..session.clone() }, now));
        assert!(!signer.accepts(&Ticket { expires: session.expires.after(DAY), ..session }, now));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_cookie_that_was_not_signed_is_refused(value in "-?[0-9]{0,22}\\.[a-z]{0,3}\\.?[0-9a-g]{0,66}") {
            let session = sent_back(&format!("skiff_session={value}"));
            prop_assert!(!session.is_some_and(|it| Signer::new("key", "password").accepts(&it, Time::default())));
        }
    }
}
