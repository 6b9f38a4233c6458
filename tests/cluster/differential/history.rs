//! One object's random history: who made it, what Git says of it, and what others do to it.

use std::fmt;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::catalog::{Kind, Slot, is_valid};
use super::compare::{as_stored, is_keyed, repeated_lists, without_nulls};
use super::paths::{get, with, without};

/// The kinds with more to go wrong are drawn more often.
const FAVOURED: [Kind; 8] = [
    Kind::Deployment,
    Kind::Deployment,
    Kind::Deployment,
    Kind::Deployment,
    Kind::Deployment,
    Kind::Service,
    Kind::Service,
    Kind::Widget,
];

/// Who made the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Skiff makes one twin, and `kubectl apply` the other.
    FirstSync,
    KubectlCreate,
    KubectlApply,
    /// A client-side apply, with a tracking id.
    ArgoCd,
    /// A POST.
    Helm,
    /// A server-side apply.
    Flux,
}

/// Something that others do to a live object.
pub enum Meddling {
    Set(String, Value),
    Remove(String),
    /// A write to the scale subresource.
    Scale,
}

pub struct History {
    pub seed: u64,
    pub name: String,
    pub kind: Kind,
    pub origin: Origin,
    /// What Git says now.
    pub manifest: Value,
    /// What the last apply or sync was given; null before the first.
    pub applied: Value,
    /// What went wrong in the last round.
    pub problems: Vec<String>,
    steps: Vec<String>,
    slots: Vec<Slot>,
    random: TestRng,
}

impl History {
    /// Draws a kind, an origin and a first manifest.
    pub fn new(seed: u64) -> Self {
        use Origin::{ArgoCd, FirstSync, Flux, Helm, KubectlApply, KubectlCreate};
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &Sha256::digest(seed.to_le_bytes()));
        let kind = *pick(&mut random, &[Kind::ALL.as_slice(), &FAVOURED].concat());
        let origin = *pick(&mut random, &[FirstSync, KubectlCreate, KubectlApply, ArgoCd, Helm, Flux]);
        let name = format!("seed-{seed}");
        let mut history = Self {
            seed,
            kind,
            origin,
            manifest: kind.bare(&name),
            name,
            applied: Value::Null,
            problems: Vec::new(),
            steps: Vec::new(),
            slots: kind.slots(),
            random,
        };
        for _ in 0..history.slots.len() {
            let Some((_, manifest)) = history.draw_setting() else { continue };
            // A server-side apply refuses a repeated key, so Flux cannot have made such an object.
            if is_valid(kind, &manifest) && (origin != Flux || repeated_lists(&manifest).is_empty()) {
                history.manifest = manifest;
            }
        }
        history.note(format!("Git starts with {}", history.manifest));
        history
    }

    /// What the origin wrote: the first manifest, maybe with a few fields that Git never has.
    pub fn draw_original(&mut self) -> Value {
        let mut original = without_nulls(&self.manifest);
        let additions = self.kind.additions();
        for _ in 0..self.random.random_range(0..3) {
            let Slot { path, choices } = pick(&mut self.random, &additions);
            let value = pick(&mut self.random, choices);
            original = with(&original, path, value).expect("an addition needs no item that a manifest may lack");
            self.note(format!("the origin also has {path}: {value}"));
        }
        original
    }

    /// What others try in one round.
    pub fn draw_meddling(&mut self) -> Vec<Meddling> {
        let count = self.random.random_range(0..4);
        (0..count).filter_map(|_| self.draw_one_meddling()).collect()
    }

    /// Makes one round's edits in Git.
    pub fn edit_git(&mut self) {
        for _ in 0..self.random.random_range(0..=2 + self.slots.len() / 6) {
            let edit = match self.random.random_range(0..10) {
                0..5 => self.draw_setting(),
                5..9 => self.draw_drop(),
                _ => self.draw_reversal(),
            };
            let Some((words, manifest)) = edit else { continue };
            if manifest != self.manifest && is_valid(self.kind, &manifest) {
                self.manifest = manifest;
                self.note(format!("Git {words}"));
            }
        }
    }

    /// Adds a step to what a failure tells.
    pub fn note(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    /// The number of steps so far.
    pub fn length(&self) -> usize {
        self.steps.len()
    }

    fn draw_setting(&mut self) -> Option<(String, Value)> {
        let Slot { path, choices } = pick(&mut self.random, &self.slots);
        let value = pick(&mut self.random, choices);
        Some((format!("sets {path} to {value}"), with(&self.manifest, path, value)?))
    }

    fn draw_drop(&mut self) -> Option<(String, Value)> {
        let path = &pick_where(&mut self.random, &self.slots, |slot| get(&self.manifest, &slot.path).is_some())?.path;
        Some((format!("drops {path}"), without(&self.manifest, path)?))
    }

    fn draw_reversal(&mut self) -> Option<(String, Value)> {
        let list = |slot: &Slot| get(&self.manifest, &slot.path).and_then(Value::as_array);
        let slot = pick_where(&mut self.random, &self.slots, |slot| list(slot).is_some_and(|items| items.len() > 1))?;
        let reversed = list(slot)?.iter().rev().cloned().collect();
        Some((format!("reverses {}", slot.path), with(&self.manifest, &slot.path, &reversed)?))
    }

    fn draw_one_meddling(&mut self) -> Option<Meddling> {
        let declared = as_stored(&self.manifest);
        match self.random.random_range(0..10) {
            0 if self.kind == Kind::Deployment => Some(Meddling::Scale),
            0..4 => {
                let additions = self.kind.additions();
                let Slot { path, choices } = pick(&mut self.random, &additions);
                Some(Meddling::Set(path.clone(), pick(&mut self.random, choices).clone()))
            }
            4..8 => {
                let is_changeable = |slot: &Slot| get(&declared, &slot.path).is_some_and(|it| is_whole(&slot.path, it));
                let Slot { path, choices } = pick_where(&mut self.random, &self.slots, is_changeable)?;
                let is_new = |choice: &Value| !choice.is_null() && Some(choice) != get(&declared, path);
                Some(Meddling::Set(path.clone(), pick_where(&mut self.random, choices, is_new)?.clone()))
            }
            _ => {
                // Both tools keep their records in the annotations.
                let is_removable =
                    |slot: &Slot| slot.path != "metadata/annotations" && get(&declared, &slot.path).is_some();
                Some(Meddling::Remove(pick_where(&mut self.random, &self.slots, is_removable)?.path.clone()))
            }
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Seed {}: a {:?} whose origin is {:?}", self.seed, self.kind, self.origin)?;
        self.steps.iter().try_for_each(|step| writeln!(out, "    {step}"))?;
        self.problems.iter().take(8).try_for_each(|problem| writeln!(out, "  ! {problem}"))
    }
}

/// Whether an apply overwrites this value as a whole. Others change only such values: a probe to which they gave
/// another handler would be merged into one with two, which no tool can apply.
fn is_whole(path: &str, value: &Value) -> bool {
    match value {
        Value::Object(_) => false,
        Value::Array(items) => !items.is_empty() && !is_keyed(path),
        _ => true,
    }
}

fn pick<'a, T>(random: &mut TestRng, all: &'a [T]) -> &'a T {
    &all[random.random_range(0..all.len())]
}

fn pick_where<'a, T>(random: &mut TestRng, all: &'a [T], suits: impl Fn(&T) -> bool) -> Option<&'a T> {
    let suitable: Vec<_> = all.iter().filter(|one| suits(one)).collect();
    if suitable.is_empty() { None } else { Some(*pick(random, &suitable)) }
}
