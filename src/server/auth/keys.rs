//! What decides whether a session is valid: the password, the session key, and the sessions that were signed out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::error::AuthError;
use super::liveness::Liveness;
use super::revocations::{Entry, Revocations};
use super::session::{Purpose, Signer, Ticket};
use crate::access::accounts::is_after_change;
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::{Controller, Credentials, Password, random_token};

/// Watches bring changes at once. In case one is stuck, a request reads the Secrets again after this time.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// How long a request waits for the Secrets before it makes do with what is known.
const PATIENCE: Duration = Duration::from_secs(2);
/// For this long after the start, a request waits for the cluster to be read, so that a restart goes unnoticed.
const START_UP: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(3);
/// Each replica that writes the Secret can make another's write conflict.
const TRIES: usize = 8;

/// What this replica knows.
#[derive(Default)]
struct Known {
    credentials: Option<Arc<Credentials>>,
    /// `None` if the Secret's list is damaged.
    revoked: Option<Revocations>,
    /// Signed out here, and not yet in the Secret.
    unsaved: Revocations,
    /// Stands in for the session key where no Secret may be written. Its sessions end with this process.
    spare_key: Option<String>,
    /// When `unsaved` last overflowed with no Secret to go to.
    all_ended: Option<Time>,
    asked_at: Option<Instant>,
}

impl Known {
    fn is_revoked(&self, id: &str, token: &Entry) -> bool {
        self.revoked.as_ref().is_none_or(|it| it.contains(id, token)) || self.unsaved.contains(id, token)
    }
}

/// Checks and ends sessions, and keeps in step with the other replicas through the dashboard's Secret.
pub struct Keys {
    controller: Arc<Controller>,
    started: Instant,
    known: Mutex<Known>,
    /// Readings take turns, so that an older one never replaces a newer.
    turn: tokio::sync::Mutex<()>,
    in_use: Notify,
    signed_out: Notify,
}

impl Keys {
    pub fn new(controller: Arc<Controller>) -> Self {
        let (in_use, signed_out) = (Notify::new(), Notify::new());
        Self {
            controller,
            started: Instant::now(),
            known: Mutex::default(),
            turn: Default::default(),
            in_use,
            signed_out,
        }
    }

    /// Skiff's state, once it has had its chance to start.
    pub async fn after_start(&self) -> Liveness {
        let _ = timeout(START_UP.saturating_sub(self.started.elapsed()), self.controller.until_cluster_is_read()).await;
        Liveness::of(&self.controller)
    }

    /// Makes sure that the Secrets are known, and were read lately if the API server answers.
    pub async fn load(&self) -> Result<(), AuthError> {
        let liveness = self.after_start().await;
        self.in_use.notify_one();
        if liveness.is_in_touch() && !self.is_fresh() {
            let _ = timeout(PATIENCE, self.refresh()).await;
        }
        if self.known.lock().credentials.is_none() {
            return Err(if liveness.is_in_touch() { AuthError::unusable() } else { liveness.refusal() });
        }
        Ok(())
    }

    pub async fn check(&self, ticket: &Ticket) -> Result<bool, AuthError> {
        self.load().await?;
        Ok(self.accepts(ticket))
    }

    /// Whether the ticket is valid, by what is known. It makes no request.
    pub fn accepts(&self, ticket: &Ticket) -> bool {
        let known = self.known.lock();
        let Some(credentials) = &known.credentials else { return false };
        let entry = ticket.entry();
        let is_recent = is_after_change(&credentials.password_changed, entry.issued.unix());
        let has_ended =
            matches!(ticket.purpose, Purpose::Session) && (!is_recent || known.is_revoked(&ticket.id, &entry));
        !has_ended && self.signer(&known).is_some_and(|signer| signer.accepts(ticket, Time::now()))
    }

    /// Whether a token was signed out. A session also ends when all sessions do.
    pub fn is_revoked(&self, id: &str, token: &Entry) -> bool {
        let known = self.known.lock();
        let Some(credentials) = &known.credentials else { return true };
        let all_ended = credentials.all_ended.max(known.all_ended);
        known.is_revoked(id, token) || (token.is_session && all_ended.is_some_and(|end| token.issued <= end))
    }

    /// Whether the seal was made under the present password of `admin`.
    pub fn is_current(&self, seal: &str) -> bool {
        self.signer(&self.known.lock()).is_some_and(|signer| signer.seal() == seal)
    }

    /// For a sign-in: the credentials, read afresh, and their signer if there is a password.
    pub async fn renew(&self) -> Result<(Arc<Credentials>, Option<Signer>), AuthError> {
        let liveness = Liveness::of(&self.controller);
        self.in_use.notify_one();
        if liveness.is_in_touch() {
            let _ = self.settle(Occasion::SignIn).await.inspect_err(complain);
        }
        let known = self.known.lock();
        let unknown = || if liveness.is_in_touch() { AuthError::unusable() } else { liveness.refusal() };
        Ok((known.credentials.clone().ok_or_else(unknown)?, self.signer(&known)))
    }

    /// Ends a session here at once, and elsewhere as soon as the Secret can be written.
    pub async fn revoke(&self, id: &str, token: Entry) {
        {
            let mut known = self.known.lock();
            known.unsaved.revoke(id, token, Time::now());
            if known.unsaved.is_full() && self.stored_key(&known).is_none() {
                known.unsaved.forget_sessions();
                known.spare_key = random_token();
                known.all_ended = Some(Time::now());
            }
        }
        // The follower saves it even if the browser hangs up, or the API server is down for now.
        self.signed_out.notify_one();
        let _ = timeout(PATIENCE, self.settle(Occasion::Change)).await;
    }

