//! From a set to its Applications.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::error::GeneratorError;
use super::forge_query::{ForgeAnswers, ForgeQuery};
use super::generators::{self, Run};
use super::limits::{Budget, MAX_APPLICATIONS, MAX_APPLICATIONS_MIB};
use super::params::{self, Params, normalize_name};
use super::template::Engine;
use super::{Failure, Listings, Query, Reason};
use crate::api::{Application, ApplicationSet, ApplicationSpec};
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::manifest::json;
use crate::manifest::patch::HELM_VALUES;
use crate::settings::Clusters;

/// How far [`generate`] got.
#[derive(Debug)]
pub enum Generated {
    /// All of them, repeated and invalid names included.
    Applications(Vec<Application>),
    /// Call again with the answers to these as well.
    Needs(BTreeSet<Query>, HashSet<ForgeQuery>),
}

/// All of a set's Applications or none: any error is the error of the whole.
pub fn generate(
    set: &ApplicationSet,
    clusters: &Clusters,
    listings: &Listings,
    answers: &ForgeAnswers,
) -> Result<Generated, Failure> {
    let spec = &set.spec;
    let engine = Engine::new(spec.go_template, &spec.go_template_options).map_err(|it| Reason::Template.because(it))?;
    // A project that Git can choose must not unlock that project's credentials.
    let project = Some(json::text(&spec.template, "/spec/project")).filter(|it| !it.contains("{{")).unwrap_or_default();
    let mut run = Run::new(&engine, clusters, project, listings, answers);
    let yielded: Result<Vec<_>, _> =
        spec.generators.iter().enumerate().map(|(index, generator)| run.sets(index, generator, 0)).collect();
    if !run.missing.is_empty() || !run.missing_of_forges.is_empty() {
        return Ok(Generated::Needs(run.missing, run.missing_of_forges));
    }
    let yielded = yielded.map_err(|error| Reason::Generation.because(error))?;
    let count: usize = yielded.iter().map(Vec::len).sum();
    if count > MAX_APPLICATIONS {
        let message = format!("the set has {count} Applications and the limit is {MAX_APPLICATIONS}; split it");
        return Err(Reason::Generation.because(message));
    }
    let (mut apps, mut budget) = (Vec::with_capacity(count), Budget::new(MAX_APPLICATIONS_MIB));
    for (index, (generator, sets)) in spec.generators.iter().zip(yielded).enumerate() {
        let template = template_of(generator, &spec.template);
        for (number, params) in (1..).zip(&sets) {
            apps.push(render(set, &engine, &template, params, &mut budget).map_err(|error| {
                Reason::Template.because(format!("rendering {} of generators[{index}]: {error}", label(number, params)))
            })?);
        }
    }
    Ok(Generated::Applications(apps))
}

/// Helps to find the list entry, folder or file that a set of parameters came from.
fn label(number: usize, params: &Params) -> String {
    let flat = params::flatten(params);
    let hint = ["path.path", "path", "name", "number", "repository"].iter().find_map(|key| flat.get(*key));
    format!("entry {number}{}", hint.map(|hint| format!(" ({hint:.200})")).unwrap_or_default())
}

fn template_of(generator: &Value, shared: &Value) -> Value {
    fn prefer(base: &mut Value, own: &Value) {
        let is_empty = [json!(null), json!(""), json!(false), json!(0), json!([])].contains(own);
        match (base, own) {
            (Value::Object(base), Value::Object(own)) => {
                own.iter().for_each(|(key, own)| prefer(base.entry(key.clone()).or_insert_with(|| own.clone()), own));
            }
            (base, _) if !is_empty => *base = own.clone(),
            _ => {}
        }
    }
    let mut template = shared.clone();
    generators::kinds(generator).for_each(|(_, body)| prefer(&mut template, &body["template"]));
    template
}

