//! `skiff why`.

use anyhow::Result;

use super::exit;
use super::output::{one_line, printable};
use super::session::Session;
use super::style::{Tone, paint};
use super::target::AppQuery;
use crate::explain::why::{Evidence, NextStep, Why};

pub const EXAMPLES: &str = "\
Examples:
  skiff why web
  skiff why web -o json | jq -r .cause

Exit codes: 0 the app is well or on its way, 1 it has a fault, 2 the command failed";

/// Prints the diagnosis, and fails unless the app is well.
pub async fn main(query: AppQuery) -> Result<()> {
    let (session, app) = Session::with_app(&query.target, &query.app).await?;
    let why = session.why(&app).await?;
    exit::answer(query.output.print(&why, text), is_well(&why))
}

/// The cause, then the evidence, then what to do.
pub fn text(why: &Why) -> String {
    let section = |title: &str, body: String| {
        if body.is_empty() { body } else { format!("\n{}\n{body}", paint(title, Tone::Dim)) }
    };
    let summary = paint(&one_line(&why.summary), if is_well(why) { Tone::Good } else { Tone::Bold });
    let evidence = section("Evidence", why.evidence.iter().map(evidence).collect());
    format!("{summary}\n{evidence}{}", section("Next", why.next.iter().map(next_step).collect()))
}

fn is_well(why: &Why) -> bool {
    !why.cause.is_fault()
}

fn evidence(evidence: &Evidence) -> String {
    let about = evidence.object.as_ref().map(|it| paint(&one_line(&it.key().describe()), Tone::Bold) + ": ");
    let quote = |line: &String| format!("    {} {}\n", paint("│", Tone::Dim), printable(line.trim_end()));
    let quoted: String = evidence.lines.iter().map(quote).collect();
    format!("  {}{}\n{quoted}", about.unwrap_or_default(), one_line(&evidence.text))
}

/// A command has a line to itself and no prompt, so that it can be copied whole.
fn next_step(step: &NextStep) -> String {
    let command = step.command.as_ref().map(|it| format!("    {}\n", paint(&printable(it), Tone::Busy)));
    format!("  {}\n{}", one_line(&step.text), command.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::report::ObjectRef;
    use crate::explain::why::Cause;

    #[test]
    fn the_cause_comes_first_and_a_log_stays_text() {
        let mut why = Why { cause: Cause::Healthy, summary: "It is\nso.".into(), evidence: vec![], next: vec![] };
        assert_eq!(text(&why), "It is so.\n");

        let pod =
            ObjectRef { kind: "Pod".into(), namespace: "shop".into(), name: "web".into(), ..ObjectRef::default() };
        why.evidence.push(Evidence {
            object: Some(pod),
            text: "its last lines".into(),
            lines: vec!["  at\x1b[2J\r".into()],
        });
        why.next.push(NextStep { text: "Try again".into(), command: Some("skiff sync web".into()) });
        let wanted = "\
It is so.

Evidence
  Pod shop/web: its last lines
    │   at\u{fffd}[2J

Next
  Try again
    skiff sync web
";
        assert_eq!(text(&why), wanted);
    }
}
