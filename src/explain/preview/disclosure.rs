//! Takes out of a plan what the readers of a pull request may not see.

use serde_json::Value;

use super::{AppPlan, Change, Effects, ObjectDiff, PlannedAction};
use crate::base::mask::Masker;
use crate::diff::compare;
use crate::explain::report::ObjectRef;
use crate::manifest::{Key, Object};

const ASK: &str = "`skiff diff --repo` shows it";
const WITHHELD: &str = "(name withheld)";

/// How much of an app's plan is shown. Of a Secret it is only ever that it changes.
pub enum Disclosure<'a> {
    All,
    /// Nothing that was read from the cluster.
    Git(GitSides<'a>),
    /// Only which objects change, since any text may hold a decrypted value. So may a name, unless this knows it.
    Names(&'a dyn Fn(&Key) -> bool),
}

/// An app's renders before and after a merge.
pub struct GitSides<'a> {
    pub old: &'a [Object],
    pub new: &'a [Object],
    /// Not if the old render generated values, which are live now.
    pub shows_old: bool,
    pub masker: &'a Masker,
}

impl AppPlan {
    pub fn disclose(&mut self, disclosure: &Disclosure) {
        match disclosure {
            Disclosure::All => {}
            Disclosure::Git(sides) => {
                self.withhold_messages();
                // A renderer's error quotes only files.
                self.withhold_error(|error| error.starts_with("failed to generate manifest"));
                self.preview.effects.images.clear();
                for diff in &mut self.preview.diffs {
                    sides.redo(diff, &mut self.preview.effects);
                }
            }
            Disclosure::Names(is_known) => {
                self.withhold_messages();
                self.withhold_error(|_| false);
                self.keep_names(*is_known);
            }
        }
        let preview = &mut self.preview;
        preview.diffs.iter_mut().filter(|it| it.object.key().is_secret()).for_each(blank);
        for it in preview.effects.refusals.iter_mut().chain(&mut preview.effects.unchecked) {
            if it.object.key().is_secret() {
                preview.warnings.retain(|warning| !warning.contains(&it.reason));
                it.reason = gist(&it.reason);
            }
        }
        // The API server may respell a value that it quotes, and then no mask knows it.
        for warning in preview.warnings.iter_mut().filter(|it| it.starts_with("Secret ")) {
            *warning = format!("{}: {}", warning.split(": ").next().unwrap_or_default(), gist(warning));
        }
    }

    /// Calls the app by a number.
    pub fn withhold_name(&mut self, number: usize) {
        self.title = format!("generated app {number}");
        (self.name, self.namespace) = (self.title.clone(), String::new());
    }

    /// Leaves only the kind of each object that would go, and that Git does not declare.
    pub fn withhold_undeclared(&mut self, is_declared: &dyn Fn(&Key) -> bool) {
        let preview = &mut self.preview;
        for (at, loss) in preview.deletions.iter_mut().chain(&mut preview.held).enumerate() {
            if !is_declared(&loss.key()) {
                // Losses with one name count as one.
                (loss.namespace, loss.name) = (String::new(), format!("(unnamed {} of {})", at + 1, self.title));
            }
            (loss.cluster, loss.through, loss.app) = (String::new(), None, None);
        }
        let leaves = |action| matches!(action, PlannedAction::Prune | PlannedAction::Keep | PlannedAction::Hold);
        let steps = preview.steps.iter_mut().filter(|it| leaves(it.action)).map(|it| &mut it.object);
        let diffs = preview.diffs.iter_mut().filter(|it| it.change == Change::Prune).map(|it| &mut it.object);
        let moves = preview.effects.moves.iter_mut().map(|it| &mut it.object);
        for object in steps.chain(diffs).chain(moves).filter(|it| !is_declared(&it.key())) {
            (object.namespace, object.name) = (String::new(), WITHHELD.into());
        }
    }

    fn withhold_error(&mut self, is_safe: impl Fn(&str) -> bool) {
        if let Some(error) = self.error.as_mut().filter(|it| !is_safe(it.as_str())) {
            *error = format!("it cannot be rendered or compared. The message is withheld here; {ASK}");
        }
    }

    fn withhold_messages(&mut self) {
        let preview = &mut self.preview;
        if !preview.warnings.is_empty() {
            preview.warnings = vec![format!("the text of its warnings is withheld here; {ASK}")];
        }
        preview.hold = preview.hold.take().map(|_| "some of its prunes".into());
        preview.steps.iter_mut().for_each(|it| it.note = None);
        for it in preview.effects.refusals.iter_mut().chain(&mut preview.effects.unchecked) {
            it.reason = gist(&it.reason);
        }
    }

