//! `skiff plan`.

use super::output::{aligned, one_line};
use super::preview::Sides;
use super::style::{Tone, paint, tally};
use crate::api::SyncPhase;
use crate::explain::preview::{PlannedAction, PlannedStep, Preview};
use crate::sync::gate::Loss;

pub const EXAMPLES: &str = "\
Examples:
  skiff plan web            what the next sync would do
  skiff plan web --repo .   what merging this checkout would do
  skiff plan --repo .       the same for every app that it touches; add -o markdown for a pull request
  skiff plan web --prune    what `skiff sync web --prune` would delete

Exit codes: 0 no difference, 1 a difference, 2 the command failed";

/// The steps of a sync by phase and wave, and then the counts.
pub fn text(preview: &Preview, sides: &Sides) -> String {
    let stages = preview.steps.chunk_by(|a, b| (a.phase, a.wave) == (b.phase, b.wave));
    let mut text: String = stages.map(stage).collect();
    text += &indirect_losses("With what is deleted would go:", &preview.deletions);
    text += &indirect_losses("With what is held would go:", &preview.held);
    if let Some(reason) = &preview.hold {
        let title = paint("The prune guard would hold back the prunes.", Tone::Warn);
        text += &format!(
            "{title} {}.\nAfter the sync, this lets them go: skiff approve {}\n\n",
            one_line(reason),
            sides.app
        );
    }
    let last = match preview.has_difference() {
        true => format!("Syncing {} to {}: {}\n", sides.app, sides.source, totals(&preview.steps)),
        false => sides.agreement(),
    };
    text + last.as_str()
}

/// Lists the objects that would be lost along with another. Direct deletions are among the steps already.
fn indirect_losses(title: &str, losses: &[Loss]) -> String {
    let indirect = losses.iter().filter(|it| it.through.is_some());
    let lines: String = indirect.map(|it| format!("  {}\n", paint(&one_line(&it.describe()), Tone::Bad))).collect();
    if lines.is_empty() { lines } else { format!("{}\n{lines}\n", paint(title, Tone::Bold)) }
}

fn stage(steps: &[PlannedStep]) -> String {
    let Some(first) = steps.first() else { return String::new() };
    let condition = if first.phase == SyncPhase::SyncFail { ", only if the sync fails" } else { "" };
    let wave = paint(&format!("wave {}{condition}", first.wave), Tone::Dim);
    let rows: Vec<_> = steps.iter().filter_map(row).collect();
    let unchanged = match steps.len() - rows.len() {
        0 => String::new(),
        count => format!("  {}\n", paint(&format!("{count} unchanged"), Tone::Dim)),
    };
    format!("{}  {wave}\n{}{unchanged}\n", paint(first.phase.as_str(), Tone::Bold), aligned(rows))
}

/// `None` for an unchanged object, which is only counted.
fn row(step: &PlannedStep) -> Option<[String; 3]> {
    let (verb, tone) = match step.action {
        PlannedAction::Hook => ("hook", Tone::Busy),
        PlannedAction::Create => ("create", Tone::Good),
        PlannedAction::Update => ("update", Tone::Warn),
        PlannedAction::Recreate => ("recreate", Tone::Bad),
        PlannedAction::Prune => ("prune", Tone::Bad),
        PlannedAction::Keep => ("keep", Tone::Dim),
        PlannedAction::Hold => ("hold", Tone::Warn),
        PlannedAction::Unchanged => return None,
    };
    let note = paint(&one_line(step.note.as_deref().unwrap_or_default()), Tone::Dim);
    Some([format!("  {}", paint(&format!("{verb:6}"), tone)), one_line(&step.object.key().describe()), note])
}

fn totals(steps: &[PlannedStep]) -> String {
    let count = |action: PlannedAction| steps.iter().filter(|step| step.action == action).count();
    let hooks = count(PlannedAction::Hook);
    tally([
        (count(PlannedAction::Create), "to create"),
        (count(PlannedAction::Update), "to update"),
        (count(PlannedAction::Recreate), "to recreate"),
        (count(PlannedAction::Prune), "to prune"),
        (count(PlannedAction::Hold), "held"),
        (count(PlannedAction::Keep), "kept"),
        (hooks, if hooks == 1 { "hook" } else { "hooks" }),
        (count(PlannedAction::Unchanged), "unchanged"),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::preview::ObjectDiff;
    use crate::manifest::Key;

    #[test]
    fn steps_are_grouped_by_phase_and_wave_and_the_unchanged_are_counted() {
        let key = |name: &str| Key::new("", "Pod", "shop", name);
        let step = |phase, wave, name: &str, action| PlannedStep {
            phase,
            wave,
            object: (&key(name)).into(),
            action,
            note: None,
        };
        let steps = vec![
            step(SyncPhase::Sync, -1, "a", PlannedAction::Unchanged),
            step(SyncPhase::Sync, 0, "b", PlannedAction::Unchanged),
            step(SyncPhase::Sync, 0, "c", PlannedAction::Update),
            step(SyncPhase::Sync, 0, "d", PlannedAction::Hold),
            step(SyncPhase::SyncFail, 0, "e", PlannedAction::Hook),
        ];
        let diffs = vec![ObjectDiff::refused(&key("c"), String::new())];
        let preview = Preview { steps, diffs, hold: Some("Too many".into()), ..Preview::default() };
        let wanted = "\
Sync  wave -1
  1 unchanged

Sync  wave 0
  update  Pod shop/c
  hold    Pod shop/d
  1 unchanged

SyncFail  wave 0, only if the sync fails
  hook    Pod shop/e

The prune guard would hold back the prunes. Too many.
After the sync, this lets them go: skiff approve web

Syncing web to v2: 1 to update, 1 held, 1 hook, 2 unchanged
";
        assert_eq!(text(&preview, &Sides { app: "web".into(), source: "v2".into() }), wanted);
    }
}
