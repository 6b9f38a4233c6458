//! From a request's token to who is calling.

use axum::http::{HeaderMap, header};

use super::directory::Directory;
use super::error::AuthError;
use super::options::Mode;
use super::revocations::Entry;
use super::{Auth, cookies};
use crate::access::accounts::{Account, admits_strangers};
use crate::access::policy::Identity;
use crate::access::tokens::{self, Claims, Outline, Subject};
use crate::base::Time;
use crate::service::Principal;

/// Someone who is let in. It has no `Debug`, so that the token cannot be logged.
#[derive(Clone)]
pub struct Caller {
    pub who: Principal,
    pub issuer: String,
    pub groups: Vec<String>,
    pub is_anonymous: bool,
    /// A browser sends a cookie by itself, also for another site's page.
    pub by_cookie: bool,
    pub(super) proof: Proof,
    pub(super) expires: Option<Time>,
    token: String,
}

/// The kind of token that a caller has shown.
#[derive(Clone, PartialEq)]
pub(super) enum Proof {
    None,
    Login { account: String },
    ApiKey { account: String, id: String },
    ProjectToken,
    IdToken { subject: String },
}

impl Caller {
    fn new(name: &str, identity: Identity, directory: &Directory, proof: Proof) -> Self {
        Self {
            groups: identity.groups.clone(),
            who: Principal::new(name.to_owned(), identity, directory.policy.clone()),
            issuer: String::new(),
            is_anonymous: proof == Proof::None,
            by_cookie: false,
            proof,
            expires: None,
            token: String::new(),
        }
    }

    /// The caller's local account.
    pub fn account(&self) -> Option<&str> {
        match &self.proof {
            Proof::Login { account } | Proof::ApiKey { account, .. } => Some(account),
            _ => None,
        }
    }

    /// The caller's token as the list of sign-outs knows it.
    pub(super) fn entry(&self, outline: &Outline) -> Entry {
        let (subject, is_session) = match &self.proof {
            Proof::Login { account } => (format!("login:{account}"), true),
            Proof::IdToken { subject } => (format!("sign-on:{subject}"), true),
            Proof::ApiKey { account, .. } => (format!("key:{account}"), false),
            Proof::ProjectToken | Proof::None => (self.who.name.clone(), false),
        };
        let expires = self.expires.unwrap_or(Time::from_unix(i64::MAX));
        Entry { subject, issued: outline.issued(), expires, is_session }
    }

    fn read_only(self, is_read_only: bool) -> Self {
        Self { who: self.who.read_only(is_read_only), ..self }
    }
}

/// The token of a request, and whether it came as a cookie.
fn offered(headers: &HeaderMap) -> Option<(String, bool)> {
    let direct = headers.get_all("token").into_iter().filter_map(|it| it.to_str().ok());
    let bearers = headers.get_all(header::AUTHORIZATION).into_iter().filter_map(|it| {
        let (scheme, token) = it.to_str().ok()?.split_once(' ')?;
        // A proxy on the way may add an opaque token of its own.
        (scheme.eq_ignore_ascii_case("bearer") && token.contains('.')).then_some(token)
    });
    let sent = direct.chain(bearers).map(str::trim).find(|it| !it.is_empty());
    sent.map(|it| (it.to_owned(), false)).or_else(|| Some((cookies::token(headers)?, true)))
}

