//! Small values that every other folder shares.

mod digest;
pub mod duration;
pub mod exposition;
pub mod glob;
pub mod labels;
pub mod mask;
pub mod proxy;
pub mod repo_url;
pub mod text;
mod time;
pub mod version;

pub use digest::Digest;
pub use time::Time;

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

/// A hash for telling values apart within one run. Its key is random, so input cannot be made to collide.
pub fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Default::default()
    }
}
