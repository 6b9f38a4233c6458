//! One writer: Skiff works only while it holds the Lease, and while no Argo CD controller runs beside it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::reflector::Reflector;
use crate::base::Time;
use crate::cluster::known::{LEASE_NAME, leases, pods};
use crate::cluster::{ApiError, Call, Change, OWN_MANAGER, Selection, Writer, watch};

pub const ARGO_CONTROLLER_SELECTOR: &str = "app.kubernetes.io/name=argocd-application-controller";

const LEASE_SECONDS: i32 = 15;
const RENEWAL: Duration = Duration::from_secs(5);
/// Writing stops well before another replica may take over, so that requests under way have time to end.
const TENURE: Duration = Duration::from_secs(11);
/// A pod of Argo CD's that is only being replaced is back within this time.
const RIVAL_RESTART: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(4);
/// One renewal that fails, and works when it is tried again, is no outage.
const LONGEST_SILENCE: Duration = Duration::from_secs(7);
/// By then a standby would have taken over.
const LONGEST_VACANCY: Duration = Duration::from_secs(20);

/// What the election shows of the API server and of the leader. It costs no request of its own.
#[derive(Clone, Copy)]
pub struct Pulse {
    /// When a request for the Lease was last answered. `None` while this replica makes none.
    pub answered_at: Option<Time>,
    /// When any replica was last seen to renew the Lease, or else when this one started.
    pub led_at: Time,
    /// Whether Argo CD's controller runs, so that no replica may lead.
    pub has_rival: bool,
    is_unanswered: bool,
}

impl Pulse {
    pub fn is_unreachable(&self, now: Time) -> bool {
        self.is_unanswered && self.answered_at.is_none_or(|then| now.since(then) > LONGEST_SILENCE)
    }

    pub fn is_stalled(&self, now: Time) -> bool {
        self.has_rival || now.since(self.led_at) > LONGEST_VACANCY
    }
}