    /// Never returns. Skiff's own Secret is watched only from when someone first shows a cookie, token or password.
    pub async fn follow(&self, has_password: bool) {
        let own = stream::once(self.in_use.notified()).flat_map(|()| self.controller.credentials().changes());
        let (mut own, mut supplied) = (own.boxed(), self.controller.supplied_password_changes());
        // A hash may have been listed before this task began.
        if supplied.borrow().is_some() {
            supplied.mark_changed();
        }
        loop {
            tokio::select! {
                _ = own.next() => {}
                _ = supplied.changed(), if has_password => {}
                () = self.signed_out.notified() => {}
            }
            while self.settle(Occasion::Change).await.inspect_err(complain).is_err_and(|error| error.is_outage()) {
                tokio::time::sleep(RETRY).await;
            }
        }
    }

    fn is_fresh(&self) -> bool {
        self.known.lock().asked_at.is_some_and(|then| then.elapsed() < FRESH_FOR)
    }

    /// An observer can store no revocation, so its sessions must not outlast its memory.
    fn stored_key<'a>(&self, known: &'a Known) -> Option<&'a str> {
        if self.controller.only_observes() { None } else { known.credentials.as_ref()?.session_key.as_deref() }
    }

    fn signer(&self, known: &Known) -> Option<Signer> {
        let password = known.credentials.as_ref()?.password.as_ref()?;
        // No Secret changes when admin is disabled, so no watch brings that news.
        if matches!(password, Password::Generated(_)) && self.controller.credentials().is_admin_disabled() {
            return None;
        }
        Some(Signer::new(self.stored_key(known).or(known.spare_key.as_deref())?, password.text()))
    }

    async fn refresh(&self) {
        let _turn = self.turn.lock().await;
        if !self.is_fresh() {
            let _ = self.read().await.inspect_err(complain);
        }
    }

    /// The caller must hold the turn.
    async fn read(&self) -> Result<Arc<Credentials>, ApiError> {
        let reading = self.controller.credentials().read().await;
        let mut known = self.known.lock();
        known.asked_at = Some(Instant::now());
        // People need the dashboard most while the API server is down, so an outage leaves what is known.
        if reading.as_ref().is_err_and(|error| !error.is_outage()) {
            known.credentials = None;
        }
        let fresh = Arc::new(reading?);
        let text = |it: &Credentials| it.password.as_ref().map(Password::text).map(str::to_owned);
        if known.credentials.as_deref().map(text) != Some(text(&fresh)) {
            known.spare_key = random_token();
        }
        known.revoked = Revocations::parse(if self.controller.only_observes() { "" } else { &fresh.revoked });
        known.credentials = Some(fresh.clone());
        Ok(fresh)
    }

    /// Reads the Secrets, and writes the dashboard's own until nothing is left to write.
    async fn settle(&self, occasion: Occasion) -> Result<(), ApiError> {
        let _turn = self.turn.lock().await;
        for _ in 0..TRIES {
            match self.write(&*self.read().await?, occasion).await {
                None => return Ok(()),
                Some(Err(error)) if !matches!(error.code(), Some(404 | 409)) => return Err(error),
                Some(_) => {}
            }
        }
        Err(ApiError::Unreachable("the dashboard's Secret changes too fast to be written".into()))
    }

    /// Makes the next write that the Secret needs. `None` if it needs none.
    async fn write(&self, stored: &Credentials, occasion: Occasion) -> Option<Result<(), ApiError>> {
        let store = self.controller.credentials();
        if occasion == Occasion::SignIn && !stored.is_complete() && store.may_write() {
            return Some(store.complete(stored).await);
        }
        let (saved, unsaved) = (Revocations::parse(&stored.revoked), self.known.lock().unsaved.clone());
        if self.controller.only_observes() || (stored.session_key.is_none() && unsaved == Revocations::default()) {
            return None;
        }
        let mut wanted = saved.clone().unwrap_or_default();
        wanted.merge(&unsaved, Time::now());
        let ends_all = saved.is_none() || wanted.is_full();
        if ends_all {
            wanted.forget_sessions();
        }
        match &stored.session_key {
            Some(key) if !ends_all && !stored.has_new_password() => {
                let needs_tag = occasion == Occasion::SignIn && !stored.is_tagged();
                if needs_tag || saved.as_ref() != Some(&wanted) {
                    return Some(store.save_sessions(stored, key, wanted.text(), false).await);
                }
                self.known.lock().unsaved.subtract(&unsaved);
                None
            }
            // A new key ends admin's sessions for good. If the list is full or damaged, everyone else's end too.
            _ => {
                let outcome = store.save_sessions(stored, &random_token()?, wanted.text(), ends_all).await;
                if outcome.is_ok() {
                    // The old key must be forgotten first, or the sessions that it signed would be valid for a moment.
                    if let Err(error) = self.read().await {
                        return Some(Err(error));
                    }
                    self.known.lock().unsaved.subtract(&unsaved);
                }
                Some(outcome)
            }
        }
    }
}

/// Why the Secrets are looked at. Only a sign-in makes up for a Secret that was deleted.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    SignIn,
    Change,
}

pub fn complain(error: &ApiError) {
    tracing::warn!("signing in: {error}");
}
