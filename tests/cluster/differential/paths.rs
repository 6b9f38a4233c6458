//! Reading and editing an object by a path such as `spec/ports/name=http/port`.
//!
//! A step with `=` selects a list's item by one of its fields. As in a JSON pointer, `~1` stands for `/`.

use serde_json::{Value, json};

/// The value at `path`, which may be a null.
pub fn get<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('/').try_fold(object, |node, step| match step.split_once('=') {
        Some(selector) => node.as_array()?.iter().find(|item| selects(selector, item)),
        None => node.get(unescape(step)),
    })
}

/// A copy with `value` at `path`. Missing maps and lists on the way are made; a missing item gives `None`.
pub fn with(object: &Value, path: &str, value: &Value) -> Option<Value> {
    let mut edited = object.clone();
    let (parent, last) = parent_of(&mut edited, path)?;
    let Some(selector) = last.split_once('=') else {
        parent[unescape(last)] = value.clone();
        return Some(edited);
    };
    if parent.is_null() {
        *parent = json!([]);
    }
    let items = parent.as_array_mut()?;
    match items.iter_mut().find(|item| selects(selector, item)) {
        Some(item) => *item = value.clone(),
        None => items.push(value.clone()),
    }
    Some(edited)
}

/// A copy without what is at `path`, or `None` if nothing is there. A parent that is left empty stays.
pub fn without(object: &Value, path: &str) -> Option<Value> {
    get(object, path)?;
    let mut edited = object.clone();
    let (parent, last) = parent_of(&mut edited, path)?;
    match last.split_once('=') {
        Some(selector) => parent.as_array_mut()?.retain(|item| !selects(selector, item)),
        None => drop(parent.as_object_mut()?.remove(&unescape(last))),
    }
    Some(edited)
}

/// A string without its quotes, or the JSON of anything else.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn parent_of<'a, 'p>(object: &'a mut Value, path: &'p str) -> Option<(&'a mut Value, &'p str)> {
    let mut steps = path.split('/');
    let last = steps.next_back()?;
    let parent = steps.try_fold(object, |node, step| match step.split_once('=') {
        Some(selector) => node.as_array_mut()?.iter_mut().find(|item| selects(selector, item)),
        None => Some(&mut node[unescape(step)]),
    })?;
    Some((parent, last))
}

fn selects((field, wanted): (&str, &str), item: &Value) -> bool {
    plain(&item[field]) == wanted
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/")
}
