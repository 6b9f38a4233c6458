//! `skiff why`.

use anyhow::Result;

use super::acting::diagnosis::text;
use super::acting::subject::Subject;
use super::exit;
use super::session::Session;
use super::target::AppQuery;

pub const EXAMPLES: &str = "\
Examples:
  skiff why web
  skiff why appset/apps   an ApplicationSet
  skiff why web -o json | jq -r .cause

Exit codes: 0 the app is well or on its way, 1 it has a fault or a person must act, 2 the command failed";

/// Prints the diagnosis, and fails unless the app or the set is well.
pub async fn main(query: AppQuery) -> Result<()> {
    let session = Session::open(&query.target).await?;
    let why = match Subject::find(&session, &query.app).await? {
        Subject::App(app) => session.why(&app).await?,
        Subject::Set(set) => session.service().sets().why(&session.user, set.name()).await?,
    };
    exit::answer(query.output.print(&why, text), !why.cause.is_fault())
}
