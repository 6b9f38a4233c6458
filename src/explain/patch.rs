//! The unified diff of two texts.
//!
//! `similar::TextDiff` picks its algorithm at run time, and so would link all of them, several times over.

use std::ops::Range;

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffableStr, group_diff_ops};

const CONTEXT_LINES: usize = 3;
/// How many lines of each text one search sees. Its time grows faster than their number.
const WINDOW_LINES: usize = 8192;
/// Nobody reads further, so the search ends there.
const MOST_CHANGED_LINES: usize = 20_000;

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
    if old.len().max(new.len()) <= WINDOW_LINES {
        return search(old, 0..old.len(), new, 0..new.len());
    }
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let mut script = Script::default();
    while script.old < old_end && script.new < new_end && script.changed < MOST_CHANGED_LINES {
        let (old_start, new_start) = (script.old, script.new);
        let window = |start: usize, end: usize| start..end.min(start + WINDOW_LINES);
        for edit in search(old, window(old_start, old_end), new, window(new_start, new_end)) {
            match edit {
                DiffOp::Equal { len, .. } => script.keep(len),
                _ => script.replace(edit.old_range().len(), edit.new_range().len()),
            }
            // The windows' ends need not match, which distorts the edits near them. The next search covers those.
            if (script.old - old_start).max(script.new - new_start) >= WINDOW_LINES / 2 {
                break;
            }
        }
    }
    script.replace(old_end - script.old, new_end - script.new);
    script.keep(tail);
    script.edits
}

fn search(old: &[&str], old_lines: Range<usize>, new: &[&str], new_lines: Range<usize>) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut found, old, old_lines, new, new_lines);
    found.into_inner().into_inner().into_ops()
}

/// The edits so far, and how many lines of each text they cover.
#[derive(Default)]
struct Script {
    edits: Vec<DiffOp>,
    old: usize,
    new: usize,
    changed: usize,
}

impl Script {
    fn keep(&mut self, lines: usize) {
        match self.edits.last_mut() {
            _ if lines == 0 => {}
            Some(DiffOp::Equal { len, .. }) => *len += lines,
            _ => self.edits.push(DiffOp::Equal { old_index: self.old, new_index: self.new, len: lines }),
        }
        self.old += lines;
        self.new += lines;
    }

    fn replace(&mut self, old_len: usize, new_len: usize) {
        if old_len + new_len > 0 {
            self.edits.push(DiffOp::Replace { old_index: self.old, old_len, new_index: self.new, new_len });
        }
        self.old += old_len;
        self.new += new_len;
        self.changed += old_len + new_len;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use similar::TextDiff;

    use super::*;

    #[test]
    fn a_change_in_a_long_text_has_three_lines_around_it() {
        let old: String = (1..=200).map(|number| format!("{number}\n")).collect();
        let new = old.replace("\n50\n", "\nfifty\n");
        assert_eq!(unified(&old, &new), "@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53\n");
        assert_eq!(unified(&old, &old), "");
        assert_eq!(unified("", "a\n"), "@@ -0,0 +1 @@\n+a\n");
    }

    fn numbers(range: Range<usize>) -> String {
        range.map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn changes_that_lie_windows_apart_give_small_hunks() {
        let old = numbers(0..40_000);
        let new = old.replace("\n50\n", "\n50\nmore\n").replace("\n8191\n", "\n").replace("\n39000\n", "\nlate\n");
        let wanted = TextDiff::configure().diff_lines(&old, &new).unified_diff().to_string();
        assert_eq!(unified(&old, &new), wanted);
        assert_eq!(unified(&old, &old), "");
    }

    #[test]
    fn past_the_most_changed_lines_the_rest_is_one_edit_and_the_edits_still_give_the_new_text() {
        let old = numbers(0..60_000);
        let new = old.replace("0\n", "x\n").replace("2\n", "y\n").replace("4\n", "z\n");
        let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
        let edits = edits(&old, &new);
        assert!(edits.iter().any(|edit| matches!(edit, DiffOp::Replace { old_len: 10_000.., .. })));
        let lines = |edit: &DiffOp| match edit {
            DiffOp::Equal { .. } => &old[edit.old_range()],
            _ => &new[edit.new_range()],
        };
        assert!(edits.iter().flat_map(lines).eq(&new));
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
