//! Tells a forge what a pull request would do (`skiff/plan`) and what became of a commit (`skiff/deployed`).

mod board;
mod deployed;
mod planner;
mod pulls;
mod remote;
mod report;
mod reporter;
mod repository;
mod usage;

pub use board::OpenPull;
pub use report::PlanState;
pub use reporter::Reporter;
