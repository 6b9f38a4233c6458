//! Gathers the facts that the gate needs, on every cluster that a delete would reach.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Engine;
use super::connection::Connection;
use super::connections::RemoteCluster;
use super::heirs::{self, Certainty, Inquiry};
use crate::api::Application;
use crate::base::fingerprint;
use crate::cluster::{ApiError, Breadth, Kind};
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::manifest::{Key, Object};
use crate::settings::Settings;
use crate::sync::cascade::{self, Stage};
use crate::sync::gate::{Data, Fact, Facts, Takes};
use crate::sync::options::{Options, Propagation, SyncOption};

/// While deletes wait for a person, what they would take is looked up again this often at most.
const PAUSE: Duration = Duration::from_secs(5);

/// The facts about deletes that wait, kept while nothing gives reason to look again.
#[derive(Default)]
pub struct FactsCache(Option<CachedFacts>);

struct CachedFacts {
    doomed: u64,
    apps: u64,
    at: Instant,
    facts: Arc<Facts>,
}

/// A cluster as one connection sees it.
struct SurveyedCluster {
    connection: Arc<Connection>,
    /// What the facts call the cluster, by whichever address.
    label: Arc<str>,
    /// Its kinds, once all of them have been listed.
    kinds: Option<Vec<Arc<Kind>>>,
    /// Keeps the connection open.
    _remote: Option<Arc<RemoteCluster>>,
}

struct Survey<'a> {
    engine: &'a Engine,
    settings: Arc<Settings>,
    /// The first is where the delete is made.
    clusters: Vec<SurveyedCluster>,
    facts: Facts,
    /// The Applications whose deletion does more than remove them, by UID.
    finalized: HashSet<String>,
}

impl FactsCache {
    pub fn forget(&mut self) {
        self.0 = None;
    }

    pub fn is_newer_than(&self, then: Instant) -> bool {
        self.0.as_ref().is_some_and(|it| it.at >= then)
    }

    /// The facts, and how soon to ask again if they may be out of date.
    pub async fn facts(
        &mut self,
        inquiry: Inquiry<'_>,
        doomed: &[Object],
        propagation: Propagation,
    ) -> Result<(Arc<Facts>, Option<Duration>), ApiError> {
        let all = inquiry.engine.apps.all();
        let apps =
            all.iter().map(|it| (&it.metadata.uid, it.finalizers(), heirs::standing(it), it.status.resources.len()));
        let apps = fingerprint(&Vec::from_iter(apps));
        let doomed_digest = fingerprint(&(Vec::from_iter(doomed.iter().map(Object::uid)), propagation as u8));
        // A cluster that cannot be asked gives no sign when it is back.
        let is_doubtful = |it: &CachedFacts| {
            it.facts.iter().any(|fact| {
                fact.data == Some(Data::Unknown)
                    || (it.apps != apps && (fact.key.is_application() || fact.key.is_namespace()))
            })
        };
        let known = match self.0.take().filter(|it| it.doomed == doomed_digest) {
            Some(known) if known.at.elapsed() < PAUSE || !is_doubtful(&known) => known,
            _ => {
                let facts = Arc::new(Box::pin(gather(inquiry, doomed, propagation)).await?);
                CachedFacts { doomed: doomed_digest, apps, at: Instant::now(), facts }
            }
        };
        let known = self.0.insert(known);
        Ok((known.facts.clone(), is_doubtful(known).then(|| PAUSE.saturating_sub(known.at.elapsed()))))
    }
}

