//! What people are told of an app, and what they can ask of it. The command line and the dashboard only show these.

pub mod actions;
pub mod evidence;
mod patch;
pub mod place;
pub mod preview;
pub mod report;
pub mod revision;
pub mod timeline;
pub mod tree;
pub mod why;
