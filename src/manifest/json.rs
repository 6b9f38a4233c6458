//! Reading and editing JSON trees of any shape without panicking.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One step into a tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Index(usize),
    Field(String),
}

/// The steps from the root of a tree to one value.
pub type Path = Vec<Step>;

/// The text at a JSON pointer; empty if there is none.
pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer; empty if there is none.
pub fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default()
}

/// The map at these fields. Any value on the way that is missing, or is no map, becomes an empty map.
pub fn map_at<'a>(mut value: &'a mut Value, fields: &[&str]) -> &'a mut Map<String, Value> {
    for field in fields {
        value = as_map(value).entry(*field).or_insert(Value::Null);
    }
    as_map(value)
}

fn as_map(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(map) => map,
        other => {
            *other = Value::Object(Map::new());
            as_map(other)
        }
    }
}

pub fn fields(names: &[&str]) -> Path {
    names.iter().map(|name| Step::Field((*name).to_owned())).collect()
}

pub fn get<'a>(value: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, step| match step {
        Step::Index(index) => value.get(index),
        Step::Field(name) => value.get(name),
    })
}

pub fn get_mut<'a>(value: &'a mut Value, path: &[Step]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, step| match step {
        Step::Index(index) => value.get_mut(index),
        Step::Field(name) => value.get_mut(name),
    })
}

pub fn remove(value: &mut Value, path: &[Step]) -> Option<Value> {
    let (last, parent) = path.split_last()?;
    match (get_mut(value, parent)?, last) {
        (Value::Object(map), Step::Field(name)) => map.remove(name),
        (Value::Array(list), Step::Index(index)) if *index < list.len() => Some(list.remove(*index)),
        _ => None,
    }
}

/// Removes the last first, so that the indexes of the others still hold.
pub fn remove_all(value: &mut Value, mut paths: Vec<Path>) {
    paths.sort_unstable_by(|a, b| b.cmp(a));
    paths.dedup();
    for path in paths {
        remove(value, &path);
    }
}

/// Removes the fields that are null, at every depth, except inside the fields that `spared` names.
pub fn drop_null_fields(value: &mut Value, spared: &[&str]) {
    match value {
        Value::Object(map) => {
            map.retain(|_, field| !field.is_null());
            let others = map.iter_mut().filter(|(name, _)| !spared.contains(&name.as_str()));
            others.for_each(|(_, field)| drop_null_fields(field, spared));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_null_fields(item, spared)),
        _ => {}
    }
}

/// The path that a JSON pointer takes through this value, if it leads anywhere.
pub fn resolve(value: &Value, pointer: &str) -> Option<Path> {
    let (mut here, mut path) = (value, Path::new());
    for token in pointer.strip_prefix('/')?.split('/') {
        let step = match here {
            Value::Array(_) => Step::Index(token.parse().ok()?),
            _ => Step::Field(token.replace("~1", "/").replace("~0", "~")),
        };
        here = get(here, std::slice::from_ref(&step))?;
        path.push(step);
    }
    Some(path)
}

pub fn pointer(path: &[Step]) -> String {
    let token = |step: &Step| match step {
        Step::Index(index) => format!("/{index}"),
        Step::Field(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
    };
    path.iter().map(token).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pointer_resolves_through_escapes_and_indexes_and_back() {
        let value = json!({"a/b": [{"0": 1}]});
        let path = resolve(&value, "/a~1b/0/0").unwrap();
        assert_eq!(path, [Step::Field("a/b".into()), Step::Index(0), Step::Field("0".into())]);
        assert_eq!(pointer(&path), "/a~1b/0/0");
        assert_eq!((resolve(&value, "/a~1b/1"), resolve(&value, "")), (None, None));
    }

    #[test]
    fn several_items_of_one_list_are_removed_by_their_first_positions() {
        let mut value = json!(["a", "b", "c"]);
        remove_all(&mut value, vec![vec![Step::Index(0)], vec![Step::Index(2)], vec![Step::Index(0)]]);
        assert_eq!(value, json!(["b"]));
    }
}
