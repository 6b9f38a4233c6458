//! `skiff journal`.

use anyhow::{Context, Result, ensure};

use super::output::{one_line, printable};
use super::session::Session;
use super::style::{self, Tone, paint};
use super::target::AppQuery;
use crate::api::Phase;
use crate::explain::journal::{Change, Entry, FieldChange, ObjectChange};

/// The flags of `skiff journal`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff journal web
  skiff journal web --patch 3f9a01c2   print the commands that bring back a hand edit")]
#[command(mut_arg("output", |flag| flag.help("How the journal is printed")))]
pub struct Args {
    #[command(flatten)]
    query: AppQuery,
    /// Print only the kubectl commands that bring back the hand edits which this entry overwrote
    #[arg(long, value_name = "ID")]
    patch: Option<String>,
}

/// Prints the app's journal, newest first.
pub async fn main(Args { query, patch }: Args) -> Result<()> {
    let (session, app) = Session::with_app(&query.target, &query.app).await?;
    let entries = session.service().journal().entries(&session.user, &app).await?;
    match patch {
        Some(id) => query.output.print(&commands(&entries, &id, &query.app)?, |all| all.join("\n") + "\n"),
        None => query.output.print(&entries, |entries| text(entries, &query.app)),
    }
}

fn commands<'a>(entries: &'a [Entry], id: &str, app: &str) -> Result<Vec<&'a str>> {
    let entry = entries.iter().find(|entry| entry.id == id);
    let entry = entry.with_context(|| format!("{app} has no journal entry {id}; `skiff journal {app}` lists them"))?;
    let commands = Vec::from_iter(entry.changes.iter().filter_map(|change| change.undo.as_deref()));
    ensure!(
        !commands.is_empty(),
        "the entry {id} has no patch: it overwrote no hand edit, or one that is secret or too large to keep"
    );
    Ok(commands)
}

fn text(entries: &[Entry], app: &str) -> String {
    if entries.is_empty() {
        return format!("The journal of {app} is empty. Each sync, heal, pause and approval adds to it.\n");
    }
    entries.iter().map(entry).collect::<Vec<_>>().join("\n")
}

fn entry(entry: &Entry) -> String {
    let mut title = paint(entry.kind.as_str(), Tone::Bold);
    for (word, value) in [("to", style::revisions(&entry.revisions)), ("by", one_line(&entry.by))] {
        if !value.is_empty() {
            title += &format!(" {word} {value}");
        }
    }
    let outcome = match entry.outcome {
        Some(Phase::Succeeded) => format!(": {}", paint("Succeeded", Tone::Good)),
        Some(phase) => format!(": {}", paint(phase.as_str(), if phase.is_failure() { Tone::Bad } else { Tone::Busy })),
        None if entry.kind.is_operation() => format!(": {}", paint("no outcome yet", Tone::Dim)),
        None => String::new(),
    };
    let mut text = format!("{}  {}  {title}{outcome}\n", paint(&entry.id, Tone::Dim), style::time(entry.at));
    if !entry.note.is_empty() {
        text += &format!("  {}\n", one_line(&entry.note));
    }
    text.extend(entry.changes.iter().map(change));
    text + &more("  ", entry.more, "object")
}

/// A command has a line to itself, so that it can be copied whole.
fn change(change: &ObjectChange) -> String {
    let tone = match change.change {
        Change::Create => Tone::Good,
        Change::Update => Tone::Warn,
        Change::Delete => Tone::Bad,
    };
    let mut text = format!("  {} {}\n", paint(change.change.verb(), tone), one_line(&change.object.key().describe()));
    text.extend(change.fields.iter().map(field));
    text += &more("    ", change.more, "field");
    if let Some(undo) = &change.undo {
        let advice = paint("To bring the edit back, pause the app and run this on its cluster:", Tone::Dim);
        text += &format!("    {advice}\n      {}\n", paint(&printable(undo), Tone::Busy));
    }
    text
}

fn field(field: &FieldChange) -> String {
    let [old, new] = field.shown().map(|value| printable(&value.replace('\n', "\\n")));
    let manager = field.manager.as_ref().map(|name| paint(&format!(" (set by {})", one_line(name)), Tone::Dim));
    format!("    {}: {old}{} -> {new}\n", one_line(&field.pointer), manager.unwrap_or_default())
}

fn more(indent: &str, count: usize, noun: &str) -> String {
    match count {
        0 => String::new(),
        1 => format!("{indent}and 1 more {noun}\n"),
        _ => format!("{indent}and {count} more {noun}s\n"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn an_entry_shows_each_field_and_none_of_its_text_drives_the_terminal() {
        let fields = json!([{"pointer": "/data/a", "old": "x\n\u{1b}[2J", "new": null, "manager": "vi"}]);
        let changes = json!([{"object": {"kind": "ConfigMap", "name": "web"}, "fields": fields, "more": 2}]);
        let heal = json!({"id": "1", "kind": "Heal", "by": "ann", "outcome": "Succeeded", "changes": changes});
        let entries = [from_value(heal).unwrap()];
        let expected = "Heal by ann: Succeeded\n  changed ConfigMap web\n    \
            /data/a: x\\n\u{fffd}[2J (set by vi) -> nothing\n    and 2 more fields\n";
        assert!(text(&entries, "web").ends_with(expected), "{}", text(&entries, "web"));
        assert!(commands(&entries, "1", "web").unwrap_err().to_string().contains("has no patch"));
        assert!(commands(&entries, "2", "web").unwrap_err().to_string().contains("has no journal entry 2"));
    }
}
