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

#[path = "../../src/manifest"]
pub mod manifest {
    pub mod json;
    pub mod yaml;
}

#[path = "../../src/source"]
pub mod source {
    mod error;

    use error::{Result, SourceError};

    pub mod git {
        pub mod advertisement;
        pub mod refs;
    }
}
