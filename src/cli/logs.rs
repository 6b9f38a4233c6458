//! `skiff logs`: what the pods of an app have written.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;

use super::acting::selection::{self, Selector};
use super::acting::{tidy, warn};
use super::output::{Output, one_line};
use super::session::Session;
use super::style::{Tone, paint};
use super::target::AppQuery;
use crate::api::{Application, ResourceStatus};
use crate::base::duration;
use crate::explain::preview::SyncIntent;
use crate::explain::report::ObjectRef;
use crate::service::{LogLine, LogQuery};

/// The flags of `skiff logs`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff logs web                           All its pods, merged by time
  skiff logs web --resource Job:migrate    The pods of one object
  skiff logs web -p                        What crashed containers wrote last
  skiff logs web -f --tail 0               New lines only, of new pods too

With -o json the lines are one list; with -f too, each is an object on a line of its own.")]
pub struct Args {
    /// Only this pod, or the pods of this object
    #[arg(long, value_name = "[GROUP:]KIND:[NAMESPACE/]NAME")]
    resource: Option<Selector>,
    /// Only the containers of this name
    #[arg(short, long)]
    container: Option<String>,
    /// The last lines of each container, at most 5000 [default: 500, or 5000 with --since]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=5000))]
    tail: Option<u16>,
    /// Only lines that are newer than this, such as 10m
    #[arg(long, value_parser = duration::parse, value_name = "DURATION")]
    since: Option<Duration>,
    /// The run before the last restart
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Go on printing new lines, of at most 50 running containers
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    query: AppQuery,
}

pub async fn main(Args { resource, container, tail, since, previous, follow, query }: Args) -> Result<()> {
    let (session, app) = Session::with_app(&query.target, &query.app).await?;
    let object = in_tree(&session, &app, resource.as_slice()).await?.pop();
    let (container, lines) = (container.unwrap_or_default(), tail.map(usize::from));
    let wanted = LogQuery { object, container, lines, since, previous, follow };
    let service = session.loaded_service().await;
    let mut lines = service.objects().logs(&session.user, &app, wanted).await.map_err(tidy)?;
    let mut all = Vec::new();
    while let Some(line) = lines.next().await {
        match (line, query.output) {
            (Err(error), _) => warn(error),
            (Ok(line), _) if !follow => all.push(line),
            (Ok(line), Output::Text) => std::io::stdout().write_all(text(&line).as_bytes())?,
            (Ok(line), Output::Json) => writeln!(std::io::stdout(), "{}", serde_json::to_string(&line)?)?,
        }
    }
    if follow { Ok(()) } else { query.output.print(&all, |all| all.iter().map(text).collect()) }
}

/// The objects that are meant, among the app's own, its hooks, and what those own.
pub async fn in_tree(session: &Session, app: &Application, selectors: &[Selector]) -> Result<Vec<ObjectRef>> {
    if selectors.is_empty() {
        return Ok(Vec::new());
    }
    let nodes = session.loaded_service().await.tree(&session.user, app).await?;
    let row = |ObjectRef { group, kind, namespace, name }| ResourceStatus {
        group,
        kind,
        namespace,
        name,
        ..ResourceStatus::default()
    };
    let mut whole = app.clone();
    whole.status.resources = nodes.into_iter().map(|node| row(node.object)).collect();
    selection::resolve(session, &whole, &SyncIntent::default(), selectors).await
}

fn text(line: &LogLine) -> String {
    if !line.is_among_others {
        return format!("{}\n", line.text);
    }
    let label = one_line(&format!("[{}/{}]", line.pod, line.container));
    format!("{} {}\n", paint(&label, Tone::Dim), line.text)
}
