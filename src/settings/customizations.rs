//! Health scripts and ignore rules by kind: the map `resource.customizations`, and the keys that split it up.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use super::reader::{KeyError, Reader, boolean, from_value, from_yaml, not_among, one_of};
use crate::base::glob;

const MAP_KEY: &str = "resource.customizations";
const SPLIT_KEY_PREFIX: &str = "resource.customizations.";
const SPLIT_NAMES: [&str; 2] = ["health", "useOpenLibs"];

/// A health check written in Lua.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HealthScript {
    pub source: String,
    /// The script may use Lua's standard libraries.
    pub open_libs: bool,
}

/// By `group/Kind`, or `Kind` for the core group. Either may be a glob.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Customizations(BTreeMap<String, Customization>);

#[derive(Clone, Default, PartialEq)]
struct Customization {
    health: HealthScript,
    ignore: Option<IgnoreRule>,
}

#[derive(Clone, Copy)]
enum Aspect {
    Health,
    OpenLibs,
    IgnoreDifferences,
    /// Serves Argo CD's UI, cache or local diff, and changes nothing in Skiff.
    Unneeded,
}

impl Aspect {
    /// The map and the split keys differ in what they call the script and its flag.
    fn named(name: &str, [health, open_libs]: [&str; 2]) -> Result<Self, KeyError> {
        let aspects = [
            (health, Self::Health),
            (open_libs, Self::OpenLibs),
            ("ignoreDifferences", Self::IgnoreDifferences),
            ("ignoreResourceUpdates", Self::Unneeded),
            ("knownTypeFields", Self::Unneeded),
            ("actions", Self::Unneeded),
        ];
        one_of(name, &aspects)
    }
}

/// Whether this is a split key that changes what Skiff does.
pub(super) fn acts_on(key: &str) -> bool {
    let aspect = key.strip_prefix(SPLIT_KEY_PREFIX).and_then(|rest| rest.split_once('.'));
    aspect.is_some_and(|(name, _)| !matches!(Aspect::named(name, SPLIT_NAMES), Ok(Aspect::Unneeded) | Err(_)))
}

impl Customizations {
    /// Split keys are read last, so they replace the map's fields one by one.
    pub fn read(reader: &mut Reader) -> Self {
        let mut all = Self::default();
        let shape = "a map from group/Kind to its customizations";
        let map = reader.parsed(MAP_KEY, |text| from_yaml::<BTreeMap<String, Value>>(text, shape));
        for (target, fields) in map.unwrap_or_default() {
            if let Err(complaint) = all.read_map_entry(&target, &fields) {
                reader.complain(MAP_KEY, format!("{target}: {complaint}"));
            }
        }
        for (key, text) in reader.config.iter().filter(|(_, text)| !text.trim().is_empty()) {
            if let Some(rest) = key.strip_prefix(SPLIT_KEY_PREFIX)
                && let Err(complaint) = all.read_split_key(rest, text)
            {
                reader.complain(key, complaint.to_string());
            }
        }
        all
    }

    fn read_map_entry(&mut self, target: &str, fields: &Value) -> Result<(), KeyError> {
        if target.matches('/').count() > 1 {
            return Err(KeyError::VersionInMapKey);
        }
        let mut outcome = Ok(());
        for (name, value) in fields.as_object().ok_or(KeyError::CustomizationNotMap)? {
            let aspect = Aspect::named(name, ["health.lua", "health.lua.useOpenLibs"]);
            let stored = aspect.and_then(|aspect| self.set(target, aspect, value));
            outcome = outcome.and(stored);
        }
        outcome
    }

    fn read_split_key(&mut self, rest: &str, text: &str) -> Result<(), KeyError> {
        let (aspect, name) = rest.split_once('.').ok_or(KeyError::NoKind)?;
        let aspect = Aspect::named(aspect, SPLIT_NAMES)?;
        if name.matches('_').count() > 1 {
            return Err(KeyError::VersionInSplitKey);
        }
        let target = if name == "all" { "*/*".to_owned() } else { name.replace('_', "/") };
        self.set(&target, aspect, &Value::from(text))
    }

