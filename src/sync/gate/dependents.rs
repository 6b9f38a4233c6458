//! What a delete takes along: dependents, a Namespace's contents, a CRD's objects and an Application's cascade.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::fact::{Fact, Takes};
use super::loss::Loss;
use crate::manifest::Object;
use crate::sync::options::Propagation;

/// The live objects that a delete may reach, by UID. An owner that is not among them counts as gone.
#[derive(Clone, Debug, Default)]
pub struct Facts(BTreeMap<String, Fact>);

/// An object that goes, and the deleted one that it goes with.
#[derive(Clone, Copy)]
pub(super) struct Fall<'a> {
    pub fact: &'a Fact,
    pub root: &'a Fact,
    /// All its owners go, as a Pod's ReplicaSet does.
    pub is_part: bool,
}

/// What an object would go with.
#[derive(PartialEq, Eq, Hash)]
enum Parent<'a> {
    Owner(&'a str),
    Namespace { cluster: &'a str, name: &'a str },
    Kind { cluster: &'a str, group: &'a str, kind: &'a str },
    App { cluster: &'a str, instance: &'a str },
}

impl Fall<'_> {
    pub fn loss(&self) -> Loss {
        let mut loss =
            Loss { cluster: self.fact.cluster.to_string(), data: self.fact.data, ..Loss::from(&self.fact.key) };
        if !self.is_root() {
            loss.through = Some(self.root.key.describe());
            loss.app.clone_from(&self.fact.app);
        }
        loss
    }

    pub fn is_root(&self) -> bool {
        self.fact.uid == self.root.uid
    }

    pub fn is_data(&self) -> bool {
        self.fact.data.is_some()
    }

    /// The parts of an object that is named are not named too, unless they matter by themselves.
    pub fn is_listed(&self) -> bool {
        let matters = self.is_root() || self.is_data() || self.fact.key.is_application();
        matters || !(self.is_part || self.fact.is_fixture())
    }
}

impl Facts {
    /// The first fact about an object stands.
    pub fn add(&mut self, facts: impl IntoIterator<Item = Fact>) {
        for fact in facts {
            self.0.entry(fact.uid.clone()).or_insert(fact);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fact> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Fact> {
        self.0.values_mut()
    }

    pub fn get_mut(&mut self, uid: &str) -> Option<&mut Fact> {
        self.0.get_mut(uid)
    }

    pub(super) fn about(&self, object: &Object) -> Fact {
        self.0.get(object.uid()).cloned().unwrap_or_else(|| Fact::unknown(object))
    }

    /// What a person is told that these deletes take, data first.
    pub fn losses(&self, doomed: &[Object], propagation: Propagation) -> Vec<Loss> {
        let roots: Vec<Fact> = doomed.iter().map(|it| self.about(it)).collect();
        listed(&self.falls(&Vec::from_iter(&roots), propagation))
    }

    /// Only the facts about what these deletes take. They give the same verdicts, in less memory.
    pub fn reached(&self, doomed: &[Object], propagation: Propagation) -> Self {
        let going = self.going(doomed, propagation);
        let owners = going.iter().flat_map(|it| &it.owners).filter_map(|uid| self.0.get(uid));
        let mut reached = Self::default();
        reached.add(going.iter().copied().cloned());
        // These stay, and would seem not to if their own owners were missing.
        reached.add(owners.map(|it| Fact { owners: Vec::new(), ..it.clone() }));
        reached
    }

    /// All that these deletes take, listed or not.
    pub fn going(&self, doomed: &[Object], propagation: Propagation) -> Vec<&Fact> {
        let roots: Vec<&Fact> = doomed.iter().filter_map(|it| self.0.get(it.uid())).collect();
        self.falls(&roots, propagation).into_iter().map(|it| it.fact).collect()
    }

    pub(super) fn falls<'a>(&'a self, roots: &[&'a Fact], propagation: Propagation) -> Vec<Fall<'a>> {
        let children = self.by_parent();
        let those = |parent: Parent<'a>| children.get(&parent).into_iter().flatten().copied();
        let mut going: HashSet<&str> = roots.iter().map(|it| it.uid.as_str()).collect();
        let has_no_owner_left = |fact: &Fact, going: &HashSet<&str>| {
            fact.owners.iter().all(|uid| going.contains(uid.as_str()) || !self.0.contains_key(uid))
        };
        let mut ahead: VecDeque<(&Fact, &Fact)> = roots.iter().map(|it| (*it, *it)).collect();
        let (mut done, mut gone_apps, mut cascaded) = (Vec::new(), HashSet::new(), Vec::new());
        while let Some((fact, root)) = ahead.pop_front() {
            done.push((fact, root));
            let (cluster, mut along) = (&*fact.cluster, Vec::new());
            if propagation != Propagation::Orphan || fact.uid != root.uid {
                along.extend(those(Parent::Owner(&fact.uid)).filter(|it| has_no_owner_left(it, &going)));
            }
            if fact.key.is_namespace() {
                along.extend(those(Parent::Namespace { cluster, name: fact.key.name() }));
            }
            match &fact.takes {
                Takes::Nothing => {}
                Takes::Kind { group, kind } => along.extend(those(Parent::Kind { cluster, group, kind })),
                Takes::App { instance, cascade, keeps_by_default } => {
                    gone_apps.insert(instance);
                    let own = cascade.iter().flat_map(|cluster| those(Parent::App { cluster, instance }));
                    cascaded.extend(own.filter(|it| !it.is_kept.unwrap_or(*keeps_by_default)).map(|it| (it, root)));
                }
            }
            ahead.extend(along.into_iter().filter(|it| going.insert(&it.uid)).map(|it| (it, root)));
            if ahead.is_empty() {
                // An app that is deleted too cannot take an object over. Which apps go is known only now.
                let is_unclaimed = |(it, _): &mut (&Fact, &Fact)| it.heirs.iter().all(|it| gone_apps.contains(it));
                ahead.extend(cascaded.extract_if(.., is_unclaimed).filter(|(it, _)| going.insert(&it.uid)));
            }
        }
        let is_part = |fact: &Fact| !fact.owners.is_empty() && has_no_owner_left(fact, &going);
        done.into_iter().map(|(fact, root)| Fall { fact, root, is_part: is_part(fact) }).collect()
    }

    fn by_parent(&self) -> HashMap<Parent<'_>, Vec<&Fact>> {
        let mut children: HashMap<Parent, Vec<&Fact>> = HashMap::new();
        for fact in self.0.values() {
            let (cluster, key) = (&*fact.cluster, &fact.key);
            let containers = [
                Parent::Namespace { cluster, name: key.namespace() },
                Parent::Kind { cluster, group: key.group(), kind: key.kind() },
            ];
            let app = fact.app.iter().map(|instance| Parent::App { cluster, instance });
            for parent in fact.owners.iter().map(|uid| Parent::Owner(uid)).chain(containers).chain(app) {
                children.entry(parent).or_default().push(fact);
            }
        }
        children
    }
}

pub(super) fn listed(falls: &[Fall]) -> Vec<Loss> {
    let mut losses = falls.iter().filter(|it| it.is_listed()).map(Fall::loss).collect();
    Loss::sort(&mut losses);
    losses
}
