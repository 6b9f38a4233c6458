//! Skiff keeps a Kubernetes cluster in step with Git, from Argo CD's own resources.
//!
//! Each module imports only from those listed before it; `docs/architecture.md` has the map. The library serves
//! the `skiff` binary and its tests, and is no stable interface.

#![recursion_limit = "256"]

pub mod base;

pub mod manifest;

pub mod api;

pub mod settings;

pub mod project;

pub mod access;

pub mod diff;

pub mod health;

pub mod sync;

pub mod appset;

pub mod script;

pub mod net;

pub mod source;

pub mod cluster;

pub mod explain;

pub mod engine;

pub mod controller;

pub mod service;

pub mod forge;

pub mod server;

pub mod cli;

#[cfg(test)]
mod layers;
