//! Versions and ranges as Helm and Argo CD write them: `1.*`, `~1.2`, `>=1.0.0-0, <2`, `1 - 3 || ^5`.

use std::cmp::Ordering;

use semver::Prerelease;

/// Ordered by precedence: a prerelease comes before its release.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: Prerelease,
}

impl Version {
    /// A leading `v` is allowed, and missing numbers are zero.
    pub fn parse(text: &str) -> Option<Self> {
        Pattern::parse(text).filter(|pattern| !pattern.has_wildcard).map(|pattern| pattern.lowest)
    }
}

/// A version of which only the first numbers may be given.
struct Pattern {
    lowest: Version,
    given: usize,
    has_wildcard: bool,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let text = text.split_once('+').map_or(text, |(version, _build)| version);
        let (core, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let lowest = Version { numbers: [0; 3], prerelease: Prerelease::new(prerelease).ok()? };
        let mut pattern = Self { lowest, given: 0, has_wildcard: false };
        for (index, part) in core.split('.').enumerate() {
            let slot = pattern.lowest.numbers.get_mut(index)?;
            if matches!(part, "*" | "x" | "X") {
                pattern.has_wildcard = true;
                continue;
            }
            let number = part.parse().ok()?;
            if !pattern.has_wildcard {
                (*slot, pattern.given) = (number, index + 1);
            }
        }
        Some(pattern)
    }

    /// Whether `version` is below, among or above the versions that this pattern matches.
    fn compare(&self, version: &Version) -> Ordering {
        if self.given == 3 || *version < self.lowest {
            return version.cmp(&self.lowest);
        }
        version.numbers[..self.given].cmp(&self.lowest.numbers[..self.given])
    }

    /// Whether `version` is no lower, and has the same first numbers.
    fn leads_to(&self, version: &Version, fixed: usize) -> bool {
        let fixed = fixed.min(self.given);
        *version >= self.lowest && version.numbers[..fixed] == self.lowest.numbers[..fixed]
    }
}

type Test = fn(&Pattern, &Version) -> bool;

fn test_for(operator: &str) -> Option<Test> {
    let test: Test = match operator {
        "" | "=" => |bound, version| bound.compare(version).is_eq(),
        "!=" => |bound, version| bound.compare(version).is_ne(),
        ">" => |bound, version| bound.compare(version).is_gt(),
        "<" => |bound, version| bound.compare(version).is_lt(),
        ">=" | "=>" => |bound, version| bound.compare(version).is_ge(),
        "<=" | "=<" => |bound, version| bound.compare(version).is_le(),
        "~" | "~>" => |bound, version| bound.leads_to(version, 2),
        "^" => |bound, version| {
            let zeros = bound.lowest.numbers.iter().take_while(|number| **number == 0).count();
            bound.leads_to(version, zeros + 1)
        },
        _ => return None,
    };
    Some(test)
}

/// Alternatives, each of them bounds that must all hold.
pub struct Range(Vec<Vec<(Test, Pattern)>>);

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(bounds).collect::<Option<_>>().map(Self)
    }

    /// A prerelease is in range only where a bound names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            (version.prerelease.is_empty() || bounds.iter().any(|(_, bound)| !bound.lowest.prerelease.is_empty()))
                && bounds.iter().all(|(test, bound)| test(bound, version))
        })
    }
}

fn bounds(text: &str) -> Option<Vec<(Test, Pattern)>> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
    let mut bounds = Vec::new();
    while let Some(word) = words.next() {
        let version = word.trim_start_matches(['=', '!', '<', '>', '~', '^']);
        let operator = word.strip_suffix(version)?;
        let version = Pattern::parse(if version.is_empty() { words.next()? } else { version })?;
        if operator.is_empty() && words.next_if_eq(&"-").is_some() {
            bounds.push((test_for(">=")?, version));
            bounds.push((test_for("<=")?, Pattern::parse(words.next()?)?));
        } else {
            bounds.push((test_for(operator)?, version));
        }
    }
    (!bounds.is_empty()).then_some(bounds)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn holds(range: &str, version: &str) -> bool {
        Range::parse(range).unwrap().contains(&Version::parse(version).unwrap())
    }

    #[test]
    fn each_operator_has_its_edge() {
        for (range, inside, outside) in [
            ("1.*", "v1.10.0", "2.0.0"),
            ("v1.x", "1", "1.1.0-rc.1"),
            ("*", "0.0.1", "1.0.0-rc.1"),
            (">0.5.0,<0.7.0", "0.6.9", "0.7.0"),
            (">= 1.0.0-0 < 2", "1.1.0-rc.1", "0.9.0"),
            (">1.2", "1.3.0", "1.2.9"),
            ("<=1.2", "1.2.9+build", "1.3.0"),
            ("!=1.2.x", "1.3.0", "1.2.5"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("~1", "1.9.0", "2.0.0"),
            ("^1.2", "1.9.0", "1.1.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("1.2 - 1.4 || 3.x", "1.4.9", "2.0.0"),
        ] {
            assert!(holds(range, inside) && !holds(range, outside), "{range}");
        }
    }

    #[test]
    fn names_are_no_ranges_and_wildcards_are_no_versions() {
        for name in ["", "main", "release-1.x", "1.2.3.4", ">", "1 -", "<>1", "1 ||"] {
            assert!(Range::parse(name).is_none(), "{name}");
        }
        assert_eq!(Version::parse("1.x"), None);
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_release_is_below_at_or_above_any_bound(
            bound in r"[0-2](\.[0-2x]){0,2}",
            version in r"[0-2](\.[0-2]){2}",
        ) {
            let places = ["<", "=", ">"].map(|operator| holds(&format!("{operator}{bound}"), &version));
            prop_assert_eq!(places.iter().filter(|held| **held).count(), 1);
        }
    }
}
