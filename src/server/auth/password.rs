//! Comparing what someone typed with a password.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use super::error::AuthError;
use crate::controller::Password;

/// The highest bcrypt cost that is accepted. Each step doubles the work, and this one takes seconds.
const HIGHEST_COST: u32 = 15;

/// Checks one password at a time.
pub struct Hasher(Arc<Semaphore>);

impl Hasher {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(1)))
    }

    pub async fn matches(&self, password: &Password, offered: String) -> Result<bool, AuthError> {
        let (hash, origin) = match password {
            // Digests have one length, so the comparison does not tell the password's.
            Password::Generated(text) => {
                return Ok(Sha256::digest(text)[..].ct_eq(&Sha256::digest(offered)[..]).into());
            }
            Password::Hash { hash, origin } => (hash.clone(), origin),
        };
        let malformed = || AuthError(format!("{origin} must be a bcrypt hash of cost 4 to {HIGHEST_COST}"));
        if !hash.parse::<bcrypt::HashParts>().is_ok_and(|parts| parts.get_cost() <= HIGHEST_COST) {
            return Err(malformed());
        }
        // The hashing thread owns the permit, since it keeps running if the browser hangs up.
        let permit = self.0.clone().acquire_owned().await;
        let check = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            bcrypt::verify(offered, &hash).ok()
        });
        check.await.ok().flatten().ok_or_else(malformed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn check(password: Password, offered: &str) -> Option<bool> {
        Hasher::new().matches(&password, offered.into()).await.ok()
    }

    #[tokio::test]
    async fn only_the_whole_password_matches() {
        let hash = bcrypt::hash("open sesame", 4).unwrap();
        for (offered, expected) in [("open sesame", true), ("open", false), ("", false), (hash.as_str(), false)] {
            assert_eq!(check(Password::Hash { hash: hash.clone(), origin: "" }, offered).await, Some(expected));
            assert_eq!(check(Password::Generated("open sesame".into()), offered).await, Some(expected));
        }
    }

    #[tokio::test]
    async fn a_hash_that_is_none_or_would_take_hours_is_an_error() {
        for hash in ["hunter2".to_owned(), bcrypt::hash("hunter2", 4).unwrap().replacen("$04$", "$31$", 1)] {
            assert_eq!(check(Password::Hash { hash, origin: "" }, "hunter2").await, None);
        }
    }
}
