//! `POST /api/webhook`. A payload only ever says when to look: what is deployed comes from Git alone.

mod provider;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use tokio::sync::{Semaphore, mpsc};

use crate::controller::Controller;
use crate::forge::Reporter;
use crate::settings::Settings;
use provider::{Event, Provider, pushed_urls};

const SIZE_KEY: &str = "webhook.maxPayloadSizeMB";
const DEFAULT_MIB: usize = 5;
/// Bounds the memory that bodies take.
const READERS: usize = 4;
const QUEUE: usize = 256;
const PATIENCE: Duration = Duration::from_secs(10);

type Refusal = (StatusCode, String);

/// Takes webhooks in, and queues the pushes among them.
pub struct Inbox {
    controller: Arc<Controller>,
    reporter: Arc<Reporter>,
    pushes: mpsc::Sender<Vec<String>>,
    readers: Semaphore,
}

impl Inbox {
    /// An inbox, and the other end of its queue.
    pub fn new(controller: Arc<Controller>, reporter: Arc<Reporter>) -> (Self, mpsc::Receiver<Vec<String>>) {
        let (pushes, queue) = mpsc::channel(QUEUE);
        (Self { controller, reporter, pushes, readers: Semaphore::new(READERS) }, queue)
    }

    async fn read(&self, body: Body, mib: usize) -> Result<Bytes, Refusal> {
        let reading = async {
            let _permit = self.readers.acquire().await;
            to_bytes(body, mib.saturating_mul(1 << 20)).await
        };
        let read = tokio::time::timeout(PATIENCE, reading).await;
        read.map_err(|_| unavailable("the body was not read in time"))?
            .map_err(|_| bad(&format!("the body is cut short, or larger than {mib} MiB; {SIZE_KEY} sets the limit")))
    }
}

/// Answers one webhook.
pub async fn receive(State(inbox): State<Arc<Inbox>>, headers: HeaderMap, body: Body) -> Result<&'static str, Refusal> {
    let (provider, event) = Provider::of(&headers)
        .ok_or_else(|| bad("unknown sender: Skiff takes webhooks from GitLab, GitHub, Gitea, Forgejo and Gogs"))?;
    let settings = inbox.controller.settings_if_leading();
    let settings = settings.ok_or_else(|| unavailable("this replica does not lead"))?;
    let body = inbox.read(body, size_limit(&settings)).await?;

    let key = provider.secret_key();
    // A secret that was made from a file ends in a line break, which the sender's copy lacks.
    let secret = settings.webhook_secrets.get(key).map(|secret| secret.trim()).filter(|secret| !secret.is_empty());
    if secret.is_some_and(|secret| !provider.verifies(secret, &headers, &body)) {
        return Err(bad(&format!("the token or signature does not match {key} in argocd-secret")));
    }
    if event == Event::Other {
        return Ok("ignored: not a push\n");
    }
    let urls = pushed_urls(&body).ok_or_else(|| bad("the body is not the JSON of a push"))?;
    if urls.is_empty() {
        return Ok("ignored: no repository is named\n");
    }
    if event == Event::PullRequest {
        inbox.reporter.poke(&urls);
        return Ok("queued\n");
    }
    // A push starts a poll of the apps, which the reporter follows.
    inbox.pushes.try_send(urls).map_err(|_| unavailable("too many pushes are waiting"))?;
    Ok("queued\n")
}

fn size_limit(settings: &Settings) -> usize {
    settings.raw(SIZE_KEY).and_then(|text| text.trim().parse().ok()).filter(|mib| *mib > 0).unwrap_or(DEFAULT_MIB)
}

fn bad(reason: &str) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("{reason}\n"))
}

fn unavailable(reason: &str) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}; the next poll will find the push\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_limit_can_be_set_and_a_bad_value_leaves_the_default() {
        let limits = ["20", "0", "-1", "big"].map(|text| size_limit(&Settings::of(&[(SIZE_KEY, text)])));
        assert_eq!(limits, [20, DEFAULT_MIB, DEFAULT_MIB, DEFAULT_MIB]);
        assert_eq!(size_limit(&Settings::of(&crate::settings::DEFAULTS)), DEFAULT_MIB);
    }
}
