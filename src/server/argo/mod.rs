mod apps;
mod edits;
pub mod grpc;
mod shown;
