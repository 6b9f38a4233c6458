//! Paths with slashes, as text only.

use super::Entry;
use super::args::{Args, Outcome, flag, text};

pub const FUNCTIONS: &[Entry] = &[
    ("base", 1, base),
    ("osBase", 1, base),
    ("dir", 1, dir),
    ("osDir", 1, dir),
    ("ext", 1, ext),
    ("osExt", 1, ext),
    ("clean", 1, |a| clean(a.text(0)?)),
    ("osClean", 1, |a| clean(a.text(0)?)),
    ("isAbs", 1, |a| flag(a.text(0)?.starts_with('/'))),
    ("osIsAbs", 1, |a| flag(a.text(0)?.starts_with('/'))),
];

fn base(args: Args) -> Outcome {
    let path = args.text(0)?;
    text(path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" }))
}

fn dir(args: Args) -> Outcome {
    clean(args.text(0)?.trim_end_matches(|letter: char| letter != '/'))
}

fn ext(args: Args) -> Outcome {
    let name = args.text(0)?.rsplit('/').next().unwrap_or_default();
    text(name.rfind('.').and_then(|dot| name.get(dot..)).unwrap_or_default())
}

fn clean(path: &str) -> Outcome {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else if part != ".." || root.is_empty() {
            parts.push(part);
        }
    }
    if root.is_empty() && parts.is_empty() { text(".") } else { text(format!("{root}{}", parts.join("/"))) }
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn paths_split_as_in_go() {
        check(r#"list (base "a/b/") (base "") (dir "a/b/c") (dir "a") (ext "a.b/c.tar.gz")"#, "[b . a/b . .gz]");
        check(r#"list (clean "a//b/../../../c") (clean "/../a/.") (isAbs "/a")"#, "[../c /a true]");
    }
}
