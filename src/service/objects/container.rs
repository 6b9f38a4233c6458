//! A container whose log can be asked for.

use serde_json::Value;

use crate::cluster::{Call, known};
use crate::manifest::json::{items, text};

/// Tells a container from all others. A pod that is created again under its name has a new UID.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContainerId {
    pub namespace: String,
    pub pod: String,
    pub name: String,
    uid: String,
}

/// Where a container is in its life. While this stays the same, one that does not run writes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub restarts: i64,
    pub state: State,
}

/// A container's state, as its pod's status has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Waiting,
    Running,
    Terminated,
}

/// One container of a pod.
#[derive(Clone, Debug)]
pub struct Container {
    pub id: ContainerId,
    pub run: Run,
    /// Whether an earlier run has left a log.
    pub has_previous: bool,
}

impl ContainerId {
    /// Asks for the log, with a time before each line.
    pub fn log(&self) -> Call {
        let path = format!("{}/log", known::pods().path(&self.namespace, &self.pod));
        Call::get(path).param("container", &self.name).param("timestamps", "true")
    }

    pub fn title(&self) -> String {
        format!("the log of {} in Pod {}/{}", self.name, self.namespace, self.pod)
    }
}

impl Container {
    /// Init containers first.
    pub fn all_of(pod: &Value) -> Vec<Self> {
        let lists = [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")];
        let mut all = Vec::new();
        for (specs, statuses) in lists {
            let statuses = items(&pod["status"][statuses], "");
            for spec in items(&pod["spec"][specs], "") {
                let status = statuses.iter().find(|it| it["name"] == spec["name"]);
                all.push(Self::new(pod, text(spec, "/name"), status.unwrap_or(&Value::Null)));
            }
        }
        all
    }

    fn new(pod: &Value, name: &str, status: &Value) -> Self {
        let field = |name: &str| text(pod, &format!("/metadata/{name}")).to_owned();
        let id =
            ContainerId { namespace: field("namespace"), pod: field("name"), name: name.into(), uid: field("uid") };
        let states = [("running", State::Running), ("terminated", State::Terminated)];
        let state = states.into_iter().find(|(name, _)| status["state"][name].is_object());
        let restarts = status["restartCount"].as_i64().unwrap_or(0);
        let run = Run { restarts, state: state.map_or(State::Waiting, |(_, state)| state) };
        Self { id, run, has_previous: restarts > 0 || status["lastState"]["terminated"].is_object() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_container_gets_its_own_status_or_waits() {
        let pod = json!({
            "spec": {"initContainers": [{"name": "setup"}], "containers": [{"name": "main"}, {"name": "late"}]},
            "status": {
                "initContainerStatuses": [{"name": "setup", "state": {"terminated": {}}}],
                "containerStatuses": [{"name": "main", "restartCount": 2, "state": {"running": {}}}],
            },
        });
        let all = Container::all_of(&pod);
        assert_eq!(
            Vec::from_iter(all.iter().map(|it| (it.id.name.as_str(), it.run.state, it.has_previous))),
            [("setup", State::Terminated, false), ("main", State::Running, true), ("late", State::Waiting, false)]
        );
    }
}
