//! The command that brings back a hand edit.

use super::entry::ObjectChange;

/// For a POSIX shell. `None` if there is no patch, or if the command could not be pasted safely.
pub fn command(change: &ObjectChange) -> Option<String> {
    let (object, patch) = (&change.object, serde_json::to_string(change.patch.as_ref()?).ok()?);
    // kubectl would take a target that starts with a dash for a flag.
    if !object.kind.starts_with(char::is_alphabetic) {
        return None;
    }
    let dot = if object.group.is_empty() { "" } else { "." };
    let target = format!("{}{dot}{}/{}", object.kind.to_lowercase(), object.group, object.name);
    let mut words = vec!["kubectl"];
    if !object.namespace.is_empty() {
        words.extend(["-n", &object.namespace]);
    }
    words.extend(["patch", &target, "--type", "json", "-p", &patch]);
    let command = words.into_iter().map(quoted).collect::<Vec<_>>().join(" ");
    (!command.contains(char::is_control)).then_some(command)
}

fn quoted(word: &str) -> String {
    let is_bare = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c));
    if is_bare { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn command_for(kind: &str, name: &str) -> Option<String> {
        let object = json!({"group": "apps", "kind": kind, "namespace": "prod", "name": name});
        let patch = json!([{"op": "add", "path": "/a", "value": "it's $HOME"}]);
        command(&from_value(json!({"object": object, "patch": patch})).unwrap())
    }

    #[test]
    fn a_command_is_quoted_for_the_shell() {
        let patch = r#"'[{"op":"add","path":"/a","value":"it'\''s $HOME"}]'"#;
        let expected = format!("kubectl -n prod patch deployment.apps/web --type json -p {patch}");
        assert_eq!(command_for("Deployment", "web"), Some(expected));
    }

    #[test]
    fn no_command_holds_a_stray_flag_or_a_control_character() {
        assert_eq!(command_for("--all", "web"), None);
        assert_eq!(command_for("Deployment", "a\nb"), None);
    }
}
