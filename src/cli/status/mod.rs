//! `skiff status`.

mod detail;
mod list;
mod watch;

use anyhow::Result;

use super::output::{self, Output};
use super::session::Session;
use super::style::Tone;
use super::target::Target;
use crate::explain::report::{Attention, Summary};
use detail::Detail;

/// The flags of `skiff status`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff status              all apps, worst first
  skiff status web --watch  one app down to its pods, kept up to date
  skiff status -o json | jq -r '.[] | select(.attention == \"Broken\") | .name'")]
pub struct Args {
    /// NAME or NAMESPACE/NAME [default: all apps]
    app: Option<String>,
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
        let apps = list::read(&session).await?;
        if args.watch {
            return watch::all(&session, apps, args.output).await;
        }
        return args.output.print(&apps, |apps| narrowed(&list::text(apps, &session.namespace)));
    };
    let app = session.app(name).await?;
    if args.watch {
        return watch::one(&session, app, args.output).await;
    }
    args.output.print(&Detail::read(&session, &app).await?, |detail| detail.text(&session.namespace))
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
