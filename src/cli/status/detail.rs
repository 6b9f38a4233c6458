//! One app: where it comes from, what is wrong, and its objects down to the pods.

use anyhow::Result;
use serde::Serialize;

use super::overview::Overview;
use super::{banner, holds, name_of, narrowed, tone_of};
use crate::api::{Application, Condition, HealthStatus};
use crate::base::repo_url;
use crate::cli::output::{aligned, one_line};
use crate::cli::session::Session;
use crate::cli::style::{self, Tone, paint};
use crate::explain::report::{Attention, ObjectRef, Summary};
use crate::explain::revision;
use crate::explain::tree::Node;

/// What `skiff status APP` reports.
#[derive(Serialize)]
pub struct Detail {
    summary: Summary,
    conditions: Vec<Condition>,
    resources: Vec<Node>,
    generated: Vec<Generated>,
    #[serde(skip)]
    sources: Vec<(&'static str, String)>,
    #[serde(skip)]
    pub caveats: Vec<String>,
}

/// The fields of one object that differ from one render to the next, and keep their live values.
#[derive(Serialize)]
struct Generated {
    object: ObjectRef,
    fields: Vec<String>,
}

impl Detail {
    /// Without the right to list what the app's objects own, the tree has only those objects.
    pub async fn read(session: &Session, app: &Application) -> Result<Self> {
        let resources = session.loaded_service().await.tree(&session.user, app).await?;
        let rows = app.status.resources.iter().filter(|row| !row.generated_fields.is_empty());
        let generated = rows.map(|row| Generated { object: (&row.key()).into(), fields: row.generated_fields.clone() });
        let (conditions, generated) = (app.status.conditions.clone(), generated.collect());
        let Overview { mut apps, caveats, .. } = Overview::of(session, std::slice::from_ref(app), false).await?;
        let summary = apps.pop().unwrap_or_else(|| Summary::of(app));
        Ok(Self { summary, conditions, resources, generated, sources: sources(app), caveats })
    }