    fn set(&mut self, target: &str, aspect: Aspect, value: &Value) -> Result<(), KeyError> {
        if let (Some(("core", kind)), _) | (Some(("", kind)), Aspect::Health) = (target.split_once('/'), aspect) {
            return Err(KeyError::CoreGroup(kind.into()));
        }
        let entry = self.0.entry(target.to_owned()).or_default();
        match (aspect, value) {
            (Aspect::Health, Value::String(source)) => entry.health.source.clone_from(source),
            (Aspect::Health, _) => return Err(KeyError::ScriptNotText),
            (Aspect::OpenLibs, Value::String(word)) => entry.health.open_libs = boolean(word)?,
            (Aspect::OpenLibs, other) => entry.health.open_libs = boolean(&other.to_string())?,
            (Aspect::IgnoreDifferences, _) => {
                return entry.ignore.insert(IgnoreRule::parse(value)?).flaw().map_or(Ok(()), Err);
            }
            (Aspect::Unneeded, _) => {}
        }
        Ok(())
    }
}

impl Settings {
    /// The script under this kind's own name, else under the most specific pattern that matches it.
    /// Patterns match the whole name, so `*/*` misses the core group and `*` does not.
    pub fn health_script(&self, group: &str, kind: &str) -> Option<&HealthScript> {
        let name = if group.is_empty() { kind.to_owned() } else { format!("{group}/{kind}") };
        let scripts = self.customizations.0.iter().filter(|(_, entry)| !entry.health.source.trim().is_empty());
        let matching = scripts.filter(|(target, _)| glob::matches(target, &name));
        let best = matching.max_by_key(|(target, _)| (**target == name, target.chars().filter(|c| *c != '*').count()));
        best.map(|(_, entry)| &entry.health)
    }

    /// Each rule, with the `group/Kind` or pattern that it is for.
    pub fn all_ignore_rules(&self) -> impl Iterator<Item = (&str, &IgnoreRule)> {
        self.customizations.0.iter().filter_map(|(target, entry)| Some((target.as_str(), entry.ignore.as_ref()?)))
    }

    /// What every app ignores in this kind. Group and kind are matched apart, so here `*/*` covers the core group too.
    pub fn ignore_rules(&self, group: &str, kind: &str) -> impl Iterator<Item = &IgnoreRule> {
        self.customizations.0.iter().filter_map(move |(target, entry)| {
            let (groups, kinds) = target.split_once('/').unwrap_or(("", target.as_str()));
            entry.ignore.as_ref().filter(|_| glob::matches(groups, group) && glob::matches(kinds, kind))
        })
    }
}

const RULE_FIELDS: [&str; 3] = ["jsonPointers", "jqPathExpressions", "managedFieldsManagers"];
const RULE_SHAPE: &str = "a map with the lists jsonPointers, jqPathExpressions or managedFieldsManagers";

/// Fields of one kind whose live value may differ from Git's, in every app.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoreRule {
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    /// Field managers whose edits are trusted.
    pub managed_fields_managers: Vec<String>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl IgnoreRule {
    /// Reads the rule from a map, or from YAML text that holds one.
    fn parse(written: &Value) -> Result<Self, KeyError> {
        match written {
            Value::String(text) => from_yaml(text, RULE_SHAPE),
            other => from_value(other.clone(), RULE_SHAPE),
        }
    }

    /// The first part of the rule that has no effect.
    fn flaw(&self) -> Option<KeyError> {
        let unknown_field = self.unknown.keys().next().map(|name| not_among(name, &RULE_FIELDS));
        unknown_field.or_else(|| self.json_pointers.iter().map(String::as_str).find_map(pointer_flaw))
    }
}

