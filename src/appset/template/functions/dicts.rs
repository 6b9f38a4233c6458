//! Maps. The functions that change one return a copy, which `prepare` assigns to its variable.

use std::collections::HashSet;
use std::sync::Arc;

use gotmpl::Value;

use super::args::{Args, Outcome, dict, flag, list, printed, text, texts};
use super::{ANY, Entry};
use crate::appset::template::fault::Fault;
use crate::appset::template::value::Dict;

pub const FUNCTIONS: &[Entry] = &[
    ("dict", ANY, from_pairs),
    ("get", 2, |a| a.dict(0)?.get(a.text(1)?).cloned().map_or_else(|| text(""), Ok)),
    ("hasKey", 2, |a| flag(a.dict(0)?.contains_key(a.text(1)?))),
    ("set", 3, set),
    ("unset", 2, |a| select(a, false)),
    ("pick", ANY, |a| select(a, true)),
    ("omit", ANY, |a| select(a, false)),
    ("keys", ANY, |a| texts(a.dicts(0)?.into_iter().flat_map(Dict::keys))),
    ("values", 1, |a| list(a.dict(0)?.values().cloned())),
    ("pluck", ANY, pluck),
    ("dig", ANY, dig),
    ("merge", ANY, |a| merge(a, false)),
    ("mergeOverwrite", ANY, |a| merge(a, true)),
    ("deepCopy", 1, |a| a.any(0).cloned()),
];

fn from_pairs(args: Args) -> Outcome {
    let mut entries = Dict::new();
    for pair in args.0.chunks(2).map(Args) {
        entries.insert(pair.any(0)?.to_string().into(), pair.any(1).cloned().or_else(|_| text(""))?);
    }
    dict(entries)
}

fn set(args: Args) -> Outcome {
    let mut entries = args.dict(0)?.clone();
    entries.insert(args.text(1)?.into(), args.any(2)?.clone());
    dict(entries)
}

fn select(args: Args, keep_named: bool) -> Outcome {
    let named: HashSet<_> = printed(args.rest(1)).into_iter().collect();
    let mut entries = args.dict(0)?.clone();
    entries.retain(|key, _| named.contains(&**key) == keep_named);
    dict(entries)
}

fn pluck(args: Args) -> Outcome {
    let key = args.text(0)?;
    list(args.dicts(1)?.into_iter().filter_map(|entries| entries.get(key).cloned()))
}

fn dig(args: Args) -> Outcome {
    let [_, .., fallback, root] = args.0 else {
        return Err(Fault::Failed("it needs keys, a default and a map".into()));
    };
    let mut found = root;
    for index in 0..args.0.len() - 2 {
        let key = args.text(index)?;
        let Value::Map(entries) = found else {
            return Err(Fault::Failed(format!("cannot look for {key:?} in a value of type {}", found.type_name())));
        };
        let Some(inner) = entries.get(key) else { return Ok(fallback.clone()) };
        found = inner;
    }
    Ok(found.clone())
}

fn merge(args: Args, overwrite: bool) -> Outcome {
    let mut merged = args.dict(0)?.clone();
    for source in args.dicts(1)? {
        merge_into(&mut merged, source, overwrite);
    }
    dict(merged)
}

fn merge_into(target: &mut Dict, source: &Dict, overwrite: bool) {
    for (key, new) in source {
        match (target.entry(Arc::clone(key)).or_insert(Value::Nil), new) {
            (Value::Map(old), Value::Map(new)) => merge_into(Arc::make_mut(old), new, overwrite),
            (old, _) if overwrite || !old.is_truthy() => *old = new.clone(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn maps_are_read_and_merged() {
        check(
            r#"list (dig "chart" "name" "none" .) (dig "chart" "repo" "none" .) (keys .chart) (pluck "name" . .chart)"#,
            "[web none [name] [blog web]]",
        );
        check(r#"merge (dict "a" 1 "b" "") (dict "a" 2 "b" 3)"#, "map[a:1 b:3]");
        check(r#"mergeOverwrite (dict "m" (dict "a" 1 "b" 1)) (dict "m" (dict "a" 2))"#, "map[m:map[a:2 b:1]]");
        check(r#"list (pick . "name") (omit .chart "name") (hasKey .absent "x")"#, "[map[name:blog] map[] false]");
    }
}
