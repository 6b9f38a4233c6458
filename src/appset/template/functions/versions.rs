//! Semantic versions.

use gotmpl::Value;

use super::Entry;
use super::args::{Args, Outcome, dict, flag, text};
use crate::appset::template::fault::Fault;
use crate::appset::template::value::Dict;
use crate::base::version::{Range, Version};

pub const FUNCTIONS: &[Entry] = &[("semver", 1, parts), ("semverCompare", 2, compare)];

fn version(written: &str) -> Result<Version, Fault> {
    Version::parse(written).ok_or_else(|| Fault::Failed("invalid semantic version; write it like 1.2.3".into()))
}

fn compare(args: Args) -> Outcome {
    let range = Range::parse(args.text(0)?)
        .ok_or_else(|| Fault::Failed("invalid version range; write it like >=1.2.3".into()))?;
    flag(range.contains(&version(args.text(1)?)?))
}

fn parts(args: Args) -> Outcome {
    let original = args.text(0)?;
    version(original)?;
    let (release, metadata) = original.split_once('+').unwrap_or((original, ""));
    let (core, prerelease) = release.split_once('-').unwrap_or((release, ""));
    let mut numbers = core.trim_start_matches('v').split('.').map(|number| number.parse().unwrap_or(0));
    let mut fields = Dict::new();
    for name in ["Major", "Minor", "Patch"] {
        fields.insert(name.into(), Value::Int(numbers.next().unwrap_or(0)));
    }
    for (name, part) in [("Prerelease", prerelease), ("Metadata", metadata), ("Original", original)] {
        fields.insert(name.into(), text(part)?);
    }
    dict(fields)
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn versions_are_compared_and_split() {
        check(r#"list (semverCompare ">=1.28" "v1.30.2") (semverCompare "^1.2" "2.0.0")"#, "[true false]");
        check(r#"list (semver "v1.2-rc.1+x").Minor (semver "v1.2-rc.1+x").Prerelease"#, "[2 rc.1]");
    }
}
