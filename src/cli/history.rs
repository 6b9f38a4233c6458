//! `skiff history`.

use anyhow::Result;

use super::output::{cut, one_line, table};
use super::session::Session;
use super::style::{self, Tone, paint};
use super::target::AppQuery;
use crate::explain::report::HistoryEntry;

const SUBJECT_WIDTH: usize = 72;

/// The flags of `skiff history`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff history web
  skiff rollback web 4   go back to the deployment with the ID 4")]
#[command(mut_arg("output", |flag| flag.help("How the history is printed")))]
pub struct Args {
    #[command(flatten)]
    query: AppQuery,
}

/// Prints the app's deployments, newest first.
pub async fn main(Args { query }: Args) -> Result<()> {
    let (session, app) = Session::with_app(&query.target, &query.app).await?;
    let entries = session.loaded_service().await.history(&session.user, &app).await?;
    query.output.print(&entries, |entries| text(entries, &query.app))
}

fn text(entries: &[HistoryEntry], app: &str) -> String {
    if entries.is_empty() {
        return format!("{app} has no history. Each full sync that succeeds adds to it.\n");
    }
    let has_commits = entries.iter().any(|entry| entry.commit.is_some());
    let shows_sources = entries.iter().any(|entry| entry.sources.len() > 1);
    let (source, commit) = (if shows_sources { "SOURCE" } else { "" }, if has_commits { "COMMIT" } else { "" });
    let head = ["ID", "", "DEPLOYED", "BY", "REVISION", source, commit];
    let head = head.map(|word| paint(word, Tone::Dim));
    table([head].into_iter().chain(entries.iter().flat_map(|entry| rows(entry, shows_sources))))
}

/// An app with several sources gets a row for each.
fn rows(entry: &HistoryEntry, shows_sources: bool) -> Vec<[String; 7]> {
    let commit = entry.commit.as_ref().map(|commit| {
        let author = paint(&format!("({})", one_line(&commit.author)), Tone::Dim);
        format!("{} {author}", cut(&one_line(&commit.subject), SUBJECT_WIDTH))
    });
    let (id, when) = (paint(&entry.id.to_string(), Tone::Bold), style::time(entry.deployed_at));
    let running = paint(if entry.running { "running" } else { "" }, Tone::Good);
    let revisions = style::revisions(&entry.revisions);
    let mut rows = vec![[id, running, when, one_line(&entry.by), revisions, String::new(), commit.unwrap_or_default()]];
    if shows_sources {
        rows.resize(entry.sources.len().max(1), Default::default());
        for ([.., revision, place, _], source) in rows.iter_mut().zip(&entry.sources) {
            *revision = style::revisions(std::slice::from_ref(&source.revision));
            *place = one_line(&format!("{} {}", source.repo_url, source.path));
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Time;
    use crate::explain::report::Deployed;

    #[test]
    fn each_source_has_a_row_and_what_runs_is_marked() {
        let source = |path: &str, revision: &str| Deployed {
            repo_url: "r".into(),
            path: path.into(),
            revision: revision.into(),
        };
        let entry = |id, running| HistoryEntry {
            id,
            deployed_at: Time::default(),
            revisions: Vec::new(),
            by: "ann".into(),
            commit: None,
            sources: vec![source("chart", "1.2.3"), source("values", "v7")],
            running,
        };
        let text = text(&[entry(1, false), entry(0, true)], "web");
        let lines: Vec<String> = text.lines().map(one_line).collect();
        assert!(lines[1].ends_with("ann 1.2.3 r chart") && !lines[1].contains("running"), "{text}");
        assert!(lines[2] == "v7 r values" && lines[3].starts_with("0 running"), "{text}");
    }
}
