//! The methods of Argo CD's application service that only read.

mod answers;
mod listing;
mod manifests;
mod objects;
mod pod_logs;
mod tree;
mod watching;

pub use self::listing::{get, list};
pub use self::manifests::{managed_resources, manifests, revision_metadata, server_side_diff};
pub use self::objects::{events, resource};
pub use self::pod_logs::logs;
pub use self::tree::{resource_tree, watch_resource_tree};
pub use self::watching::watch;
