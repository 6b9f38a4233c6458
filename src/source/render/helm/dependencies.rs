//! Fills a chart's `charts` folder with `helm dependency build`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::files::read_from;
use super::{Chart, repositories};
use crate::manifest::yaml;
use crate::source::tree::{clean, join};
use crate::source::{Result, SourceError};

/// Helm follows the repositories of a lock file too, so those are checked like the chart's own.
const LISTS: [&str; 4] = ["Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock"];

/// Copies the local dependencies from the tree, and has Helm fetch the rest.
pub fn build(chart: &mut Chart, pass_credentials: bool) -> Result<()> {
    let (mut places, mut has_range, mut is_locked) = (BTreeSet::new(), false, false);
    for file in LISTS {
        let Some(list) = read(chart, file).map_err(|error| error.during(join(chart.folder, file)))? else { continue };
        is_locked |= file.ends_with(".lock");
        for dependency in fields(&list, "dependencies").filter_map(Value::as_array).flatten() {
            if let Some(name) = texts(dependency, "name").find(|name| name.split('/').any(|part| part == "..")) {
                return Err(SourceError::new(format!("{file}: the dependency `{name}` must be a name, not a path")));
            }
            for place in texts(dependency, "repository").filter(|place| !place.is_empty()) {
                has_range |= !place.starts_with("file://") && !texts(dependency, "version").any(is_exact);
                places.insert(place.to_owned());
            }
        }
    }
    chart.is_unpinned |= has_range && !is_locked;
    let mut remote = Vec::new();
    for place in &places {
        match place.strip_prefix("file://") {
            Some(path) => copy_local(chart, path)?,
            None => remote.push(place.as_str()),
        }
    }
    let mut command = chart.helm(&["dependency", "build"]);
    repositories::configure(chart, &mut command, &remote, pass_credentials)?;
    chart.run(command).map(drop).map_err(|error| error.during("fetching the chart's dependencies"))
}

fn read(chart: &Chart, file: &str) -> Result<Option<Value>> {
    let Some((_, bytes)) = read_from(chart.tree, chart.folder, file)?.pop() else { return Ok(None) };
    let text = yaml::decode(&bytes).map_err(|error| SourceError::new(error.to_string()))?;
    yaml::parse(&text).map(Some).map_err(|error| SourceError::new(error.to_string()))
}

/// Helm matches keys in any case, by Unicode's folding.
fn fields<'a>(map: &'a Value, key: &'static str) -> impl Iterator<Item = &'a Value> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter(move |(name, _)| name.to_uppercase().eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn texts<'a>(map: &'a Value, key: &'static str) -> impl Iterator<Item = &'a str> {
    fields(map, key).filter_map(Value::as_str)
}

fn is_exact(version: &str) -> bool {
    semver::Version::parse(version.trim_start_matches(['=', 'v'])).is_ok()
}

fn copy_local(chart: &Chart, path: &str) -> Result<()> {
    let refuse = |why: &str| SourceError::new(format!("the dependency at file://{path} {why}"));
    let inside = clean(&join(chart.folder, path)).filter(|_| !path.starts_with('/'));
    let inside = inside.ok_or_else(|| refuse("is outside the repository; give a path relative to the chart"))?;
    let is_copied = std::path::Path::new(&inside).starts_with(chart.folder);
    if is_copied || chart.workspace.copy(chart.tree, &inside)? { Ok(()) } else { Err(refuse("does not exist")) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_found_in_every_spelling_that_helm_reads() {
        let dependency = json!({"Repository": "a", "repoſitory": "b", "name": "c"});
        assert_eq!(texts(&dependency, "repository").collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn only_a_whole_version_is_exact() {
        assert!(["1.2.3", "v1.2.3-rc.1"].into_iter().all(is_exact));
        assert!(!["1.2", "1.x", "^1.2.3", ""].into_iter().any(is_exact));
    }
}
