//! Writes the apps' journals. A sync only hands over what it wrote; comparing, masking and storing happen later.

mod changes;
mod differences;
pub mod pauses;
mod record;
mod recorder;
mod secrecy;
mod store;
#[cfg(test)]
mod tests;
mod writes;

pub use self::record::Record;
pub use self::recorder::Recorder;
pub use self::store::record_now;
pub use self::writes::Writes;
