//! Which of an app's leftovers another app declares. Those are handed over, and never deleted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Pass;
use super::scope::Scope;
use crate::api::Application;
use crate::controller::heirs::{self, Certainty, Inquiry, Reply};
use crate::manifest::{Key, Object};
use crate::sync::inventory::{Entry, Inventory, Role};

/// An app that was silent, or did not exist yet, is asked again this often.
const AGAIN: Duration = Duration::from_secs(5);
/// Its own task does the work meanwhile, so an answer is at hand or not at all. A heal must not wait for it.
const GLANCE: Duration = Duration::from_millis(300);

/// What other apps turned out to declare. It overrides their status until that moves.
#[derive(Default)]
pub struct FreshClaims {
    replies: HashMap<String, Reply>,
    /// When they were first asked, and when last.
    asked: Option<(Instant, Instant)>,
}

/// Which of the Applications that an app declares may take its objects over.
#[derive(Clone, Copy)]
pub enum Children {
    /// Those that exist, which is all that a delete may rely on.
    Live,
    /// Those that the next sync would make too.
    Planned,
}

impl FreshClaims {
    /// An app that may declare the object, and why it cannot say.
    pub fn doubter<'a>(&self, entry: &'a Entry) -> Option<(&'a str, Certainty)> {
        let app = entry.claimed_by.as_deref()?;
        Some((app, self.replies.get(app)?.certainty)).filter(|(_, it)| *it != Certainty::Declares)
    }

    /// Whether a reply may change with no sign in any app's status.
    fn is_passing(&self) -> bool {
        self.replies
            .values()
            .any(|it| !it.keys.is_empty() && (it.certainty == Certainty::Silent || it.valid.is_empty()))
    }
}

fn leftovers(inventory: &Inventory) -> HashSet<Key> {
    inventory.with_role(Role::Extraneous).map(|entry| entry.key().clone()).collect()
}

impl Scope {
    pub(super) fn inquiry<'a>(&'a self, app: &'a Application, expected: &'a [Application]) -> Inquiry<'a> {
        let (since, patience) = (Instant::now(), heirs::PATIENCE);
        Inquiry { connection: &self.connection, asker: Some(app), expected, since, patience }
    }
}

impl Pass<'_> {
    /// The other apps that are to stay.
    fn neighbours(&self) -> Vec<Arc<Application>> {
        let mut others = self.controller.apps.all();
        others.retain(|it| it.metadata.uid != self.draft.app.metadata.uid && it.deleted_at().is_none());
        others
    }

    fn listed_by(&self, other: &Application, keys: &HashSet<Key>) -> HashSet<Key> {
        self.controller.within_reach(other, &self.memory.connection.cluster.reach.server, heirs::listed(other, keys))
    }

    /// For each of these keys that another app declares, that app.
    fn claims(&self, keys: &HashSet<Key>) -> HashMap<Key, String> {
        let (replies, mut claims) = (&self.memory.claims.replies, HashMap::new());
        for other in if keys.is_empty() { Vec::new() } else { self.neighbours() } {
            let instance = other.instance(&self.controller.config.namespace);
            let declared = match replies.get(&instance).filter(|it| it.valid.contains(&heirs::standing(&other))) {
                Some(reply) => reply.keys.clone(),
                None => self.listed_by(&other, keys),
            };
            claims.extend(declared.into_iter().map(|key| (key, instance.clone())));
        }
        for (instance, reply) in replies.iter().filter(|(_, it)| it.valid.is_empty()) {
            claims.extend(reply.keys.iter().map(|key| (key.clone(), instance.clone())));
        }
        claims.retain(|key, _| keys.contains(key));
        claims
    }

    /// Those of these hooks that no other app declares as an object of its own.
    pub(super) fn unclaimed(&self, mut hooks: Vec<Object>) -> Vec<Object> {
        if hooks.is_empty() {
            return hooks;
        }
        let keys = hooks.iter().map(|it| it.key().clone()).collect();
        let claimed: HashSet<Key> = self.neighbours().iter().flat_map(|it| self.listed_by(it, &keys)).collect();
        hooks.retain(|hook| !claimed.contains(hook.key()));
        hooks
    }

    pub(super) fn mark_claims(&self, inventory: &mut Inventory) {
        // Set before the others are read, so that no change of theirs is missed.
        let followed = self.handle.follows_others.swap(true, Ordering::Relaxed);
        let mut claims = self.claims(&leftovers(inventory));
        self.handle.follows_others.store(followed || !claims.is_empty(), Ordering::Relaxed);
        inventory.entries.iter_mut().for_each(|entry| entry.claimed_by = claims.remove(entry.object.key()));
    }

    /// As [`Self::mark_claims`], after another look at the apps that were silent or yet to come, if one is due.
    pub(super) async fn review_claims(&mut self, scope: &Scope, inventory: &mut Inventory) {
        let claims = &self.memory.claims;
        match claims.asked.filter(|(_, last)| claims.is_passing() && last.elapsed() >= AGAIN) {
            Some((first, _)) => self.ask_neighbours(scope, inventory, Children::Live, Some(first)).await,
            None => self.mark_claims(inventory),
        }
        if self.memory.claims.is_passing() {
            self.memory.wake_in(AGAIN);
        }
    }

    /// An object may have moved a moment ago, so the other apps are asked what they declare now.
    pub(super) async fn mark_fresh_claims(&mut self, scope: &Scope, inventory: &mut Inventory, children: Children) {
        self.ask_neighbours(scope, inventory, children, None).await;
    }

    async fn ask_neighbours(
        &mut self,
        scope: &Scope,
        inventory: &mut Inventory,
        children: Children,
        first: Option<Instant>,
    ) {
        let expected = self.children(scope, inventory, children);
        let inquiry = scope.inquiry(&self.draft.app, &expected);
        let inquiry = first.map_or(inquiry, |since| Inquiry { since, patience: GLANCE, ..inquiry });
        let (keys, leaving) = (leftovers(inventory), [scope.instance.clone()].into());
        let replies = Box::pin(self.controller.ask_heirs(inquiry, &keys, &leaving)).await;
        self.memory.claims = FreshClaims { replies, asked: Some((inquiry.since, Instant::now())) };
        self.mark_claims(inventory);
        // These count even if an app's status has moved meanwhile, and the certain ones above the others.
        let replies = &self.memory.claims.replies;
        for entry in inventory.entries.iter_mut().filter(|it| keys.contains(it.key())) {
            let claimants = replies.iter().filter(|(_, it)| it.keys.contains(entry.key()));
            let best = claimants.max_by_key(|(app, it)| (it.certainty == Certainty::Declares, *app));
            entry.claimed_by = best.map(|(app, _)| app.clone()).or(entry.claimed_by.take());
        }
    }

    pub(super) fn children(&self, scope: &Scope, inventory: &Inventory, which: Children) -> Vec<Application> {
        let is_ours =
            |key: &Key| key.is_application() && scope.is_local() && self.controller.config.manages(key.namespace());
        let entries = inventory.with_role(Role::Declared).filter(|it| is_ours(it.key()));
        let objects = entries.filter_map(|it| match which {
            Children::Live => it.live.as_ref(),
            Children::Planned => Some(&it.object),
        });
        objects.filter_map(|it| serde_json::from_str(&it.json()).ok()).collect()
    }
}