    /// `home` is the namespace that the app's name is relative to.
    pub fn text(&self, home: &str) -> String {
        let (app, name) = (&self.summary, name_of(&self.summary, home));
        let mut title =
            format!("{}  {}  {}\n", paint(&name, Tone::Bold), style::sync(app.sync), style::health(app.health));
        if !app.note.is_empty() && self.conditions.iter().all(|it| it.message != app.note) {
            title += &(paint(&one_line(&app.note), tone_of(app.attention)) + "\n");
        }
        let hint = match app.attention {
            Attention::Fine => String::new(),
            _ => paint(&format!("For the cause: skiff why {name}"), Tone::Dim) + "\n",
        };
        let resources = narrowed(&resources(&self.resources, &app.destination_namespace));
        let conditions = self.conditions.iter().map(condition).collect();
        let parts = [title, facts(app, &self.sources), conditions, resources, generated(&self.generated), hint];
        banner(&self.caveats) + &parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn joined(parts: &[&str]) -> String {
    parts.iter().map(|part| one_line(part)).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// Two labelled rows for each source.
fn sources(app: &Application) -> Vec<(&'static str, String)> {
    let revisions = app.status.sync.as_ref().map(|it| it.all_revisions()).unwrap_or_default();
    let mut rows = Vec::new();
    for (at, source) in app.spec.all_sources().iter().enumerate() {
        let part = if source.chart.is_empty() { &source.path } else { &source.chart };
        let compared = revisions.get(at).map_or("", |it| revision::short(it));
        rows.push(("Source", joined(&[&repo_url::shown(&source.repo_url), part])));
        rows.push(("Revision", joined(&[&source.target_revision, compared])));
    }
    rows
}

fn facts(app: &Summary, sources: &[(&'static str, String)]) -> String {
    let policy = if app.automated { "automated" } else { "by hand" };
    let last = app.synced_at.map(|at| format!("last deployed {}", style::time(at))).unwrap_or_default();
    let deployed =
        app.deployed.iter().map(|it| ("Deployed", joined(&[&it.repo_url, &it.path, revision::short(&it.revision)])));
    let wanted = [("Project", one_line(&app.project)), ("Set", one_line(app.set.as_deref().unwrap_or_default()))];
    let rest = [
        ("Destination", joined(&[&app.destination, &app.destination_namespace])),
        ("Syncs", joined(&[policy, &last])),
        ("Paused", holds::pause(app)),
        ("Rolled back", holds::rollback(app)),
        ("Links", one_line(&app.urls.join(" "))),
    ];
    let stated = wanted
        .into_iter()
        .chain(sources.iter().cloned())
        .chain(deployed)
        .chain(rest)
        .filter(|(_, value)| !value.is_empty());
    aligned(stated.map(|(label, value)| [paint(label, Tone::Dim), value]))
}

fn generated(all: &[Generated]) -> String {
    let row = |it: &Generated| {
        [one_line(&format!("  {} {}", it.object.kind, it.object.name)), one_line(&it.fields.join(" "))]
    };
    let title = paint("Generated, and kept as they are (delete a Secret for new values)", Tone::Dim);
    if all.is_empty() { String::new() } else { format!("{title}\n{}", aligned(all.iter().map(row))) }
}

fn condition(condition: &Condition) -> String {
    let kind = condition.kind.as_str();
    let tone = if kind.ends_with("Error") { Tone::Bad } else { Tone::Warn };
    format!("{}: {}\n", paint(kind, tone), one_line(&condition.message))
}

fn resources(nodes: &[Node], home: &str) -> String {
    if nodes.is_empty() {
        return String::new();
    }
    let head = ["RESOURCE", "SYNC", "HEALTH", ""].map(|word| paint(word, Tone::Dim));
    let parents: Vec<_> = nodes.iter().map(|node| node.parent).collect();
    let rows = branches(&parents).into_iter().map(|(at, lines)| row(&nodes[at], &lines, home));
    aligned([head].into_iter().chain(rows))
}

fn row(node: &Node, lines: &str, home: &str) -> [String; 4] {
    let object = &node.object;
    let is_elsewhere = node.parent.is_none() && !object.namespace.is_empty() && object.namespace != home;
    let name = if is_elsewhere { format!("{}/{}", object.namespace, object.name) } else { object.name.clone() };
    let label = format!("{}{} {}", paint(lines, Tone::Dim), paint(&one_line(&object.kind), Tone::Dim), one_line(&name));

    let wave = format!("wave {}", node.wave);
    let notes = [
        (node.hook, "hook"),
        (node.prune, "no longer declared"),
        (node.wave != 0, wave.as_str()),
        (true, node.info.as_str()),
        (node.health != Some(HealthStatus::Healthy), node.message.as_str()),
    ];
    let notes: Vec<_> =
        notes.into_iter().filter(|(applies, note)| *applies && !note.is_empty()).map(|it| it.1).collect();
    let (sync, health) = (node.sync.map(style::sync), node.health.map(style::health));
    [label, sync.unwrap_or_default(), health.unwrap_or_default(), paint(&one_line(&notes.join(" · ")), Tone::Dim)]
}

/// Each node's index, with children right below their parent, and the box lines that go before it.
fn branches(parents: &[Option<usize>]) -> Vec<(usize, String)> {
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); parents.len()]);
    for (at, parent) in parents.iter().enumerate() {
        match parent.filter(|parent| *parent < at) {
            Some(parent) => children[parent].push(at),
            None => roots.push(at),
        }
    }
    let mut pending: Vec<_> = roots.into_iter().rev().map(|at| (at, String::new(), String::new())).collect();
    let mut rows = Vec::new();
    while let Some((at, lines, below)) = pending.pop() {
        for (from_last, &child) in children[at].iter().rev().enumerate() {
            let (branch, trunk) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            pending.push((child, format!("{below}{branch}"), format!("{below}{trunk}")));
        }
        rows.push((at, lines));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_has_its_rows() {
        let source =
            |path: &str| crate::api::Source { path: path.into(), target_revision: "main".into(), ..Default::default() };
        let mut app = Application::default();
        app.spec.sources = vec![source("one"), source("two")];
        assert_eq!(Vec::from_iter(sources(&app).into_iter().map(|it| it.1)), ["one", "main", "two", "main"]);
    }

    #[test]
    fn children_hang_below_their_parent_wherever_they_are_in_the_list() {
        let parents = [None, None, Some(0), Some(0), Some(2), Some(3), Some(3)];
        let drawn: Vec<_> = branches(&parents).into_iter().map(|(at, lines)| format!("{lines}{at}")).collect();
        assert_eq!(drawn, ["0", "├─ 2", "│  └─ 4", "└─ 3", "   ├─ 5", "   └─ 6", "1"]);
    }
}
