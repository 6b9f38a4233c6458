//! What the tests of more than one feature use. Feature files import from here, never from one another.

pub mod argo;
mod assertions;
mod commands;
pub mod dashboard;
mod deleting;
mod fixtures;
mod objects;
mod setup;
mod syncing;
mod widgets;

pub use assertions::{assert_hides, assert_says, assert_stays_synced};
pub use commands::{attention, ok, printed, skiff};
pub use deleting::{
    CASCADE, DELETION_APPROVED, approve_deletions, delete_options, delete_with_cascade, finalizer, pin, unpin,
    wait_app_gone, wait_terminating,
};
pub use fixtures::{
    CLAIM, binding, child_manifest, database, held_pod, invalid_config_map, nameless, present_as_edge, retries,
    settings, web_with,
};
pub use objects::{TRACKING_ID, copy_of, drift, live_version, owned_by, uid, wait_healed};
pub use setup::{SKIFF, alone, on_own_cluster, scenario};
pub use syncing::{
    GUARD_WARNING, commit_change, deploy, deploy_automated, push, push_and_be_held, redeploy, start_by_hand,
    wait_event, wait_message, wait_sync_of,
};
pub use widgets::{install_widgets, wait_for_widget_api, widget_group};
