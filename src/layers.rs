//! Checks that each folder imports only from those that `lib.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|it| it == "rs") {
            files.push(path);
        }
    }
    files
}

#[test]
fn folders_import_one_way() {
    let lines = include_str!("lib.rs").lines();
    let folders: Vec<&str> = lines.filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    assert_eq!((folders.first(), folders.last()), (Some(&"base"), Some(&"cli")));
    for (at, folder) in folders.iter().enumerate() {
        for file in rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder)) {
            for path in fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
                let used = path.split([':', ';', ')', ' ', '\n']).next().unwrap();
                assert!(folders[..=at].contains(&used), "{} may not use crate::{used}", file.display());
            }
        }
    }
}
