//! Whether a controller is at work, which decides whether a status can be trusted.

use std::time::Duration;

use serde_json::Value;

use crate::base::Time;
use crate::cluster::known::{LEASE_NAME, leases};
use crate::cluster::{Call, Client};
use crate::manifest::json;

/// Far longer than a Lease lasts, since the caller's clock may be off.
const SILENCE: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(9);

/// What the Lease says of the controller.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Leader {
    /// The Lease cannot be read.
    #[default]
    Unknown,
    Alive,
    /// There is no Lease.
    Never,
    /// With the time of the last renewal.
    Gone(Option<Time>),
}

impl Leader {
    pub async fn read(client: &Client, namespace: &str) -> Self {
        let lease = client.send::<Value>(Call::get(leases().path(namespace, LEASE_NAME)).once());
        match tokio::time::timeout(TIMEOUT, lease).await {
            Ok(Ok(lease)) => Self::of(&lease, Time::now()),
            Ok(Err(error)) if error.is_not_found() => Self::Never,
            _ => Self::Unknown,
        }
    }

    fn of(lease: &Value, now: Time) -> Self {
        let renewed: Option<Time> = json::text(lease, "/spec/renewTime").parse().ok();
        let is_held = !json::text(lease, "/spec/holderIdentity").is_empty();
        if is_held && renewed.is_some_and(|it| now.since(it) < SILENCE) { Self::Alive } else { Self::Gone(renewed) }
    }

    /// Whether it is known that no controller holds the Lease.
    pub fn is_absent(self) -> bool {
        matches!(self, Self::Never | Self::Gone(_))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lease_that_was_given_up_or_has_lapsed_has_no_leader() {
        let (renewed, later) = (Time::from_unix(1000), Time::from_unix(1120));
        let lease = |holder: &str| json!({"spec": {"holderIdentity": holder, "renewTime": renewed}});
        assert_eq!(Leader::of(&lease("a"), renewed), Leader::Alive);
        assert_eq!(Leader::of(&lease("a"), later), Leader::Gone(Some(renewed)));
        assert_eq!(Leader::of(&lease(""), renewed), Leader::Gone(Some(renewed)));
    }
}
