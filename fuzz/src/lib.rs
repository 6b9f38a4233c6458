//! Skiff's parsers, compiled from their own files without the rest of Skiff.

#![allow(dead_code, reason = "the files also hold what only Skiff calls")]

// The ref listing takes only `Oid` from git2, whose C library would double the time of a build.
extern crate self as git2;

mod oid;

pub use oid::Oid;

#[path = "../../src/base"]
pub mod base {
    pub mod duration;
    pub mod glob;
    pub mod text;
    pub mod version;
}

#[path = "../../src/server/argo/grpc"]
pub mod grpc {
    pub mod protobuf;
}

#[path = "../../src/manifest"]
pub mod manifest {
    pub mod json;
    pub mod yaml;
}

#[path = "../../src/source"]
pub mod source {
    type Result<T> = std::result::Result<T, SourceError>;

    /// Stands in for Skiff's own, which would bring in the HTTP client.
    #[derive(Debug, PartialEq, Eq, thiserror::Error)]
    #[error("{0}")]
    pub struct SourceError(String);

    impl SourceError {
        fn new(message: impl Into<String>) -> Self {
            Self(message.into())
        }
    }

    pub mod git {
        pub mod advertisement;
        pub mod refs;
    }
}
