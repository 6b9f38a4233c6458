//! What a kustomization names, and whether it may.

use serde_json::Value;

use super::file::fold;
use crate::source::tree::{clean, join};
use crate::source::{Result, SourceError};

/// Where a name leads.
#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    /// A clean path from the repository's root.
    Local(String),
    Remote,
}

/// Resolves a name as seen from `folder`, and refuses one that leads to this machine's files.
pub fn locate(folder: &str, name: &str) -> Result<Place> {
    let lower = name.to_lowercase();
    let address = lower.trim_start_matches("git::");
    let has_user = address.split('/').next().is_some_and(|start| start.contains('@') && !start.starts_with('.'));
    let is_scp = has_user && (address.contains(':') || address.starts_with("git@"));
    if is_scp
        || ["https://", "http://", "ssh://", "github.com/", "github.com:"].iter().any(|it| address.starts_with(it))
    {
        // Kustomize hands the ref to `git fetch` as it is.
        if address.contains("=-") || address.contains("=%2d") {
            return Err(SourceError::new("the ref of a remote base must not start with a dash"));
        }
        // Kustomize first tries the address as a path.
        if address.split('/').any(|part| part == "..") {
            return Err(SourceError::new("a remote address must not contain `..`"));
        }
        return Ok(Place::Remote);
    }
    let refuse = |why: &str| SourceError::new(format!("{name} {why}; use a relative path within the repository"));
    if name.starts_with('/') || address.contains("://") {
        return Err(refuse("is absolute"));
    }
    clean(&join(folder, name)).map(Place::Local).ok_or_else(|| refuse("leaves the repository"))
}

/// The way from one folder of the repository to another.
pub fn relative(from: &str, to: &str) -> String {
    let depth = from.split('/').filter(|name| !name.is_empty()).count();
    format!("./{}{to}", "../".repeat(depth))
}

/// The files and charts named by a kustomization, or by the configuration of a built-in plugin.
#[derive(Default)]
pub struct Named {
    folder: String,
    pub files: Vec<String>,
    pub has_charts: bool,
    pub pulls_charts: bool,
    chart_homes: Vec<String>,
    chart_names: Vec<String>,
}

impl Named {
    /// Looks through the fields that can hold a path, apart from those that list resources and plugins.
    pub fn by(folder: &str, config: &Value) -> Result<Self> {
        let mut named = Self { folder: folder.to_owned(), ..Self::default() };
        named.visit(config, has_kind(config, "HelmChartInflationGenerator"))?;
        if named.chart_homes.is_empty() {
            named.chart_homes.push("charts".into());
        }
        for home in &named.chart_homes {
            named.files.extend(named.chart_names.iter().map(|name| join(home, name)));
        }
        Ok(named)
    }

    fn visit(&mut self, value: &Value, is_chart: bool) -> Result<()> {
        if let Value::Array(items) = value {
            return items.iter().try_for_each(|item| self.visit(item, is_chart));
        }
        self.has_charts |= is_chart;
        for (key, inner) in value.as_object().into_iter().flatten() {
            match fold(key).as_str() {
                "path"
                | "env"
                | "envs"
                | "crds"
                | "configurations"
                | "targetfilepath"
                | "valuesfile"
                | "additionalvaluesfiles" => self.files.extend(texts(inner).map(str::to_owned)),
                "files" => {
                    let paths = texts(inner).map(|text| text.split_once('=').map_or(text, |(_, path)| path));
                    self.files.extend(paths.map(str::to_owned));
                }
                "paths" | "patchesstrategicmerge" => {
                    self.files.extend(texts(inner).filter(|text| !is_inline(&self.folder, text)).map(str::to_owned));
                }
                "patches" | "patchesjson6902" | "replacements" | "openapi" | "configmapgenerator"
                | "secretgenerator" | "helmglobals" | "targets" => self.visit(inner, false)?,
                "helmcharts" => self.visit(inner, true)?,
                "charthome" => self.chart_homes.extend(texts(inner).map(str::to_owned)),
                // Helm runs the plugins that it finds in its configuration folder.
                "confighome" => return Err(SourceError::new("configHome could make Helm run programs; remove it")),
                "helmchartinflationgenerator" => {
                    return Err(SourceError::new("helmChartInflationGenerator is not supported; use helmCharts"));
                }
                field if is_chart => texts(inner).try_for_each(|text| self.chart_field(field, text))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn chart_field(&mut self, field: &str, text: &str) -> Result<()> {
        let is_web = ["https://", "http://", "oci://"].iter().any(|scheme| text.starts_with(scheme));
        let climbs = text.starts_with('/') || text.split('/').any(|name| name == "..");
        match field {
            "name" | "releasename" | "version" if climbs || text.starts_with('-') => {
                return Err(SourceError::new(format!("helmCharts: `{text}` is not a valid name or version")));
            }
            "nametemplate" if text.contains("{{") => {
                return Err(SourceError::new("helmCharts: nameTemplate must be a plain name"));
            }
            "name" => self.chart_names.push(text.to_owned()),
            "repo" if is_web => self.pulls_charts = true,
            "repo" => return Err(SourceError::new("helmCharts: repo must start with https://, http:// or oci://")),
            _ => {}
        }
        Ok(())
    }
}

/// Whether an entry that may be a path is YAML instead. Kustomize tries both, so it must be harmless as a path too.
pub fn is_inline(folder: &str, text: &str) -> bool {
    let stays_inside = !text.starts_with('/') && clean(&join(folder, text)).is_some();
    (text.contains('\n') || text.starts_with('{')) && text.contains("kind") && stays_inside
}

fn has_kind(config: &Value, kind: &str) -> bool {
    config.get("kind").is_some_and(|stated| stated == kind)
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_in_the_repository_or_remote_or_refused() {
        assert_eq!(locate("a/b", "../c").unwrap(), Place::Local("a/c".into()));
        for name in ["https://example.com/r//d?ref=v1", "git@example.com:o/r", "github.com/o/r"] {
            assert_eq!(locate("a", name).unwrap(), Place::Remote, "{name}");
        }
        for name in ["/x", "../../x", "file:///x", "git::FILE:///x", "https://example.com/r?ref=--x"] {
            assert!(locate("a", name).is_err(), "{name}");
        }
    }

    #[test]
    fn paths_are_found_under_any_spelling_of_a_field() {
        let config = json!({
            "SecretGenerator": [{"FILES": ["key=a"], "literals": ["b=c"]}],
            "helmGlobals": {"chartHome": "../charts"},
            "helmCharts": [{"name": "web", "valuesFile": "v", "valuesInline": {"path": "/"}}],
        });
        let mut files = Named::by("app", &config).unwrap().files;
        files.sort();
        assert_eq!(files, ["../charts/web", "a", "v"]);
    }
}
