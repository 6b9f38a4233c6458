//! Whether live objects agree with their manifests. The API server is asked by dry run, and only when it must be.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;

use super::apply::{Apply, Existing};
use super::consequences;
use super::requeue::RECHECK;
use super::scope::Scope;
use crate::api::{Application, Condition, ConditionType, Reason};
use crate::base::{fingerprint, text};
use crate::cluster::{ApiError, Call, Kind};
use crate::diff::autoscaling;
use crate::diff::compare::{self, Difference, Verdict};
use crate::diff::ignore::{self, Rules, Selector};
use crate::diff::takeover::{self, Migration, Past};
use crate::diff::targets::Targets;
use crate::manifest::annotation::{self, COMPARE_OPTIONS, MIGRATION_MANAGER};
use crate::manifest::json::{self, Path};
use crate::manifest::{Key, Object};
use crate::script::ScriptError;
use crate::sync::gate::{self, Cause, Loss};
use crate::sync::inventory::{Inventory, Role};
use crate::sync::method;
use crate::sync::options::{Options, Propagation, SyncOption};

const DIFFERENCES_KEPT: usize = 20;

/// The last verdict on each manifest, by the digest of the manifest.
#[derive(Default)]
pub struct Verdicts(Mutex<HashMap<u64, Remembered>>);

#[derive(Clone)]
struct Remembered {
    rules: u64,
    /// Digests of the whole live object, and of the part of it that a verdict depends on.
    version: u64,
    content: u64,
    verdict: Verdict,
    /// Set during an outage.
    expires: Option<Instant>,
}

/// An object as a sync would leave it and as it is, both without what is ignored.
pub struct Sides {
    pub predicted: Value,
    pub actual: Value,
    pub differences: Vec<Path>,
    version: String,
    warnings: Vec<Condition>,
}

/// Compares the objects of one app.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub scope: &'a Scope,
    pub app: &'a Application,
    pub verdicts: &'a Verdicts,
    pub basis: &'a Basis,
}

/// The other manifests that bear on the apply of one.
#[derive(Default)]
pub struct Basis {
    /// All that are compared or synced with it.
    pub targets: Arc<Targets>,
    /// Those of the last sync, for the objects that someone has edited since.
    pub deployed: HashMap<Key, Object>,
}

impl Remembered {
    fn is_valid(&self, rules: u64) -> bool {
        self.rules == rules && self.expires.is_none_or(|end| Instant::now() < end)
    }
}

impl Verdicts {
    /// A refusal can end without any change to the object, as when a policy is removed.
    pub fn forget_refusals(&self) {
        self.0.lock().retain(|_, it| it.verdict.warnings.iter().all(|it| it.kind != ConditionType::DryRunWarning));
    }

    pub fn keep_only(&self, targets: &[Object]) {
        let digests: HashSet<u64> = targets.iter().map(Object::digest).collect();
        self.0.lock().retain(|digest, _| digests.contains(digest));
    }

    /// Whether this very version of the object is known to be what an apply of `target` would make of it.
    pub fn is_applied(&self, target: &Object, live: &Object) -> bool {
        self.0.lock().get(&target.digest()).is_some_and(|it| it.verdict.is_applied && it.version == live.digest())
    }

    /// Whether the last verdict on this manifest found no difference.
    pub fn is_unmodified(&self, target: &Object) -> bool {
        self.0.lock().get(&target.digest()).is_some_and(|it| !it.verdict.modified)
    }

    pub fn has_outage(&self) -> bool {
        self.0.lock().values().any(|it| it.expires.is_some())
    }
}

pub fn migration<'a>(app: &'a Application, options: Options) -> Migration<'a> {
    match app.annotation(MIGRATION_MANAGER) {
        _ if options.has(SyncOption::NoMigration) => Migration::Off,
        Some(manager) => Migration::Manager(manager),
        None => Migration::LastApplied,
    }
}

fn unknown_fields(key: &Key, notes: &[String]) -> Vec<Condition> {
    let warning = |note| Condition::new(ConditionType::UnknownFieldWarning, format!("{}: {note}", key.describe()));
    notes.iter().map(warning).collect()
}

