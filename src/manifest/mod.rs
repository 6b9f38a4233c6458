//! Kubernetes objects, their keys and annotations, and reading YAML as Kubernetes does.

pub mod annotation;
pub mod json;
mod key;
mod object;
pub mod yaml;

pub use key::{Gvk, Key};
pub use object::{InvalidObject, Object, Owner};
