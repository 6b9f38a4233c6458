//! A plan as Markdown, for a comment on a pull request.
//!
//! Text from Git or the cluster appears only as code, where it is no markup and mentions nobody.

use super::preview::{AppChange, AppPlan, Change, PlannedAction, Refusal, Verdict};
use super::report::ObjectRef;
use crate::base::text::shorten;
use crate::sync::gate::Loss;

/// In bytes. It is a little under GitHub's limit for a comment, the lowest among the forges.
pub const COMMENT_LIMIT: usize = 65_000;

const MOST_ITEMS: usize = 25;
const LONGEST_SPAN: usize = 400;
/// GitHub's parser counts a fence only up to 255 backticks, so a run that long would close any block.
const MOST_TICKS: usize = 100;
/// An app gets this much room for its diff, or is left out.
const LEAST_SHARE: usize = 800;
const CUT: &str = "_Cut to fit. `skiff diff` shows all of it._\n";

/// At most `limit` bytes. What matters most comes first, and is the last to be cut.
pub fn plan(plans: &[AppPlan], limit: usize) -> String {
    let (losses, room) = (AppPlan::losses(plans), limit.saturating_sub(CUT.len()));
    let (mut text, mut is_cut) = (String::new(), false);
    for block in [verdict(plans)].into_iter().chain(sections(plans, &losses)) {
        is_cut |= text.len() + block.len() > room;
        text += if is_cut { "" } else { block.as_str() };
    }
    let bodies: Vec<_> = plans.iter().map(|plan| (plan, body(plan))).filter(|(_, body)| !body.is_empty()).collect();
    let whole: Vec<usize> = bodies.iter().map(|(plan, body)| details(plan, body, usize::MAX).0.len()).collect();
    let share = fair_share(whole, room.saturating_sub(text.len())).max(LEAST_SHARE);
    for (plan, body) in &bodies {
        let (block, is_whole) = details(plan, body, share);
        let fits = text.len() + block.len() <= room;
        is_cut |= !is_whole || !fits;
        text += if fits { block.as_str() } else { "" };
    }
    text + if is_cut && CUT.len() <= limit { CUT } else { "" }
}

/// The most that one may take, so that small ones stay whole and large ones share the rest.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (at, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - at);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

fn verdict(plans: &[AppPlan]) -> String {
    match Verdict::of(plans) {
        verdict @ Verdict::NoChange => format!("### {}\n\n", verdict.headline()),
        verdict => format!("### {}\n\nApps: {}.\n\n", verdict.headline(), AppPlan::tally(plans)),
    }
}

fn sections(plans: &[AppPlan], losses: &[Loss]) -> Vec<String> {
    let each = |items: &dyn Fn(&AppPlan) -> Vec<String>| -> Vec<String> {
        let lines =
            |plan: &AppPlan| Vec::from_iter(items(plan).iter().map(|it| format!("{}: {it}", span(&plan.title))));
        plans.iter().flat_map(lines).collect()
    };
    let object = |it: &ObjectRef| span(&it.key().describe());
    let arrow = |what: String, from: &str, to: &str| format!("{what} {} → {}", span(from), span(to));
    let failed = each(&|plan| plan.error.iter().map(|it| span(it)).collect());
    let with_reason = |it: &Refusal| format!("{} {}", object(&it.object), span(&it.reason));
    let refused = each(&|plan| plan.preview.effects.refusals.iter().map(&with_reason).collect());
    let unchecked = each(&|plan| plan.preview.effects.unchecked.iter().map(&with_reason).collect());
    let warnings = each(&|plan| plan.preview.other_warnings().map(|it| span(it)).collect());
    let recreated = each(&|plan| {
        let steps = plan.preview.steps.iter().filter(|it| it.action == PlannedAction::Recreate);
        steps.map(|it| object(&it.object)).collect()
    });
    let restarted = each(&|plan| plan.preview.effects.restarts.iter().map(object).collect());
    let versions = each(&|plan| plan.versions.iter().map(|it| arrow(span(&it.source), &it.from, &it.to)).collect());
    let images = each(&|plan| {
        plan.preview.effects.images.iter().map(|it| arrow(object(&it.object), &it.from, &it.to)).collect()
    });
    let held = each(&|plan| plan.preview.hold.iter().map(|it| span(it)).collect());
    let gone = |has_data: bool| -> Vec<String> {
        losses.iter().filter(|it| it.data.is_some() == has_data).map(|it| span(&it.describe())).collect()
    };
    let all = [
        ("Failed", failed),
        ("Lost", gone(true)),
        ("Refused", refused),
        ("Not checked", unchecked),
        ("Held until you approve", held),
        ("Deleted", gone(false)),
        ("Warnings", warnings),
        ("Recreated", recreated),
        ("Restarted", restarted),
        ("Versions", versions),
        ("Images", images),
    ];
    all.iter().filter(|(_, items)| !items.is_empty()).map(|(title, items)| section(title, items)).collect()
}

