//! `skiff approve`: lets the deletions go that wait for a person.

use anyhow::Result;
use serde::Serialize;

use super::acting::subject::Subject;
use super::acting::{self, confirm, tidy};
use super::output::{Output, one_line};
use super::session::Session;
use super::target::AppRequest;
use crate::api::{Application, ApplicationSet};
use crate::explain::actions;
use crate::explain::report::{Summary, count_objects};
use crate::explain::sets::SetSummary;
use crate::sync::gate::Loss;
use crate::sync::guard::Hold;

/// The flags of `skiff approve`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff approve web           List what the prune guard, Prune=confirm or Delete=confirm holds back, and ask
  skiff approve web --yes     Approve it without asking
  skiff approve appset/apps   Do the same for the apps that an ApplicationSet holds back

Exits with 1 if you decline, and with 2 if nothing awaits approval.")]
pub struct Args {
    /// Approve without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    request: AppRequest,
}

#[derive(Serialize)]
struct Report {
    app: Summary,
    approved: Vec<Loss>,
}

#[derive(Serialize)]
struct SetReport {
    set: SetSummary,
    approved: Vec<Loss>,
}

pub async fn main(Args { yes, request }: Args) -> Result<()> {
    let session = Session::open(&request.target).await?;
    match Subject::find(&session, &request.app).await? {
        Subject::App(app) => of_app(&session, &app, yes, request.output).await,
        Subject::Set(set) => of_set(&session, &set, yes, request.output).await,
    }
}

async fn of_set(session: &Session, set: &ApplicationSet, yes: bool, output: Output) -> Result<()> {
    let approved = SetSummary::of(set).awaiting_approval;
    if let Some(hold) = crate::appset::guard::Hold::saved(set).filter(|_| !approved.is_empty()) {
        acting::remark(&format!("{}.", one_line(&hold.reason)));
    }
    confirm::deletion(&format!("Approving the set {}", set.name()), &approved, yes)?;
    let set =
        session.service().sets().approve(&session.named_user().await, set.name(), &approved).await.map_err(tidy)?;
    output.print(&SetReport { set, approved }, |report| {
        format!("Approved the deletion of {} of the set {}.\n", count_objects(report.approved.len()), report.set.name)
    })
}

async fn of_app(session: &Session, app: &Application, yes: bool, output: Output) -> Result<()> {
    let approved = actions::awaiting_approval(app);
    if !approved.is_empty() {
        give_background(app);
    }
    confirm::deletion(&format!("Approving {}", app.name()), &approved, yes)?;
    let app = session.service().approve(&session.named_user().await, app, &approved).await.map_err(tidy)?;
    output.print(&Report { app: Summary::of(&app), approved }, |report| {
        format!("Approved the deletion of {} of {}.\n", count_objects(report.approved.len()), report.app.name)
    })
}

/// Says why the deletions wait, which their list does not show.
fn give_background(app: &Application) {
    if app.deleted_at().is_some() {
        acting::remark(&format!("{} is being deleted.", app.name()));
    } else if let Some(hold) = Hold::saved(app) {
        acting::remark(&format!("{}.", one_line(&hold.reason)));
        if !app.spec.automated().is_some_and(|policy| policy.prune) {
            acting::warn("automated pruning is off, so the held objects go only once it is on again");
        }
    }
}
