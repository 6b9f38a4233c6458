//! An Application's overrides, made as `kustomize edit` would make them. They stay data and never become arguments.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::file::Kustomization;
use super::paths::{Location, locate};
use crate::api::{KustomizeReplicas, KustomizeSource};
use crate::source::tree::{Target, Tree};
use crate::source::{Result, SourceError};

type Expand<'a> = &'a dyn Fn(&str) -> String;

/// Applies every override but the components.
pub fn apply(file: &mut Kustomization, overrides: &KustomizeSource, expand: Expand) -> Result<()> {
    let names = [
        ("namePrefix", &overrides.name_prefix),
        ("nameSuffix", &overrides.name_suffix),
        ("namespace", &overrides.namespace),
    ];
    for (field, value) in names.into_iter().filter(|(_, value)| !value.is_empty()) {
        *file.field(field) = json!(value);
    }
    for image in &overrides.images {
        set_image(file.list("images")?, &expand(image))?;
    }
    for replicas in &overrides.replicas {
        replace_named(file.list("replicas")?, json!({"name": replicas.name, "count": count(replicas)?}));
    }
    for (key, value) in &overrides.common_labels {
        add_pair(labels(file, overrides)?, key, expand(value), overrides.force_common_labels, "forceCommonLabels")?;
    }
    for (key, value) in &overrides.common_annotations {
        let value = if overrides.common_annotations_envsubst { expand(value) } else { value.clone() };
        let force = overrides.force_common_annotations;
        add_pair(file.field("commonAnnotations"), key, value, force, "forceCommonAnnotations")?;
    }
    for patch in &overrides.patches {
        file.list("patches")?.push(json!(patch));
    }
    Ok(())
}

/// Appends the components that the file does not have yet.
pub fn add_components(file: &mut Kustomization, overrides: &KustomizeSource, tree: &Tree) -> Result<()> {
    for component in &overrides.components {
        if overrides.ignore_missing_components
            && let Location::Local(path) = locate(&file.folder, component)?
            && matches!(tree.follow(&path)?, Target::Missing { .. })
        {
            continue;
        }
        let components = file.list("components")?;
        if !components.iter().any(|known| known == component) {
            components.push(json!(component));
        }
    }
    Ok(())
}

/// Reads `[old=]name[:tag][@digest]`. A part that is `*` keeps what the file says.
fn set_image(images: &mut Vec<Value>, text: &str) -> Result<()> {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (tagged, digest) = new.split_once('@').unwrap_or((new, ""));
    let (name, tag) = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((tagged, ""));
    if old.map_or(name.is_empty() || name == new, str::is_empty) {
        fail!("kustomize.images: write `{text}` as name:tag, name@digest or old=new");
    }
    let (name, new_name) = old.map_or((name, ""), |old| (old, name));
    let before = images.iter().find(|image| image["name"] == name);
    let mut image = json!({"name": name});
    for (field, part) in [("newName", new_name), ("newTag", tag), ("digest", digest)] {
        match part {
            "" => {}
            "*" => image[field] = before.map(|before| before[field].clone()).unwrap_or_default(),
            _ => image[field] = json!(part),
        }
    }
    replace_named(images, image);
    images.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    Ok(())
}

fn replace_named(entries: &mut Vec<Value>, entry: Value) {
    entries.retain(|known| known["name"] != entry["name"]);
    entries.push(entry);
}

fn count(replicas: &KustomizeReplicas) -> Result<i32> {
    match &replicas.count {
        IntOrString::Int(count) => Ok(*count),
        IntOrString::String(text) => text.parse().map_err(|_| {
            SourceError::new(format!("kustomize.replicas: the count of {}, `{text}`, is not a number", replicas.name))
        }),
    }
}

/// The map that the app's labels go into.
fn labels<'a>(file: &'a mut Kustomization, overrides: &KustomizeSource) -> Result<&'a mut Value> {
    if !overrides.label_without_selector {
        return Ok(file.field("commonLabels"));
    }
    let templates = overrides.label_include_templates;
    let fits = |entry: &Value| {
        let is_set = |flag: &str| entry[flag] == true;
        entry.is_object() && !is_set("includeSelectors") && is_set("includeTemplates") == templates
    };
    let entries = file.list("labels")?;
    let at = entries.iter().position(fits).unwrap_or(entries.len());
    if at == entries.len() {
        entries.push(json!({"includeTemplates": templates}));
    }
    Ok(&mut entries[at]["pairs"])
}

fn add_pair(map: &mut Value, key: &str, value: String, force: bool, force_field: &str) -> Result<()> {
    if map.is_null() {
        *map = json!({});
    }
    let map = map.as_object_mut().ok_or_else(|| SourceError::new("labels and annotations must be maps"))?;
    if map.insert(key.to_owned(), value.into()).is_some() && !force {
        fail!("{key} is already in the kustomization; set {force_field} to replace it");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(fields: Value, overrides: Value) -> Result<Value> {
        let fields = serde_json::from_value(fields).unwrap();
        let mut file = Kustomization { folder: String::new(), path: String::new(), fields };
        apply(&mut file, &serde_json::from_value(overrides).unwrap(), &str::to_owned)?;
        Ok(file.fields.into())
    }

    #[test]
    fn an_image_replaces_the_entry_of_its_name_except_for_starred_parts() {
        let file = json!({"images": [{"name": "a", "newName": "b", "newTag": "1"}]});
        for (text, wanted) in [
            ("a:2", json!({"name": "a", "newTag": "2"})),
            ("a=*:2", json!({"name": "a", "newName": "b", "newTag": "2"})),
            ("a=host:5000/c@sha256:0", json!({"name": "a", "newName": "host:5000/c", "digest": "sha256:0"})),
        ] {
            assert_eq!(edited(file.clone(), json!({"images": [text]})).unwrap(), json!({"images": [wanted]}));
        }
        assert!(edited(file, json!({"images": ["--help"]})).is_err());
    }

    #[test]
    fn a_label_of_the_file_is_replaced_only_by_force() {
        let file = json!({"commonLabels": {"team": "a"}});
        assert!(edited(file.clone(), json!({"commonLabels": {"team": "b"}})).is_err());
        let forced = edited(file, json!({"commonLabels": {"team": "b"}, "forceCommonLabels": true}));
        assert_eq!(forced.unwrap(), json!({"commonLabels": {"team": "b"}}));
    }
}
