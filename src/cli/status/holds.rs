//! The words for an app that is paused or rolled back.

use crate::cli::output::one_line;
use crate::cli::style;
use crate::explain::report::Summary;
use crate::manifest::annotation::SKIP_RECONCILE;

/// What follows the word "Paused". Empty if the app is not.
pub fn pause(app: &Summary) -> String {
    match &app.pause {
        _ if app.skipped => format!("by the annotation {SKIP_RECONCILE}, and not compared either"),
        Some(pause) => {
            let end = pause.until.map_or("with no end".into(), |until| format!("until {}", style::time(until)));
            let reason = if pause.reason.is_empty() { String::new() } else { format!(": {}", pause.reason) };
            one_line(&format!("{} {end}{reason}", by(&pause.by)))
        }
        None => String::new(),
    }
}

/// What follows the words "Rolled back". Empty if the app is not.
pub fn rollback(app: &Summary) -> String {
    let Some(rollback) = &app.rollback else { return String::new() };
    let who = if rollback.automatic { "automatically".into() } else { by(&rollback.by) };
    one_line(&format!("to deployment {} {who} on {}", rollback.to, style::time(rollback.at)))
}

fn by(user: &str) -> String {
    if user.is_empty() { String::new() } else { format!("by {user}") }
}

/// The app's note, with its pause and its rollback if the note tells of something else.
pub fn note(app: &Summary) -> String {
    let holds = [("Paused", pause(app)), ("Rolled back", rollback(app))].into_iter();
    let untold = holds.filter(|(label, rest)| !rest.is_empty() && !app.note.contains(label));
    let parts = [one_line(&app.note)].into_iter().chain(untold.map(|(label, rest)| format!("{label} {rest}")));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}
