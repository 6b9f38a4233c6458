//! What `diff` and `plan` share: which app, compared with what, and how the answer ends.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::exit;
use super::output::one_line;
use super::session::Session;
use super::style::{self, Tone, paint};
use super::target::AppQuery;
use crate::explain::preview::{Preview, SyncIntent};

/// The arguments of a preview.
#[derive(clap::Args)]
pub struct PreviewArgs {
    /// A folder that stands in for every Git repository, with what is not committed yet. It is only read
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    repo: Option<PathBuf>,
    /// A branch, tag, commit or chart version in place of the target revision. Give one for each source
    #[arg(long, value_name = "REV", value_parser = super::acting::revision, conflicts_with = "repo")]
    revision: Vec<String>,
    /// As for a sync that prunes [default: as the sync policy says]
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    query: AppQuery,
}

/// What was compared, in words.
pub struct Sides {
    /// The app's name, as it was given.
    pub app: String,
    /// The revisions, or the folder.
    pub source: String,
}

impl PreviewArgs {
    /// Prints the preview, and fails if it has a difference.
    pub async fn answer(self, as_text: fn(&Preview, &Sides) -> String) -> Result<()> {
        let repo = self.repo.as_deref().map(folder).transpose()?;
        let (session, app) = Session::with_app(&self.query.target, &self.query.app).await?;
        // Where the policy does not prune, only a person's sync can, and the guard would not hold that back.
        let manual = !app.spec.automated().is_some_and(|policy| policy.prune);
        let intent =
            SyncIntent { revisions: self.revision, prune: self.prune.then_some(true), manual, ..SyncIntent::default() };
        let preview = session.preview(&app, &intent, repo).await?;

        let source = match &self.repo {
            Some(repo) => format!("the folder {}", repo.display()),
            None => style::revisions(&preview.revisions),
        };
        let sides = Sides { app: self.query.app, source: one_line(&source) };
        let printed =
            self.query.output.print(&preview, |preview| warnings(preview) + as_text(preview, &sides).as_str());
        exit::answer(printed, !preview.has_difference())
    }
}

impl Sides {
    /// The line for an app with no difference.
    pub fn agreement(&self) -> String {
        paint(&format!("No difference: {} matches {}", self.app, self.source), Tone::Good) + "\n"
    }
}

fn folder(path: &Path) -> Result<PathBuf> {
    let problem = || format!("--repo {} is no folder; give the top of a checkout", path.display());
    let found = path.canonicalize().with_context(problem)?;
    ensure!(found.is_dir(), "{}", problem());
    Ok(found)
}

fn warnings(preview: &Preview) -> String {
    let line = |warning: &String| format!("{} {}\n", paint("warning:", Tone::Warn), one_line(warning));
    let lines: String = preview.warnings.iter().map(line).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}
