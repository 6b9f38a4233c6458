//! Applies a rendered `templatePatch` as a strategic merge patch.

use serde_json::{Map, Value};

use super::fault::Fault;
use crate::appset::params::fields_of;
use crate::manifest::yaml;

/// Maps merge, null deletes and lists are replaced, except that finalizers add up. The project cannot change.
pub fn apply(application: &mut Value, text: &str) -> Result<(), Fault> {
    let patch = match yaml::parse(text).map_err(Fault::PatchSyntax)? {
        Value::Null => return Ok(()),
        Value::Object(patch) => patch,
        _ => return Err(Fault::PatchNotMap),
    };
    let mut patched = application.clone();
    merge(&mut patched, patch)?;
    if let Some(Value::Array(old)) = application.pointer("/metadata/finalizers")
        && let Some(Value::Array(new)) = patched.pointer_mut("/metadata/finalizers")
    {
        let kept: Vec<_> = old.iter().filter(|finalizer| !new.contains(finalizer)).cloned().collect();
        new.extend(kept);
    }
    match (patched.get_mut("spec"), application.pointer("/spec/project")) {
        (Some(Value::Object(spec)), Some(project)) => spec.insert("project".into(), project.clone()),
        (Some(Value::Object(spec)), None) => spec.remove("project"),
        (None, None) => None,
        _ => return Err(Fault::PatchDropsSpec),
    };
    *application = patched;
    Ok(())
}

fn merge(target: &mut Value, mut patch: Map<String, Value>) -> Result<(), Fault> {
    let mut fields = fields_of(target.take());
    match patch.remove("$patch") {
        None => {}
        Some(directive) if directive == "replace" => fields.clear(),
        Some(directive) if directive == "delete" => (fields, patch) = (Map::new(), Map::new()),
        Some(_) => return Err(Fault::PatchStrategy),
    }
    for (key, value) in patch {
        if key == "$retainKeys" || key.starts_with("$deleteFromPrimitiveList/") || key.starts_with("$setElementOrder/")
        {
            return Err(Fault::PatchDirective(key));
        }
        match value {
            Value::Null => drop(fields.remove(&key)),
            Value::Object(inner) => merge(fields.entry(key).or_insert(Value::Null), inner)?,
            other => drop(fields.insert(key, other)),
        }
    }
    *target = Value::Object(fields);
    Ok(())
}
