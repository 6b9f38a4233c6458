//! What a program can change on a person's behalf. It cannot be shown a list and asked, so what would take data that
//! nobody named is refused.

mod apps;
mod draft;
mod error;
mod known;
mod removal;
mod syncs;

pub use self::apps::AppEdits;
pub use self::draft::Draft;
pub use self::error::EditError;
pub use self::removal::{Cascade, Removals};
pub use self::syncs::{SyncOrder, Syncs};