fn pointer_flaw(pointer: &str) -> Option<KeyError> {
    if !pointer.starts_with('/') {
        return Some(KeyError::RelativePointer(pointer.into()));
    }
    ["/metadata/labels/", "/metadata/annotations/"].into_iter().find_map(|map| {
        let (before, name) = pointer.split_once(map).filter(|(_, name)| name.contains('/'))?;
        let escaped = format!("{before}{map}{}", name.replace('/', "~1"));
        Some(KeyError::UnescapedPointer { pointer: pointer.into(), escaped })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    fn source<'a>(settings: &'a Settings, group: &str, kind: &str) -> Option<&'a str> {
        settings.health_script(group, kind).map(|script| script.source.as_str())
    }

    #[test]
    fn an_exact_script_beats_a_narrow_pattern_which_beats_a_wide_one() {
        let settings = Settings::of(&[
            (MAP_KEY, "'*.k8s.io/*': {health.lua: family}\n'rbac.k8s.io/Role*': {health.lua: roles}"),
            ("resource.customizations.health.all", "any"),
            ("resource.customizations.health.rbac.k8s.io_Role", "exact"),
            ("resource.customizations.health.ConfigMap", "core"),
        ]);
        assert_eq!(source(&settings, "rbac.k8s.io", "Role"), Some("exact"));
        assert_eq!(source(&settings, "rbac.k8s.io", "RoleBinding"), Some("roles"));
        assert_eq!(source(&settings, "node.k8s.io", "RuntimeClass"), Some("family"));
        assert_eq!(source(&settings, "apps", "Deployment"), Some("any"));
        assert_eq!((source(&settings, "", "ConfigMap"), source(&settings, "", "Pod")), (Some("core"), None));
    }

    #[test]
    fn a_split_key_replaces_one_field_of_the_map() {
        let map = "a/B: {health.lua: old, health.lua.useOpenLibs: true, ignoreDifferences: 'jsonPointers: [/x]'}";
        let settings = Settings::of(&[(MAP_KEY, map), ("resource.customizations.health.a_B", "new")]);
        assert_eq!(settings.health_script("a", "B"), Some(&HealthScript { source: "new".into(), open_libs: true }));
        assert_eq!(settings.ignore_rules("a", "B").count(), 1);
        assert_eq!(settings.problems, [""; 0]);
    }

    #[test]
    fn open_libs_alone_is_no_script() {
        let flag = ("resource.customizations.useOpenLibs.Pod", "true");
        assert_eq!(Settings::of(&[flag]).health_script("", "Pod"), None);
        let settings = Settings::of(&[flag, ("resource.customizations.health.Pod", "return {}")]);
        assert!(settings.health_script("", "Pod").unwrap().open_libs);
    }

    #[test]
    fn ignore_rules_add_up_and_all_covers_the_core_group() {
        let settings = Settings::of(&[
            ("resource.customizations.ignoreDifferences.all", "jqPathExpressions: [.a]"),
            ("resource.customizations.ignoreDifferences.Service", "jqPathExpressions: [.b]"),
            ("resource.customizations.ignoreDifferences._Service", "managedFieldsManagers: [lb]"),
            ("resource.customizations.ignoreResourceUpdates.all", "jqPathExpressions: [.c]"),
        ]);
        assert_eq!(settings.ignore_rules("", "Service").count(), 3);
        assert_eq!(settings.ignore_rules("serving.knative.dev", "Service").count(), 1);
        let mut expressions: Vec<_> =
            settings.ignore_rules("", "Service").flat_map(|it| &it.jq_path_expressions).collect();
        expressions.sort();
        assert_eq!(expressions, [".a", ".b"]);
        assert_eq!(settings.problems, [""; 0]);
    }

    #[test]
    fn a_bad_split_key_is_named_with_its_fix_and_stops_no_sync() {
        for (rest, fix) in [
            ("health.example.com_Two_Underscores", "one underscore"),
            ("helth.Pod", "did you mean health?"),
            ("health", ".all"),
            ("health._Pod", "by Pod alone"),
            ("ignoreDifferences.core_Pod", "by Pod alone"),
            ("useOpenLibs.Pod", "true or false"),
            ("ignoreDifferences.Pod", "jsonPointers"),
        ] {
            let key = format!("{SPLIT_KEY_PREFIX}{rest}");
            let Settings { problems, unsafe_to_sync, .. } = Settings::of(&[(&key, "text")]);
            assert!(matches!(&problems[..], [only] if only.contains(&key) && only.contains(fix)), "{problems:?}");
            assert!(unsafe_to_sync.is_empty());
        }
    }

    #[test]
    fn a_bad_entry_or_field_of_the_map_spoils_only_itself() {
        let settings = Settings::of(&[(MAP_KEY, "a/A: text\na/B: {health: x, health.lua: good}\na/v1/C: {}")]);
        assert_eq!((source(&settings, "a", "B"), settings.problems.len()), (Some("good"), 1));
    }

    fn rule(text: &str) -> IgnoreRule {
        IgnoreRule::parse(&text.into()).unwrap()
    }

    #[test]
    fn a_misspelt_list_is_named_and_the_others_still_count() {
        let rule = rule("jsonPointer: [/a]\nmanagedFieldsManagers: [hpa]");
        assert_eq!(rule.managed_fields_managers, ["hpa"]);
        assert!(rule.flaw().unwrap().to_string().ends_with("did you mean jsonPointers?"));
    }

    #[test]
    fn a_pointer_that_cannot_match_is_named_with_its_fix() {
        let flaw = |pointer| rule(&format!("jsonPointers: [{pointer}]")).flaw().map(|it| it.to_string());
        assert!(flaw("spec.replicas").unwrap().contains("like /spec/replicas"));
        assert!(flaw("/metadata/labels/example.com/zone").unwrap().ends_with("/metadata/labels/example.com~1zone"));
        assert_eq!(flaw("/metadata/labels/example.com~1zone"), None);
    }
}
