//! Who sent a request: someone with a session or a token, or someone whom a trusted proxy names.

use std::net::IpAddr;

use axum::http::HeaderMap;

use super::{Dashboard, Refusal};
use crate::access::accounts::ADMIN;
use crate::server::auth::{AuthError, Caller, Purpose, Ticket};
use crate::service::Principal;

/// Someone who is let in.
#[derive(Clone)]
pub struct Viewer {
    pub who: Principal,
    /// `None` behind a proxy, and for an anonymous visitor.
    pub session: Option<Session>,
    pub is_anonymous: bool,
}

/// What a viewer has shown.
#[derive(Clone)]
pub enum Session {
    Admin(Ticket),
    Token(Box<Caller>),
}

impl From<AuthError> for Refusal {
    fn from(error: AuthError) -> Self {
        Self::unavailable(error.0)
    }
}

impl Dashboard {
    /// `None` for a stranger. It fails if a session cannot be checked.
    pub(super) async fn viewer(&self, peer: IpAddr, headers: &HeaderMap) -> Result<Option<Viewer>, Refusal> {
        if let Some(proxy) = &self.auth.options.proxy {
            return Ok(proxy.user(peer, headers).map(|name| self.unrestricted(name, None)));
        }
        if let Some(ticket) = Ticket::from_cookie(Purpose::Session, headers)
            && self.auth.keys.check(&ticket).await?
        {
            return Ok(Some(self.unrestricted(ADMIN.into(), Some(Session::Admin(ticket)))));
        }
        Ok(self.auth.identify(headers).await?.map(|caller| self.holder(caller)))
    }

    /// The viewer with the rights of this moment. `None` once they are no longer let in.
    pub(super) async fn recheck(&self, viewer: &Viewer) -> Option<Viewer> {
        match &viewer.session {
            Some(Session::Admin(ticket)) => self.auth.keys.accepts(ticket).then(|| viewer.clone()),
            Some(Session::Token(caller)) => Some(self.holder(self.auth.recheck(caller).await?)),
            None if viewer.is_anonymous => Some(self.holder(self.auth.identify(&HeaderMap::new()).await.ok()??)),
            None => Some(viewer.clone()),
        }
    }

    fn unrestricted(&self, name: String, session: Option<Session>) -> Viewer {
        Viewer { who: Principal::unrestricted(name).read_only(self.is_read_only()), session, is_anonymous: false }
    }

    fn holder(&self, caller: Caller) -> Viewer {
        let is_read_only = self.is_read_only() || caller.who.is_read_only();
        let (who, is_anonymous) = (caller.who.clone().read_only(is_read_only), caller.is_anonymous);
        Viewer { who, session: (!is_anonymous).then(|| Session::Token(Box::new(caller))), is_anonymous }
    }
}
