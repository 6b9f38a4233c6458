//! The first line is a range and the rest is a version.

#![no_main]

use skiff_fuzz::base::version::{Range, Version};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, version) = input.split_once('\n').unwrap_or((input, "1.2.3"));
    let (Some(range), Some(version)) = (Range::parse(text), Version::parse(version)) else { return };
    let wider = Range::parse(&format!("{text} || 0.0.0")).expect("a range takes another alternative");
    assert!(!range.contains(&version) || wider.contains(&version), "an alternative only widens a range");
});