impl<'a> Judge<'a> {
    /// Fills in which entries are modified, and returns the warnings. With no other verdict to go by, an outage
    /// leaves an object as `was_synced` says.
    pub async fn judge(
        self,
        inventory: &mut Inventory,
        was_synced: impl Fn(&Key) -> bool + Sync,
    ) -> Result<Vec<Condition>, ApiError> {
        let (mut kinds, mut pairs, mut verdicts) = (HashMap::new(), Vec::new(), Vec::new());
        for (at, entry) in inventory.entries.iter().enumerate().filter(|(_, entry)| entry.role == Role::Declared) {
            let Some(live) = &entry.live else { continue };
            let gvk = (live.key().group(), live.version(), live.key().kind());
            let kind = match kinds.entry(gvk) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.scope.kind(live).await?),
            };
            match self.known(kind, &entry.object, live) {
                Some(verdict) => verdicts.push((at, verdict)),
                None => pairs.push((at, kind.clone(), &entry.object, live)),
            }
        }
        let verdict = |number: usize| {
            let (_, kind, target, live) = &pairs[number];
            self.verdict(kind, target, live, &was_synced)
        };
        verdicts.extend(pairs.iter().map(|(at, ..)| *at).zip(self.scope.connection.each(pairs.len(), verdict).await));
        let mut warnings = Vec::new();
        for (at, verdict) in verdicts {
            let entry = &mut inventory.entries[at];
            (entry.modified, entry.differences) = (verdict.modified, verdict.differences);
            warnings.extend(verdict.warnings);
        }
        Ok(warnings)
    }

    /// What an apply returned agrees with its manifest, and needs no dry run.
    pub fn note_applied(self, kind: &Kind, target: &Object, result: &Object, notes: &[String]) {
        let (warnings, is_applied) = (unknown_fields(target.key(), notes), notes.is_empty());
        let verdict = Verdict { warnings, is_applied, ..Verdict::default() };
        let (rules, content) = (self.rules_digest(kind, target), self.content(target, &result.value()));
        let known = Remembered { rules, version: result.digest(), content, verdict, expires: None };
        self.verdicts.0.lock().insert(target.digest(), known);
    }

    /// Gives the ignored fields of `manifest` their live values.
    pub async fn respect(self, target: &Object, manifest: &mut Value, live: &Value) -> Result<(), ApiError> {
        let rules = self.rules(target);
        rules.trust_managers(live, manifest);
        let (mut in_target, mut in_live) = (Vec::new(), Vec::new());
        for selector in &rules.selectors {
            in_target.extend(self.select(selector, manifest, &mut Vec::new()).await?);
            in_live.extend(self.select(selector, live, &mut Vec::new()).await?);
        }
        ignore::respect(manifest, live, in_target, &in_live);
        Ok(())
    }

    pub fn past(self, kind: &Kind, deployed: Option<&'a Value>) -> Past<'a> {
        let is_custom = self.scope.cluster.discovery.definition(kind).is_some();
        Past { migration: migration(self.app, self.options()), deployed, is_custom }
    }

    /// Gives `manifest` the live `replicas` if Git has dropped them for an autoscaler, and returns whether it did.
    /// The field is no longer ours once the autoscaler has changed it.
    pub async fn keep_replicas(
        self,
        key: &Key,
        manifest: &mut Value,
        live: &Value,
        past: Past<'_>,
    ) -> Result<bool, ApiError> {
        if !autoscaling::drops_replicas(live, manifest, past) || !self.is_autoscaled(key).await? {
            return Ok(false);
        }
        json::map_at(manifest, &["spec"]).insert("replicas".into(), live["spec"]["replicas"].clone());
        Ok(true)
    }

    async fn is_autoscaled(self, key: &Key) -> Result<bool, ApiError> {
        if self.basis.targets.objects.iter().filter_map(autoscaling::scaled_by).any(|it| it == *key) {
            return Ok(true);
        }
        let scalers = Kind::known("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true);
        let list: Value = self.scope.cluster.client.send(Call::get(scalers.collection(key.namespace()))).await?;
        Ok(json::items(&list, "/items").iter().any(|it| autoscaling::scale_target(it, key.namespace()) == *key))
    }

    /// The gate's verdict on deleting `live` to create it from `target`.
    pub async fn recreation(self, target: &Object, live: &Object, by_hand: bool) -> Result<gate::Verdict, ApiError> {
        let (doomed, inquiry) = (std::slice::from_ref(live), self.scope.inquiry(self.app, &[]));
        let facts = Box::pin(consequences::gather(inquiry, doomed, Propagation::Background)).await?;
        let cause = Cause::Recreate { by_hand, adopts: method::adopts_orphans(target, live) };
        Ok(gate::verdict(doomed, Propagation::Background, cause, &facts))
    }

    pub fn rules(self, target: &Object) -> Rules<'a> {
        Rules::new(target, &self.app.spec.ignore_differences, &self.scope.settings)
    }

    fn options(self) -> Options<'a> {
        Options(&self.app.spec.sync_policy.sync_options)
    }

    fn rules_digest(self, kind: &Kind, target: &Object) -> u64 {
        let of_app = (self.options().0, self.app.annotation(COMPARE_OPTIONS), self.app.annotation(MIGRATION_MANAGER));
        let definition = self.scope.cluster.discovery.definition(kind);
        fingerprint(&(self.rules(target), of_app, self.scope.settings.fingerprint, definition))
    }

    fn content(self, target: &Object, live: &Value) -> u64 {
        compare::content_digest(live, compare::ignores_status(target.key(), &self.scope.settings))
    }

    /// The verdict on these very versions, if there is one.
    fn known(self, kind: &Kind, target: &Object, live: &Object) -> Option<Verdict> {
        let (rules, all) = (self.rules_digest(kind, target), self.verdicts.0.lock());
        let known = all.get(&target.digest())?;
        (known.is_valid(rules) && known.version == live.digest()).then(|| known.verdict.clone())
    }

    async fn verdict(self, kind: &Kind, target: &Object, live: &Object, was_synced: impl Fn(&Key) -> bool) -> Verdict {
        let rules = self.rules_digest(kind, target);
        let last = self.verdicts.0.lock().get(&target.digest()).cloned();
        let valid = last.as_ref().filter(|it| it.is_valid(rules));
        let value = live.value();
        let content = self.content(target, &value);
        let (verdict, expires) = match valid.filter(|it| it.content == content) {
            Some(known) => (known.verdict.clone(), known.expires),
            None => match Box::pin(self.ask(kind, target, live, value)).await {
                Ok(verdict) => (verdict, None),
                Err(error) => {
                    let kept = || last.as_ref().map_or_else(|| !was_synced(target.key()), |it| it.verdict.modified);
                    let (object, text) = (&target.key().describe(), &error.to_string());
                    let expires = error.is_outage().then(|| Instant::now() + RECHECK);
                    let (modified, message) = match expires {
                        Some(_) => (kept(), format!("{object}: cannot be compared for now: {text}")),
                        None => (true, Reason::WouldRefuse { object, error: text }.into()),
                    };
                    let warning = Condition::new(ConditionType::DryRunWarning, message);
                    (Verdict { modified, warnings: vec![warning], ..Verdict::default() }, expires)
                }
            },
        };
        let known = Remembered { rules, version: live.digest(), content, verdict: verdict.clone(), expires };
        self.verdicts.0.lock().insert(target.digest(), known);
        verdict
    }

    async fn ask(self, kind: &Kind, target: &Object, live: &Object, value: Value) -> Result<Verdict, ApiError> {
        let (verdict, version) = self.compare(kind, target, live, value).await?;
        // If the object moved on under the dry run, the difference may be with a copy that is no longer there.
        if verdict.modified
            && version != live.resource_version()
            && let Some(fresh) = self.scope.cluster.objects().get(kind, target.key()).await?
        {
            return Ok(self.compare(kind, target, &fresh, fresh.value()).await?.0);
        }
        Ok(verdict)
    }

    /// Also returns the version that the server compared with.
    async fn compare(
        self,
        kind: &Kind,
        target: &Object,
        live: &Object,
        actual: Value,
    ) -> Result<(Verdict, String), ApiError> {
        let (wanted, deployed) = (target.value(), self.basis.deployed.get(target.key()).map(Object::value));
        let past = self.past(kind, deployed.as_ref());
        if target.version() == live.version()
            && compare::is_as_applied(&wanted, &actual)
            && takeover::leftovers(&actual, &actual, &wanted, past).is_empty()
        {
            let is_applied = takeover::before_apply(&actual, &wanted, past).is_none();
            return Ok((Verdict { is_applied, ..Verdict::default() }, live.resource_version().into()));
        }
        drop(wanted);
        let Sides { differences: found, version, warnings, .. } = self.sides(kind, target, live, actual).await?;
        let whole = live.value();
        let describe =
            |path: &Path| Difference { pointer: json::pointer(path), manager: compare::manager_at(&whole, path) };
        let differences = found.iter().take(DIFFERENCES_KEPT).map(describe).collect();
        Ok((Verdict { modified: !found.is_empty(), differences, warnings, is_applied: false }, version))
    }

    /// Asks the server what a sync would make of `actual`, which is `live` as a value.
    pub async fn sides(
        self,
        kind: &Kind,
        target: &Object,
        live: &Object,
        mut actual: Value,
    ) -> Result<Sides, ApiError> {
        let mut wanted = target.value();
        let rules = self.rules(target);
        rules.trust_managers(&actual, &mut wanted);
        let deployed = self.basis.deployed.get(target.key()).map(Object::value);
        let past = self.past(kind, deployed.as_ref());
        self.keep_replicas(target.key(), &mut wanted, &actual, past).await?;
        let (mut predicted, version, notes) =
            self.predict(kind, target, &wanted, Existing { live: &actual, past }).await?;
        let stale = takeover::leftovers(&predicted, &actual, &wanted, past);
        json::remove_all(&mut predicted, stale);

        let mut warnings = unknown_fields(target.key(), &notes);
        let mut ignored = ignore::older_marks(live, target, &self.scope.settings);
        for side in [&mut predicted, &mut actual] {
            json::remove_all(side, ignore::older_marks(live, target, &self.scope.settings));
            compare::strip_bookkeeping(side, compare::ignores_status(target.key(), &self.scope.settings));
            for selector in &rules.selectors {
                let paths = self.select(selector, side, &mut warnings).await?;
                ignored.extend(paths.iter().cloned());
                json::remove_all(side, paths);
            }
        }
        let differences = compare::differences(&predicted, &actual, &ignored);
        Ok(Sides { differences, predicted, actual, version, warnings })
    }

    /// What a sync would make of the live object.
    async fn predict(
        self,
        kind: &Kind,
        target: &Object,
        wanted: &Value,
        existing: Existing<'_>,
    ) -> Result<(Value, String, Vec<String>), ApiError> {
        let live = existing.live;
        let copy = |paths: &[Path], from: &Value, to: &mut Value| {
            for path in paths {
                if let (Some(value), Some(slot)) = (json::get(from, path), json::get_mut(to, path)) {
                    *slot = value.clone();
                }
            }
        };
        // The server refuses to merge these parts, though a sync has its ways, so they are judged apart.
        let unmergeable = takeover::unmergeable(live, wanted);
        let mut sent = wanted.clone();
        copy(&unmergeable, live, &mut sent);
        let strict = self.options().is_strict(target) && !self.options().has_for(target, SyncOption::Replace);
        let apply = Apply { objects: self.scope.cluster.objects(), kind, key: target.key(), strict };
        let mut answer = apply.send(sent.clone(), Some(existing)).await;
        if answer.as_ref().is_err_and(|error| error.code() == Some(422)) && !self.rules(target).is_empty() {
            // The refusal may be of an ignored field that cannot be changed.
            self.respect(target, &mut sent, live).await?;
            answer = apply.send(sent, Some(existing)).await;
        }
        let (result, notes) = answer?;
        let with_webhooks =
            annotation::split(self.app.annotation(COMPARE_OPTIONS)).any(|it| it == "IncludeMutationWebhook=true");
        let mut predicted =
            if with_webhooks { result.value() } else { compare::without_others_changes(&result.value(), live) };
        let mut whole = Value::Null;
        // A binding's role cannot be replaced either: it is recreated.
        if !unmergeable.is_empty() && !takeover::changes_role(live, wanted) {
            whole = result.value();
            copy(&unmergeable, wanted, &mut whole);
            json::remove(&mut whole, &json::fields(&["metadata", "resourceVersion"]));
            whole = apply.objects.dry_run().replace(kind, target.key(), &whole).await?.value();
        }
        copy(&unmergeable, if whole.is_null() { wanted } else { &whole }, &mut predicted);
        Ok((predicted, result.resource_version().into(), notes))
    }

    async fn select(
        self,
        selector: &Selector<'_>,
        object: &Value,
        warnings: &mut Vec<Condition>,
    ) -> Result<Vec<Path>, ApiError> {
        let expression = match selector {
            Selector::Pointer(pointer) => return Ok(json::resolve(object, pointer).into_iter().collect()),
            Selector::Jq(expression) => expression,
        };
        match self.scope.engine.scripts.jq_paths(expression, object).await {
            Ok(paths) => return Ok(paths),
            Err(ScriptError::Failed(_)) => {}
            Err(ScriptError::Unavailable(why)) => return Err(ApiError::Unreachable(why)),
            Err(error) => {
                let message = format!("the jq expression {expression:?} ignores nothing: {error}");
                warnings.push(Condition::new(ConditionType::ConfigurationWarning, message));
            }
        }
        Ok(Vec::new())
    }
}

/// Why a recreate that would take these is refused, and what to do.
pub fn objection(losses: &[Loss]) -> String {
    match text::list(losses.iter().filter(|it| it.through.is_some()).map(Loss::title), 5) {
        along if along.is_empty() => {
            "An automated sync never recreates what may hold data; a sync by hand does, after asking".into()
        }
        along => format!(
            "It is not recreated, because that would delete {along}. Undo the change, or delete it with kubectl, where \
             --cascade=orphan keeps what it owns"
        ),
    }
}
