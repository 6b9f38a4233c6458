//! Apps that wait for other apps.

use std::collections::HashSet;
use std::sync::Arc;

use crate::api::{Application, HealthStatus, Reason, SyncStatus};
use crate::manifest::annotation::{self, DEPENDS_ON};

fn of(app: &Application) -> impl Iterator<Item = &str> {
    annotation::split(app.annotation(DEPENDS_ON))
}

/// What this app's automated sync waits for, if anything.
pub fn unmet(app: &Application, find: impl Fn(&str) -> Option<Arc<Application>>) -> Option<String> {
    let obstacle = |name: &str| {
        let Some(other) = find(name) else { return Some(Reason::DependencyMissing { app: name }.into()) };
        let (sync, health) = (other.status.sync_status(), other.status.health.status);
        if sync == Some(SyncStatus::Synced) && health == Some(HealthStatus::Healthy) && other.operation.is_none() {
            return None;
        }
        Some(match (leads_to(name, app.name(), &find), &other.operation) {
            (true, _) => Reason::DependencyCycle { app: name }.into(),
            (false, Some(_)) => Reason::DependencySyncing { app: name }.into(),
            (false, None) => {
                let (sync, health) = (sync.unwrap_or_default().as_str(), health.unwrap_or_default().as_str());
                Reason::DependencyUnready { app: name, sync, health }.into()
            }
        })
    };
    let obstacles: Vec<String> = of(app).filter_map(obstacle).collect();
    (!obstacles.is_empty()).then(|| Reason::AwaitsDependencies { obstacles: &obstacles.join("; ") }.into())
}

fn leads_to(start: &str, goal: &str, find: &impl Fn(&str) -> Option<Arc<Application>>) -> bool {
    let (mut open, mut seen) = (vec![start.to_owned()], HashSet::new());
    while let Some(name) = open.pop() {
        if name == goal {
            return true;
        }
        if let Some(app) = find(&name).filter(|_| seen.insert(name)) {
            open.extend(of(&app).map(str::to_owned));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    fn waits_for(names: &str) -> Option<String> {
        let depending = |names: &str| app(json!({"metadata": {"annotations": {DEPENDS_ON: names}}}));
        let with_health = |it| app(json!({"status": {"sync": {"status": "Synced"}, "health": {"status": it}}}));
        let find = |name: &str| match name {
            "ready" => Some(Arc::new(with_health("Healthy"))),
            "slow" => Some(Arc::new(with_health("Progressing"))),
            "loop" => Some(Arc::new(depending("loop, web"))),
            _ => None,
        };
        unmet(&depending(names), find)
    }

    #[test]
    fn the_wait_names_each_obstacle() {
        assert_eq!(waits_for("ready"), None);
        let message = waits_for("ready, slow, typo, loop").unwrap();
        for part in ["slow, which is Synced and Progressing", "typo, which does not exist", "(a cycle)"] {
            assert!(message.contains(part), "{message}");
        }
    }
}