/// The Lease as last read or written, and since when it has been so by our own clock. Others' clocks do not count.
#[derive(Default)]
struct Campaign {
    seen: Option<(Lease, Instant)>,
    is_current: bool,
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

fn is_running(pod: &Value) -> bool {
    !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// This replica's part in the election.
pub struct Election {
    writer: Writer,
    namespace: String,
    identity: String,
    pulse: Mutex<Pulse>,
    /// Set before a claim is sent, since one that is never answered may still have taken the Lease.
    has_claimed: AtomicBool,
    pub leading: tokio::sync::watch::Sender<bool>,
}

impl Election {
    pub fn new(writer: Writer, namespace: String, identity: String) -> Self {
        let pulse = Pulse { answered_at: None, led_at: Time::now(), has_rival: false, is_unanswered: false };
        let (pulse, has_claimed) = (Mutex::new(pulse), AtomicBool::new(false));
        Self { writer, namespace, identity, pulse, has_claimed, leading: Default::default() }
    }

    /// Other requests count too, such as those by which a broken watch recovers. An observer has only those.
    pub fn pulse(&self) -> Pulse {
        let pulse = *self.pulse.lock();
        Pulse { is_unanswered: pulse.is_unanswered || !self.writer.client().was_answered(), ..pulse }
    }

    pub fn is_leading(&self) -> bool {
        *self.leading.borrow()
    }

    /// Never returns.
    pub async fn campaign(&self) {
        let here = || Selection { namespace: Some(self.namespace.clone()), ..Selection::default() };
        let client = self.writer.client();
        let mut lease_changes =
            watch(client, &leases(), Selection { fields: Some(format!("metadata.name={LEASE_NAME}")), ..here() });
        let mut pod_changes =
            watch(client, &pods(), Selection { labels: Some(ARGO_CONTROLLER_SELECTOR.into()), ..here() });
        let (mut campaign, mut rivals, mut said) = (Campaign::default(), Reflector::<Value>::new(), String::new());
        let (mut due, mut rival_left, mut had_rival) = (Instant::now() + RENEWAL, None::<Instant>, false);
        loop {
            let mut trouble = None;
            tokio::select! {
                () = tokio::time::sleep_until(due.into()) => {}
                Some(change) = pod_changes.next() => match change {
                    Change::Failed(error) if !rivals.is_filled => trouble = Some(error),
                    change => if !rivals.take(change) { continue },
                },
                Some(change) = lease_changes.next() => match change {
                    Change::Put(raw) if raw.parse().is_ok_and(|it| holder(&it) == self.identity) => continue,
                    Change::Put(_) | Change::Removed(_) => campaign.is_current = false,
                    _ => continue,
                },
            }
            let rival = rivals.objects.iter().find(|(_, pod)| is_running(pod)).map(|(name, _)| name);
            if std::mem::replace(&mut had_rival, rival.is_some()) && rival.is_none() {
                rival_left = Some(Instant::now());
            }
            let (wait, news) = match (rival, trouble) {
                (_, Some(error)) => {
                    (RENEWAL, format!("writing nothing until it is known that Argo CD is not running: {error}"))
                }
                (Some(pod), _) => {
                    self.note_rival();
                    self.resign().await;
                    (
                        RENEWAL,
                        format!("writing nothing while Argo CD's controller runs here (pod {pod}); scale it to zero"),
                    )
                }
                (None, None) if !rivals.is_filled => (RENEWAL, said.clone()),
                (None, None) if rival_left.is_some_and(|left| left.elapsed() < RIVAL_RESTART) => (RETRY, said.clone()),
                (None, None) => self.stand(&mut campaign).await,
            };
            self.leading.send_if_modified(|leading| std::mem::replace(leading, client.may_write()) != *leading);
            if news != said {
                tracing::info!("{news}");
                said = news;
            }
            due = Instant::now() + wait;
        }
    }

    /// Takes or renews the Lease if it may. Returns when to come back, and how things stand.
    async fn stand(&self, campaign: &mut Campaign) -> (Duration, String) {
        let began = Instant::now();
        let outcome = tokio::time::timeout(DEADLINE, self.take_lease(campaign)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(ApiError::Unreachable("the API server is slow to answer".into())));
        self.note_attempt(outcome.as_ref().err(), campaign);
        match outcome {
            Ok(None) => {
                self.writer.allow_writes(Some(began + TENURE));
                (RENEWAL, format!("leading as {}", self.identity))
            }
            Ok(Some((other, expiry))) => {
                self.writer.allow_writes(None);
                (expiry.saturating_duration_since(Instant::now()), format!("standing by while {other} leads"))
            }
            Err(error) => {
                campaign.is_current = false;
                (if error.code() == Some(409) { RETRY / 10 } else { RETRY }, format!("cannot hold the Lease: {error}"))
            }
        }
    }

    fn note_rival(&self) {
        let mut pulse = self.pulse.lock();
        *pulse = Pulse { answered_at: None, has_rival: true, is_unanswered: false, ..*pulse };
    }

    fn note_attempt(&self, failure: Option<&ApiError>, campaign: &Campaign) {
        let now = Time::now();
        let mut pulse = self.pulse.lock();
        pulse.has_rival = false;
        pulse.is_unanswered = failure.is_some_and(ApiError::is_outage);
        if !pulse.is_unanswered {
            pulse.answered_at = Some(now);
        }
        if let (None, Some((_, renewed))) = (failure, &campaign.seen) {
            pulse.led_at = Time::from_unix(now.unix().saturating_sub_unsigned(renewed.elapsed().as_secs()));
        }
    }

    /// If another replica holds it, returns that one's name and when its term ends.
    async fn take_lease(&self, campaign: &mut Campaign) -> Result<Option<(String, Instant)>, ApiError> {
        if !campaign.is_current {
            let (read, before) = (self.read_lease().await?, campaign.seen.take());
            let since =
                before.as_ref().filter(|(old, _)| Some(&old.spec) == read.as_ref().map(|it| &it.spec)).map(|it| it.1);
            // If another's Lease was deleted, its holder may not know yet, and gets the rest of its term.
            let deleted = before.filter(|(old, since)| {
                read.is_none() && holder(old) != self.identity && since.elapsed() < TENURE + DEADLINE
            });
            if let Some((old, since)) = deleted.filter(|(old, _)| !holder(old).is_empty()) {
                let other = holder(&old).to_owned();
                campaign.seen = Some((old, since));
                return Ok(Some((other, since + TENURE + DEADLINE)));
            }
            campaign.seen = read.map(|lease| (lease, since.unwrap_or_else(Instant::now)));
        }
        let (mut lease, since) = campaign.seen.clone().unwrap_or_else(|| (Lease::default(), Instant::now()));
        let (old, now) = (lease.spec.clone().unwrap_or_default(), Some(MicroTime(k8s_openapi::jiff::Timestamp::now())));
        let expiry =
            since + Duration::from_secs(old.lease_duration_seconds.unwrap_or(LEASE_SECONDS).unsigned_abs().into());
        let is_ours = holder(&lease) == self.identity;
        if !is_ours && !holder(&lease).is_empty() && Instant::now() < expiry {
            campaign.is_current = false;
            return Ok(Some((holder(&lease).to_owned(), expiry)));
        }
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(LEASE_SECONDS),
            acquire_time: if is_ours { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count.saturating_add((!is_ours).into()))),
            ..LeaseSpec::default()
        });
        self.has_claimed.store(true, Ordering::Relaxed);
        *campaign = Campaign { seen: Some((self.write_lease(lease).await?, Instant::now())), is_current: true };
        Ok(None)
    }

    /// Stops writing, and frees the Lease so that another replica need not wait for it to run out.
    pub async fn resign(&self) {
        self.writer.allow_writes(None);
        self.leading.send_replace(false);
        if self.has_claimed.swap(false, Ordering::Relaxed)
            && !matches!(tokio::time::timeout(RETRY * 2, self.free_lease()).await, Ok(Ok(())))
        {
            tracing::warn!("the Lease could not be freed, and runs out in {LEASE_SECONDS} s");
        }
    }

    async fn free_lease(&self) -> Result<(), ApiError> {
        while let Some(mut lease) = self.read_lease().await?.filter(|it| holder(it) == self.identity) {
            lease.spec.get_or_insert_default().holder_identity = None;
            match self.write_lease(lease).await {
                // A renewal that was cut off can still land between the read and the write.
                Err(error) if error.is_conflict() => {}
                written => return written.map(drop),
            }
        }
        Ok(())
    }

    async fn read_lease(&self) -> Result<Option<Lease>, ApiError> {
        self.writer.client().send_optional(Call::get(leases().path(&self.namespace, LEASE_NAME)).urgent()).await
    }

    /// The resourceVersion that was read makes this a compare-and-swap.
    async fn write_lease(&self, mut lease: Lease) -> Result<Lease, ApiError> {
        let namespace = &self.namespace;
        let call = match lease.metadata.name.replace(LEASE_NAME.into()) {
            Some(_) => Call::put(leases().path(namespace, LEASE_NAME), &json!(lease)),
            None => Call::post(leases().collection(namespace), &json!(lease)),
        };
        self.writer.send(call.manager(OWN_MANAGER).urgent()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_gap_is_neither_an_outage_nor_a_stall() {
        let at = Time::from_unix;
        let failing = Pulse { answered_at: Some(at(0)), led_at: at(0), has_rival: false, is_unanswered: true };
        assert_eq!([6, 8].map(|now| failing.is_unreachable(at(now))), [false, true]);
        assert!(Pulse { answered_at: None, ..failing }.is_unreachable(at(0)));
        assert!(!Pulse { is_unanswered: false, ..failing }.is_unreachable(at(60)));
        assert_eq!([16, 21].map(|now| failing.is_stalled(at(now))), [false, true]);
        assert!(Pulse { has_rival: true, ..failing }.is_stalled(at(0)));
    }
}
