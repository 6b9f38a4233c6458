//! All that can spare an object from a prune: options, other apps, newer commits and the guard.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::claims::{self, Children};
use super::consequences::FactsCache;
use super::requeue::Requeue;
use super::scope::Scope;
use super::snapshot::Caches;
use crate::api::{Application, Reason, SyncRequest};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::manifest::{Object, json};
use crate::sync::approval::Receipt;
use crate::sync::gate::{self, Cause, Facts, Loss, Permit};
use crate::sync::guard::Hold;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::options::{Options, Propagation, Removal, SyncOption};
use crate::sync::plan::Task;

pub const DOUBTFUL: &str = "ignored (an APIService is down, and the chart may depend on it)";

/// How long a new set has for its first pass. After that the gate alone guards what its apps would have taken over.
const SET_PATIENCE: Duration = Duration::from_secs(60);

/// What the request, the object's options and other apps say against a prune.
pub fn reason_to_spare(request: &SyncRequest, inventory: &Inventory, task: &Task) -> Option<String> {
    if !request.prune {
        return Some(Reason::RequiresPruning.into());
    }
    if Options(&request.sync_options).prune(&task.object) == Removal::Forbidden {
        return Some("ignored (no prune)".into());
    }
    let other = inventory.entry(task.key())?.claimed_by.as_ref()?;
    Some(Reason::Claimed { app: other, unable_to: "say" }.into())
}

fn prunable(inventory: &Inventory, options: Options) -> Vec<Object> {
    inventory.entries.iter().filter(|it| it.is_prunable(options)).map(|it| it.object.clone()).collect()
}

fn is_guarded(scope: &Scope, app: &Application) -> bool {
    scope.engine.config.prune_guard && !Options(&app.spec.sync_policy.sync_options).has(SyncOption::NoPruneGuard)
}

/// The guard's hold on this inventory's prunes. With `would_start`, an emptied app is held too.
pub async fn hold(
    scope: &Scope,
    app: &Application,
    inventory: &Inventory,
    cache: &mut FactsCache,
    would_start: bool,
) -> Result<(Option<Hold>, Requeue), ApiError> {
    let options = Options(&app.spec.sync_policy.sync_options);
    let (doomed, propagation) = (prunable(inventory, options), options.propagation());
    if doomed.is_empty() || !is_guarded(scope, app) {
        cache.forget();
        return Ok(Default::default());
    }
    // While no automated sync would prune there is nothing new to hold, but an earlier hold must not lapse.
    let would_prune =
        app.spec.automated().is_some_and(|it| it.prune && (would_start || it.allow_empty || !inventory.is_emptied()));
    if !would_prune && Hold::saved(app).is_none_or(|saved| !doomed.iter().any(|it| saved.keys.contains(it.key()))) {
        return Ok(Default::default());
    }
    // A hand-over ends a hold, and shows only in other apps.
    let followed = scope.handle.follows_others.swap(true, Ordering::Relaxed);
    let expected = claims::children(scope, inventory, Children::Planned);
    let (facts, again) = cache.facts(scope.inquiry(app, &expected), &doomed, propagation).await?;
    let hold = Hold::now(app, inventory, facts.losses(&doomed, propagation), Time::now());
    scope.handle.follows_others.store(followed || hold.is_some(), Ordering::Relaxed);
    Ok((hold, Requeue::after(again)))
}

/// The hold to report. A new one is made only of what is not being handed over to another app.
pub async fn standing_hold(
    scope: &Scope,
    app: &Application,
    inventory: &mut Inventory,
    caches: &mut Caches,
) -> Result<(Option<Hold>, Requeue), ApiError> {
    let review = caches.claims.review(scope, app, inventory).await;
    let mut found = hold(scope, app, inventory, &mut caches.held, false).await?;
    if found.0.as_ref().is_some_and(|hold| Hold::saved(app).is_none_or(|saved| !hold.keys.is_subset(&saved.keys))) {
        caches.claims.mark_fresh(scope, app, inventory, Children::Planned).await;
        found = hold(scope, app, inventory, &mut caches.held, false).await?;
    }
    Ok((found.0, found.1 | review))
}

/// Deletes of which some ask for a person's confirmation.
pub struct Confirmation<'a> {
    pub asking: &'a [Object],
    /// With those that would follow.
    pub all: &'a [Object],
    pub propagation: Propagation,
    /// When the question arose.
    pub since: Time,
}

impl Confirmation<'_> {
    /// `None` if a person has agreed to all that goes with the objects that ask. Else all that is at stake.
    pub async fn outstanding(
        self,
        scope: &Scope,
        app: &Application,
        cache: &mut FactsCache,
    ) -> Result<Option<Vec<Loss>>, ApiError> {
        let Self { asking, all, propagation, since } = self;
        let (receipt, hold) = (Receipt::of(&app.metadata), Hold::saved(app));
        // What was approved as part of a hold is not asked about twice.
        let since = hold.as_ref().map_or(since, |hold| hold.since.min(since));
        let is_agreed = |facts: &Facts| receipt.covers_all(since, &facts.losses(asking, propagation));
        let (mut facts, _) = cache.facts(scope.inquiry(app, &[]), all, propagation).await?;
        if is_agreed(&facts) {
            cache.forget();
            (facts, _) = cache.facts(scope.inquiry(app, &[]), all, propagation).await?;
            if is_agreed(&facts) {
                return Ok(None);
            }
        }
        let held = hold.filter(|_| app.deleted_at().is_none()).map(|hold| hold.losses);
        Ok(Some([facts.losses(all, propagation), held.unwrap_or_default()].concat()))
    }
}

/// Asks the gate about all that a sync has yet to prune, on facts that are looked up anew.
pub async fn permit(
    scope: &Scope,
    app: &Application,
    (options, is_automated): (Options<'_>, bool),
    inventory: &Inventory,
    cache: &mut FactsCache,
) -> Result<Permit, ApiError> {
    let (doomed, propagation) = (prunable(inventory, options), options.propagation());
    if !is_automated || !is_guarded(scope, app) || options.has(SyncOption::NoPruneGuard) {
        return Ok(gate::verdict(&doomed, propagation, Cause::Asked, &Facts::default()).permit);
    }
    let expected = claims::children(scope, inventory, Children::Live);
    cache.forget();
    let (facts, _) = cache.facts(scope.inquiry(app, &expected), &doomed, propagation).await?;
    let hold = Hold::now(app, inventory, facts.losses(&doomed, propagation), Time::now());
    let (since, receipt) = (hold.or(Hold::saved(app)).map(|it| it.since), Receipt::of(&app.metadata));
    let approves = |loss: &Loss| since.is_some_and(|since| receipt.covers(since, loss));
    let cause = Cause::Prune { is_sweeping: since.is_some(), approves: &approves };
    Ok(gate::verdict(&doomed, propagation, cause, &facts).permit)
}

/// A set that this sync has made may yet generate the app that takes over.
pub fn awaits_a_set(scope: &Scope, inventory: &Inventory) -> bool {
    let is_ours =
        |it: &&Entry| it.key().is_set() && scope.is_local() && it.key().namespace() == scope.engine.config.namespace;
    let sets = inventory.with_role(Role::Declared).filter(is_ours).filter_map(|it| it.live.as_ref());
    sets.map(Object::value).any(|set| {
        let created = json::text(&set, "/metadata/creationTimestamp").parse::<Time>().unwrap_or_default();
        set["status"].is_null() && Time::now().since(created) < SET_PATIENCE
    })
}
