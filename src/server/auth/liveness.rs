//! Whether what Skiff knows of the cluster is current.

use serde::Serialize;

use super::error::AuthError;
use crate::base::Time;
use crate::controller::Controller;

const STARTING: &str = "Skiff has not read the cluster yet. If this lasts, its log says why.";
const UNREACHABLE: &str = "The Kubernetes API server does not answer, so what is shown may be old.";
const RIVAL: &str = "Skiff does nothing while Argo CD's controller runs here. Scale that to zero.";
const VACANT: &str = "No controller is at work, so nothing is compared or synced. Skiff's log says why.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Live,
    Starting,
    Unreachable,
    Stalled,
}

/// How far the data can be trusted. It names no address and no error, since it may reach someone who is not signed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Liveness {
    state: State,
    /// When the data was last known to be current.
    since: Option<Time>,
    message: &'static str,
}

impl Liveness {
    pub fn of(controller: &Controller) -> Self {
        let (pulse, now) = (controller.pulse(), Time::now());
        if !controller.has_read_cluster() {
            return Self { state: State::Starting, since: None, message: STARTING };
        }
        if pulse.is_unreachable(now) {
            return Self { state: State::Unreachable, since: pulse.answered_at, message: UNREACHABLE };
        }
        // An observer compares by itself, and needs no leader.
        if pulse.is_stalled(now) && !controller.only_observes() {
            let message = if pulse.has_rival { RIVAL } else { VACANT };
            return Self { state: State::Stalled, since: Some(pulse.led_at), message };
        }
        Self { state: State::Live, since: None, message: "" }
    }

    /// Whether the cluster has been read. Until then, an app that is not known may well exist.
    pub fn has_data(&self) -> bool {
        self.state != State::Starting
    }

    pub fn require_data(&self) -> Result<(), AuthError> {
        if self.has_data() { Ok(()) } else { Err(self.refusal()) }
    }

    /// Whether a request to the API server can expect an answer.
    pub fn is_in_touch(&self) -> bool {
        matches!(self.state, State::Live | State::Stalled)
    }

    pub fn refusal(&self) -> AuthError {
        AuthError(self.message.into())
    }
}
