//! Commands to suggest. Each can be pasted into a shell, whatever the names in it hold.

use super::Case;
use crate::api::{ApplicationSet, IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use crate::base::repo_url;
use crate::cluster::known::{application_sets, applications};
use crate::explain::report::ObjectRef;
use crate::explain::sets::PREFIX;
use crate::explain::why::{Advice, NextStep, Verb};

impl Case<'_> {
    /// `words` are a subcommand and its flags. The app's name goes between them.
    pub(super) fn skiff(&self, text: &str, words: &[&str]) -> NextStep {
        self.skiff_on(text, words, self.app.namespace(), self.app.name())
    }

    /// As [`Self::skiff`], for another app.
    pub(super) fn skiff_on(&self, text: &str, words: &[&str], namespace: &str, name: &str) -> NextStep {
        let control = self.facts.control_namespace.as_str();
        let app = if namespace == control { name.to_owned() } else { format!("{namespace}/{name}") };
        let (verb, flags) = words.split_at(words.len().min(1));
        let action =
            Verb::of(words).map(|verb| Advice { verb, namespace: namespace.into(), app: name.into(), object: None });
        NextStep { action, ..step(text, &[&["skiff"], verb, &[app.as_str()], flags, &["-n", control]].concat()) }
    }

    /// The command reads all pods of the app. A button can open this one.
    pub(super) fn logs(&self, text: &str, pod: &ObjectRef) -> NextStep {
        let step = self.skiff(text, &["logs"]);
        NextStep { action: step.action.map(|it| Advice { object: Some(pod.clone()), ..it }), ..step }
    }

    pub(super) fn doctor(&self, text: &str) -> NextStep {
        step(text, &["skiff", "doctor", "-n", &self.facts.control_namespace])
    }

    /// For the cluster that the app deploys to, which the text names if it is another.
    pub(super) fn kubectl(&self, text: &str, namespace: &str, words: &[&str]) -> NextStep {
        let to = &self.app.spec.destination;
        let cluster =
            if to.name.is_empty() { repo_url::shown(to.server.trim_end_matches('/')) } else { to.name.clone() };
        match cluster.as_str() {
            "" | IN_CLUSTER_NAME | IN_CLUSTER_SERVER => kubectl_at_home(text, namespace, words),
            _ => kubectl_at_home(&format!("{text} (on the cluster {cluster})"), namespace, words),
        }
    }

    pub(super) fn describe(&self, text: &str, object: &ObjectRef) -> NextStep {
        self.kubectl(text, &object.namespace, &["describe", &target(object)])
    }

    /// `words` are a verb and what follows the Application's name.
    pub(super) fn kubectl_on_app(&self, text: &str, words: &[&str]) -> NextStep {
        let app = target(&(&applications().key(self.app.namespace(), self.app.name())).into());
        let (verb, rest) = words.split_at(words.len().min(1));
        kubectl_at_home(text, self.app.namespace(), &[verb, &[app.as_str()], rest].concat())
    }

    pub(super) fn edit_project(&self, text: &str) -> NextStep {
        let project = format!("appproject/{}", self.app.spec.project_name());
        kubectl_at_home(text, &self.facts.control_namespace, &["edit", &project])
    }
}

pub fn skiff_on_set(text: &str, subcommand: &str, set: &ApplicationSet) -> NextStep {
    let (namespace, name) = (set.namespace(), format!("{PREFIX}{}", set.name()));
    let object = Some((&application_sets().key(namespace, set.name())).into());
    let action =
        Verb::of(&[subcommand]).map(|verb| Advice { verb, namespace: namespace.into(), app: name.clone(), object });
    NextStep { action, ..step(text, &["skiff", subcommand, &name, "-n", namespace]) }
}

/// For the cluster that holds the Applications.
pub fn kubectl_at_home(text: &str, namespace: &str, words: &[&str]) -> NextStep {
    let command: &[&str] = if namespace.is_empty() { &["kubectl"] } else { &["kubectl", "-n", namespace] };
    step(text, &[command, words].concat())
}

/// An object as kubectl takes it.
pub fn target(object: &ObjectRef) -> String {
    let group = if object.group.contains('.') { format!(".{}", object.group) } else { String::new() };
    format!("{}{group}/{}", object.kind.to_lowercase(), object.name)
}

fn step(text: &str, words: &[&str]) -> NextStep {
    NextStep {
        text: text.into(),
        command: Some(words.iter().map(|it| quoted(it)).collect::<Vec<_>>().join(" ")),
        action: None,
    }
}

fn quoted(word: &str) -> String {
    let is_bare = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c));
    if is_bare { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_break_out_of_its_word() {
        let command = kubectl_at_home("", "", &["describe", "role/a'; $(b)"]).command.unwrap();
        assert_eq!(command, r"kubectl describe 'role/a'\''; $(b)'");
    }
}
