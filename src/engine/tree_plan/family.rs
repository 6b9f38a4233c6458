//! All apps and sets, as they are and as they would be, and who declares whom.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::api::{Application, ApplicationSet, ApplicationSpec, IN_CLUSTER_SERVER, same_sources};
use crate::engine::Engine;
use crate::engine::preview::PreviewError;
use crate::manifest::Key;
use crate::sync::cascade;

/// An app by its name in tracking marks, or a set by its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    App(String),
    Set(String),
}

/// An app or a set.
#[derive(Clone)]
pub enum Member {
    App(Arc<Application>),
    Set(Arc<ApplicationSet>),
}

/// One app or set, and what the plan has found out about it.
pub struct Node {
    pub live: Option<Member>,
    pub planned: Member,
    pub parent: Option<Id>,
    /// Its parent declares it no longer.
    pub is_dropped: bool,
    /// It has not been looked at with its planned spec.
    pub is_due: bool,
    pub visits: usize,
    /// Its spec or its files differ from what is deployed, or may.
    pub is_touched: bool,
    pub error: Option<PreviewError>,
    /// Why it, or some of what it declares, is not checked.
    pub unchecked: Option<Unchecked>,
}

/// What the plan of a pull request leaves out, and why.
#[derive(Clone, Copy)]
pub enum Unchecked {
    Itself(&'static str),
    Children(&'static str),
}

/// Every live app and set, and the new ones.
#[derive(Default)]
pub struct Family(BTreeMap<Id, Node>);

impl Id {
    /// `None` for any other object, and for a set that this installation would not act on.
    pub fn of(key: &Key, engine: &Engine) -> Option<Self> {
        if key.is_application() {
            return Some(Self::App(engine.apps.instance(key.namespace(), key.name())));
        }
        (key.is_set() && key.namespace() == engine.config.namespace).then(|| Self::Set(key.name().into()))
    }
}

impl Member {
    /// Whether both would deploy the same.
    pub fn is_like(&self, other: &Self) -> bool {
        let rest = |spec: &ApplicationSpec| {
            let project = spec.project_name().into();
            ApplicationSpec { project, source: None, sources: Vec::new(), ..spec.clone() }
        };
        match (self, other) {
            (Self::App(one), Self::App(other)) => {
                same_sources(one.spec.all_sources(), other.spec.all_sources())
                    && rest(&one.spec) == rest(&other.spec)
                    && one.metadata.annotations == other.metadata.annotations
            }
            (Self::Set(one), Self::Set(other)) => one.spec == other.spec,
            _ => false,
        }
    }

    /// What applying it over `live` would give.
    fn over(self, live: Option<&Self>, id: &Id) -> Self {
        match (self, live) {
            (Self::App(declared), Some(Self::App(live))) => {
                let mut app = Application { spec: declared.spec.clone(), ..Application::clone(live) };
                // Annotations of other tools have no say in a render or a comparison.
                let counts =
                    |name: &str| name.starts_with("skiff/") || name == crate::manifest::annotation::COMPARE_OPTIONS;
                for (name, value) in declared.metadata.annotations.iter().flatten().filter(|(name, _)| counts(name)) {
                    app.metadata.annotations.get_or_insert_default().insert(name.clone(), value.clone());
                }
                Self::App(Arc::new(app))
            }
            (Self::App(declared), _) => {
                let (metadata, spec) = (declared.metadata.clone(), declared.spec.clone());
                let mut app = Application { metadata, spec, ..Application::default() };
                // Apps are told apart by their UIDs.
                app.metadata.uid = Some(format!("planned {id:?}"));
                Self::App(Arc::new(app))
            }
            (set @ Self::Set(_), _) => set,
        }
    }
}

impl Node {
    fn new(live: Option<Member>, planned: Member) -> Self {
        Self {
            live,
            planned,
            parent: None,
            is_dropped: false,
            is_due: true,
            visits: 0,
            is_touched: false,
            error: None,
            unchecked: None,
        }
    }

    pub fn has_new_spec(&self) -> bool {
        self.live.as_ref().is_none_or(|live| !live.is_like(&self.planned))
    }
}

impl Family {
    /// As the cluster has it.
    pub fn live(engine: &Engine) -> Self {
        let (mut family, mut apps) = (Self::default(), engine.apps.all());
        apps.retain(|app| app.deleted_at().is_none());
        let id = |app: &Application| Id::App(app.instance(&engine.config.namespace));
        apps.iter().for_each(|app| family.add_live(id(app), Member::App(app.clone())));
        for (name, set) in engine.sets.borrow().iter().filter(|(_, it)| it.metadata.deletion_timestamp.is_none()) {
            family.add_live(Id::Set(name.clone()), Member::Set(set.clone()));
        }
        let mut links: Vec<(bool, Id, Id)> = Vec::new();
        for app in &apps {
            let rows = app.status.resources.iter().filter(|_| deploys_home(engine, app));
            links.extend(rows.filter_map(|row| Some((!row.requires_pruning, Id::of(&row.key(), engine)?, id(app)))));
            links.extend(app.owning_sets().map(|set| (true, id(app), Id::Set(set.into()))));
        }
        // A parent that declares a child comes after, and so overrides, one that has it left over.
        links.sort();
        for (_, child, parent) in links {
            family.0.entry(child).and_modify(|node| node.parent = Some(parent));
        }
        family
    }

    fn add_live(&mut self, id: Id, member: Member) {
        self.0.insert(id, Node::new(Some(member.clone()), member));
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.0.keys()
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&Id, &Node)> {
        self.0.iter()
    }

    pub fn get(&self, id: &Id) -> Option<&Node> {
        self.0.get(id)
    }

    pub fn get_mut(&mut self, id: &Id) -> Option<&mut Node> {
        self.0.get_mut(id)
    }

    /// Takes in what a parent declares, or with no parent, what a file does.
    pub fn declare(&mut self, id: Id, declared: Member, parent: Option<&Id>) {
        let planned = declared.over(self.get(&id).and_then(|node| node.live.as_ref()), &id);
        let node = self.0.entry(id).or_insert_with(|| Node::new(None, planned.clone()));
        node.is_due |= !node.planned.is_like(&planned);
        (node.planned, node.parent, node.is_dropped) = (planned, parent.cloned(), false);
    }

    /// Drops the parent's other children.
    pub fn keep_only(&mut self, parent: &Id, kept: &BTreeSet<Id>) {
        for (id, node) in self.0.iter_mut().filter(|(_, node)| node.parent.as_ref() == Some(parent)) {
            node.is_dropped = !kept.contains(id);
        }
    }

    /// The node, its parent and so on, each once: an app may declare itself, or its own parent.
    pub fn lineage(&self, id: &Id) -> Vec<(&Id, &Node)> {
        let (mut line, mut next) = (Vec::<(&Id, &Node)>::new(), self.0.get_key_value(id));
        while let Some((id, node)) = next.filter(|(id, _)| line.iter().all(|(seen, _)| seen != id)) {
            line.push((id, node));
            next = node.parent.as_ref().and_then(|parent| self.0.get_key_value(parent));
        }
        line
    }

    /// Whether it is one of these, or below one.
    pub fn is_within(&self, id: &Id, tops: &BTreeSet<Id>) -> bool {
        self.lineage(id).iter().any(|(id, _)| tops.contains(*id))
    }

    /// The dropped node whose deletion takes this one: itself, or one above it.
    pub fn removed_with(&self, id: &Id) -> Option<&Node> {
        let takes_children = |node: &Node| match &node.planned {
            Member::App(app) => node.live.is_none() || cascade::propagation(app).is_some(),
            Member::Set(_) => true,
        };
        let line = self.lineage(id).into_iter().take_while(|(other, node)| *other == id || takes_children(node));
        line.map(|(_, node)| node).find(|node| node.is_dropped)
    }

    /// Puts the planned apps in place of the live ones. Those that go are marked as being deleted, so that they take
    /// over nothing, and their cascade can still be followed.
    pub fn register(&self, engine: &Engine) {
        for (id, node) in self.nodes() {
            let app = match (self.removed_with(id), &node.live, &node.planned) {
                (Some(_), Some(Member::App(live)), _) => {
                    let mut app = Application::clone(live);
                    app.metadata.deletion_timestamp = Some(Time(k8s_openapi::jiff::Timestamp::now()));
                    app
                }
                (None, _, Member::App(planned)) if node.has_new_spec() => Application::clone(planned),
                _ => continue,
            };
            engine.apps.remove(&app.instance(&engine.config.namespace));
            engine.apps.put(app);
        }
    }
}

/// Whether the app deploys to the cluster that holds the Applications.
pub fn deploys_home(engine: &Engine, app: &Application) -> bool {
    engine.settings().clusters.resolve(&app.spec.destination).is_ok_and(|it| it.server == IN_CLUSTER_SERVER)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::annotation::RESOURCES_FINALIZER;

    fn id(name: &str) -> Id {
        Id::App(name.into())
    }

    /// Each app with its parent. Only `mid` has the finalizer.
    fn family(links: &[(&str, &str)]) -> Family {
        let mut family = Family::default();
        for (name, parent) in links {
            let mut app = Application::default();
            app.metadata.finalizers = (*name == "mid").then(|| vec![RESOURCES_FINALIZER.into()]);
            family.add_live(id(name), Member::App(app.into()));
            family.get_mut(&id(name)).unwrap().parent = Some(id(parent));
        }
        family
    }

    #[test]
    fn a_removal_reaches_as_far_as_the_cascade_and_ends_when_another_parent_declares_the_app() {
        let mut family = family(&[("root", "root"), ("mid", "root"), ("low", "mid"), ("leaf", "low")]);
        let removed =
            |family: &Family| Vec::from_iter(family.ids().filter(|it| family.removed_with(it).is_some()).cloned());
        family.keep_only(&id("root"), &[id("root")].into());
        assert_eq!(removed(&family), [id("low"), id("mid")]);
        family.declare(id("mid"), Member::App(Arc::default()), Some(&id("other")));
        assert_eq!(removed(&family), []);
    }

    #[test]
    fn a_cycle_of_parents_ends() {
        assert_eq!(family(&[("a", "b"), ("b", "a"), ("c", "a")]).lineage(&id("c")).len(), 3);
    }
}
