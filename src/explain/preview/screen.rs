//! Masks the two sides of a diff by the journal's rules: a field that is secret on one side is hidden on both.

use serde_json::Value;

use crate::base::mask::{MASK, Masker};
use crate::diff::mask;
use crate::manifest::json;
use crate::manifest::secrets::{self, Secrecy, Secrets};

/// Both sides as people may see them. Null stands for a side that is absent.
pub fn shown(of_app: &Masker, live: &Value, desired: &Value) -> (Value, Value) {
    let (mut live, mut desired) = mask::shown_pair(live, desired, &of_app.secret_annotations);
    // A Secret is masked already. A schema describes passwords, and holds none.
    if [&live, &desired].iter().any(|it| secrets::is_secret(it) || it["kind"] == "CustomResourceDefinition") {
        return (live, desired);
    }
    // An old password is in no render any more.
    let mut found = Secrets::default();
    found.search(&live);
    found.search(&desired);
    let mut of_objects = found.masker();
    for side in [&live, &desired] {
        for pointer in ["/kind", "/metadata/namespace", "/metadata/name"] {
            of_objects.spare(json::text(side, pointer));
        }
    }
    Screen { of_app, of_objects }.pair(&mut live, &mut desired, false);
    (live, desired)
}

struct Screen<'a> {
    of_app: &'a Masker,
    of_objects: Masker,
}

impl Screen<'_> {
    /// With `is_password`, the place says that a text in it is secret, however weak.
    fn pair(&self, old: &mut Value, new: &mut Value, is_password: bool) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                let names = [&*old, &*new].map(|it| it.get("name").and_then(Value::as_str).unwrap_or_default());
                let names_password = names.into_iter().any(is_password_name);
                let is_password = |field: &str| if field == "value" { names_password } else { is_password_name(field) };
                for (field, value) in new.iter_mut().filter(|(field, _)| !old.contains_key(*field)) {
                    self.alone(value, is_password(field));
                }
                for (field, value) in old.iter_mut() {
                    match new.get_mut(field) {
                        Some(other) => self.pair(value, other, is_password(field)),
                        None => self.alone(value, is_password(field)),
                    }
                }
            }
            (Value::Array(old), Value::Array(new)) => self.lists(old, new),
            (old, new) => {
                let before = (old.clone(), new.clone());
                if before.0 == before.1 {
                    self.scalar(old, is_password);
                    return new.clone_from(old);
                }
                self.alone(old, is_password);
                self.alone(new, is_password);
                if (*old != before.0 || *new != before.1) && !old.is_null() && !new.is_null() {
                    (*old, *new) = (MASK.into(), format!("{MASK} (changed)").into());
                }
            }
        }
    }

    fn alone(&self, value: &mut Value, is_password: bool) {
        let mut nothing = match value {
            Value::Object(_) => Value::Object(Default::default()),
            Value::Array(_) => Value::Array(Vec::new()),
            _ => return self.scalar(value, is_password),
        };
        self.pair(value, &mut nothing, is_password);
    }

    /// An item's counterpart is its equal or its namesake. The rest are paired in order.
    fn lists(&self, old: &mut [Value], new: &mut [Value]) {
        let (old_flags, new_flags) = (password_arguments(old), password_arguments(new));
        let mut free: Vec<usize> = (0..new.len()).collect();
        let mut counterparts = Vec::new();
        for item in old.iter() {
            let is_kin = |other: &Value| item == other || (item["name"].is_string() && item["name"] == other["name"]);
            let found = free.iter().position(|at| is_kin(&new[*at]));
            counterparts.push(found.map(|it| free.remove(it)));
        }
        let mut free = free.into_iter();
        for ((item, counterpart), is_password) in old.iter_mut().zip(counterparts).zip(old_flags) {
            match counterpart.or_else(|| free.next()) {
                Some(at) => self.pair(item, &mut new[at], is_password || new_flags[at]),
                None => self.alone(item, is_password),
            }
        }
        free.for_each(|at| self.alone(&mut new[at], new_flags[at]));
    }

    fn scalar(&self, value: &mut Value, is_password: bool) {
        let known = |text: &str| self.of_objects.text(&self.of_app.text(text));
        match value {
            Value::String(text) if is_password && !text.is_empty() => *text = MASK.into(),
            Value::String(text) => {
                // As in a configuration file, or in `--password=x`.
                let mut within = Secrets::default();
                within.search_text(text);
                *text = within.strict_masker().text(&known(text));
            }
            Value::Number(number) if known(&number.to_string()) != number.to_string() => *value = MASK.into(),
            _ => {}
        }
    }
}

fn is_password_name(name: &str) -> bool {
    Secrecy::of(name) >= Secrecy::Password
}

/// For each item, whether it is the `x` of `["--password", "x"]`.
fn password_arguments(items: &[Value]) -> Vec<bool> {
    let follows_flag = |pair: &[Value]| match pair {
        [Value::String(flag), Value::String(value)] => {
            flag.starts_with('-') && !value.starts_with('-') && Secrecy::of(flag).covers(value)
        }
        _ => false,
    };
    [false].into_iter().chain(items.windows(2).map(follows_flag)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn inline_values_are_masked_in_a_new_and_in_a_changed_application() {
        let app = |password: &str| {
            let helm = json!({"values": format!("size: 2\npassword: {password}\n")});
            json!({"kind": "Application", "spec": {"source": {"helm": helm}}})
        };
        let new = shown(&Masker::default(), &Value::Null, &app("topsecret77")).1.to_string();
        assert!(new.contains("size: 2") && !new.contains("topsecret77"), "{new}");
        let both = json!(shown(&Masker::default(), &app("earlier55"), &app("topsecret77"))).to_string();
        assert!(both.contains("(changed)") && !both.contains("earlier55") && !both.contains("topsecret77"), "{both}");
    }

    #[test]
    fn a_field_that_is_secret_on_one_side_is_masked_on_both() {
        let mut masker = Masker::default();
        masker.add("newvalue");
        let map = |word: &str, size: &str| json!({"data": {"word": word, "size": size, "same": "newvalue"}});
        let (live, desired) = shown(&masker, &map("oldvalue", "1"), &map("newvalue", "2"));
        assert_eq!(live["data"], json!({"word": MASK, "size": "1", "same": MASK}));
        assert_eq!(desired["data"], json!({"word": format!("{MASK} (changed)"), "size": "2", "same": MASK}));
    }
}
