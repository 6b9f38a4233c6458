//! What people are told of an app, and what they can ask of it. The command line and the dashboard only show these.

pub mod actions;
pub mod evidence;
pub mod place;
pub mod preview;
pub mod report;
pub mod timeline;
pub mod tree;
pub mod why;

use crate::cluster::Kind;

pub fn applications() -> Kind {
    Kind::known("argoproj.io", "v1alpha1", "Application", "applications", true)
}
