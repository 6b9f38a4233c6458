//! Lists. `slice` is Go's own, which covers Sprig's.

use std::collections::HashSet;

use gotmpl::Value;

use super::args::{Args, Outcome, flag, identity, list, printed_items, texts};
use super::{ANY, Entry};
use crate::appset::template::fault::Fault;

pub const FUNCTIONS: &[Entry] = &[
    ("list", ANY, |a| copy(a.0)),
    ("tuple", ANY, |a| copy(a.0)),
    ("first", 1, |a| Ok(a.list(0)?.first().cloned().unwrap_or(Value::Nil))),
    ("last", 1, |a| Ok(a.list(0)?.last().cloned().unwrap_or(Value::Nil))),
    ("rest", 1, |a| copy(a.list(0)?.iter().skip(1))),
    ("initial", 1, |a| copy(a.list(0)?.iter().rev().skip(1).rev())),
    ("append", 2, append),
    ("push", 2, append),
    ("prepend", 2, |a| copy([a.any(1)?].into_iter().chain(a.list(0)?))),
    ("concat", ANY, |a| copy((0..a.0.len()).map(|i| a.list(i)).collect::<Result<Vec<_>, _>>()?.into_iter().flatten())),
    ("reverse", 1, |a| copy(a.list(0)?.iter().rev())),
    ("compact", 1, |a| copy(a.list(0)?.iter().filter(|item| item.is_truthy()))),
    ("uniq", 1, uniq),
    ("without", ANY, without),
    ("has", 2, has),
    ("chunk", 2, chunk),
    ("sortAlpha", 1, sort),
];

fn copy<'a>(items: impl IntoIterator<Item = &'a Value>) -> Outcome {
    list(items.into_iter().cloned())
}

fn append(args: Args) -> Outcome {
    copy(args.list(0)?.iter().chain([args.any(1)?]))
}

fn uniq(args: Args) -> Outcome {
    let mut seen = HashSet::new();
    copy(args.list(0)?.iter().filter(|item| seen.insert(identity(item))))
}

fn without(args: Args) -> Outcome {
    let unwanted: HashSet<_> = args.rest(1).iter().map(identity).collect();
    copy(args.list(0)?.iter().filter(|item| !unwanted.contains(&identity(item))))
}

fn has(args: Args) -> Outcome {
    let wanted = identity(args.any(0)?);
    flag(!matches!(args.any(1)?, Value::Nil) && args.list(1)?.iter().any(|item| identity(item) == wanted))
}

fn chunk(args: Args) -> Outcome {
    match args.size(0)? {
        0 => Err(Fault::Failed("the size must be at least 1".into())),
        size => list(args.list(1)?.chunks(size).map(|items| Value::List(items.into()))),
    }
}

fn sort(args: Args) -> Outcome {
    let mut items = printed_items(args.any(0)?);
    items.sort();
    texts(items)
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn lists_are_picked_apart_and_combined() {
        check(
            r#"list (first .hosts) (last .hosts) (rest .hosts) (initial .hosts) (has "a" .hosts)"#,
            "[a b [b] [a] true]",
        );
        check(r#"concat .hosts (list "" "a" "c") | compact | uniq | reverse | chunk 2"#, "[[c b] [a]]");
        check(r#"without (prepend (mustAppend .hosts "c") "z") "b" | sortAlpha"#, "[a c z]");
    }
}
