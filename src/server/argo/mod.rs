//! Argo CD's API. Each method is written once, from JSON to JSON; REST and gRPC are adapters over the table of them.

mod admission;
mod apps;
mod badge;
mod call;
mod catalog;
mod edits;
mod framing;
pub mod grpc;
mod input;
mod limits;
mod links;
pub mod methods;
pub mod rest;
mod session;
mod settings;
mod shown;
mod status;

pub use call::{Api, Call, Reply};
pub use methods::Method;
pub use rest::routes;
pub use status::{Code, Status};
