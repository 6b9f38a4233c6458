//! All apps, one to a line.

use anyhow::Result;

use super::{name_of, tone_of};
use crate::cli::output::{one_line, table};
use crate::cli::session::Session;
use crate::cli::style::{self, Tone, paint};
use crate::explain::report::{Attention, Summary};
use crate::explain::revision;

/// Worst first, then by name.
pub async fn read(session: &Session) -> Result<Vec<Summary>> {
    let mut apps: Vec<Summary> = session.apps().await?.iter().map(Summary::of).collect();
    apps.sort_by(|a, b| (a.attention, &a.name, &a.namespace).cmp(&(b.attention, &b.name, &b.namespace)));
    Ok(apps)
}

/// The table, and a line that sums it up. `home` is the namespace that names are relative to.
pub fn text(apps: &[Summary], home: &str) -> String {
    let Some(worst) = apps.first() else {
        return format!("There are no apps in the namespace {home}. Choose another with -n.\n");
    };
    let is_calm = worst.attention == Attention::Fine;
    let head = ["NAME", "SYNC", "HEALTH", "REVISION", if is_calm { "" } else { "NOTE" }];
    let row = |app: &Summary| {
        let revision = paint(&one_line(revision::short(&app.revision)), Tone::Dim);
        let note = paint(&one_line(&app.note), tone_of(app.attention));
        [name_of(app, home), style::sync(app.sync), style::health(app.health), revision, note]
    };
    let rows = [head.map(|word| paint(word, Tone::Dim))].into_iter().chain(apps.iter().map(row));

    let words = [
        (Attention::Broken, "broken"),
        (Attention::Waiting, "waiting"),
        (Attention::Busy, "busy"),
        (Attention::Fine, "fine"),
    ];
    let counts = words.map(|(attention, word)| (apps.iter().filter(|app| app.attention == attention).count(), word));
    let hint = if is_calm { String::new() } else { format!(" For the cause: skiff why {}", name_of(worst, home)) };
    format!("{}\n{}\n", table(rows), paint(&format!("{}.{hint}", style::tally(counts)), Tone::Dim))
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

    #[test]
    fn the_list_ends_with_the_counts_and_the_command_for_the_worst_app() {
        let broken = Summary { attention: Attention::Broken, note: "no\x1b\nway".into(), ..fine("team", "db") };
        let wanted = "\
NAME     SYNC    HEALTH   REVISION  NOTE
team/db  Synced  Healthy  abababa   no way
web      Synced  Healthy  abababa

1 broken, 1 fine. For the cause: skiff why team/db
";
        assert_eq!(text(&[broken, fine("argocd", "web")], "argocd"), wanted);
    }

    #[test]
    fn an_empty_list_names_the_namespace() {
        assert!(text(&[], "default").contains("no apps in the namespace default"));
    }
}
