//! Checks the shape of the code: folders import one way, files form no cycle, and no type is spread over many files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const MOST_IMPL_FILES: usize = 3;

/// Each file's module path, such as `cli::acting`, and its text.
type Modules = Vec<(String, String)>;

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

/// All files but those that hold only tests.
fn product_modules() -> Modules {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = Modules::new();
    for file in rust_files(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let names: Vec<&str> = path.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod").collect();
        if !names.iter().any(|it| ["tests", "sample", "layers"].contains(it)) {
            modules.push((names.join("::"), fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(modules.iter().any(|(name, _)| name == "cli::run"));
    modules
}

/// The text without comment lines and top-level test items. It relies on rustfmt's layout.
fn product_code(text: &str) -> String {
    let (mut code, mut is_in_test_item) = (String::new(), false);
    for line in text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines() {
        if line == "#[cfg(test)]" {
            is_in_test_item = true;
        } else if is_in_test_item {
            is_in_test_item = line.starts_with(' ') || !line.ends_with([';', '}']);
        } else if !line.trim_start().starts_with("//") {
            code.extend([line, "\n"]);
        }
    }
    code
}

fn first_word(text: &str) -> &str {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
}

/// Reads one path or `use` tree off the front of `text`, and adds each absolute path in it to `found`.
fn read_paths<'a>(text: &mut &'a str, mut base: Vec<&'a str>, found: &mut Vec<Vec<&'a str>>) {
    while !text.starts_with('{') {
        let word = first_word(text);
        match word {
            "crate" => base.clear(),
            "super" => base.truncate(base.len().saturating_sub(1)),
            _ => base.push(word),
        }
        *text = &text[word.len()..];
        let Some(rest) = text.strip_prefix("::") else { return found.push(base) };
        *text = rest;
    }
    while text.starts_with(['{', ',']) {
        *text = text[1..].trim_start();
        read_paths(text, base.clone(), found);
        *text = text.trim_start_matches(|it| it != ',' && it != '}');
    }
    *text = &text[1..];
}

/// Which siblings each file or subfolder imports. A folder's `mod.rs` is no sibling of the files in that folder.
fn sibling_imports(modules: &Modules) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, text) in modules {
        let (own, code) = (module.split("::").collect::<Vec<_>>(), product_code(text));
        let mut paths = Vec::new();
        for (at, _) in code.match_indices("super::").chain(code.match_indices("crate::")) {
            if !code[..at].ends_with("::") {
                read_paths(&mut &code[at..], own.clone(), &mut paths);
            }
        }
        for path in paths {
            if let Some(fork) = own.iter().zip(&path).position(|(ours, theirs)| ours != theirs) {
                imports.entry(own[..=fork].join("::")).or_default().insert(path[..=fork].join("::"));
            }
        }
    }
    imports
}

/// The imports between siblings that are part of a cycle.
fn cyclic_imports(modules: &Modules) -> Vec<String> {
    let imports = sibling_imports(modules);
    let leads_to = |start: &String, goal: &String| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![start.as_str()]);
        while let Some(module) = open.pop() {
            if seen.insert(module) {
                open.extend(imports.get(module).into_iter().flatten().map(String::as_str));
            }
        }
        seen.contains(goal.as_str())
    };
    let edges = imports.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    edges.filter(|(from, to)| leads_to(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

/// The name of the type whose `impl` block begins on this line.
fn implemented_type(line: &str) -> Option<&str> {
    let header = line.strip_prefix("impl").filter(|it| it.starts_with([' ', '<']))?;
    let mut depth = 0;
    let after_generics = header.trim_start_matches(|it| {
        depth += i32::from(it == '<') - i32::from(it == '>');
        depth > 0 || it != ' '
    });
    let target = after_generics.rsplit(" for ").next()?.trim_start_matches([' ', '&']);
    Some(first_word(target.split(['<', ' ']).next()?.rsplit("::").next()?))
}

/// The types with `impl` blocks in too many files of one top folder.
fn scattered_types(modules: &Modules) -> Vec<String> {
    let mut files = BTreeMap::<_, BTreeSet<&str>>::new();
    for (module, text) in modules {
        let code = product_code(text);
        for name in code.lines().filter_map(implemented_type) {
            // Files that each define a type of this name have different types, so together they count once.
            let mut definitions = code.split("struct ").skip(1).chain(code.split("enum ").skip(1));
            let file = if definitions.any(|it| first_word(it) == name) { "its own file" } else { module };
            files.entry(format!("{}::{name}", first_word(module))).or_default().insert(file);
        }
    }
    files.retain(|_, files| files.len() > MOST_IMPL_FILES);
    files.iter().map(|(name, files)| format!("{name} in {files:?}")).collect()
}

fn made_up(files: &[(&str, &str)]) -> Modules {
    files.iter().map(|&(module, text)| (module.into(), text.into())).collect()
}

#[test]
fn siblings_import_one_another_in_no_cycle() {
    let cycles = cyclic_imports(&product_modules());
    assert!(cycles.is_empty(), "these imports form cycles: {cycles:#?}");
}

#[test]
fn no_type_has_impl_blocks_in_more_than_three_files() {
    let scattered = scattered_types(&product_modules());
    assert!(scattered.is_empty(), "split these types, or gather their impl blocks: {scattered:#?}");
}

#[test]
fn a_cycle_is_found_however_its_imports_are_spelled() {
    let cycles = |text| {
        let first = ("top::a", "use super::{Parent, x::{Y, Z as W},\n    b::Thing,\n};");
        cyclic_imports(&made_up(&[("top", "use crate::top::a::A;"), first, ("top::b::inner", text)]))
    };
    for text in ["use super::super::a::A;", "use crate::top::{a, c};", "fn f() { crate::top::a::g() }"] {
        assert_eq!(cycles(text), ["top::a -> top::b", "top::b -> top::a"], "{text}");
    }
    for text in [
        "use super::a::A;",
        "use crate::top::Parent;",
        "/// See [`crate::top::a`].",
        "#[cfg(test)]\nmod tests {\n    use crate::top::a;\n}",
        "#[cfg(test)]\npub mod sample {\n    use x;\n\n    use crate::top::a;\n}",
    ] {
        assert!(cycles(text).is_empty(), "{text}");
    }
}

#[test]
fn a_type_is_scattered_from_its_fourth_file_on() {
    let is_scattered = |fourth| {
        let first = ("top", "struct Big;\nimpl Big {}\nimpl Drop for Big {}");
        let others = [("top::a", "impl<'a, T: Into<u8>> Big<'a, T> {}"), ("top::b::c", "impl From<u8> for Big {}")];
        !scattered_types(&made_up(&[first, others[0], others[1], fourth])).is_empty()
    };
    assert!(is_scattered(("top::d", "impl super::Big {}")));
    assert!(!is_scattered(("other::d", "impl Big {}")));
    assert!(!is_scattered(("top::d", "impl From<Big> for Bigger {}")));
    assert!(!is_scattered(("top::d", "enum Big {}\nimpl Big {}")));
}