fn render(
    set: &ApplicationSet,
    engine: &Engine,
    template: &Value,
    params: &Params,
    budget: &mut Budget,
) -> Result<Application, GeneratorError> {
    let mut value = template.clone();
    if !params.is_empty() {
        value = engine.render_value(template, params)?;
        if !set.spec.sync_policy.preserve_resources_on_deletion
            && json::items(&value, "/metadata/finalizers").is_empty()
        {
            json::map_at(&mut value, &["metadata"]).insert("finalizers".into(), json!([RESOURCES_FINALIZER]));
        }
    }
    let (project, stated) = (value["spec"]["project"].clone(), value["spec"].clone());
    if !set.spec.template_patch.is_empty() {
        engine.apply_patch(&mut value, &set.spec.template_patch, params)?;
    }
    let spec = json::map_at(&mut value, &["spec"]);
    spec.insert("project".into(), if project.is_null() { json!("") } else { project });
    spec.entry("destination").or_insert_with(|| json!({}));
    let metadata =
        ["name", "labels", "annotations", "finalizers"].map(|it| (it.to_owned(), value["metadata"][it].clone()));
    let mut app = json!({"metadata": Params::from_iter(metadata), "spec": value["spec"]});
    // To Helm a null means "remove the default", so those stay.
    json::drop_null_fields(&mut app, &[HELM_VALUES]);
    app.as_object().map_or(Ok(()), |fields| budget.spend(fields))?;
    let given = app["spec"].clone();
    let mut app: Application = serde_path_to_error::deserialize(app)?;
    if let Some(field) = unknown_field(&stated, &given, &json!(app.spec)) {
        return Err(GeneratorError::UnknownField(field));
    }
    app.metadata.namespace.clone_from(&set.metadata.namespace);
    app.spec = normalized(&app.spec);
    Ok(app)
}

/// A field that the template `stated`, that is still `given` after the patch, and that reading has dropped.
fn unknown_field(stated: &Value, given: &Value, read: &Value) -> Option<String> {
    let within = |name: String, stated, given, read| Some(name + &unknown_field(stated, given, read)?);
    match stated {
        Value::Object(map) => {
            map.iter().find_map(|(name, it)| within(format!(".{name}"), it, &given[name], &read[name]))
        }
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, it)| within(format!("[{at}]"), it, &given[at], &read[at]))
        }
        // Reading drops these from known fields too.
        _ if [json!(null), json!(""), json!(false), json!(0)].contains(given) => None,
        _ => read.is_null().then(String::new),
    }
}

/// The spec as Argo CD would have stored it, so that taking over rewrites no Application.
pub fn normalized(spec: &ApplicationSpec) -> ApplicationSpec {
    ApplicationSpec {
        project: spec.project_name().into(),
        source: spec.source.as_ref().map(|it| it.normalized()),
        sources: spec.sources.iter().map(|it| it.normalized()).collect(),
        ..spec.clone()
    }
}

/// Whether Kubernetes accepts this as an Application's name.
pub fn is_valid_name(name: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
    normalize_name(name) == name && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::appset::sample::set;

    #[test]
    fn a_misspelt_field_of_the_template_is_an_error_and_an_empty_one_is_not() {
        let generate_with = |source: Value| {
            let mut set = set(json!({}));
            set.spec.generators = vec![json!({"list": {"elements": [{"a": "b"}]}})];
            set.spec.template = json!({"metadata": {"name": "web"}, "spec": {"source": source}});
            generate(&set, &Clusters::default(), &Listings::new(), &ForgeAnswers::new())
                .map(drop)
                .map_err(|it| it.message)
        };
        assert_eq!(generate_with(json!({"repoURL": "r", "path": "", "directory": {"recurse": false}})), Ok(()));
        let message = generate_with(json!({"repoURL": "r", "helm": {"valuesFiles": ["a"]}})).unwrap_err();
        assert!(message.contains("no field spec.source.helm.valuesFiles"), "{message}");
    }
}
