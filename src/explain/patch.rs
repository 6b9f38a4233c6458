//! The unified diff of two texts.
//!
//! `similar::TextDiff` picks its algorithm at run time, and so would link all of them, several times over.

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffableStr, group_diff_ops};

const CONTEXT_LINES: usize = 3;

/// Only the hunks, with no file names.
pub fn unified(old: &str, new: &str) -> String {
    let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
    let mut patch = String::new();
    for hunk in group_diff_ops(edits(&old, &new), CONTEXT_LINES).iter().filter(|hunk| !hunk.is_empty()) {
        patch.push_str(&format!("{}\n", UnifiedHunkHeader::new(hunk)));
        for line in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let end = if line.missing_newline() { "\n\\ No newline at end of file\n" } else { "" };
            patch.push_str(&format!("{}{}{end}", line.tag(), line.value()));
        }
    }
    patch
}

/// The search is bounded, as Git's is: on hard input the edits are still right, and may be more than they must be.
fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut found, old, 0..old.len(), new, 0..new.len());
    found.into_inner().into_inner().into_ops()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use similar::TextDiff;

    use super::unified;

    #[test]
    fn a_change_in_a_long_text_has_three_lines_around_it() {
        let old: String = (1..=200).map(|number| format!("{number}\n")).collect();
        let new = old.replace("\n50\n", "\nfifty\n");
        assert_eq!(unified(&old, &new), "@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53\n");
        assert_eq!(unified(&old, &old), "");
        assert_eq!(unified("", "a\n"), "@@ -0,0 +1 @@\n+a\n");
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_patch_is_the_one_that_text_diff_prints(old in "([abc]\n){0,30}d?", new in "([abc]\n){0,30}d?") {
            let wanted = TextDiff::configure().diff_lines(&old, &new).unified_diff().to_string();
            prop_assert_eq!(unified(&old, &new), wanted);
        }
    }
}
