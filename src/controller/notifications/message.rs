//! What a notification says, whatever service carries it.

use serde::Serialize;

use super::ledger::Notice;
use super::rule::{Event, failed_sync};
use crate::api::{Application, HealthStatus, SyncStatus};
use crate::base::Time;
use crate::base::text::{list, shorten};
use crate::explain::actions::awaiting_approval;
use crate::explain::why::{Cause, Evidence, NextStep, Why};

const MAX_LINE_BYTES: usize = 600;
const MAX_EVIDENCE: usize = 5;
const MAX_STEPS: usize = 3;
const MAX_LISTED: usize = 20;

/// A notification. As JSON, it is the body of a plain webhook. Each text is one line of bounded length.
#[derive(Debug, Serialize)]
pub struct Message {
    pub event: Event,
    at: Time,
    app: String,
    namespace: String,
    project: String,
    /// Those that the app was last compared with.
    revisions: Vec<String>,
    sync: SyncStatus,
    health: HealthStatus,
    pub title: String,
    summary: String,
    evidence: Vec<String>,
    next: Vec<NextStep>,
}

impl Message {
    /// Apps outside `control_namespace` are named with their namespace.
    pub fn new(notice: &Notice, why: &Why, control_namespace: &str) -> Self {
        let Notice { event, app, others, at } = notice;
        let name = |app: &Application| match app.namespace() {
            namespace if namespace == control_namespace => app.name().to_owned(),
            namespace => format!("{namespace}/{}", app.name()),
        };
        let (mut subject, mut evidence) = (name(app), Vec::new());
        if !others.is_empty() {
            let names = list(others.iter().map(|other| name(other)), MAX_LISTED);
            evidence.push(format!("That is about {subject}. The others are {names}"));
            subject = format!("{subject} and {} more", others.len());
        }
        if *event == Event::PruneHeld {
            let held = list(awaiting_approval(app).iter().map(|object| object.key().describe()), MAX_LISTED);
            evidence.push(format!("Held: {held}"));
        }
        evidence.extend(why.evidence.iter().filter_map(fact).take(MAX_EVIDENCE));
        // A sync of a mistyped revision, say, leaves no fault to be found.
        let traceless = failed_sync(app).filter(|_| *event == Event::Failed && matches!(why.cause, Cause::Healthy));
        Self {
            event: *event,
            at: *at,
            app: app.name().into(),
            namespace: app.namespace().into(),
            project: line(app.spec.project_name()),
            revisions: app.status.sync.iter().flat_map(|sync| sync.all_revisions()).map(|it| line(it)).collect(),
            sync: app.status.sync_status().unwrap_or_default(),
            health: app.status.health.status.unwrap_or_default(),
            title: line(&format!("{subject}: {}", words(*event))),
            summary: line(traceless.map_or(&why.summary, |state| &state.message)),
            evidence: evidence.iter().map(|text| line(text)).collect(),
            next: why.next.iter().take(MAX_STEPS).map(step).collect(),
        }
    }

    /// All but the title, for people, with the root cause first.
    pub fn paragraphs(&self) -> impl Iterator<Item = String> {
        let evidence = self.evidence.iter().map(|text| format!("- {text}"));
        let next = self.next.iter().map(|NextStep { text, command }| match command {
            Some(command) => format!("Next: {text}\n  {command}"),
            None => format!("Next: {text}"),
        });
        std::iter::once(self.summary.clone()).chain(evidence).chain(next)
    }
}

fn words(event: Event) -> &'static str {
    match event {
        Event::Failed => "failed",
        Event::Degraded => "degraded",
        Event::PruneHeld => "prune held",
        Event::Recovered => "recovered",
    }
}

/// Evidence with lines is left out: they can be a pod's log, which may hold secrets.
fn fact(evidence: &Evidence) -> Option<String> {
    evidence.lines.is_empty().then(|| match &evidence.object {
        Some(object) => format!("{} {}: {}", object.kind, object.name, evidence.text),
        None => evidence.text.clone(),
    })
}

/// A command is given exactly or not at all.
fn step(step: &NextStep) -> NextStep {
    NextStep { text: line(&step.text), command: step.command.clone().filter(|command| line(command) == *command) }
}

fn line(text: &str) -> String {
    let mut text = text.trim().replace(char::is_control, " ");
    shorten(&mut text, MAX_LINE_BYTES);
    text
}

#[cfg(test)]
pub mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::explain::report::ObjectRef;
    use crate::sync::sample::app;

    fn notice(event: Event, patch: Value) -> Notice {
        Notice { event, app: Arc::new(app(patch)), others: Vec::new(), at: Time::from_unix(0) }
    }

    fn why(summary: &str) -> Why {
        Why { cause: Cause::Healthy, summary: summary.into(), evidence: Vec::new(), next: Vec::new() }
    }

    /// A message with `text` wherever a user's text can be.
    pub fn saying(text: &str) -> Message {
        let evidence = vec![Evidence { object: None, text: text.into(), lines: Vec::new() }; MAX_EVIDENCE];
        let next = vec![NextStep { text: text.into(), command: Some(text.into()) }];
        let notice = notice(Event::Degraded, json!({"metadata": {"name": text}}));
        Message::new(&notice, &Why { evidence, next, ..why(text) }, "argocd")
    }

    #[test]
    fn it_has_the_why_without_log_lines_or_broken_commands() {
        let pod = Some(ObjectRef { kind: "Pod".into(), name: "db".into(), ..ObjectRef::default() });
        let evidence = vec![
            Evidence { object: pod.clone(), text: "exit\r\ncode 1".into(), lines: Vec::new() },
            Evidence { object: pod, text: "Its log".into(), lines: vec!["password=hunter2".into()] },
        ];
        let commands = ["skiff why web".to_owned(), "x".repeat(MAX_LINE_BYTES + 1)];
        let next = commands.map(|it| NextStep { text: "Look".into(), command: Some(it) }).into();
        let status = json!({"sync": {"status": "Synced", "revision": "abc"}, "health": {"status": "Degraded"}});
        let notice = notice(Event::Degraded, json!({"status": status}));
        let wanted = json!({
            "event": "degraded", "at": "1970-01-01T00:00:00Z", "app": "web", "namespace": "argocd",
            "project": "default", "revisions": ["abc"], "sync": "Synced", "health": "Degraded",
            "title": "web: degraded", "summary": "It crashes.", "evidence": ["Pod db: exit  code 1"],
            "next": [{"text": "Look", "command": "skiff why web"}, {"text": "Look", "command": null}],
        });
        assert_eq!(json!(Message::new(&notice, &Why { evidence, next, ..why("It crashes.") }, "argocd")), wanted);
    }

    #[test]
    fn a_burst_names_its_apps_and_those_from_elsewhere_have_their_namespace() {
        let others = vec![Arc::new(app(json!({"metadata": {"name": "db", "namespace": "team"}})))];
        let message = Message::new(&Notice { others, ..notice(Event::Recovered, json!({})) }, &why("Well."), "argocd");
        assert_eq!(message.title, "web and 1 more: recovered");
        assert_eq!(Vec::from_iter(message.paragraphs()), ["Well.", "- That is about web. The others are team/db"]);
    }

    #[test]
    fn a_failure_that_left_no_fault_is_told_in_its_own_words() {
        let state = json!({"operation": {}, "phase": "Error", "message": "no branch", "startedAt": Time::from_unix(0)});
        let notice = notice(Event::Failed, json!({"status": {"operationState": state}}));
        assert_eq!(Message::new(&notice, &why("Well."), "argocd").summary, "no branch");
    }
}
