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
    let head = ["ID", "DEPLOYED", "BY", "REVISION", if has_commits { "COMMIT" } else { "" }];
    table([head.map(|word| paint(word, Tone::Dim))].into_iter().chain(entries.iter().map(row)))
}

fn row(entry: &HistoryEntry) -> [String; 5] {
    let commit = entry.commit.as_ref().map(|commit| {
        let author = paint(&format!("({})", one_line(&commit.author)), Tone::Dim);
        format!("{} {author}", cut(&one_line(&commit.subject), SUBJECT_WIDTH))
    });
    let (id, revisions) = (paint(&entry.id.to_string(), Tone::Bold), style::revisions(&entry.revisions));
    [id, style::time(entry.deployed_at), one_line(&entry.by), revisions, commit.unwrap_or_default()]
}
