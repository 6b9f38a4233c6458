//! Puts the stored values back where a client returns masks, so that a mask is never stored.

use serde_json::Value;

use super::masking::application;
use crate::api::Application;
use crate::base::mask::MASK;
use crate::server::argo::{Code, Status};

/// `sent` is a whole Application or its spec. A mask that stands for no stored value is refused.
pub fn restore(sent: &mut Value, stored: &Application) -> Result<(), Status> {
    if !has_mask(sent) {
        return Ok(());
    }
    let (shown, stored) = (application(stored), serde_json::to_value(stored).unwrap_or_default());
    let known = Known { shown: &shown, stored: &stored };
    if sent.get("spec").is_none() && sent.get("metadata").is_none() {
        return put_back(sent, known.field("spec"), "spec");
    }
    for part in ["metadata", "spec", "operation"] {
        if let Some(sent) = sent.get_mut(part) {
            put_back(sent, known.field(part), part)?;
        }
    }
    Ok(())
}

/// One part of the stored app, as it was shown and as it is.
#[derive(Clone, Copy)]
struct Known<'a> {
    shown: &'a Value,
    stored: &'a Value,
}

const UNKNOWN: Known<'static> = Known { shown: &Value::Null, stored: &Value::Null };

impl Known<'_> {
    fn field(self, name: &str) -> Self {
        Self { shown: &self.shown[name], stored: &self.stored[name] }
    }

    fn items(self) -> Vec<Self> {
        let count = self.shown.as_array().map_or(0, Vec::len);
        (0..count).map(|at| Self { shown: &self.shown[at], stored: &self.stored[at] }).collect()
    }
}

fn has_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => [MASK, "***@", "=***", "?***", "&***"].iter().any(|mask| text.contains(mask)),
        Value::Array(items) => items.iter().any(has_mask),
        Value::Object(fields) => fields.values().any(has_mask),
        _ => false,
    }
}

fn put_back(sent: &mut Value, known: Known<'_>, path: &str) -> Result<(), Status> {
    if !has_mask(sent) {
        return Ok(());
    }
    match sent {
        Value::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{path}.{name}");
                match field {
                    // A second source moves the first from `source` into the list.
                    Value::Array(items) if name == "sources" && known.shown["sources"].is_null() => {
                        put_back_items(items, &[known.field("source")], &path)?;
                    }
                    _ => put_back(field, known.field(name), &path)?,
                }
            }
        }
        Value::Array(items) => put_back_items(items, &known.items(), path)?,
        _ if *sent == *known.shown => sent.clone_from(known.stored),
        _ if *sent == *known.stored => {}
        _ => {
            let advice = "write the real values in place of its masks, or leave the field as it was";
            return Err(Status::new(
                Code::InvalidArgument,
                format!("{path} holds a mask of no stored value; {advice}"),
            ));
        }
    }
    Ok(())
}

fn put_back_items(items: &mut [Value], known: &[Known<'_>], path: &str) -> Result<(), Status> {
    let is_shorter = items.len() < known.len();
    for (at, item) in items.iter_mut().enumerate() {
        let in_place = known.get(at).copied().filter(|_| !is_shorter);
        let counterpart = counterpart(item, in_place, known).unwrap_or(UNKNOWN);
        put_back(item, counterpart, &format!("{path}[{at}]"))?;
    }
    Ok(())
}

/// The item's equal, else its namesake. Of several that look alike, only the one in its place will do.
fn counterpart<'a>(item: &Value, in_place: Option<Known<'a>>, known: &[Known<'a>]) -> Option<Known<'a>> {
    let is_equal = |other: &Value| other == item;
    let is_namesake = |other: &Value| ["name", "repoURL", "chart", "path"].iter().all(|it| other[it] == item[it]);
    for is_kin in [&is_equal as &dyn Fn(&Value) -> bool, &is_namesake] {
        let kin: Vec<Known<'a>> = known.iter().copied().filter(|it| is_kin(it.shown)).collect();
        match kin.as_slice() {
            [] => {}
            [only] => return Some(*only),
            _ => return in_place.filter(|it| is_kin(it.shown)),
        }
    }
    in_place.filter(|it| it.shown["name"] == item["name"] && it.shown["repoURL"] == item["repoURL"])
}
