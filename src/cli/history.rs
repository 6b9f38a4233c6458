//! `skiff history`.

use anyhow::Result;

use super::output::{Output, cut, one_line, table};
use super::session::Session;
use super::style::{self, Tone, paint};
use super::target::Target;
use crate::explain::report::HistoryEntry;

const SUBJECT_WIDTH: usize = 72;

/// The flags of `skiff history`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff history web
  skiff rollback web 4   go back to the deployment with the ID 4")]
pub struct Args {
    /// NAME or NAMESPACE/NAME
    app: String,
    #[command(flatten)]
    target: Target,
    /// How the history is printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
}

/// Prints the app's deployments, newest first.
pub async fn main(args: Args) -> Result<()> {
    let (session, app) = Session::with_app(&args.target, &args.app).await?;
    let entries = session.loaded_service().await.history(&session.user, &app).await?;
    args.output.print(&entries, |entries| text(entries, &args.app))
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
