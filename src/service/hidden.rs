//! Keeping the apps that someone may not see out of what they are told about other apps and sets.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;

use super::rights::{Principal, Right, Verb};
use crate::api::{Application, ApplicationSet};
use crate::engine::Engine;
use crate::explain::report::ObjectRef;
use crate::explain::why::Why;
use crate::manifest::Key;

const STAND_IN: &str = "(hidden)";

/// The relatives of an app or a set that someone may not see.
#[derive(Default, Hash)]
pub struct Hidden {
    /// By namespace and name.
    apps: BTreeSet<(String, String)>,
    /// The set that owns the app.
    set: bool,
}

impl Hidden {
    /// Among the app's children, its set, and that set's other apps.
    pub(super) fn around(engine: &Engine, who: &Principal, app: &Application) -> Self {
        if who.is_unrestricted() {
            return Self::default();
        }
        let set = app.owning_sets().find_map(|name| engine.sets.borrow().get(name).cloned());
        let mut hidden = set.as_ref().map(|set| Self::within(engine, who, set)).unwrap_or_default();
        hidden.set = set.is_some_and(|set| !who.may(engine, Right::Set(Verb::Get, &set)));
        for row in app.status.resources.iter().filter(|row| row.kind == "Application" && row.key().is_application()) {
            hidden.consider(engine, who, &row.namespace, &row.name);
        }
        hidden
    }

    /// Among the set's apps.
    pub(super) fn within(engine: &Engine, who: &Principal, set: &ApplicationSet) -> Self {
        let mut hidden = Self::default();
        for row in set.status.iter().flat_map(|it| &it.resources) {
            hidden.consider(engine, who, set.namespace(), &row.name);
        }
        hidden
    }

    fn consider(&mut self, engine: &Engine, who: &Principal, namespace: &str, name: &str) {
        if engine.application(namespace, name).is_some_and(|app| !who.may(engine, Right::App(Verb::Get, &app))) {
            self.apps.insert((namespace.into(), name.into()));
        }
    }

    pub(super) fn has_apps(&self) -> bool {
        !self.apps.is_empty()
    }

    pub fn has_set(&self) -> bool {
        self.set
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.apps.iter().any(|(_, it)| it == name)
    }

    pub(super) fn has(&self, key: &Key) -> bool {
        key.is_application() && self.apps.contains(&(key.namespace().to_owned(), key.name().to_owned()))
    }

    /// The app without a trace of them in its status. It is only for showing, and never to be written or synced.
    pub fn app<'a>(&self, app: &'a Application) -> Cow<'a, Application> {
        if !self.has_apps() && !self.set {
            return Cow::Borrowed(app);
        }
        let mut app = app.clone();
        if self.set {
            app.metadata.owner_references = None;
        }
        app.status.resources.retain(|row| !self.has(&row.key()));
        app.status.conditions.iter_mut().for_each(|it| self.mask(&mut it.message));
        if let Some(state) = &mut app.status.operation_state {
            self.mask(&mut state.message);
            if let Some(result) = &mut state.sync_result {
                result.resources.retain(|row| !self.has(&Key::new(&row.group, &row.kind, &row.namespace, &row.name)));
            }
        }
        Cow::Owned(app)
    }

    /// Replaces their names, where they stand as whole words.
    pub(super) fn mask(&self, text: &mut String) {
        if !self.has_apps() {
            return;
        }
        let masked = text.split_inclusive(ends_name).map(|piece| {
            let word = piece.trim_end_matches(ends_name).trim_end_matches('.');
            if self.has_name(word) { piece.replacen(word, STAND_IN, 1) } else { piece.to_owned() }
        });
        *text = masked.collect();
    }

    pub(super) fn is_named_in(&self, value: &impl Serialize) -> bool {
        self.has_apps()
            && serde_json::to_string(value).is_ok_and(|text| text.split(ends_name).any(|it| self.has_name(it)))
    }

    pub(super) fn mask_why(&self, why: &mut Why) {
        let is_hidden = |object: &ObjectRef| self.has(&object.key());
        self.mask(&mut why.summary);
        why.evidence.retain(|it| !it.object.as_ref().is_some_and(is_hidden));
        for evidence in &mut why.evidence {
            self.mask(&mut evidence.text);
            evidence.lines.iter_mut().for_each(|line| self.mask(line));
        }
        for step in &mut why.next {
            self.mask(&mut step.text);
            step.command.iter_mut().for_each(|command| self.mask(command));
        }
    }
}

fn ends_name(it: char) -> bool {
    !it.is_ascii_alphanumeric() && it != '-' && it != '.'
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    fn hiding_db() -> Hidden {
        Hidden { apps: [("argocd".to_owned(), "db".to_owned())].into(), set: false }
    }

    #[test]
    fn only_whole_names_are_masked() {
        let mut text = "db, db-2, mydb and argocd/db.".to_owned();
        hiding_db().mask(&mut text);
        assert_eq!(text, "(hidden), db-2, mydb and argocd/(hidden).");
    }

    #[test]
    fn a_hidden_child_loses_its_row_and_a_namesake_does_not() {
        let row = |group, kind| json!({"group": group, "kind": kind, "namespace": "argocd", "name": "db"});
        let parent = app(json!({"status": {"resources": [row("argoproj.io", "Application"), row("", "Secret")]}}));
        let shown = hiding_db().app(&parent);
        assert_eq!(Vec::from_iter(shown.status.resources.iter().map(|it| it.kind.as_str())), ["Secret"]);
    }
}
