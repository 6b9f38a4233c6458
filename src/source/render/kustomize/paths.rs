//! What a kustomization names, and whether it may.

use serde_json::Value;

use super::file::fold;
use crate::base::Digest;
use crate::source::need::Remote;
use crate::source::render::is_web;
use crate::source::tree::{clean, join};
use crate::source::{Result, SourceError};

/// The fields, in lower case, that hold only paths or URLs of files.
const PATH_FIELDS: [&str; 8] =
    ["path", "env", "envs", "crds", "configurations", "targetfilepath", "valuesfile", "additionalvaluesfiles"];

/// Where a name leads.
#[derive(Debug, PartialEq, Eq)]
pub enum Location {
    /// A clean path from the repository's root.
    Local(String),
    Remote,
}

/// Resolves a name as seen from `folder`, and refuses one that leads to this machine's files.
pub fn locate(folder: &str, name: &str) -> Result<Location> {
    let lower = name.to_lowercase();
    let address = lower.trim_start_matches("git::");
    let has_user = address.split('/').next().is_some_and(|start| start.contains('@') && !start.starts_with('.'));
    let is_scp = has_user && (address.contains(':') || address.starts_with("git@"));
    if is_scp
        || ["https://", "http://", "ssh://", "github.com/", "github.com:"].iter().any(|it| address.starts_with(it))
    {
        if address.split('/').any(|part| part == "..") {
            fail!("a remote address must not contain `..`");
        }
        return Ok(Location::Remote);
    }
    let refuse = |why: &str| SourceError::new(format!("{name} {why}; use a relative path within the repository"));
    if name.starts_with('/') || address.contains("://") {
        return Err(refuse("is absolute"));
    }
    clean(&join(folder, name)).map(Location::Local).ok_or_else(|| refuse("leaves the repository"))
}

/// The way from one folder of the repository to another.
pub fn relative(from: &str, to: &str) -> String {
    let depth = from.split('/').filter(|name| !name.is_empty()).count();
    format!("./{}{to}", "../".repeat(depth))
}

/// The name under which a download lies beside the kustomization that names it.
pub fn download_name(address: &str) -> String {
    format!(".skiff-remote-{}", Digest::of(address))
}

/// The files and charts named by a kustomization, or by the configuration of a built-in plugin.
#[derive(Default)]
pub struct Named {
    folder: String,
    pub files: Vec<String>,
    /// The URLs of files. The configuration now has their [`download_name`]s.
    pub urls: Vec<String>,
    /// Where Kustomize looks for each chart, and where the chart comes from if it is not there.
    pub charts: Vec<(String, Option<Remote>)>,
    chart_homes: Vec<String>,
}

impl Named {
    /// Looks through the fields that can hold a path, apart from those that list resources and plugins.
    pub fn by(folder: &str, config: &mut Value) -> Result<Self> {
        let mut named = Self { folder: folder.to_owned(), ..Self::default() };
        let is_chart = config["kind"] == "HelmChartInflationGenerator";
        named.visit(config, is_chart)?;
        if named.chart_homes.is_empty() {
            named.chart_homes.push("charts".into());
        }
        let in_homes = |(path, remote): &(String, Option<Remote>)| {
            named.chart_homes.iter().map(|home| (join(home, path), remote.clone())).collect::<Vec<_>>()
        };
        named.charts = named.charts.iter().flat_map(in_homes).collect();
        Ok(named)
    }