impl Auth {
    /// Who calls the API. `None` if there is no valid token, and anonymous access is off.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Option<Caller>, AuthError> {
        let is_read_only = self.options.api != Mode::On || self.controller.only_observes();
        Ok(self.identify(headers).await?.map(|caller| caller.read_only(is_read_only)))
    }

    /// The same for the dashboard, where `--api` limits only API keys and the tokens of projects.
    pub async fn identify(&self, headers: &HeaderMap) -> Result<Option<Caller>, AuthError> {
        // With this cookie, groups that come from userinfo are found after a restart, and on any replica.
        if cookies::all(headers).any(|(name, _)| name == "skiff.userinfo") {
            self.sign_on.recall(&self.follower.get().await?.signing_key, headers);
        }
        if let Some((token, by_cookie)) = offered(headers)
            && let Some(caller) = self.admit(&token).await?
        {
            let is_program = matches!(caller.proof, Proof::ApiKey { .. } | Proof::ProjectToken);
            return Ok(Some(Caller { by_cookie, ..caller }.read_only(is_program && self.options.api != Mode::On)));
        }
        self.stranger().await
    }

    /// The caller with the rights of this moment, for an open stream. `None` once they are no longer let in.
    pub async fn recheck(&self, caller: &Caller) -> Option<Caller> {
        let fresh = match caller.is_anonymous {
            true => self.stranger().await,
            false => self.holder(&caller.token, &Outline::of(&caller.token)?).await,
        };
        Some(Caller { by_cookie: caller.by_cookie, ..fresh.ok()?? }.read_only(caller.who.is_read_only()))
    }

    pub(super) async fn admit(&self, token: &str) -> Result<Option<Caller>, AuthError> {
        let Some(outline) = Outline::of(token) else { return Ok(None) };
        self.keys.load().await?;
        self.holder(token, &outline).await
    }

    async fn stranger(&self) -> Result<Option<Caller>, AuthError> {
        if !admits_strangers(&self.engine.settings()) {
            return Ok(None);
        }
        let nobody = Identity { subject: String::new(), groups: Vec::new(), is_local: false };
        Ok(Some(Caller::new("anonymous", nobody, &*self.follower.get().await?, Proof::None)))
    }

    async fn holder(&self, token: &str, outline: &Outline) -> Result<Option<Caller>, AuthError> {
        let found = match outline.is_local() {
            true => self.local_holder(token, &*self.follower.get().await?),
            false => self.signed_on_holder(token).await?,
        };
        let Some(caller) = found else { return Ok(None) };
        let is_revoked = self.keys.is_revoked(&tokens::digest(token), &caller.entry(outline));
        Ok((!is_revoked).then(|| Caller { token: token.into(), ..caller }))
    }

    pub(super) fn local_holder(&self, token: &str, directory: &Directory) -> Option<Caller> {
        let claims = Claims::verify(token, &directory.signing_key, Time::now())?;
        let is_accepted = |name| {
            Account::find(&self.engine.settings(), name).is_some_and(|it| it.accepts(&claims, &directory.secret))
        };
        let (name, proof, is_valid) = match claims.subject()? {
            Subject::Login(name) => (name, Proof::Login { account: name.into() }, is_accepted(name)),
            Subject::ApiKey(name) => {
                (name, Proof::ApiKey { account: name.into(), id: claims.jti.clone() }, is_accepted(name))
            }
            Subject::ProjectRole { project, role } => {
                let listed = self.engine.listed_project(project);
                let has_role = listed.is_some_and(|it| it.spec.roles.iter().any(|it| it.name == role));
                let is_issued = claims.is_among(&directory.role_tokens(project, role));
                (claims.sub.as_str(), Proof::ProjectToken, has_role && is_issued)
            }
        };
        if !is_valid || claims.seal.as_ref().is_some_and(|seal| !self.keys.is_current(seal)) {
            return None;
        }
        let identity = Identity { subject: name.into(), groups: Vec::new(), is_local: true };
        let (issuer, expires) = (claims.iss.clone(), claims.exp.map(Time::from_unix));
        Some(Caller { issuer, expires, ..Caller::new(name, identity, directory, proof) })
    }

    async fn signed_on_holder(&self, token: &str) -> Result<Option<Caller>, AuthError> {
        let Some(config) = self.sign_on_config().await? else { return Ok(None) };
        let Some(claims) = self.sign_on.verify(&config, &self.engine.settings(), token).await else { return Ok(None) };
        let directory = self.follower.get().await?;
        let groups = claims.groups(directory.policy.scopes());
        let identity = Identity { subject: claims.subject.clone(), groups, is_local: false };
        let caller =
            Caller::new(&claims.name, identity, &directory, Proof::IdToken { subject: claims.subject.clone() });
        Ok(Some(Caller { issuer: claims.issuer.clone(), expires: Some(claims.expires), ..caller }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_goes_before_the_bearer_and_that_before_the_cookie() {
        let of = |token: &str, bearer: &str| {
            let lines = [("token", token), ("authorization", bearer), ("cookie", "argocd.token=c.c.c")];
            let line =
                |(name, value): (&'static str, &str)| (http::HeaderName::from_static(name), value.parse().unwrap());
            offered(&lines.into_iter().map(line).collect()).unwrap()
        };
        assert_eq!(of("a.a.a", "Bearer b.b.b"), ("a.a.a".into(), false));
        assert_eq!(of("", "Bearer b.b.b"), ("b.b.b".into(), false));
        assert_eq!(of("", "Basic b.b.b"), ("c.c.c".into(), true));
    }
}
