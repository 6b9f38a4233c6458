//! The custom resources. `crds/` is generated from them, and they keep every field that Argo CD stores.

/// Declares a struct of a custom resource. Fields are optional and left out while empty, as Argo CD writes them,
/// unless they are marked `required`.
macro_rules! record {
    ($(
        $(#[$about:meta])*
        struct $name:ident {
            $( $(#[$field_about:meta])* $field:ident: $type:ty $(= $required:ident)?, )*
        }
    )*) => {$(
        record!(@fields [$(#[$about])*] $name [] $( [$(#[$field_about])*] $field: $type $(= $required)?, )*);
    )*};
    (@fields $about:tt $name:ident [$($done:tt)*] [$($meta:tt)*] $field:ident: $type:ty = required, $($rest:tt)*) => {
        record!(@fields $about $name [$($done)* $($meta)* pub $field: $type,] $($rest)*);
    };
    (@fields $about:tt $name:ident [$($done:tt)*] [$($meta:tt)*] $field:ident: $type:ty, $($rest:tt)*) => {
        record!(@fields $about $name [
            $($done)* $($meta)* #[serde(default, skip_serializing_if = "crate::api::is_default")] pub $field: $type,
        ] $($rest)*);
    };
    (@fields [$($about:tt)*] $name:ident [$($done:tt)*]) => {
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $($about)*
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($done)* }
    };
}

/// Declares an enum whose variants each stand for a fixed text.
macro_rules! spelled {
    ($(#[$about:meta])* enum $name:ident { $($variant:ident = $text:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

mod application;
mod application_set;
mod crds;
mod operation;
mod project;
mod reason;
mod source;
mod states;
mod status;

pub use application::*;
pub use application_set::*;
pub use crds::{add_missing_fields, crds, missing_fields};
pub use operation::*;
pub use project::*;
pub(crate) use reason::find_reason;
pub use reason::{Reason, Wait};
pub use source::*;
pub use states::*;
pub use status::*;

/// Labels, annotations or the data of a ConfigMap.
pub type StringMap = std::collections::BTreeMap<String, String>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! impl_metadata {
    ($($resource:ty),*) => {$(
        impl $resource {
            pub fn name(&self) -> &str {
                self.metadata.name.as_deref().unwrap_or_default()
            }

            pub fn namespace(&self) -> &str {
                self.metadata.namespace.as_deref().unwrap_or_default()
            }

            pub fn annotation(&self, name: &str) -> Option<&str> {
                self.metadata.annotations.as_ref()?.get(name).map(String::as_str)
            }
        }
    )*};
}
impl_metadata!(Application, ApplicationSet);

macro_rules! impl_all_sources {
    ($($record:ty),*) => {$(
        impl $record {
            /// The list `sources`, or if that is empty, the one `source`.
            pub fn all_sources(&self) -> &[Source] {
                if self.sources.is_empty() { self.source.as_slice() } else { &self.sources }
            }
        }
    )*};
}
impl_all_sources!(ApplicationSpec, ComparedTo, Deployment, SyncRequest, SyncResult);

macro_rules! impl_all_revisions {
    ($($record:ty),*) => {$(
        impl $record {
            /// The list `revisions`, or if that is empty, the one `revision`.
            pub fn all_revisions(&self) -> &[String] {
                let is_singular = self.revisions.is_empty() && !self.revision.is_empty();
                if is_singular { std::slice::from_ref(&self.revision) } else { &self.revisions }
            }
        }
    )*};
}
impl_all_revisions!(Deployment, SyncReport, SyncRequest, SyncResult);
