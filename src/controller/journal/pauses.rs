//! The records of pauses and of their ends.

use super::Record;
use crate::api::{Application, ConditionType};
use crate::explain::journal::Kind;
use crate::manifest::annotation::ASKED_BY;
use crate::sync::pause::Pause;

/// The pause that the controller last saw, as the status describes it.
fn posted(app: &Application) -> Option<&str> {
    app.status.condition(ConditionType::PauseWarning).map(|it| it.message.as_str())
}

/// The record of a step from one description of a pause to another, unless they are the same. `by` took the step.
fn step(from: Option<&str>, to: Option<&str>, by: &str) -> Option<Record> {
    let (kind, note) = to.map_or((Kind::Resume, "The pause has ended"), |pause| (Kind::Pause, pause));
    (from != to).then(|| Record { note: note.into(), ..Record::new(kind, by) })
}

/// The steps that the controller's save of `old` as `new` takes in.
pub fn saved(old: &Application, new: &Application) -> Vec<Record> {
    let (asker, stated) = (old.annotation(ASKED_BY).unwrap_or_default(), Pause::stated(old));
    let by = stated.as_ref().map_or(asker, |it| &it.by);
    match (&stated, posted(new)) {
        // It has run out, perhaps before it was ever seen.
        (Some(pause), None) if Pause::stated(new).is_none() => {
            let pause = pause.describe();
            step(posted(old), Some(&pause), by).into_iter().chain(step(Some(&pause), None, "")).collect()
        }
        (_, standing) => Vec::from_iter(step(posted(old), standing, by)),
    }
}

/// What the controller will never record if `user` now replaces the app's pause with `next`. It records the step from
/// the pause that it last saw to the one that it sees next, and so misses any in between.
pub fn overtaken(app: &Application, next: Option<&Pause>, user: &str) -> Vec<Record> {
    let standing = Pause::stated(app);
    let by = standing.as_ref().map_or(app.annotation(ASKED_BY).unwrap_or_default(), |it| &it.by);
    let [standing, next] = [standing.as_ref(), next].map(|pause| pause.map(Pause::describe));
    let (posted, standing, next) = (posted(app), standing.as_deref(), next.as_deref());
    if standing == next {
        return Vec::new();
    }
    step(posted, standing, by).into_iter().chain(step(standing, next, user).filter(|_| next == posted)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::annotation::PAUSE;
    use crate::sync::sample;

    #[test]
    fn each_of_two_quick_steps_is_recorded_once_by_the_asker_or_by_the_controller() {
        let pauses = [None, Some("a"), Some("b")].map(|it| it.map(|by| Pause { by: by.into(), ..Pause::default() }));
        let text = |pause: &Option<Pause>| pause.as_ref().map(Pause::describe);
        let between = |from, to| step(text(from).as_deref(), text(to).as_deref(), "");
        for [seen, standing, next] in (0..27).map(|n| [n / 9, n / 3 % 3, n % 3].map(|at| &pauses[at])) {
            let conditions = Vec::from_iter(text(seen).map(|it| json!({"type": "PauseWarning", "message": it})));
            let mut app = sample::app(json!({"status": {"conditions": conditions}}));
            app.annotate(PAUSE, standing.as_ref().map(|it| json!(it).to_string()));
            let recorded = overtaken(&app, next.as_ref(), "").into_iter().chain(between(seen, next));
            let taken = between(seen, standing).into_iter().chain(between(standing, next));
            let told = |it: Record| (it.kind, it.note);
            assert_eq!(Vec::from_iter(recorded.map(told)), Vec::from_iter(taken.map(told)));
        }
    }
}
