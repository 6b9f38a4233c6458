//! Every call passes here, from REST and from gRPC: its token is checked, and the limits are kept.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use futures::stream::{self, BoxStream, StreamExt};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};

use super::call::{Api, Call, Reply};
use super::limits::Place;
use super::methods::{Effect, Method, Token};
use super::status::{Code, Status};
use crate::api::Application;
use crate::server::auth::Caller;
use crate::service::Right;

/// How long a call that comes while Skiff starts waits for the cluster to be read.
const START_PATIENCE: Duration = Duration::from_secs(2);
/// How often the token of an open stream is checked again. That takes no request.
const RECHECK: Duration = Duration::from_secs(1);

type Messages = BoxStream<'static, Result<Value, Status>>;

impl Api {
    /// Checks the caller, and runs the method.
    pub async fn invoke(
        self: &Arc<Self>,
        method: &Method,
        peer: IpAddr,
        headers: HeaderMap,
        input: Value,
    ) -> Result<Reply, Status> {
        let caller = self.admit(method, &headers).await?;
        run(method, Call { api: self.clone(), caller, peer, headers, input }).await
    }

    /// The first half of [`Self::invoke`]. It needs no input, so a stranger's body is never read.
    pub(super) async fn admit(&self, method: &Method, headers: &HeaderMap) -> Result<Option<Caller>, Status> {
        if method.effect != Effect::Constant && timeout(START_PATIENCE, self.auth.engine.until_ready()).await.is_err() {
            return Err(Status::new(Code::Unavailable, "Skiff has not read the cluster yet; its log says why"));
        }
        match method.token {
            Token::Ignored => Ok(None),
            Token::Optional => Ok(self.auth.authenticate(headers).await?),
            Token::Required => self.auth.authenticate(headers).await?.ok_or_else(Status::unauthenticated).map(Some),
        }
    }
}

/// The second half of [`Api::invoke`].
pub(super) async fn run(method: &Method, call: Call) -> Result<Reply, Status> {
    let (api, caller) = (call.api.clone(), call.caller.clone());
    let is_write = method.effect == Effect::Writes;
    // A refresh writes an annotation, and then waits for the controller.
    let is_refresh = call.text("refresh").is_some();
    // A browser adds the cookie by itself, and anonymous access needs not even that.
    let is_ambient = caller.as_ref().is_none_or(|it| it.by_cookie || it.is_anonymous);
    if (is_write || is_refresh) && is_ambient && is_from_another_site(&call.headers) {
        return Err(Status::new(Code::PermissionDenied, "the request comes from another site; send a bearer token"));
    }
    let name = caller.as_ref().map_or("", |it| it.who.name.as_str());
    let place = if method.is_stream() || is_refresh { Some(api.limits.stream(name)?) } else { None };
    let _turn = match method.effect {
        Effect::Asks | Effect::Writes | Effect::Follows if caller.is_some() => Some(api.limits.turn().await?),
        _ => None,
    };
    let target = call.app_name().unwrap_or_default().chars().take(253).collect::<String>();
    let app = if method.effect == Effect::Follows { Some(call.app().await?) } else { None };
    let outcome = (method.run)(call).await;
    if let (true, Some(caller)) = (is_write, &caller) {
        let user = &caller.who.name;
        match &outcome {
            Ok(_) => tracing::info!(?user, name = ?target, "{} succeeded", method.name),
            Err(status) => tracing::info!(?user, name = ?target, "{} failed: {:?}", method.name, status.code),
        }
    }
    match (outcome?, caller) {
        (Reply::Stream(messages), Some(caller)) => {
            let (api, shows_logs) = (api.clone(), method.name.ends_with("/PodLogs"));
            let next_check = Instant::now() + RECHECK;
            Ok(Reply::Stream(guarded(OpenStream { api, caller, app, shows_logs, messages, next_check, _place: place })))
        }
        (reply, _) => Ok(reply),
    }
}

/// Programs send neither header. The browser's own verdict holds even where a proxy rewrites `Host`.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_our_host = |host: &str| [text("host"), text("x-forwarded-host")].contains(&Some(host));
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => !origin.split_once("://").is_some_and(|(_, host)| is_our_host(host)),
        (None, None) => false,
    }
}

struct OpenStream {
    api: Arc<Api>,
    caller: Caller,
    /// If the stream is about one.
    app: Option<Arc<Application>>,
    shows_logs: bool,
    messages: Messages,
    next_check: Instant,
    _place: Option<Place>,
}

impl OpenStream {
    async fn next(&mut self) -> Option<Result<Value, Status>> {
        loop {
            tokio::select! {
                biased;
                () = sleep_until(self.next_check) => {}
                message = self.messages.next() => return message,
            }
            match self.api.auth.recheck(&self.caller).await {
                Some(caller) => self.caller = caller,
                None => return Some(Err(Status::unauthenticated())),
            }
            if !self.is_allowed() {
                return Some(Err(Status::denied()));
            }
            self.next_check = Instant::now() + RECHECK;
        }
    }

    fn is_allowed(&self) -> bool {
        let Some(opened) = &self.app else { return true };
        let (service, who) = (&self.api.service, &self.caller.who);
        // The app may have moved to another project, or have been replaced by a namesake.
        let Ok(app) = service.app(who, opened.namespace(), opened.name()) else { return false };
        app.metadata.uid == opened.metadata.uid && (!self.shows_logs || service.may(who, Right::Logs(&app)))
    }
}

/// The stream holds its place while it is open. It ends after an error, and when its token or right is gone.
fn guarded(open: OpenStream) -> Messages {
    let step = |open: Option<OpenStream>| async move {
        let mut open = open?;
        let message = open.next().await?;
        let rest = message.is_ok().then_some(open);
        Some((message, rest))
    };
    stream::unfold(Some(open), step).fuse().boxed()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn only_our_own_pages_and_programs_count_as_this_site() {
        let is_foreign = |name: &'static str, value: &'static str| {
            let mut headers = HeaderMap::new();
            headers.insert("host", HeaderValue::from_static("cd.example"));
            headers.insert(name, HeaderValue::from_static(value));
            is_from_another_site(&headers)
        };
        assert!(!is_foreign("accept", "*/*") && !is_foreign("origin", "https://cd.example"));
        assert!(!is_foreign("sec-fetch-site", "same-origin"));
        assert!(is_foreign("sec-fetch-site", "same-site") && is_foreign("sec-fetch-site", "cross-site"));
        assert!(is_foreign("origin", "https://wiki.example") && is_foreign("origin", "null"));
    }
}