    fn keep_names(&mut self, is_known: &dyn Fn(&Key) -> bool) {
        let (preview, note) =
            (&mut self.preview, "the content is withheld, since it may hold values that are not in Git");
        for diff in &mut preview.diffs {
            blank(diff);
            diff.note = Some(note.into());
        }
        self.versions.clear();
        preview.revisions.clear();
        let Effects { refusals, unchecked, images, restarts, moves, .. } = &mut preview.effects;
        images.clear();
        let objects = (preview.diffs.iter_mut().map(|it| &mut it.object))
            .chain(preview.steps.iter_mut().map(|it| &mut it.object))
            .chain(refusals.iter_mut().chain(unchecked).map(|it| &mut it.object))
            .chain(moves.iter_mut().map(|it| &mut it.object))
            .chain(restarts);
        for object in objects.filter(|it| !is_known(&it.key())) {
            let kind = if object.key().is_secret() { "Secret" } else { "Object" };
            *object = ObjectRef { kind: kind.into(), name: WITHHELD.into(), ..ObjectRef::default() };
        }
    }
}

impl GitSides<'_> {
    /// Makes the diff anew from the two renders.
    fn redo(&self, diff: &mut ObjectDiff, effects: &mut Effects) {
        let key = diff.object.key();
        let find = |objects: &[Object]| {
            let found = objects.iter().rfind(|it| *it.key() == key || *it.key() == key.with_namespace(""));
            found.map(|it| it.value())
        };
        match (diff.change, find(self.old), find(self.new)) {
            (Change::Create, ..) => {}
            (Change::Update, Some(old), Some(new)) => {
                let (paths, mut found) = (compare::differences(&new, &old, &[]), Effects::default());
                found.note_update(&key, &old, &new, &paths);
                found.texts().into_iter().for_each(|text| self.masker.apply(text));
                effects.images.extend(found.images);
                *diff = match self.shows_old {
                    true => ObjectDiff::update(self.masker, &key, &Value::Null, &old, &new, &paths),
                    false => self.whole(&key, &new),
                };
            }
            (Change::Update, None, Some(new)) => *diff = self.whole(&key, &new),
            _ => blank(diff),
        }
    }

    fn whole(&self, key: &Key, manifest: &Value) -> ObjectDiff {
        let diff = ObjectDiff::update(self.masker, key, &Value::Null, &Value::Null, manifest, &[]);
        ObjectDiff { note: Some("the whole manifest, since the live values are withheld".into()), ..diff }
    }
}

fn blank(diff: &mut ObjectDiff) {
    (diff.fields, diff.patch, diff.note) = Default::default();
}

/// The kind of a refusal, in words that quote nothing.
fn gist(reason: &str) -> String {
    const KINDS: [(&str, &str); 5] = [
        ("immutable", "a field is immutable"),
        ("not permitted", "the project does not permit it"),
        ("denied", "an admission rule denies it"),
        ("is invalid", "it is invalid"),
        ("not declared in schema", "it has an unknown field"),
    ];
    let kind = KINDS.iter().find(|(sign, _)| reason.contains(*sign)).map_or("the reason is withheld here", |it| it.1);
    format!("{kind}; {ASK}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::explain::preview::Verdict;

    fn manifest(kind: &str, value: &str) -> Value {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "web"}, "data": {"key": value}})
    }

    fn plan(kind: &str) -> AppPlan {
        let (mut plan, key) = (AppPlan::new("ns", "app", "ns"), Key::new("", kind, "ns", "web"));
        let (live, new) = (manifest(kind, "from-cluster"), manifest(kind, "from-head"));
        plan.preview.diffs.push(ObjectDiff::update(
            &Masker::default(),
            &key,
            &live,
            &live,
            &new,
            &compare::differences(&new, &live, &[]),
        ));
        plan.preview.effects.refuse(&key, "from-cluster is immutable".into());
        plan
    }

    #[test]
    fn a_public_plan_compares_renders_and_still_fails() {
        let render = |value| [Object::from_json(&manifest("ConfigMap", value).to_string()).unwrap()];
        let (old, new, mut plan) = (render("from-base"), render("from-head"), plan("ConfigMap"));
        plan.preview.deletions.push((&Key::new("", "PersistentVolumeClaim", "ns", "from-cluster")).into());
        plan.withhold_undeclared(&|_| false);
        plan.disclose(&Disclosure::Git(GitSides { old: &old, new: &new, shows_old: true, masker: &Masker::default() }));
        let text = json!(plan).to_string();
        assert!(text.contains("from-base") && text.contains("from-head") && !text.contains("from-cluster"), "{text}");
        assert!(Verdict::of(&[plan]).fails());
    }

    #[test]
    fn neither_a_secret_nor_a_decrypted_render_shows_content() {
        let (mut secret, mut decrypted) = (plan("Secret"), plan("ConfigMap").failed("from-head".into()));
        secret.preview.warnings =
            vec!["refused: from-cluster is immutable".into(), "Secret ns/other: got from-head".into()];
        secret.disclose(&Disclosure::All);
        assert_eq!(secret.preview.warnings.len(), 1);
        decrypted.disclose(&Disclosure::Names(&|_| false));
        assert!(!json!(decrypted).to_string().contains("web"));
        for plan in [secret, decrypted] {
            let text = json!(plan).to_string();
            assert!(plan.preview.diffs.len() == 1 && !text.contains("from-") && !text.contains("key"), "{text}");
        }
    }
}
