//! The environment of a plugin's commands.

use serde_json::{Map, Value, json};

use crate::api::{PluginParameter, Source};
use crate::source::render::Job;

/// The build variables, the cluster's version and APIs, and the source's `env` and `parameters`.
pub fn of(source: &Source, job: &Job) -> Vec<(String, String)> {
    let mut variables = job.variables();
    let (version, apis) = job.platform().map(|it| (it.version.clone(), it.api_versions.join(","))).unwrap_or_default();
    variables.extend([("KUBE_VERSION".to_owned(), version), ("KUBE_API_VERSIONS".to_owned(), apis)]);
    let plugin = source.plugin.clone().unwrap_or_default();
    variables.extend(plugin.env.iter().map(|entry| (format!("ARGOCD_ENV_{}", entry.name), job.expand(&entry.value))));
    let all = (!plugin.parameters.is_empty()).then(|| plugin.parameters.iter().map(as_json).collect::<Vec<_>>());
    variables.push(("ARGOCD_APP_PARAMETERS".to_owned(), json!(all).to_string()));
    variables.extend(plugin.parameters.iter().flat_map(flattened));
    variables
}

fn as_json(parameter: &PluginParameter) -> Map<String, Value> {
    let PluginParameter { name, string, array, map } = parameter;
    let fields = [("name", json!(name)), ("string", json!(string)), ("array", json!(array)), ("map", json!(map))];
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_owned(), value)).collect()
}

fn flattened(parameter: &PluginParameter) -> Vec<(String, String)> {
    let string = parameter.string.iter().map(|value| (String::new(), value));
    let array = parameter.array.iter().flatten().enumerate().map(|(index, value)| (format!("_{index}"), value));
    let map = parameter.map.iter().flatten().map(|(key, value)| (format!("_{key}"), value));
    let name = |suffix: &str| {
        format!("PARAM_{}{suffix}", parameter.name).to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    };
    string.chain(array).chain(map).map(|(suffix, value)| (name(&suffix), value.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_becomes_a_variable_for_each_value() {
        let written = json!({"name": "my-set", "string": "s", "array": ["a"], "map": {"image.tag": "m"}});
        let parameter: PluginParameter = serde_json::from_value(written.clone()).unwrap();
        let variables: Vec<_> = flattened(&parameter).iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(variables, ["PARAM_MY_SET=s", "PARAM_MY_SET_0=a", "PARAM_MY_SET_IMAGE_TAG=m"]);
        assert_eq!(Value::Object(as_json(&parameter)), written);
    }
}
