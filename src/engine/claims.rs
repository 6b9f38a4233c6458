//! Which of an app's leftovers another app declares. Those are handed over, and never deleted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::heirs::{self, Certainty, Inquiry, Reply};
use super::requeue::Requeue;
use super::scope::Scope;
use crate::api::Application;
use crate::manifest::{Key, Object};
use crate::sync::inventory::{Entry, Inventory, Role};

/// An app that was silent, or did not exist yet, is asked again this often.
const AGAIN: Duration = Duration::from_secs(5);
/// The wait for a repeated question. It is short so that no heal is held up: the other app's task renders meanwhile.
const GLANCE: Duration = Duration::from_millis(300);

/// What other apps turned out to declare. It overrides their status until that moves.
#[derive(Default)]
pub struct Claims {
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

impl Claims {
    /// An app that may declare the object, and why it cannot say.
    pub fn doubter<'a>(&self, entry: &'a Entry) -> Option<(&'a str, Certainty)> {
        let app = entry.claimed_by.as_deref()?;
        Some((app, self.replies.get(app)?.certainty)).filter(|(_, it)| *it != Certainty::Declares)
    }

    /// For each of these keys that another app declares, that app.
    fn claimants(&self, scope: &Scope, keys: &HashSet<Key>) -> HashMap<Key, String> {
        let mut claims = HashMap::new();
        for other in if keys.is_empty() { Vec::new() } else { neighbours(scope) } {
            let instance = other.instance(&scope.engine.config.namespace);
            let declared = match self.replies.get(&instance).filter(|it| it.valid.contains(&heirs::standing(&other))) {
                Some(reply) => reply.keys.clone(),
                None => listed_by(scope, &other, keys),
            };
            claims.extend(declared.into_iter().map(|key| (key, instance.clone())));
        }
        for (instance, reply) in self.replies.iter().filter(|(_, it)| it.valid.is_empty()) {
            claims.extend(reply.keys.iter().map(|key| (key.clone(), instance.clone())));
        }
        claims.retain(|key, _| keys.contains(key));
        claims
    }

    /// Fills in which leftovers another app declares, from what is known.
    pub fn mark(&self, scope: &Scope, inventory: &mut Inventory) {
        // Set before the others are read, so that no change of theirs is missed.
        let followed = scope.handle.follows_others.swap(true, Ordering::Relaxed);
        let mut claims = self.claimants(scope, &leftovers(inventory));
        scope.handle.follows_others.store(followed || !claims.is_empty(), Ordering::Relaxed);
        inventory.entries.iter_mut().for_each(|entry| entry.claimed_by = claims.remove(entry.object.key()));
    }

    /// As [`Self::mark`], after another look at the apps that were silent or yet to come, if one is due.
    pub async fn review(&mut self, scope: &Scope, app: &Application, inventory: &mut Inventory) -> Requeue {
        match self.asked.filter(|(_, last)| self.may_change() && last.elapsed() >= AGAIN) {
            Some((since, _)) => {
                let expected = children(scope, inventory, Children::Live);
                self.ask(scope, Inquiry { since, patience: GLANCE, ..scope.inquiry(app, &expected) }, inventory).await;
            }
            None => self.mark(scope, inventory),
        }
        Requeue::after(self.may_change().then_some(AGAIN))
    }

    /// An object may have moved a moment ago, so the other apps are asked what they declare now.
    pub async fn mark_fresh(&mut self, scope: &Scope, app: &Application, inventory: &mut Inventory, which: Children) {
        let expected = children(scope, inventory, which);
        self.ask(scope, scope.inquiry(app, &expected), inventory).await;
    }

    async fn ask(&mut self, scope: &Scope, inquiry: Inquiry<'_>, inventory: &mut Inventory) {
        let (keys, leaving) = (leftovers(inventory), [scope.instance.clone()].into());
        let replies = Box::pin(heirs::ask(inquiry, &keys, &leaving)).await;
        *self = Self { replies, asked: Some((inquiry.since, Instant::now())) };
        self.mark(scope, inventory);
        // These count even if an app's status has moved meanwhile, and the certain ones above the others.
        for entry in inventory.entries.iter_mut().filter(|it| keys.contains(it.key())) {
            let claimants = self.replies.iter().filter(|(_, it)| it.keys.contains(entry.key()));
            let best = claimants.max_by_key(|(app, it)| (it.certainty == Certainty::Declares, *app));
            entry.claimed_by = best.map(|(app, _)| app.clone()).or(entry.claimed_by.take());
        }
    }

    /// Whether a reply may change with no sign in any app's status.
    fn may_change(&self) -> bool {
        self.replies
            .values()
            .any(|it| !it.keys.is_empty() && (it.certainty == Certainty::Silent || it.valid.is_empty()))
    }
}

fn leftovers(inventory: &Inventory) -> HashSet<Key> {
    inventory.with_role(Role::Extraneous).map(|entry| entry.key().clone()).collect()
}

/// The other apps that are to stay.
fn neighbours(scope: &Scope) -> Vec<Arc<Application>> {
    let (mut others, own) = (scope.engine.apps.all(), scope.handle.app());
    others.retain(|it| it.metadata.uid != own.metadata.uid && it.deleted_at().is_none());
    others
}

fn listed_by(scope: &Scope, other: &Application, keys: &HashSet<Key>) -> HashSet<Key> {
    heirs::takeable(&scope.engine, other, &scope.cluster.scope.server, heirs::listed(other, keys))
}

/// Those of these hooks that no other app declares as an object of its own.
pub fn unclaimed(scope: &Scope, mut hooks: Vec<Object>) -> Vec<Object> {
    if hooks.is_empty() {
        return hooks;
    }
    let keys = hooks.iter().map(|it| it.key().clone()).collect();
    let claimed: HashSet<Key> = neighbours(scope).iter().flat_map(|it| listed_by(scope, it, &keys)).collect();
    hooks.retain(|hook| !claimed.contains(hook.key()));
    hooks
}

pub fn children(scope: &Scope, inventory: &Inventory, which: Children) -> Vec<Application> {
    let is_ours = |key: &Key| key.is_application() && scope.is_local() && scope.engine.config.manages(key.namespace());
    let entries = inventory.with_role(Role::Declared).filter(|it| is_ours(it.key()));
    let objects = entries.filter_map(|it| match which {
        Children::Live => it.live.as_ref(),
        Children::Planned => Some(&it.object),
    });
    objects.filter_map(|it| serde_json::from_str(&it.json()).ok()).collect()
}