/// What these deletes would reach, as the clusters have it now.
pub async fn gather(inquiry: Inquiry<'_>, doomed: &[Object], propagation: Propagation) -> Result<Facts, ApiError> {
    let here = SurveyedCluster { connection: inquiry.connection.clone(), label: "".into(), kinds: None, _remote: None };
    let (settings, facts, finalized) = (inquiry.engine.settings(), Facts::default(), HashSet::new());
    let mut survey = Survey { engine: inquiry.engine, settings, clusters: vec![here], facts, finalized };
    survey.note(0, doomed);
    // An owner and its dependents share a namespace, unless the owner has none.
    let namespaces: BTreeSet<&str> = doomed.iter().map(|it| it.key().namespace()).collect();
    for namespace in if namespaces.contains("") { [""].into() } else { namespaces } {
        let found = inquiry.connection.cluster.data_and_owners(namespace, Breadth::Owned).await?;
        survey.note(0, &found);
    }
    let mut opened = HashSet::new();
    loop {
        let going = survey.facts.going(doomed, propagation);
        let holds_more = |it: &&Fact| it.key.is_namespace() || it.key.is_crd() || it.key.is_application();
        let next: Vec<Fact> =
            going.into_iter().filter(holds_more).filter(|it| opened.insert(it.uid.clone())).cloned().collect();
        if next.is_empty() {
            break;
        }
        for fact in next {
            survey.open(&fact).await?;
        }
    }
    survey.ask_heirs(inquiry, doomed, propagation).await;
    let mut facts = survey.facts.reached(doomed, propagation);
    facts.iter_mut().for_each(|fact| fact.data = fact.data.or_else(|| generated(inquiry.engine, fact)));
    Ok(facts)
}

fn generated(engine: &Engine, fact: &Fact) -> Option<Data> {
    let app = engine.apps.find(fact.app.as_ref().filter(|_| fact.key.is_secret())?)?;
    let mut rows = app.status.resources.iter().filter(|row| !row.generated_fields.is_empty());
    rows.any(|row| row.key() == fact.key).then_some(Data::Generated)
}

fn is_finalized(object: &Object) -> bool {
    let is_ours = |name: &String| name.starts_with(RESOURCES_FINALIZER) || name.contains("-delete-finalizer.argocd.");
    object.key().is_application() && object.finalizers().iter().any(is_ours)
}

