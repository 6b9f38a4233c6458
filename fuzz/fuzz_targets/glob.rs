//! The first line is a pattern and the rest is a text.

#![no_main]

use skiff_fuzz::base::glob::{matches, matches_path};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.split_once('\n').unwrap_or((input, ""));
    let (anywhere, as_path) = (matches(pattern, text), matches_path(pattern, text));
    assert!(anywhere || !as_path, "stopping at slashes only narrows a pattern");

    let escaped: String = text.chars().flat_map(|c| ['\\', c]).collect();
    assert!(matches(&escaped, text), "an escaped text matches itself");
});
