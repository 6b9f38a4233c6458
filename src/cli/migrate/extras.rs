//! The parts of Argo CD that are turned on, and end with it.

use super::report::{Installation, Topic};
use crate::api::StringMap;
use crate::settings::Settings;

/// `notifications` is the data of `argocd-notifications-cm`.
pub fn judge(settings: &Settings, notifications: &StringMap, found: &mut Installation) {
    // Argo CD's chart writes `context` whether or not notifications are used.
    if notifications.iter().any(|(key, value)| key != "context" && !value.trim().is_empty()) {
        let message = "argocd-notifications-cm is set up, and Skiff does not read it";
        let remedy = "to be notified by Skiff, set notifications.url in the Secret skiff-secret";
        found.note(Topic::Unsupported, message, remedy);
    }
    if settings.raw("exec.enabled").is_some_and(|it| it.trim() == "true") {
        found.note(Topic::Unsupported, "exec.enabled is set, and Skiff has no web terminal", "use `kubectl exec`");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notes(exec: &str, key: &str) -> Vec<String> {
        let mut found = Installation::default();
        let notifications = StringMap::from([(key.to_owned(), "token: hunter2".to_owned())]);
        judge(&Settings::of(&[("exec.enabled", exec)]), &notifications, &mut found);
        assert!(found.findings.is_empty());
        found.notes.into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn notifications_and_the_terminal_are_noted_if_they_are_set_up() {
        assert!(notes("false", "context").is_empty());
        let both = notes("true", "service.slack");
        assert!(both[0].contains("argocd-notifications-cm") && both[1].contains("exec.enabled"), "{both:?}");
        assert!(!both.concat().contains("hunter2"));
    }
}
