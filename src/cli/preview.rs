//! What `diff` and `plan` share: which apps, compared with what, and how the answer ends.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::apps::Apps;
use super::exit::{self, Exit};
use super::output::{one_line, printable};
use super::session::Session;
use super::style::{self, Tone, paint};
use super::target::Target;
use crate::api::instance_name;
use crate::explain::markdown;
use crate::explain::preview::{AppChange, AppPlan, Preview};
use crate::service::Plans;

/// The arguments of a preview.
#[derive(clap::Args)]
pub struct PreviewArgs {
    /// A checkout to read in place of its repository, with what is not committed yet. With no app named, the answer
    /// is for all that it touches
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    repo: Option<PathBuf>,
    /// A branch, tag, commit or chart version in place of the target revision. Give one for each source
    #[arg(long, value_name = "REV", value_parser = super::acting::revision, conflicts_with = "repo")]
    revision: Vec<String>,
    /// As for a sync that prunes [default: as the sync policy says]
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    apps: Apps,
    #[command(flatten)]
    target: Target,
    /// How the answer is printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

/// What was compared, in words.
pub struct Sides {
    /// The app's name, as a command takes it.
    pub app: String,
    /// The revisions, or the folder.
    pub source: String,
}

/// The JSON for one named app.
#[derive(Serialize)]
struct WithDescendants<'a> {
    #[serde(flatten)]
    plan: &'a AppPlan,
    apps: &'a [AppPlan],
}

type AsText = fn(&Preview, &Sides) -> String;

impl PreviewArgs {
    /// Prints the previews, and fails if one has a difference or could not be made.
    pub async fn answer(self, as_text: AsText) -> Result<()> {
        ensure!(!self.apps.is_empty() || self.repo.is_some(), "name an app, select some with -l, or give --repo DIR");
        ensure!(self.revision.is_empty() || self.apps.is_single(), "--revision is for one app; name only one");
        let plans = self.plans().await?;
        let single = plans.split_first().filter(|_| self.apps.is_single());
        if let Some((AppPlan { name, error: Some(error), .. }, [])) = single
            && !matches!(self.output, Format::Markdown)
        {
            bail!("cannot compare {name}: {error}");
        }
        let text = match (self.output, single) {
            (Format::Text, _) => self.text(&plans, as_text),
            (Format::Json, Some((plan, apps))) => serde_json::to_string_pretty(&WithDescendants { plan, apps })? + "\n",
            (Format::Json, None) => serde_json::to_string_pretty(&plans)? + "\n",
            (Format::Markdown, _) => markdown::plan(&plans, markdown::COMMENT_LIMIT),
        };
        let printed = std::io::stdout().write_all(text.as_bytes()).map_err(Into::into);
        let failed: Vec<&str> = plans.iter().filter(|it| it.error.is_some()).map(|it| it.title.as_str()).collect();
        if !failed.is_empty() {
            eprintln!("error: cannot compare {}", one_line(&crate::base::text::list(failed, 5)));
            return Err(Exit(exit::TROUBLE).into());
        }
        exit::answer(printed, plans.iter().all(|it| it.change == AppChange::Unchanged))
    }

    /// A single named app comes first.
    async fn plans(&self) -> Result<Vec<AppPlan>> {
        let repo = self.repo.as_deref().map(folder).transpose()?;
        let session = Session::open(&self.target).await?;
        let (who, control) = (&session.user, session.namespace.as_str());
        let Some(repo) = repo else {
            let apps = self.apps.resolve(&session).await?;
            return Ok(Plans::of(&session.preview_service().await?)
                .apps(who, &apps, &self.revision, self.prune)
                .await?);
        };
        let (mut named, mut unknown) = (BTreeSet::new(), Vec::new());
        if self.apps.selector.is_some() {
            named.extend(self.apps.resolve(&session).await?.iter().map(|app| app.instance(control)));
        }
        for wanted in &self.apps.names {
            let (namespace, name) = wanted.split_once('/').unwrap_or((control, wanted));
            let instance = instance_name(namespace, name, control);
            // An app that the cluster lacks may be new in the folder.
            unknown.push((instance.clone(), session.app(wanted).await.err()));
            named.insert(instance);
        }
        let work = async {
            let service = session.folder_service(named.is_empty()).await?;
            anyhow::Ok(Plans::of(&service).folder(who, repo, &named, self.prune).await?)
        };
        let (outcome, instance) = (work.await, |plan: &AppPlan| instance_name(&plan.namespace, &plan.name, control));
        for (wanted, error) in unknown {
            match (&outcome, error) {
                (Ok(plans), _) if plans.iter().any(|plan| instance(plan) == wanted) => {}
                (_, Some(error)) => return Err(error),
                (Ok(_), None) => {
                    bail!("cannot compare {wanted}: it is being deleted, or another installation manages it")
                }
                (Err(_), None) => {}
            }
        }
        let mut plans = outcome?;
        plans.sort_by_key(|plan| self.apps.is_single() && !named.contains(&instance(plan)));
        Ok(plans)
    }