    fn visit(&mut self, value: &mut Value, is_chart: bool) -> Result<()> {
        if let Value::Array(items) = value {
            return items.iter_mut().try_for_each(|item| self.visit(item, is_chart));
        }
        if is_chart {
            self.chart(value)?;
        }
        for (key, inner) in value.as_object_mut().into_iter().flatten() {
            match fold(key).as_str() {
                field if PATH_FIELDS.contains(&field) => texts(inner).for_each(|text| self.file(text)),
                "files" => texts(inner).for_each(|text| self.keyed_file(text)),
                "paths" | "patchesstrategicmerge" => {
                    let folder = self.folder.clone();
                    texts(inner).filter(|text| !is_inline(&folder, text)).for_each(|text| self.file(text));
                }
                "patches" | "patchesjson6902" | "replacements" | "openapi" | "configmapgenerator"
                | "secretgenerator" | "helmglobals" | "targets" => self.visit(inner, false)?,
                "helmcharts" => self.visit(inner, true)?,
                "charthome" => self.chart_homes.extend(texts(inner).map(|text| text.clone())),
                // Helm runs the plugins that it finds in its configuration folder.
                "confighome" => fail!("configHome could make Helm run programs; remove it"),
                "helmchartinflationgenerator" => fail!("helmChartInflationGenerator is not supported; use helmCharts"),
                field if is_chart => texts(inner).try_for_each(|text| check_chart_field(field, text))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn file(&mut self, name: &mut String) {
        if is_web(name) {
            self.urls.push(std::mem::replace(name, download_name(name)));
        } else {
            self.files.push(name.clone());
        }
    }

    /// `key=path`, or a path whose last name is the key.
    fn keyed_file(&mut self, entry: &mut String) {
        let (key, path) = match entry.split_once('=') {
            Some(keyed) if !is_web(entry) => keyed,
            _ => (entry.rsplit('/').next().unwrap_or_default(), entry.as_str()),
        };
        let (key, mut path, is_remote) = (key.to_owned(), path.to_owned(), is_web(path));
        self.file(&mut path);
        if is_remote {
            *entry = format!("{key}={path}");
        }
    }

    fn chart(&mut self, entry: &Value) -> Result<()> {
        let field = |wanted: &str| {
            let mut values = entry.as_object().into_iter().flatten().filter(|(key, _)| fold(key) == wanted);
            match (values.next(), values.next()) {
                (_, Some(_)) => Err(SourceError::new(format!("helmCharts: {wanted} is given twice"))),
                (Some((_, Value::Number(number))), _) => Ok(number.to_string()),
                (first, _) => Ok(first.and_then(|(_, it)| it.as_str()).unwrap_or_default().to_owned()),
            }
        };
        let (name, version, repository) = (field("name")?, field("version")?, field("repo")?);
        let path =
            if version.is_empty() || repository.is_empty() { name.clone() } else { format!("{name}-{version}/{name}") };
        if !name.is_empty() {
            let is_pulled = !repository.is_empty();
            let remote = Remote::Chart { repository, name, version, pass_credentials: false };
            self.charts.push((path, is_pulled.then_some(remote)));
        }
        Ok(())
    }
}

fn check_chart_field(field: &str, text: &str) -> Result<()> {
    let climbs = text.starts_with('/') || text.split('/').any(|name| name == "..");
    match field {
        "name" | "releasename" | "version" if climbs || text.starts_with('-') => {
            fail!("helmCharts: `{text}` is not a valid name or version")
        }
        "nametemplate" if text.contains("{{") => fail!("helmCharts: nameTemplate must be a plain name"),
        "repo" if !is_web(text) && !text.starts_with("oci://") => {
            fail!("helmCharts: repo must start with https://, http:// or oci://")
        }
        _ => Ok(()),
    }
}

/// Whether an entry that may be a path is YAML instead. Kustomize tries both, so it must be harmless as a path too.
pub fn is_inline(folder: &str, text: &str) -> bool {
    let stays_inside = !text.starts_with('/') && clean(&join(folder, text)).is_some();
    (text.contains('\n') || text.starts_with('{')) && text.contains("kind") && stays_inside
}

fn texts(value: &mut Value) -> impl Iterator<Item = &mut String> {
    let items = match value {
        Value::Array(items) => items.as_mut_slice(),
        one => std::slice::from_mut(one),
    };
    items.iter_mut().filter_map(|item| match item {
        Value::String(text) if !text.is_empty() => Some(text),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_in_the_repository_or_remote_or_refused() {
        assert_eq!(locate("a/b", "../c").unwrap(), Location::Local("a/c".into()));
        for name in ["https://example.com/r//d?ref=v1", "git@example.com:o/r", "github.com/o/r"] {
            assert_eq!(locate("a", name).unwrap(), Location::Remote, "{name}");
        }
        for name in ["/x", "../../x", "file:///x", "git::FILE:///x", "https://example.com/o/r/../x"] {
            assert!(locate("a", name).is_err(), "{name}");
        }
    }

    #[test]
    fn paths_are_found_under_any_spelling_of_a_field() {
        let mut config = json!({
            "SecretGenerator": [{"FILES": ["key=a", "https://example.com/b.json"], "literals": ["b=c"]}],
            "helmGlobals": {"chartHome": "../charts"},
            "helmCharts": [{"name": "web", "valuesFile": "v", "valuesInline": {"path": "/"}}],
        });
        let named = Named::by("app", &mut config).unwrap();
        assert_eq!(named.files, ["a", "v"]);
        assert_eq!(named.charts[0].0, "../charts/web");
        assert_eq!(named.urls, ["https://example.com/b.json"]);
        assert_eq!(config["SecretGenerator"][0]["FILES"][1], format!("b.json={}", download_name(&named.urls[0])));
    }
}
