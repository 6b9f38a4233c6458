//! `skiff status`.

mod detail;
mod holds;
mod list;
mod overview;
mod watch;

use anyhow::Result;

use super::acting::warn;
use super::output::{self, Output};
use super::session::Session;
use super::style::{Tone, paint};
use super::target::Target;
use crate::explain::report::{Attention, Summary};
use detail::Detail;
use overview::Overview;

/// The flags of `skiff status`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff status              all apps and ApplicationSets, worst first
  skiff status web --watch  one app down to its pods, kept up to date
  skiff status -o json | jq -r '.[] | select(.attention == \"Broken\") | .name'")]
pub struct Args {
    /// NAME or NAMESPACE/NAME [default: all apps]
    app: Option<String>,
    /// List only the ApplicationSets. With -o json, in place of the apps
    #[arg(long, conflicts_with = "app")]
    sets: bool,
    /// Keep running, and show each change. With -o json, as one line each
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    target: Target,
    /// How the status is printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
}

/// Prints the status. A broken app is no failure of this command.
pub async fn main(args: Args) -> Result<()> {
    let session = Session::open(&args.target).await?;
    let Some(name) = &args.app else {
        let overview = Overview::read(&session, args.sets).await?;
        if args.watch {
            return watch::all(&session, overview, args.sets, args.output).await;
        }
        warn_of(&overview.caveats, args.output);
        let text = || banner(&overview.caveats) + &narrowed(&list::text(&overview, args.sets, &session.namespace));
        return args.output.print(&list::rows(&overview, args.sets), |_| text());
    };
    let app = session.app(name).await?;
    if args.watch {
        return watch::one(&session, app, args.output).await;
    }
    let detail = Detail::read(&session, &app).await?;
    warn_of(&detail.caveats, args.output);
    args.output.print(&detail, |detail| detail.text(&session.namespace))
}

/// A terminal that shows the banner would have each caveat twice.
fn warn_of(caveats: &[String], output: Output) {
    if matches!(output, Output::Json) || output::screen_size().is_none() {
        caveats.iter().for_each(warn);
    }
}

/// The lines that go above a report.
fn banner(caveats: &[String]) -> String {
    caveats.iter().map(|caveat| paint(caveat, Tone::Warn) + "\n\n").collect()
}

/// On a terminal, a row that wraps would break up the table.
fn narrowed(text: &str) -> String {
    match output::screen_size() {
        Some((columns, _)) => text.lines().map(|line| output::cut(line, columns) + "\n").collect(),
        None => text.into(),
    }
}

/// The app's name as the other commands accept it: with its namespace, unless that is `home`.
fn name_of(app: &Summary, home: &str) -> String {
    if app.namespace == home { app.name.clone() } else { format!("{}/{}", app.namespace, app.name) }
}

fn tone_of(attention: Attention) -> Tone {
    match attention {
        Attention::Broken => Tone::Bad,
        Attention::Waiting => Tone::Warn,
        Attention::Busy => Tone::Busy,
        Attention::Fine => Tone::Good,
    }
}
