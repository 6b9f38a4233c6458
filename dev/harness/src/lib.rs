//! A throwaway Kubernetes control plane, with all that Skiff's tests and demo need around it.
//!
//! Most tests need only a [`Scenario`] and the builders in [`manifests`]. Starting something returns a `Result`;
//! the helpers that a test calls afterwards panic with a message, so that the test reads as a list of steps.

mod api;
mod audit;
mod browser;
mod charts;
mod controller;
mod download;
mod first_day;
pub mod forge_server;
mod git_server;
pub mod gitea;
mod http;
mod inbox;
mod kubelet;
pub mod manifests;
mod oidc_provider;
mod plane;
mod pod_logs;
mod process;
mod proxy;
mod repo;
mod scenario;
mod tls;
mod tools;
mod wait;

use std::sync::atomic::{AtomicU32, Ordering};

pub use api::{Api, Reply};
pub use audit::Request;
pub use browser::Browser;
pub use charts::{ChartRepository, Registry};
pub use controller::{Controller, ShellController};
pub use first_day::FirstDay;
pub use forge_server::ForgeServer;
pub use git_server::{Fault, GitAccess, GitServer};
pub use inbox::{Inbox, Letter};
pub use oidc_provider::OidcProvider;
pub use plane::ControlPlane;
pub use proxy::{Class, Mishap, Proxy, Record, Trap};
pub use repo::{Repo, git_in};
pub use scenario::Scenario;
pub use tools::program;
pub use wait::{Outcome, eventually};

/// The destination server that means the controller's own cluster.
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

/// A name that this process has not used. The number has a fixed width, so no name contains another.
pub fn unique_name(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-{:04}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Fails the test with the whole chain of causes.
#[track_caller]
fn must<T>(result: anyhow::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}

/// The text of a JSON string; empty for anything else.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON array; empty for anything else.
fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|half| char::from_digit(half.into(), 16)).collect()
}
