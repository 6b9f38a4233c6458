//! The cluster and the controller that a test runs under.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use skiff_harness::{ControlPlane, Controller, Scenario, unique_name};

/// The binary under test.
pub const SKIFF: &str = env!("CARGO_BIN_EXE_skiff");

// A failed start is kept, so that every test fails with its cause.
static PLANE: LazyLock<Result<Arc<ControlPlane>>> = LazyLock::new(|| ControlPlane::start(SKIFF));
static SHARED: LazyLock<Result<Arc<Controller>>> = LazyLock::new(|| Controller::start(started(&PLANE), "argocd", &[]));

/// A scenario under the controller that all tests share.
pub fn scenario() -> Scenario {
    Scenario::new(started(&SHARED))
}

/// A scenario with a controller to itself, for a test that configures, stops or restarts it, or counts its requests.
pub fn alone() -> Scenario {
    Scenario::new(own_controller(started(&PLANE)))
}

/// A scenario with a cluster to itself, for a test that restarts or breaks the API server. It is slow to start.
pub fn on_own_cluster() -> Scenario {
    Scenario::new(own_controller(started(&ControlPlane::start(SKIFF))))
}

fn own_controller(plane: Arc<ControlPlane>) -> Arc<Controller> {
    started(&Controller::start(plane, &unique_name("argocd"), &[]))
}

fn started<T>(result: &Result<Arc<T>>) -> Arc<T> {
    match result {
        Ok(started) => started.clone(),
        Err(error) => panic!("the test could not be set up: {error:#}"),
    }
}
