//! The last comparisons of two commits. A push moves all of a repository's apps alike, so they share one.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::base::fingerprint;
use crate::source::tree::Change;

/// Apps may follow several branches, and one that was refreshed is ahead of the others.
const KEPT: usize = 8;

type Comparison = Arc<OnceCell<Change>>;

/// By pair of commits, the latest first.
#[derive(Default)]
pub struct Comparisons(Mutex<VecDeque<(u64, Comparison)>>);

impl Comparisons {
    /// The first to ask fills it in.
    pub fn of(&self, old: &str, new: &str) -> Comparison {
        let (pair, mut kept) = (fingerprint(&(old, new)), self.0.lock());
        if let Some((_, comparison)) = kept.iter().find(|(known, _)| *known == pair) {
            return comparison.clone();
        }
        let comparison = Comparison::default();
        kept.truncate(KEPT - 1);
        kept.push_front((pair, comparison.clone()));
        comparison
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_is_shared_until_later_ones_push_it_out() {
        let comparisons = Comparisons::default();
        let first = comparisons.of("a", "b");
        assert!(Arc::ptr_eq(&first, &comparisons.of("a", "b")));
        for later in 0..KEPT {
            assert!(!Arc::ptr_eq(&first, &comparisons.of("a", &later.to_string())));
        }
        assert_eq!(Arc::strong_count(&first), 1);
    }
}
