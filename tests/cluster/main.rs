//! Skiff against a real API server, one file for each feature. They are one binary because linking is slow.

mod auto_sync;
mod chart;
mod cli;
mod deletion;
mod diff;
mod directory;
mod doctor;
mod first_day;
mod git;
mod health;
mod hooks;
mod ignore_differences;
mod leader;
mod limits;
mod metrics;
mod projects;
mod prune;
mod prune_guard;
mod reported;
mod restart;
mod retry;
mod sets;
mod support;
mod sync_options;
mod tracking;
mod waves;
