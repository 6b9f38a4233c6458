//! Fills a chart's `charts` folder, as `helm dependency build` would.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde_json::Value;

use super::Chart;
use super::files::read_from;
use crate::base::version::{Range, Version};
use crate::source::need::{Need, Remote};
use crate::source::render::documents::parse_values;
use crate::source::tree::{clean, join};
use crate::source::{Result, SourceError};

/// A later one replaces an earlier one, as in Helm.
const LISTS: [&str; 2] = ["Chart.yaml", "requirements.yaml"];
const LOCKS: [&str; 2] = ["Chart.lock", "requirements.lock"];
const MAX_METADATA_BYTES: u64 = 1 << 20;

#[derive(Clone, PartialEq)]
struct Dependency {
    name: String,
    version: String,
    repository: String,
}

/// If a dependency is missing, all that have a repository are taken from there: local ones from the tree.
pub fn stage(chart: &mut Chart, pass_credentials: bool) -> Result<()> {
    let (wanted, folder) = (listed(chart, LISTS)?, join(chart.folder, "charts"));
    let present = if wanted.is_empty() { Vec::new() } else { subcharts(&chart.workspace.root.join(&folder)) };
    if wanted.iter().all(|it| present.iter().any(|(name, _)| *name == it.name)) {
        return Ok(());
    }
    let (locked, mut staged) = (listed(chart, LOCKS)?, Vec::new());
    for dependency in wanted.into_iter().filter(|it| !it.repository.is_empty()) {
        let dependency = dependency.locked_by(&locked);
        let is_vendored = |(name, path): &(String, PathBuf)| *name == dependency.name && path.is_dir();
        if staged.contains(&dependency) || present.iter().any(is_vendored) {
            continue;
        }
        present.iter().filter(|(name, _)| *name == dependency.name).for_each(|(_, stale)| _ = fs::remove_file(stale));
        let to = join(&folder, &format!("skiff-dependency-{}", staged.len()));
        if let Some(path) = dependency.repository.strip_prefix("file://") {
            copy_local(chart, &dependency, path, &to)?;
        } else {
            let Dependency { name, version, repository } = dependency.clone();
            let remote = Remote::Chart { repository, name, version, pass_credentials };
            chart.needs.push(Need { remote, otherwise: None, to: chart.workspace.root.join(to + ".tgz") });
        }
        staged.push(dependency);
    }
    Ok(())
}

impl Dependency {
    /// A lock that no longer fits the chart is passed over.
    fn locked_by(self, locked: &[Self]) -> Self {
        let fits = |it: &&Self| it.name == self.name && self.allows(&it.version);
        let version = locked.iter().find(fits).map_or(self.version.trim().trim_start_matches('='), |it| &it.version);
        Self { version: version.to_owned(), ..self }
    }

    fn allows(&self, version: &str) -> bool {
        let is_in_range =
            Range::parse(&self.version).zip(Version::parse(version)).map(|(it, found)| it.contains(&found));
        self.version.is_empty() || is_in_range.unwrap_or(self.version == version)
    }
}

fn listed(chart: &Chart, files: [&str; 2]) -> Result<Vec<Dependency>> {
    let mut dependencies = Vec::new();
    for file in files {
        let Some((path, bytes)) = read_from(chart.tree, chart.folder, file)?.pop() else { continue };
        let list = parse(&bytes).map_err(|error| error.during(path))?;
        let Some(entries) = field(&list, "dependencies").as_array() else { continue };
        let dependency = |entry| {
            let [name, version, repository] = ["name", "version", "repository"].map(|key| text(entry, key));
            Dependency { name, version, repository }
        };
        dependencies = entries.iter().map(dependency).collect();
        if let Some(Dependency { name, .. }) = dependencies.iter().find(|it| it.name.split('/').any(|it| it == "..")) {
            fail!("{file}: the dependency `{name}` must be a name, not a path");
        }
    }
    Ok(dependencies)
}

fn parse(bytes: &[u8]) -> Result<Value> {
    Ok(parse_values(bytes)?.into_iter().next().unwrap_or_default())
}

/// Helm matches keys in any case.
fn field<'a>(map: &'a Value, key: &str) -> &'a Value {
    let mut entries = map.as_object().into_iter().flatten();
    entries.find(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Value::Null, |(_, value)| value)
}

/// A version such as `1.2` is read as a number.
fn text(map: &Value, key: &str) -> String {
    match field(map, key) {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// The names of the charts in a `charts` folder, packed or not, with their paths.
fn subcharts(folder: &Path) -> Vec<(String, PathBuf)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| Some((text(&metadata(&path)?, "name"), path))).collect()
}

/// A chart's `Chart.yaml`.
fn metadata(chart: &Path) -> Option<Value> {
    if chart.is_dir() {
        return parse(&fs::read(chart.join("Chart.yaml")).ok()?).ok();
    }
    let mut archive = tar::Archive::new(GzDecoder::new(fs::File::open(chart).ok()?));
    let is_metadata = |path: &Path| path.ends_with("Chart.yaml") && path.iter().count() == 2;
    let entry =
        archive.entries().ok()?.map_while(|it| it.ok()).find(|it| it.path().is_ok_and(|it| is_metadata(&it)))?;
    let mut bytes = Vec::new();
    entry.take(MAX_METADATA_BYTES).read_to_end(&mut bytes).ok()?;
    parse(&bytes).ok()
}

fn copy_local(chart: &Chart, dependency: &Dependency, path: &str, to: &str) -> Result<()> {
    let refuse = |why: &str| SourceError::new(format!("the dependency at file://{path} {why}"));
    let inside = clean(&join(chart.folder, path)).filter(|_| !path.starts_with('/'));
    let inside = inside.ok_or_else(|| refuse("is outside the repository; give a path relative to the chart"))?;
    if !chart.workspace.copy_as(chart.tree, &inside, to)? {
        return Err(refuse("does not exist"));
    }
    let metadata =
        metadata(&chart.workspace.root.join(to)).ok_or_else(|| refuse("has no Chart.yaml that can be read"))?;
    // Helm would render a chart of another version, but without its condition and alias.
    match text(&metadata, "version") {
        found if dependency.allows(&found) => Ok(()),
        found => Err(refuse(&format!("has the version {found}, and {} is asked for", dependency.version))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_counts_only_while_it_fits() {
        let dependency =
            |version: &str| Dependency { name: "a".into(), version: version.into(), repository: "r".into() };
        for (wanted, locked, chosen) in
            [("1.x", "1.2.0", "1.2.0"), ("2.x", "1.2.0", "2.x"), ("=1.3.0", "1.2.0", "1.3.0")]
        {
            assert_eq!(dependency(wanted).locked_by(&[dependency(locked)]).version, chosen);
        }
    }
}
