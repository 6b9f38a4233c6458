//! The gate that every delete passes: what would go along, and whether it may go ahead.
//!
//! The cluster deletes only on a [`Permit`], and only [`verdict`] makes one.

mod dependents;
mod fact;
mod loss;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use self::dependents::Facts;
use self::dependents::{Fall, listed};
pub use self::fact::{Data, Fact, Takes};
pub use self::loss::Loss;
use super::options::Propagation;
use crate::manifest::annotation::HOOK_ORIGIN;
use crate::manifest::{Key, Object};

/// Why objects would be deleted.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// A person has asked for it, or has switched the guard off. It needs no facts.
    Asked,
    /// A person has named the objects, and has not been shown what would go along.
    Named,
    /// The prunes of an automated sync, which go all together or not at all.
    Prune { is_sweeping: bool, approves: Approves<'a> },
    /// The apps that a set no longer generates, each of which is judged by itself.
    Surplus { is_sweeping: &'a dyn Fn(&Key) -> bool, approves: Approves<'a> },
    /// To create it again. With `adopts`, the new object takes back what the old one leaves behind.
    Recreate { by_hand: bool, adopts: bool },
    /// A hook's replacement, or its clean-up by the sync with this `origin`.
    Hook { origin: Option<&'a str> },
}

/// Whether a person has agreed to a loss.
pub type Approves<'a> = &'a dyn Fn(&Loss) -> bool;

/// Permission to delete certain objects, with a certain propagation policy.
#[derive(Debug)]
pub struct Permit {
    uids: HashSet<String>,
    propagation: Propagation,
}

/// Which of the deletes may go ahead, and what they take.
#[derive(Debug)]
pub struct Verdict {
    pub permit: Permit,
    /// All that the permitted deletes take, data first.
    pub going: Vec<Loss>,
    /// What else would have gone, data first.
    pub spared: Vec<Loss>,
}

impl Permit {
    /// `None` if the object must stay.
    pub fn propagation_for(&self, uid: &str) -> Option<Propagation> {
        self.uids.contains(uid).then_some(self.propagation)
    }

    pub fn covers(&self, object: &Object) -> bool {
        self.uids.contains(object.uid())
    }
}

/// Whether the sync with this origin created the hook, which therefore holds nothing older.
pub fn is_new_hook(hook: &Object, origin: Option<&str>) -> bool {
    origin.is_some() && hook.annotation(HOOK_ORIGIN) == origin
}

/// An object that the facts do not know is taken to hold data.
pub fn verdict(doomed: &[Object], mut propagation: Propagation, cause: Cause, facts: &Facts) -> Verdict {
    let roots: Vec<Fact> = doomed.iter().map(|it| facts.about(it)).collect();
    let mut permitted: Vec<&Fact> = roots.iter().collect();
    let mut all = facts.falls(&permitted, propagation);
    if matches!(cause, Cause::Recreate { adopts: true, .. }) && all.iter().any(|it| !it.is_root() && it.is_data()) {
        propagation = Propagation::Orphan;
        all = facts.falls(&permitted, propagation);
    }
    let mut going = all.clone();
    // What one root no longer takes, another still may, so the rest is judged again.
    loop {
        let stopped = stopped(&going, cause, doomed);
        if stopped.is_empty() {
            break;
        }
        permitted.retain(|root| !stopped.contains(root.uid.as_str()));
        going = facts.falls(&permitted, propagation);
    }
    let gone: HashSet<&str> = going.iter().map(|it| it.fact.uid.as_str()).collect();
    all.retain(|it| !gone.contains(it.fact.uid.as_str()));
    let permit = Permit { uids: permitted.iter().map(|it| it.uid.clone()).collect(), propagation };
    Verdict { permit, going: listed(&going), spared: listed(&all) }
}

/// The UIDs of the roots that may not go.
fn stopped<'a>(falls: &[Fall<'a>], cause: Cause, doomed: &[Object]) -> HashSet<&'a str> {
    let roots = |test: &dyn Fn(&Fall) -> bool| -> HashSet<&'a str> {
        falls.iter().filter(|it| test(it)).map(|it| it.root.uid.as_str()).collect()
    };
    let unapproved = |approves: Approves| roots(&|it| it.is_listed() && !it.loss().is_agreed(approves));
    // A sync gives the generated values to the object that takes this one's place.
    let is_lost = |it: &Fall| it.is_data() && !(it.is_root() && it.fact.data == Some(Data::Generated));
    match cause {
        Cause::Asked => HashSet::new(),
        // An Application counts as data for what its deletion may do to other objects.
        Cause::Named => roots(&|it| it.is_data() && (!it.is_root() || it.fact.key.is_application())),
        Cause::Prune { is_sweeping, approves } => {
            let is_held = (is_sweeping || falls.iter().any(Fall::is_data)) && !unapproved(approves).is_empty();
            roots(&|_| is_held)
        }
        Cause::Surplus { is_sweeping, approves } => {
            &roots(&|it| it.is_data() || (it.is_root() && is_sweeping(&it.fact.key))) & &unapproved(approves)
        }
        // The person named the object, and not what it holds.
        Cause::Recreate { by_hand: true, .. } if falls.iter().any(is_lost) => {
            roots(&|it| it.is_listed() && !it.is_root())
        }
        Cause::Recreate { .. } => roots(&is_lost),
        Cause::Hook { origin } => {
            let new: HashSet<&str> = doomed.iter().filter(|it| is_new_hook(it, origin)).map(Object::uid).collect();
            roots(&|it| is_lost(it) && !new.contains(it.root.uid.as_str()))
        }
    }
}
