use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, header};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::addresses::Addresses;
use super::claims::Payload;
use super::keys::{Keys, asymmetric_header};
use super::sealed::{ATTEMPT, GRANT};
use super::{Claims, Config, Failure};
use crate::base::Time;
use crate::settings::Settings;

const ISSUER: &str = "https://id.example/o/lab/";

fn settings(data: &[(&str, &str)]) -> Settings {
    Settings::new(
        &data.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect::<BTreeMap<_, _>>(),
        &[],
    )
}

fn read(key: &str, text: &str) -> Result<Option<Config>, String> {
    Config::read(&settings(&[(key, text)]), |name| (name == "$KNOWN").then(|| "hunter2\n".into()))
}

fn oidc(more: &str) -> Config {
    read("oidc.config", &format!("issuer: {ISSUER}\nclientID: web\n{more}")).unwrap().unwrap()
}

fn dex(more: &str) -> Config {
    let text =
        format!("connectors: [{{type: oidc, name: Lab, config: {{issuer: '{ISSUER}', clientID: web, {more}}}}}]");
    read("dex.config", &text).unwrap().unwrap()
}

fn payload(changes: Value) -> Payload {
    let mut claims = json!({"iss": ISSUER, "aud": "web", "sub": "u1", "exp": 2000});
    json_patch::merge(&mut claims, &changes);
    Payload(serde_json::from_value(claims).unwrap())
}

fn claims(config: &Config, changes: Value) -> Result<Claims, Failure> {
    payload(changes).into_claims(config, None)
}

#[test]
fn secrets_are_looked_up_and_never_shown() {
    let config = oidc("clientSecret: $KNOWN\ncliClientID: cli");
    assert_eq!((config.client_secret.as_deref(), config.uses_pkce), (Some("hunter2"), false));
    assert_eq!(config.public()["scopes"], json!(["openid", "profile", "email", "groups"]));
    assert!(!config.public().to_string().contains("hunter2"));
    assert_eq!(dex("clientSecret: '${KNOWN}'").client_secret.as_deref(), Some("hunter2"));
    assert!(oidc("").uses_pkce, "a client without a secret needs PKCE");
}