impl Survey<'_> {
    /// What is on its way out already is no loss, and no longer holds up what it owns.
    fn note(&mut self, at: usize, objects: &[Object]) {
        let (label, staying) = (&self.clusters[at].label, || objects.iter().filter(|it| !it.is_deleting()));
        self.facts.add(staying().map(|it| Fact::of(it, label, &self.settings.tracking)));
        self.finalized.extend(staying().filter(|it| is_finalized(it)).map(|it| it.uid().to_owned()));
    }

    async fn sweep(&mut self, at: usize) -> Result<(), ApiError> {
        if self.clusters[at].kinds.is_some() {
            return Ok(());
        }
        let (cluster, label) = (self.clusters[at].connection.cluster.clone(), self.clusters[at].label.clone());
        self.note(at, &cluster.data_and_owners("", Breadth::All).await?);
        let fact = |it: Object| (!it.is_deleting()).then(|| Fact::of(&it, &label, &self.settings.tracking));
        let rest = cluster.sweep(&self.settings, None, fact).await?;
        self.facts.add(rest);
        self.clusters[at].kinds = Some(cluster.discovery.all().await?);
        Ok(())
    }

    /// Finds out what a Namespace, a CRD or an Application holds.
    async fn open(&mut self, fact: &Fact) -> Result<(), ApiError> {
        let at = self.clusters.iter().position(|it| it.label == fact.cluster).unwrap_or_default();
        let (takes, data) = if fact.key.is_application() {
            self.open_app(fact).await
        } else {
            self.sweep(at).await?;
            (self.defined_by(at, &fact.key).unwrap_or(Takes::Nothing), fact.data)
        };
        self.facts.get_mut(&fact.uid).into_iter().for_each(|it| (it.takes, it.data) = (takes.clone(), data));
        Ok(())
    }

    fn defined_by(&self, at: usize, crd: &Key) -> Option<Takes> {
        let name = crd.name().split_once('.').filter(|_| crd.is_crd())?;
        let kind = self.clusters[at].kinds.iter().flatten().find(|it| (&*it.plural, &*it.gvk.group) == name)?;
        Some(Takes::Kind { group: kind.gvk.group.clone(), kind: kind.gvk.kind.clone() })
    }

    async fn open_app(&mut self, fact: &Fact) -> (Takes, Option<Data>) {
        let (engine, settings) = (self.engine, self.settings.clone());
        let app = engine.apps.at(fact.key.namespace(), fact.key.name()).map(|it| it.app());
        let is_finalized = self.finalized.contains(&fact.uid);
        let Some(app) = app.filter(|it| it.metadata.uid.as_ref() == Some(&fact.uid)) else {
            // Another controller may manage it.
            return (Takes::Nothing, is_finalized.then_some(Data::Unknown));
        };
        let instance = app.instance(&engine.config.namespace);
        let keeps_by_default = Options(&app.spec.sync_policy.sync_options).has(SyncOption::NoDelete);
        let takes = |cascade| Takes::App { instance: instance.clone(), cascade, keeps_by_default };
        // Nothing can be deleted on a cluster that is not known.
        if !is_finalized || settings.clusters.resolve(&app.spec.destination).is_err() {
            return (takes(None), None);
        }
        let Some(target) = self.destination(&app).await else { return (takes(None), Some(Data::Unknown)) };
        // The watch may not have told of a finalizer yet, in which case the worst is assumed.
        let has_hook = cascade::stages(&app).any(|(_, stage)| matches!(stage, Stage::Hooks(_)));
        let cascades = cascade::propagation(&app).is_some() || !has_hook;
        let label = self.clusters[target].label.clone();
        let has_objects = |crd: Key| match self.defined_by(target, &crd) {
            Some(Takes::Kind { group, kind }) => {
                self.facts.iter().any(|it| it.cluster == label && it.key.is(&group, &kind))
            }
            _ => false,
        };
        let uninstalls = has_hook && app.status.resources.iter().map(|row| row.key()).any(has_objects);
        (takes(cascades.then(|| label.clone())), uninstalls.then_some(Data::DeleteHook))
    }

    /// The app's cluster, with all its objects among the facts. `None` if it cannot be asked.
    async fn destination(&mut self, app: &Application) -> Option<usize> {
        let (engine, settings) = (self.engine, self.settings.clone());
        let known = settings.clusters.resolve(&app.spec.destination).ok()?;
        let (connection, remote) = engine.connections.connect(known).await.ok()?;
        let seen = self.clusters.iter().position(|it| Arc::ptr_eq(&it.connection, &connection));
        if seen.is_none() {
            engine.connections.identify(&self.clusters[0].connection, vec![known]).await;
            let is_alias = |it: &&SurveyedCluster| {
                engine.connections.is_same_cluster(&it.connection.cluster.scope.server, &known.server) == Some(true)
            };
            let label =
                self.clusters.iter().find(is_alias).map_or_else(|| known.name.as_str().into(), |it| it.label.clone());
            self.clusters.push(SurveyedCluster { connection, label, kinds: None, _remote: remote });
        }
        let at = seen.unwrap_or(self.clusters.len() - 1);
        self.sweep(at).await.inspect_err(|error| tracing::debug!("{error}")).ok()?;
        Some(at)
    }

    /// Only an app that is known to declare an object saves it. One that merely may could turn out not to.
    async fn ask_heirs(&mut self, inquiry: Inquiry<'_>, doomed: &[Object], propagation: Propagation) {
        let (mut leaving, mut asked) = (HashSet::new(), HashMap::<Arc<str>, HashSet<Key>>::new());
        let going = self.facts.going(doomed, propagation);
        for fact in &going {
            if let Takes::App { instance, .. } = &fact.takes {
                leaving.insert(instance.clone());
            }
        }
        for fact in going.iter().filter(|it| it.app.as_ref().is_some_and(|app| leaving.contains(app))) {
            asked.entry(fact.cluster.clone()).or_default().insert(fact.key.clone());
        }
        for (label, keys) in asked {
            let Some(cluster) = self.clusters.iter().find(|it| it.label == label) else { continue };
            let replies = heirs::ask(Inquiry { connection: &cluster.connection, ..inquiry }, &keys, &leaving).await;
            let mut by_key: HashMap<Key, Vec<String>> = HashMap::new();
            for (heir, reply) in replies.into_iter().filter(|(_, it)| it.certainty == Certainty::Declares) {
                reply.keys.into_iter().for_each(|key| by_key.entry(key).or_default().push(heir.clone()));
            }
            for fact in self.facts.iter_mut().filter(|it| it.cluster == label) {
                fact.heirs = by_key.remove(&fact.key).unwrap_or_default();
            }
        }
    }
}
