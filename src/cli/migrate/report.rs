//! What the check found, and how it is printed.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::cli::output::{one_line, printable};
use crate::manifest::yaml;

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// Argo CD manages itself through the app.
    SelfManaged,
    /// Skiff could not do what is asked for.
    Unsupported,
    /// The two controllers judge differently.
    Verdict,
    /// The two controllers looked at different commits.
    Revision,
    /// Skiff would start or continue a sync.
    Sync,
    /// Skiff would delete objects.
    Delete,
    /// Skiff would hold back a sync or its prunes.
    Hold,
    /// A key or a Secret cannot be used.
    Settings,
    /// Local accounts and their tokens.
    Accounts,
    /// The roles in `argocd-rbac-cm`.
    Policy,
    /// OIDC or Dex.
    SignOn,
    /// What leads to Argo CD's server.
    Route,
    /// What scrapes Argo CD.
    Metrics,
    /// A key of `argocd-cmd-params-cm`.
    Parameters,
    /// The check could not see everything.
    Incomplete,
}

impl Display for Topic {
    /// The same word as in JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something to look at before the switch.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub topic: Topic,
    pub message: String,
    pub remedy: String,
}

impl Finding {
    /// What was found, and what to do about it.
    pub fn new(topic: Topic, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { topic, message: message.into(), remedy: remedy.into() }
    }
}

/// What is known of the installation as a whole.
#[derive(Default, Serialize)]
pub struct Installation {
    pub findings: Vec<Finding>,
    /// Steps of the switch itself. They do not fail the check.
    pub notes: Vec<Finding>,
    /// The values of Skiff's chart that match it. They hold no secret.
    pub values: Map<String, Value>,
}

impl Installation {
    pub fn find(&mut self, topic: Topic, message: impl Into<String>, remedy: impl Into<String>) {
        self.findings.push(Finding::new(topic, message, remedy));
    }

    pub fn note(&mut self, topic: Topic, message: impl Into<String>, remedy: impl Into<String>) {
        self.notes.push(Finding::new(topic, message, remedy));
    }
}

/// An Application or an ApplicationSet. With no findings, it is ready.
#[derive(Debug, Serialize)]
pub struct Subject {
    pub namespace: String,
    pub name: String,
    pub findings: Vec<Finding>,
}

impl Subject {
    /// Takes the names from an object's metadata.
    pub fn of(object: &Value, findings: Vec<Finding>) -> Self {
        let field = |name: &str| object["metadata"][name].as_str().unwrap_or_default().to_owned();
        Self { namespace: field("namespace"), name: field("name"), findings }
    }
}

/// All that was looked at.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub ok: bool,
    #[serde(flatten)]
    installation: Installation,
    applications: Vec<Subject>,
    application_sets: Vec<Subject>,
}

impl Report {
    /// It is `ok` if nothing has a finding.
    pub fn new(installation: Installation, mut applications: Vec<Subject>, application_sets: Vec<Subject>) -> Self {
        applications.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        let ok = installation.findings.is_empty()
            && applications.iter().chain(&application_sets).all(|it| it.findings.is_empty());
        Self { ok, installation, applications, application_sets }
    }

    /// A line for each subject with its findings below it, and then the counts.
    pub fn text(&self) -> String {
        let (mut lines, mut counts) = (Vec::new(), Vec::new());
        let Installation { findings, notes, values } = &self.installation;
        if !findings.is_empty() {
            lines.extend(section("Installation", findings));
        }
        for (kind, subjects) in [("Application", &self.applications), ("ApplicationSet", &self.application_sets)] {
            for Subject { namespace, name, findings } in subjects {
                lines.extend(section(&format!("{kind} {namespace}/{name}"), findings));
            }
            let ready = subjects.iter().filter(|it| it.findings.is_empty()).count();
            counts.push(format!("{ready} of {} {kind}s", subjects.len()));
        }
        if !notes.is_empty() {
            lines.push("\nAt the switch:".into());
            lines.extend(listed(notes, "do"));
        }
        if !values.is_empty() {
            lines.push("\nChart values that match this installation:".into());
            let text = yaml::to_string(values).unwrap_or_default();
            lines.extend(text.lines().map(|line| format!("  {}", printable(line))));
        }
        format!("{}\n\nReady: {}\n", lines.join("\n"), counts.join(", "))
    }
}

fn section(title: &str, findings: &[Finding]) -> Vec<String> {
    let state = if findings.is_empty() { "ready" } else { "needs attention" };
    let mut lines = vec![format!("{}: {state}", one_line(title))];
    lines.extend(listed(findings, "fix"));
    lines
}

fn listed(findings: &[Finding], verb: &str) -> Vec<String> {
    let mut lines = Vec::new();
    // Neighbours that share a remedy give it once.
    for group in findings.chunk_by(|a, b| a.remedy == b.remedy) {
        lines.extend(group.iter().map(|it| format!("  {}: {}", it.topic, one_line(&it.message))));
        lines.extend(group.last().map(|it| format!("    {verb}: {}", one_line(&it.remedy))));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject(name: &str, messages: &[&str]) -> Subject {
        let findings = messages.iter().map(|it| Finding::new(Topic::Verdict, *it, "look")).collect();
        Subject { namespace: "argocd".into(), name: name.into(), findings }
    }

    #[test]
    fn a_finding_anywhere_means_not_ok() {
        assert!(Report::new(Installation::default(), vec![subject("a", &[])], vec![subject("b", &[])]).ok);
        assert!(
            !Report::new(
                Installation { findings: subject("", &["x"]).findings, ..Installation::default() },
                vec![],
                vec![]
            )
            .ok
        );
        assert!(!Report::new(Installation::default(), vec![subject("a", &["x"])], vec![]).ok);
        assert!(!Report::new(Installation::default(), vec![], vec![subject("b", &["x"])]).ok);
    }

    #[test]
    fn the_text_is_sorted_and_gives_a_shared_remedy_once() {
        let report = Report::new(
            Installation::default(),
            vec![subject("b", &["one\n\u{1b}", "two"]), subject("a", &[])],
            vec![],
        );
        let wanted = "Application argocd/a: ready\nApplication argocd/b: needs attention\n  verdict: one\n  \
                      verdict: two\n    fix: look\n\nReady: 1 of 2 Applications, 0 of 0 ApplicationSets\n";
        assert_eq!(report.text(), wanted);
    }

    #[test]
    fn notes_and_values_are_printed_and_fail_nothing() {
        let mut installation = Installation::default();
        installation.note(Topic::SignOn, "one", "look");
        installation.values.insert("syncTimeout".into(), "60s".into());
        let report = Report::new(installation, vec![], vec![]);
        let text = report.text();
        assert!(
            report.ok && text.contains("  sign-on: one\n    do: look\n") && text.contains("  syncTimeout: "),
            "{text}"
        );
    }
}
