//! Applications as the API's clients see them: without credentials.

mod masking;
mod restoring;
#[cfg(test)]
mod tests;

pub use self::masking::application;
pub use self::restoring::restore;
