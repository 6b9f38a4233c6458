//! Any bytes are read or refused, and what was read can be written and read back unchanged.

#![no_main]

use skiff_fuzz::manifest::yaml;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = yaml::decode(bytes) else { return };
    for document in yaml::documents(&text).unwrap_or_default() {
        let written = yaml::to_string(&document.value).expect("what was read can be written");
        assert_eq!(yaml::parse(&written), Ok(document.value), "written as: {written}");
    }
});
