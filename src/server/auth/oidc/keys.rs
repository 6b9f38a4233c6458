//! The provider's public keys.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde::de::IgnoredAny;
use serde_json::Value;

/// A token without a key id is tried with each.
const MAX_KEYS: usize = 32;

/// The keys for signatures, each with its id.
pub struct Keys(Vec<(Option<String>, DecodingKey)>);

impl Keys {
    /// Reads a JSON Web Key Set. Keys for encryption, shared secrets and unknown kinds are left out.
    pub fn read(set: &Value) -> Self {
        let listed = set["keys"].as_array().into_iter().flatten().filter(|key| key["use"] != "enc");
        let usable = listed.filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key.clone()).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
            Some((jwk.common.key_id, key))
        });
        Self(usable.take(MAX_KEYS).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks the signature, and nothing else.
    pub fn signed(&self, token: &str, header: &Header) -> bool {
        let mut rules = Validation::new(header.alg);
        rules.required_spec_claims.clear();
        rules.validate_exp = false;
        rules.validate_aud = false;
        self.0.iter().any(|(id, key)| {
            let is_meant = header.kid.is_none() || id.is_none() || *id == header.kid;
            is_meant
                && key.family() == header.alg.family()
                && jsonwebtoken::decode::<IgnoredAny>(token, key, &rules).is_ok()
        })
    }
}

/// The token's header, if it names an algorithm with public keys.
pub fn asymmetric_header(token: &str) -> Option<Header> {
    jsonwebtoken::decode_header(token).ok().filter(|header| header.alg.family() != AlgorithmFamily::Hmac)
}