    fn text(&self, plans: &[AppPlan], as_text: AsText) -> String {
        let source = |preview: &Preview| match &self.repo {
            Some(repo) => one_line(&format!("the folder {}", repo.display())),
            None => one_line(&style::revisions(&preview.revisions)),
        };
        let body = |plan: &AppPlan| {
            app_text(plan, &Sides { app: one_line(&plan.title), source: source(&plan.preview) }, as_text)
        };
        match plans {
            [] => paint(&format!("No difference: {} changes no app", source(&Preview::default())), Tone::Good) + "\n",
            [plan] if self.apps.is_single() => body(plan),
            _ => {
                let heading = |plan: &AppPlan| {
                    paint(&one_line(&format!("== {}: {}", plan.title, plan.change.word())), Tone::Bold)
                };
                let apps: Vec<String> =
                    plans.iter().map(|plan| format!("{}\n{}\n", heading(plan), body(plan))).collect();
                format!("{}Apps: {}\n", apps.concat(), AppPlan::tally(plans))
            }
        }
    }
}

impl Sides {
    /// The line for an app with no difference.
    pub fn agreement(&self) -> String {
        paint(&format!("No difference: {} matches {}", self.app, self.source), Tone::Good) + "\n"
    }
}

fn app_text(plan: &AppPlan, sides: &Sides, as_text: AsText) -> String {
    let (preview, app) = (&plan.preview, &sides.app);
    let mut text = notes(plan);
    match plan.change {
        AppChange::Failed => {
            text.extend(plan.error.iter().flat_map(|it| it.lines()).map(|line| printable(line) + "\n"))
        }
        AppChange::Removed => {
            let fate = if plan.stays { "It stays until it is pruned, which would delete" } else { "That would delete" };
            text += &format!("{app} is no longer declared. {fate}:\n");
            text.extend(
                preview.deletions.iter().map(|it| format!("  {}\n", paint(&one_line(&it.describe()), Tone::Bad))),
            );
        }
        _ if !preview.has_difference() && !preview.effects.refusals.is_empty() => {
            text += &format!("{app} cannot be synced to {}\n", sides.source);
        }
        AppChange::New | AppChange::Changed if !preview.has_difference() => {
            text += &format!("{app} differs from {} in its Application, and in none of its objects\n", sides.source);
        }
        _ => text += &as_text(preview, sides),
    }
    text
}

/// What comes before an app's objects.
fn notes(plan: &AppPlan) -> String {
    let line = |label: &str, tone, text: &str| format!("{} {}\n", paint(label, tone), one_line(text));
    let mut lines: String = plan.preview.other_warnings().map(|it| line("warning:", Tone::Warn, it)).collect();
    let effects = &plan.preview.effects;
    for (label, tone, all) in
        [("refused:", Tone::Bad, &effects.refusals), ("not checked:", Tone::Warn, &effects.unchecked)]
    {
        lines.extend(all.iter().map(|it| line(label, tone, &format!("{}: {}", it.object.key().describe(), it.reason))));
    }
    lines.extend(
        plan.versions.iter().map(|it| line("version:", Tone::Bold, &format!("{} {} → {}", it.source, it.from, it.to))),
    );
    if lines.is_empty() { lines } else { lines + "\n" }
}

fn folder(path: &Path) -> Result<PathBuf> {
    let problem = || format!("--repo {} is no folder; give the top of a checkout", path.display());
    let found = path.canonicalize().with_context(problem)?;
    ensure!(found.is_dir(), "{}", problem());
    Ok(found)
}