#[test]
fn an_error_names_the_key_and_quotes_no_value() {
    assert!(read("oidc.config", "# later\n").unwrap().is_none());
    for (key, text, named) in [
        ("oidc.config", "clientSecret: [hunter2", "not a YAML mapping"),
        ("oidc.config", "issuer: https://a.example", "clientID is missing"),
        ("oidc.config", "{issuer: 'https://a:hunter2@a.example', clientID: a}", "issuer must be"),
        ("oidc.config", "{issuer: 'https://a.example', clientID: a, clientSecret: $hunter2}", "clientSecret refers"),
        ("oidc.config", "{issuer: 'https://a.example', clientID: a, rootCA: hunter2}", "rootCA must"),
        ("dex.config", "connectors: [{type: github}]", "connectors cannot"),
        ("dex.config", "connectors: [{type: oidc}, {type: oidc}]", "connectors cannot"),
    ] {
        let error = read(key, text).err().unwrap();
        assert!(error.starts_with(key) && error.contains(named) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_token_needs_our_issuer_audience_and_time() {
    let passes = |more: &str, changes: Value| payload(changes).check(&oidc(more), Time::from_unix(1000)).is_ok();
    assert!(passes("", json!({"aud": ["other", "web"], "nbf": 1030})));
    assert!(passes("cliClientID: cli", json!({"aud": "cli"})));
    assert!(!passes("allowedAudiences: [other]", json!({})));
    let lenient = "skipAudienceCheckWhenTokenHasNoAudience: true";
    assert!(passes(lenient, json!({"aud": null})) && !passes(lenient, json!({"aud": "other"})));
    let bad = json!([{"aud": null}, {"iss": "https://id.example/o"}, {"exp": 1000}, {"exp": null}, {"nbf": 1100}, {"sub": ""}]);
    for changes in bad.as_array().unwrap() {
        assert!(!passes("", changes.clone()), "{changes}");
    }
}

#[test]
fn groups_are_a_text_or_a_list_and_userinfo_replaces_them() {
    let given =
        json!({"groups": ["a", "b"], "role": "c", "email": "u@example.com", "federated_claims": {"user_id": "f"}});
    let person = claims(&oidc(""), given.clone()).unwrap();
    assert_eq!((person.subject.as_str(), person.name.as_str()), ("f", "u@example.com"));
    assert_eq!(person.groups(&["groups".into(), "role".into()]), ["a", "b", "c"]);
    let answer = json!({"groups": "d"}).as_object().cloned();
    assert_eq!(payload(given).into_claims(&oidc(""), answer).unwrap().groups(&["groups".into()]), ["d"]);
}

#[test]
fn a_connector_grants_no_group_that_dex_would_hold_back() {
    let given = json!({"groups": ["a", "b"], "roles": ["c"], "login": "ann"});
    let groups = |more: &str| claims(&dex(more), given.clone()).map(|it| it.groups(&["groups".into(), "roles".into()]));
    assert!(groups("getUserInfo: false").unwrap().is_empty());
    assert_eq!(groups("insecureEnableGroups: true, claimMapping: {groups: roles}").unwrap(), ["a", "b"]);
    let overriding = "insecureEnableGroups: true, overrideClaimMapping: true, claimMapping: {groups: roles}";
    assert_eq!(groups(overriding).unwrap(), ["c"]);
    assert_eq!(groups("insecureEnableGroups: true, allowedGroups: [b]").unwrap(), ["b"]);
    assert!(groups("insecureEnableGroups: true, allowedGroups: [z]").is_err());
    assert_eq!(claims(&dex("userIDKey: login"), given).unwrap().subject, "ann");
}

#[test]
fn only_a_published_public_key_signs() {
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let pair = |seed: u8| Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
    let public = json!({"kty": "OKP", "crv": "Ed25519", "kid": "k", "x": encode(pair(1).public_key().as_ref())});
    let keys = Keys::read(&json!({"keys": [{"kty": "new"}, public]}));
    let accepts = |header: Value, seed: u8| {
        let text = format!("{}.{}", encode(header.to_string().as_bytes()), encode(b"{}"));
        let token = format!("{text}.{}", encode(pair(seed).sign(text.as_bytes()).as_ref()));
        asymmetric_header(&token).is_some_and(|header| keys.signed(&token, &header))
    };
    assert!(accepts(json!({"alg": "EdDSA", "kid": "k"}), 1) && accepts(json!({"alg": "EdDSA"}), 1));
    assert!(!accepts(json!({"alg": "EdDSA", "kid": "k"}), 2));
    assert!(!accepts(json!({"alg": "none"}), 1) && !accepts(json!({"alg": "HS256"}), 1));
    assert!(Keys::read(&json!({"keys": [{"kty": "oct", "k": "c2VjcmV0"}]})).is_empty());
}

#[test]
fn a_return_address_stays_on_this_site() {
    let data = [("url", "https://cd.example/"), ("additionalUrls", "- https://lab.example/cd")];
    let addresses = Addresses::read(&settings(&data));
    for own in ["/apps/a?tab=diff", "https://cd.example/apps", "https://lab.example/cd/apps"] {
        assert_eq!(addresses.return_to(own).as_deref(), Some(own));
    }
    assert_eq!(addresses.return_to("").as_deref(), Some("/"));
    let paths = ["//a.example", "/\\a.example", "/.//a.example", "/\t/a.example", "javascript:1"];
    let urls = ["http://cd.example/", "https://cd.example@a.example/", "https://lab.example/cdx"];
    for foreign in paths.into_iter().chain(urls) {
        assert_eq!(addresses.return_to(foreign), None, "{foreign}");
    }
    assert_eq!(addresses.of_host("lab.example"), Some("https://lab.example/cd"));
}

#[test]
fn a_sealed_cookie_opens_with_its_key_and_name_until_it_expires() {
    let (now, end) = (Time::now(), Time::now().after(Duration::from_secs(300)));
    let line = ATTEMPT.set(b"key", &"content", end, &HeaderMap::new()).unwrap();
    let sent = |cookie: &str| HeaderMap::from_iter([(header::COOKIE, cookie.parse().unwrap())]);
    assert_eq!(ATTEMPT.open::<String>(b"key", &sent(&line), now).as_deref(), Some("content"));
    assert_eq!(ATTEMPT.open::<String>(b"other", &sent(&line), now), None);
    assert_eq!(ATTEMPT.open::<String>(b"key", &sent(&line), end), None);
    assert_eq!(GRANT.open::<String>(b"key", &sent(&line.replace("argocd.oauthstate", "skiff.userinfo")), now), None);
}
