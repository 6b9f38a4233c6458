//! An answer of `why` as text, which `sync` and `wait` print too.

use crate::cli::output::{one_line, printable};
use crate::cli::style::{Tone, paint};
use crate::explain::why::{Evidence, NextStep, Why};

/// The cause, then the evidence, then what to do.
pub fn text(why: &Why) -> String {
    let section = |title: &str, body: String| {
        if body.is_empty() { body } else { format!("\n{}\n{body}", paint(title, Tone::Dim)) }
    };
    let summary = paint(&one_line(&why.summary), if why.cause.is_fault() { Tone::Bold } else { Tone::Good });
    let evidence = section("Evidence", why.evidence.iter().map(evidence).collect());
    format!("{summary}\n{evidence}{}", section("Next", why.next.iter().map(next_step).collect()))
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
        why.next.push(NextStep { text: "Try again".into(), command: Some("skiff sync web".into()), action: None });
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
