//! All apps and sets, one to a line.

use serde::Serialize;

use super::overview::Overview;
use super::{holds, name_of, tone_of};
use crate::cli::output::{one_line, table};
use crate::cli::style::{self, Tone, paint};
use crate::explain::report::{Attention, Summary};
use crate::explain::sets::{PREFIX, SetSummary};

/// The list that is printed as JSON.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Rows<'a> {
    Apps(&'a [Summary]),
    Sets(&'a [SetSummary]),
}

pub fn rows(overview: &Overview, only_sets: bool) -> Rows<'_> {
    if only_sets { Rows::Sets(&overview.sets) } else { Rows::Apps(&overview.apps) }
}

/// The tables, and a line that sums them up. `home` is the namespace that names are relative to.
pub fn text(Overview { apps, sets, .. }: &Overview, only_sets: bool, home: &str) -> String {
    if apps.is_empty() && sets.is_empty() {
        let what = if only_sets { "ApplicationSets" } else { "apps" };
        return format!("There are no {what} in the namespace {home}. Choose another with -n.\n");
    }
    // Beside the apps, a set counts only if something is up with it. A set comes first: it may be why its apps wait.
    let counted = sets.iter().filter(|set| apps.is_empty() || set.attention != Attention::Fine);
    let of_sets = counted.map(|set| (set.attention, format!("{PREFIX}{}", set.name)));
    let all: Vec<_> = of_sets.chain(apps.iter().map(|app| (app.attention, name_of(app, home)))).collect();
    let counts = [Attention::Broken, Attention::Waiting, Attention::Busy, Attention::Fine]
        .map(|attention| (all.iter().filter(|it| it.0 == attention).count(), word(attention)));
    let worst = all.iter().filter(|it| it.0 != Attention::Fine).min_by_key(|it| it.0);
    let hint = worst.map(|(_, name)| format!(" For the cause: skiff why {name}")).unwrap_or_default();
    let sum = paint(&format!("{}.{hint}", style::tally(counts)), Tone::Dim);
    format!("{}{}{sum}\n", app_table(apps, home), set_table(sets))
}

fn word(attention: Attention) -> &'static str {
    match attention {
        Attention::Broken => "broken",
        Attention::Waiting => "waiting",
        Attention::Busy => "busy",
        Attention::Fine => "fine",
    }
}

fn app_table(apps: &[Summary], home: &str) -> String {
    let Some(worst) = apps.first() else { return String::new() };
    let head = ["NAME", "SYNC", "HEALTH", "REVISION", if worst.attention == Attention::Fine { "" } else { "NOTE" }];
    let row = |app: &Summary| {
        let note = paint(&holds::note(app), tone_of(app.attention));
        [name_of(app, home), style::sync(app.sync), style::health(app.health), paint(&revisions(app), Tone::Dim), note]
    };
    table([head.map(|word| paint(word, Tone::Dim))].into_iter().chain(apps.iter().map(row))) + "\n"
}

/// What runs, for each source. Of an app that was never deployed, what it was compared with.
fn revisions(app: &Summary) -> String {
    let deployed: Vec<String> = app.deployed.iter().map(|it| it.revision.clone()).collect();
    style::revisions(if deployed.is_empty() { std::slice::from_ref(&app.revision) } else { &deployed })
}

fn set_table(sets: &[SetSummary]) -> String {
    let Some(worst) = sets.first() else { return String::new() };
    let head = ["SET", "STATE", "APPS", if worst.attention == Attention::Fine { "" } else { "NOTE" }];
    let row = |set: &SetSummary| {
        let toned = |text: &str| paint(text, tone_of(set.attention));
        [
            format!("{PREFIX}{}", set.name),
            toned(word(set.attention)),
            set.apps.len().to_string(),
            toned(&one_line(&set.note)),
        ]
    };
    table([head.map(|word| paint(word, Tone::Dim))].into_iter().chain(sets.iter().map(row))) + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    fn fine(namespace: &str, name: &str) -> Summary {
        let status =
            json!({"sync": {"status": "Synced", "revision": "ab".repeat(20)}, "health": {"status": "Healthy"}});
        Summary { namespace: namespace.into(), name: name.into(), ..Summary::of(&app(json!({"status": status}))) }
    }

    fn listed(apps: Vec<Summary>, sets: Vec<SetSummary>) -> String {
        text(&Overview { apps, sets, ..Overview::default() }, false, "argocd")
    }

    #[test]
    fn a_broken_set_has_its_section_and_counts() {
        let text = listed(vec![fine("argocd", "web")], vec![SetSummary::of(&crate::explain::sets::sample::broken())]);
        assert!(text.contains("\n\nSET         STATE   APPS  NOTE\nappset/all  broken  1     no key nmae\n"), "{text}");
        assert!(text.ends_with("1 broken, 1 fine. For the cause: skiff why appset/all\n"), "{text}");
    }

    #[test]
    fn a_pause_shows_beside_a_fault() {
        let app = Summary { skipped: true, attention: Attention::Broken, note: "boom".into(), ..fine("argocd", "web") };
        assert!(listed(vec![app], vec![]).contains("boom · Paused by the annotation"));
    }

    #[test]
    fn the_list_ends_with_the_counts_and_the_command_for_the_worst_app() {
        let broken = Summary { attention: Attention::Broken, note: "no\x1b\nway".into(), ..fine("team", "db") };
        let wanted = "\
NAME     SYNC    HEALTH   REVISION  NOTE
team/db  Synced  Healthy  abababa   no way
web      Synced  Healthy  abababa

1 broken, 1 fine. For the cause: skiff why team/db
";
        assert_eq!(listed(vec![broken, fine("argocd", "web")], vec![]), wanted);
    }

    #[test]
    fn an_empty_list_names_the_namespace() {
        assert!(listed(vec![], vec![]).contains("no apps in the namespace argocd"));
    }
}
