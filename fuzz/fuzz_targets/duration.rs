//! Any text is read or refused, and a minus sign makes any duration zero.

#![no_main]

use std::time::Duration;

use skiff_fuzz::base::duration::parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if parse(text).is_ok() && !text.starts_with(['-', '+']) {
        assert_eq!(parse(&format!("-{text}")), Ok(Duration::ZERO));
    }
});
