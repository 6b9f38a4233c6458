//! The first line is a pointer and the rest is JSON.

#![no_main]

use serde_json::{Value, json};
use skiff_fuzz::manifest::json::{get, pointer, remove, resolve};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, tree) = input.split_once('\n').unwrap_or((input, ""));
    let mut tree: Value = serde_json::from_str(tree).unwrap_or_else(|_| json!({"a": [0, {"~": 1}], "/": {"": 2}}));
    let Some(path) = resolve(&tree, text) else { return };

    let (spelt, found) = (pointer(&path), get(&tree, &path).cloned());
    assert_eq!(resolve(&tree, &spelt).as_ref(), Some(&path));
    assert_eq!(tree.pointer(&spelt), found.as_ref(), "serde_json finds the same value");
    assert_eq!(remove(&mut tree, &path), found);
});
