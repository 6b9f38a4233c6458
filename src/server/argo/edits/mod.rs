//! The methods of the application service that change something.

mod apps;
mod objects;
mod syncs;

pub use self::apps::{create, delete, patch, update, update_spec};
pub use self::objects::{delete_resource, list_actions, run_action, run_action_v2};
pub use self::syncs::{rollback, sync, terminate};
use crate::server::argo::{Code, Status};
use crate::service::EditError;

impl From<EditError> for Status {
    fn from(error: EditError) -> Self {
        match error {
            EditError::WindowClosed(why) => Self::new(Code::PermissionDenied, why),
            EditError::Service(error) => error.into(),
        }
    }
}
