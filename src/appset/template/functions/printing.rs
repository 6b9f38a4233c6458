//! Go's own printing functions, which come through here so that their results are limited too.

use gotmpl::Value;

use super::args::{Args, Outcome, dict, printed, text};
use super::{ANY, Entry};
use crate::appset::template::budget::{check_size, weigh};
use crate::appset::template::fault::Fault;

const MAX_VERBS: usize = 256;

pub const FUNCTIONS: &[Entry] = &[
    ("print", ANY, |a| built_in("print", a.0)),
    ("println", ANY, |a| built_in("println", a.0)),
    ("printf", ANY, printf),
    ("html", 1, |a| built_in("html", a.0)),
    ("js", 1, |a| built_in("js", a.0)),
    ("urlquery", 1, |a| built_in("urlquery", a.0)),
    ("quote", ANY, quote),
];

/// The interpreter offers its functions only to templates.
fn built_in(name: &str, args: &[Value]) -> Outcome {
    let keys: Vec<_> = (0..args.len()).map(|index| format!("a{index}")).collect();
    let data = dict(keys.iter().map(|key| key.as_str().into()).zip(args.iter().cloned()).collect())?;
    let fields: String = keys.iter().flat_map(|key| [" .", key.as_str()]).collect();
    let action = ["{{", name, &fields, "}}"].concat();
    text(gotmpl::execute(&action, &data).map_err(|error| Fault::Failed(error.to_string()))?)
}

/// Each verb can pad to 64 KiB, and `%[1]s` can repeat an argument.
fn printf(args: Args) -> Outcome {
    let format = args.text(0)?;
    if format.matches('%').count() > MAX_VERBS {
        return Err(Fault::Limit("the format", MAX_VERBS, "verbs"));
    }
    check_size(format.matches('[').count().min(MAX_VERBS) * weigh(args.rest(1))?)?;
    built_in("printf", args.0)
}

fn quote(args: Args) -> Outcome {
    let mut quoted = Vec::new();
    for item in printed(args.0) {
        quoted.push(built_in("printf", &[text("%q")?, text(item)?])?.to_string());
    }
    text(quoted.join(" "))
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn values_print_as_in_go() {
        check(r#"printf "%s-%03d-%v" .name 7 .replicas"#, "blog-007-2");
        check(r#"quote .replicas nil "a\"b""#, r#""2" "a\"b""#);
        check(r#"print (urlquery "a&b") (html "<")"#, "a%26b&lt;");
    }
}