fn section(title: &str, items: &[String]) -> String {
    let more = (items.len() > MOST_ITEMS).then(|| format!("and {} more", items.len() - MOST_ITEMS));
    let lines = items.iter().take(MOST_ITEMS).chain(&more);
    lines.fold(format!("**{title}**\n\n"), |text, item| text + "- " + item.as_str() + "\n") + "\n"
}

/// The lines of an app's diff.
fn body(plan: &AppPlan) -> Vec<String> {
    let (preview, mut lines) = (&plan.preview, Vec::<String>::new());
    lines.extend(preview.other_warnings().map(|it| format!("# warning: {it}")));
    lines.extend(plan.stays.then(|| "# it stays until it is pruned, which would delete:".to_owned()));
    if plan.change == AppChange::Removed {
        lines.extend(preview.deletions.iter().map(|it| format!("- {}", it.describe())));
    }
    lines.extend(preview.effects.moves.iter().map(|it| format!("# {} moves to {}", it.object.key().describe(), it.to)));
    for diff in &preview.diffs {
        let word = match diff.change {
            Change::Create => "new",
            Change::Update => "changed",
            Change::Prune => "no longer declared",
        };
        lines.push(format!("@@ {}: {word} @@", diff.object.key().describe()));
        lines.extend(diff.note.iter().map(|it| format!("# {it}")));
        lines.extend((diff.patch.is_empty() && diff.object.key().is_secret()).then(|| "# values are not shown".into()));
        let patch = diff.patch.lines().filter(|line| diff.change == Change::Update || !line.starts_with("@@"));
        lines.extend(patch.map(str::to_owned));
    }
    // GitLab runs a line that starts with a slash as a quick action.
    let inert = |line: &String| if line.starts_with('/') { format!(" {line}") } else { line.clone() };
    let (ticks, quotes) = ("`".repeat(MOST_TICKS), "'".repeat(MOST_TICKS));
    lines.iter().map(|line| inert(line).replace(is_break, " ").replace(ticks.as_str(), &quotes)).collect()
}

/// A folded diff of about `room` bytes at most, and whether all lines are in it.
fn details(plan: &AppPlan, lines: &[String], room: usize) -> (String, bool) {
    // A summary is HTML, where backticks make no code.
    let mut title = plan.title.replace(|c: char| !c.is_ascii_alphanumeric() && !"-./ ".contains(c), "?");
    shorten(&mut title, LONGEST_SPAN);
    let ticks = lines.iter().flat_map(|line| line.split(|c: char| c != '`')).map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(ticks.max(2) + 1);
    let mut text = format!("<details><summary><code>{title}</code> {}</summary>\n\n{fence}diff\n", plan.change.word());
    let (end, mut is_whole) = (format!("{fence}\n\n</details>\n\n"), true);
    for line in lines {
        is_whole = text.len() + line.len() + 1 + end.len() <= room;
        if !is_whole {
            break;
        }
        text.extend([line.as_str(), "\n"]);
    }
    (text + end.as_str(), is_whole)
}

