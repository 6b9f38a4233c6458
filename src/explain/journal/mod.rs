//! An app's journal: what was done to it, when, by whom, and what that changed.
//!
//! It is stored in one ConfigMap for each app. `controller::journal` writes it.

mod entry;
mod stored;
mod suspect;
mod undo;

pub use self::entry::{Change, Entry, FieldChange, Kind, ObjectChange};
pub use self::stored::{Address, PartKey, Parts, read, surplus};
pub use self::suspect::{evidence, may_follow_a_change};
