//! What a notification says, whatever service carries it.

use serde::{Deserialize, Serialize};

use super::ledger::Notice;
use super::rule::{Event, declined_rollback, failed_sync};
use crate::api::{Application, ConditionType, HealthStatus, SyncStatus};
use crate::base::Time;
use crate::base::text::{list, shorten};
use crate::explain::actions::awaiting_approval;
use crate::explain::why::{Cause, Evidence, Why};
use crate::sync::rollback::Rollback;

const MAX_LINE_BYTES: usize = 600;
const MAX_EVIDENCE: usize = 5;
const MAX_STEPS: usize = 3;
const MAX_LISTED: usize = 20;

/// A notification. As JSON, it is the body of a plain webhook. Each text is one line of bounded length.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub event: Event,
    pub at: Time,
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
    next: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step {
    text: String,
    command: Option<String>,
}

impl Step {
    /// A command is given exactly or not at all.
    fn new(text: &str, command: Option<&str>) -> Self {
        Self { text: line(text), command: command.filter(|command| line(command) == *command).map(str::to_owned) }
    }
}

impl Message {
    /// Apps outside `control_namespace` are named with their namespace.
    pub fn new(notice: &Notice, why: &Why, control_namespace: &str) -> Self {
        let Notice { event, app, others, at, .. } = notice;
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
        let summary = own_summary(*event, app, why).unwrap_or_else(|| why.summary.clone());
        if matches!(event, Event::Failed | Event::Degraded) {
            evidence.extend(declined_rollback(app).filter(|text| !summary.contains(text)).map(str::to_owned));
        }
        if *event == Event::NotRolledBack && !why.summary.contains(&summary) {
            evidence.push(why.summary.clone());
        }
        evidence.extend(why.evidence.iter().filter_map(fact).take(MAX_EVIDENCE));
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
            summary: line(&summary),
            evidence: evidence.iter().map(|text| line(text)).collect(),
            next: why.next.iter().take(MAX_STEPS).map(|it| Step::new(&it.text, it.command.as_deref())).collect(),
        }
    }

    /// All but the title, for people, with the root cause first.
    pub fn paragraphs(&self) -> impl Iterator<Item = String> {
        let evidence = self.evidence.iter().map(|text| format!("- {text}"));
        let next = self.next.iter().map(|Step { text, command }| match command {
            Some(command) => format!("Next: {text}\n  {command}"),
            None => format!("Next: {text}"),
        });
        std::iter::once(self.summary.clone()).chain(evidence).chain(next)
    }
}

/// For news that the diagnosis of the app as it is now may not mention.
fn own_summary(event: Event, app: &Application, why: &Why) -> Option<String> {
    match event {
        // A sync of a mistyped revision, say, leaves no fault to be found.
        Event::Failed if matches!(why.cause, Cause::Healthy) => failed_sync(app).map(|state| state.message.clone()),
        Event::RolledBack => {
            let warning =
                app.status.condition(ConditionType::RollbackWarning).filter(|_| declined_rollback(app).is_none());
            warning.map(|it| it.message.clone()).or_else(|| Rollback::holding(app).map(|it| it.describe()))
        }
        Event::NotRolledBack => declined_rollback(app).map(str::to_owned),
        _ => None,
    }
}

fn words(event: Event) -> &'static str {
    match event {
        Event::Failed => "failed",
        Event::Degraded => "degraded",
        Event::PruneHeld => "prune held",
        Event::RolledBack => "rolled back",
        Event::NotRolledBack => "not rolled back",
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

fn line(text: &str) -> String {
    let mut text = text.trim().replace(char::is_control, " ");
    shorten(&mut text, MAX_LINE_BYTES);
    text
}

#[cfg(test)]
pub mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::super::ledger::Audience;
    use super::*;
    use crate::explain::report::ObjectRef;
    use crate::sync::sample::app;

    fn notice(event: Event, patch: Value) -> Notice {
        Notice { event, app: Arc::new(app(patch)), others: Vec::new(), audience: Audience::All, at: Time::from_unix(0) }
    }

    fn why(summary: &str) -> Why {
        Why { cause: Cause::Healthy, summary: summary.into(), evidence: Vec::new(), next: Vec::new() }
    }

    /// A message with `text` wherever a user's text can be.
    pub fn saying(text: &str) -> Message {
        let evidence = vec![Evidence { object: None, text: text.into(), lines: Vec::new() }; MAX_EVIDENCE];
        let next = vec![Step::new(text, Some(text))];
        let notice = notice(Event::Degraded, json!({"metadata": {"name": text}}));
        Message { next, ..Message::new(&notice, &Why { evidence, ..why(text) }, "argocd") }
    }

    #[test]
    fn it_has_the_why_without_log_lines_or_broken_commands() {
        let pod = Some(ObjectRef { kind: "Pod".into(), name: "db".into(), ..ObjectRef::default() });
        let evidence = vec![
            Evidence { object: pod.clone(), text: "exit\r\ncode 1".into(), lines: Vec::new() },
            Evidence { object: pod, text: "Its log".into(), lines: vec!["password=hunter2".into()] },
        ];
        let commands = ["skiff why web".to_owned(), "x".repeat(MAX_LINE_BYTES + 1)];
        let next = commands.map(|it| Step::new("Look", Some(&it))).into();
        let status = json!({"sync": {"status": "Synced", "revision": "abc"}, "health": {"status": "Degraded"}});
        let notice = notice(Event::Degraded, json!({"status": status}));
        let wanted = json!({
            "event": "degraded", "at": "1970-01-01T00:00:00Z", "app": "web", "namespace": "argocd",
            "project": "default", "revisions": ["abc"], "sync": "Synced", "health": "Degraded",
            "title": "web: degraded", "summary": "It crashes.", "evidence": ["Pod db: exit  code 1"],
            "next": [{"text": "Look", "command": "skiff why web"}, {"text": "Look", "command": null}],
        });
        let message = Message::new(&notice, &Why { evidence, ..why("It crashes.") }, "argocd");
        assert_eq!(json!(Message { next, ..message }), wanted);
    }

    #[test]
    fn a_burst_names_its_apps_and_those_from_elsewhere_have_their_namespace() {
        let others = vec![Arc::new(app(json!({"metadata": {"name": "db", "namespace": "team"}})))];
        let message = Message::new(&Notice { others, ..notice(Event::Recovered, json!({})) }, &why("Well."), "argocd");
        assert_eq!(message.title, "web and 1 more: recovered");
        assert_eq!(Vec::from_iter(message.paragraphs()), ["Well.", "- That is about web. The others are team/db"]);
    }

    #[test]
    fn a_declined_rollback_is_told_with_the_fault_or_before_it() {
        let status =
            json!({"status": {"conditions": [{"type": "RollbackWarning", "message": "Not rolled back: a Job ran"}]}});
        let told =
            |event| Vec::from_iter(Message::new(&notice(event, status.clone()), &why("Bad."), "argocd").paragraphs());
        assert_eq!(told(Event::Degraded), ["Bad.", "- Not rolled back: a Job ran"]);
        assert_eq!(told(Event::NotRolledBack), ["Not rolled back: a Job ran", "- Bad."]);
    }

    #[test]
    fn a_failure_that_left_no_fault_is_told_in_its_own_words() {
        let state = json!({"operation": {}, "phase": "Error", "message": "no branch", "startedAt": Time::from_unix(0)});
        let notice = notice(Event::Failed, json!({"status": {"operationState": state}}));
        assert_eq!(Message::new(&notice, &why("Well."), "argocd").summary, "no branch");
    }
}