/// Code within a line.
fn span(text: &str) -> String {
    let mut text = text.replace(is_break, " ").replace('`', "'").trim().to_owned();
    shorten(&mut text, LONGEST_SPAN);
    if text.is_empty() { "(none)".into() } else { format!("`{text}`") }
}

fn is_break(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::preview::{ObjectDiff, VersionChange};
    use crate::manifest::Key;

    fn changed(name: &str, patch: String) -> AppPlan {
        let mut plan = AppPlan { change: AppChange::Changed, ..AppPlan::new("ns", name, "ns") };
        let object = (&Key::new("", "ConfigMap", "ns", name)).into();
        plan.preview.diffs.push(ObjectDiff { object, change: Change::Update, fields: vec![], patch, note: None });
        plan
    }

    #[test]
    fn the_verdict_comes_first_then_losses_restarts_versions_and_diffs() {
        let mut web = changed("web", "+a: 1\n".into());
        web.preview.deletions.push((&Key::new("", "PersistentVolumeClaim", "ns", "data")).into());
        web.preview.effects.restarts.push((&Key::new("apps", "Deployment", "ns", "web")).into());
        web.versions.push(VersionChange { source: "chart".into(), from: "1".into(), to: "2".into() });
        let text = plan(&[web], COMMENT_LIMIT);
        let parts = ["data would be lost", "**Lost**", "ns/data", "**Restarted**", "`1` → `2`", "<details>", "+a: 1"];
        assert!(parts.map(|part| text.find(part).expect(part)).is_sorted(), "{text}");
    }

    #[test]
    fn what_holds_no_data_is_deleted_and_not_lost_and_a_hold_is_not_folded_away() {
        let mut web = changed("web", String::new());
        web.preview.held.push((&Key::new("", "ConfigMap", "ns", "old")).into());
        web.preview.hold = Some("too many".into());
        let text = plan(&[web], COMMENT_LIMIT);
        let parts =
            ["No problem found", "**Held until you approve**", "too many", "**Deleted**", "ns/old", "<details>"];
        assert!(parts.map(|part| text.find(part).expect(part)).is_sorted() && !text.contains("Lost"), "{text}");
    }

    #[test]
    fn foreign_text_stays_in_its_code() {
        let broken = AppPlan::new("ns", "x", "ns").failed("a`\n\n@all <b>".into());
        let text = plan(&[changed("</summary>@all", " ````\r@all\n".into()), broken], COMMENT_LIMIT);
        assert!(text.contains("- `x`: `a'  @all <b>`\n") && text.contains("<code>?/summary??all</code>"), "{text}");
        assert!(text.contains("\n`````diff\n") && text.contains("\n ```` @all\n`````\n"), "{text}");
    }

    #[test]
    fn no_run_of_backticks_is_longer_than_a_fence_can_be() {
        let text = plan(&[changed("web", format!("   {}\n @all\n", "`".repeat(399)))], COMMENT_LIMIT);
        assert!(text.contains("@all") && !text.contains(&"`".repeat(MOST_TICKS + 1)), "{text}");
    }

    #[test]
    fn a_large_diff_is_cut_and_closed_and_leaves_room_for_a_small_one() {
        let plans = [changed("large", "+é\n".repeat(9000)), changed("small", "+kept\n".into())];
        for limit in [0, 60, 500, 3000] {
            let text = plan(&plans, limit);
            assert!(text.len() <= limit && text.matches("```").count() == 2 * text.matches("</details>").count());
        }
        let text = plan(&plans, 3000);
        assert!(text.contains("+é") && text.contains("+kept") && text.ends_with(CUT), "{text}");
    }
}
