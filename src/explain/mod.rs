//! What people are told of an app. Nothing here writes.

pub mod actions;
pub mod evidence;
pub mod journal;
pub mod markdown;
mod patch;
pub mod preview;
pub mod reader;
pub mod report;
pub mod revision;
pub mod sets;
pub mod states;
pub mod timeline;
pub mod tree;
pub mod why;
