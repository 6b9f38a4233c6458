//! The tokens that Argo CD issues, and Skiff in its place: JWTs signed with HS256.

use std::time::Duration;

use data_encoding::HEXLOWER;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::api::IssuedToken;
use crate::base::Time;

pub const ISSUER: &str = "argocd";
/// How many seconds the clock of the replica that issued a token may be ahead.
const SKEW: i64 = 5;
/// Room for an ID token with very many groups.
const LONGEST_TOKEN: usize = 80 << 10;

/// What a token says. Times are seconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    pub iss: String,
    pub sub: String,
    pub jti: String,
    pub iat: i64,
    pub nbf: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exp: Option<i64>,
    /// Ties a session of `admin` to the password, which has no time of change unless it is Argo CD's.
    #[serde(rename = "skiffSeal", skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
}

/// Whom a token stands for, and how it was obtained.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject<'a> {
    Login(&'a str),
    ApiKey(&'a str),
    ProjectRole { project: &'a str, role: &'a str },
}

impl Claims {
    /// With no lifetime, the token never runs out.
    pub fn new(sub: String, jti: String, now: Time, lifetime: Option<Duration>) -> Self {
        let exp = lifetime.map(|it| now.after(it).unix());
        Self { iss: ISSUER.into(), sub, jti, iat: now.unix(), nbf: now.unix(), exp, seal: None }
    }

    /// `None` if the key is of no use.
    pub fn sign(&self, key: &[u8]) -> Option<String> {
        let key = EncodingKey::from_secret(key).ok()?;
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), self, &key).ok()
    }

    /// The claims, if the signature, the issuer and the times hold.
    pub fn verify(token: &str, key: &[u8], now: Time) -> Option<Self> {
        let key = DecodingKey::from_secret(key).ok()?;
        // This refuses a token that names an audience. The times are checked below, against `now`.
        let mut rules = Validation::new(Algorithm::HS256);
        rules.required_spec_claims.clear();
        (rules.validate_exp, rules.validate_nbf) = (false, false);
        let claims = jsonwebtoken::decode::<Self>(token, &key, &rules).ok()?.claims;
        let is_current = claims.nbf <= now.unix() + SKEW && claims.exp.is_none_or(|exp| now.unix() < exp);
        (claims.iss == ISSUER && is_current).then_some(claims)
    }

    /// Whether a project's list of the tokens of a role has this one, by its id or its time.
    pub fn is_among(&self, issued: &[IssuedToken]) -> bool {
        issued.iter().any(|it| it.iat == self.iat || (!it.id.is_empty() && it.id == self.jti))
    }

    pub fn subject(&self) -> Option<Subject<'_>> {
        match self.sub.split(':').collect::<Vec<_>>()[..] {
            ["proj", project, role] => Some(Subject::ProjectRole { project, role }),
            [name, "login"] => Some(Subject::Login(name)),
            [name, "apiKey"] | [name] => Some(Subject::ApiKey(name)),
            _ => None,
        }
    }
}

/// What any JWT says of itself, before it is verified.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    iss: String,
    iat: f64,
}

impl Outline {
    /// `None` for what is no JWT, or too long.
    pub fn of(token: &str) -> Option<Self> {
        jsonwebtoken::dangerous::insecure_decode_claims(Some(token).filter(|it| it.len() <= LONGEST_TOKEN)?).ok()
    }

    pub fn is_local(&self) -> bool {
        self.iss == ISSUER
    }

    pub fn issued(&self) -> Time {
        Time::from_unix(self.iat as i64)
    }
}

/// Names one token, which `jti` does not: it may be absent, or the same for two accounts. The signature is left out,
/// since some algorithms have several valid ones.
pub fn digest(token: &str) -> String {
    let signed = token.rsplit_once('.').map_or(token, |(signed, _)| signed);
    HEXLOWER.encode(&Sha256::digest(signed)[..20])
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64URL_NOPAD;
    use serde_json::json;

    use super::*;

    const KEY: &[u8] = &[7; 64];

    fn session() -> Claims {
        Claims::new("ada:login".into(), "a".into(), Time::from_unix(1000), Some(Duration::from_secs(60)))
    }

    #[test]
    fn a_token_holds_only_in_its_time_and_under_its_key() {
        let token = session().sign(KEY).unwrap();
        let at = |key, now| Claims::verify(&token, key, Time::from_unix(now));
        assert_eq!([at(KEY, 1000), at(KEY, 1059)], [Some(session()), Some(session())]);
        assert_eq!([at(KEY, 900), at(KEY, 1060), at(&[8; 64], 1000), at(&[], 1000)], [None, None, None, None]);
    }

    #[test]
    fn another_algorithm_issuer_or_audience_is_refused() {
        let signed = |algorithm, claims: &serde_json::Value| {
            jsonwebtoken::encode(&Header::new(algorithm), claims, &EncodingKey::from_secret(KEY).unwrap()).unwrap()
        };
        let holds = |token: &str| Claims::verify(token, KEY, Time::from_unix(1000)).is_some();
        let claims = json!(session());
        assert!(holds(&signed(Algorithm::HS256, &claims)));
        assert!(!holds(&signed(Algorithm::HS512, &claims)));
        for (name, value) in [("iss", "other"), ("aud", "other")] {
            let mut claims = claims.clone();
            claims[name] = value.into();
            assert!(!holds(&signed(Algorithm::HS256, &claims)), "{name}");
        }
        let [header, body] =
            [json!({"alg": "none"}), claims].map(|it| BASE64URL_NOPAD.encode(it.to_string().as_bytes()));
        assert!(!holds(&format!("{header}.{body}.")));
    }

    #[test]
    fn a_subject_names_an_account_or_a_role() {
        for (sub, expected) in [
            ("ada:login", Some(Subject::Login("ada"))),
            ("ada:apiKey", Some(Subject::ApiKey("ada"))),
            ("ada", Some(Subject::ApiKey("ada"))),
            ("proj:lab:login", Some(Subject::ProjectRole { project: "lab", role: "login" })),
            ("role:admin", None),
        ] {
            assert_eq!(Claims { sub: sub.into(), ..session() }.subject(), expected);
        }
    }

    #[test]
    fn a_digest_covers_all_but_the_signature() {
        assert!(digest("a.b.c") == digest("a.b.d") && digest("a.b.c") != digest("a.x.c"));
    }
}
