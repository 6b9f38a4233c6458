mod forges;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::api::Application;
use crate::appset::forge_query::ForgeAnswers;
use crate::appset::sample::set;
use crate::appset::{Failure, Generated, Listing, Reason, Wanted, generate, requeue_interval};
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::settings::{Clusters, LabelledSecret, SECRET_TYPE_LABEL};

const FOLDERS: [&str; 5] = ["dev", "dev/My_Blog", "dev/wiki", "prod", "prod/shop"];
const FILES: [(&str, &str); 3] =
    [("conf/a.yaml", "app: {size: 2}"), ("conf/b/c.yaml", "- app: {size: 3}\n- app: {size: 4}"), ("notes.txt", "text")];

fn clusters() -> Clusters {
    let labels =
        [(SECRET_TYPE_LABEL, "cluster"), ("site", "home")].map(|(key, value)| (key.into(), value.into())).into();
    let secret = LabelledSecret::of("nas", "cluster", &[("name", "NAS"), ("server", "https://nas")]);
    Clusters::new(&[LabelledSecret { labels, ..secret }], false)
}

fn apps(spec: Value) -> Result<Vec<Application>, Failure> {
    let (set, mut listings) = (set(spec), BTreeMap::new());
    let mut answers = ForgeAnswers::new();
    loop {
        let (queries, of_forges) = match generate(&set, &clusters(), &listings, &answers)? {
            Generated::Applications(apps) => return Ok(apps),
            Generated::Needs(queries, of_forges) => (queries, of_forges),
        };
        answers.extend(of_forges.into_iter().map(|query| (query.clone(), Arc::new(forges::answer(&query)))));
        for query in queries {
            let mut listing = Listing { folders: FOLDERS.map(String::from).into(), ..Listing::default() };
            if let Wanted::Files(patterns) = &query.wanted {
                let taken = FILES.iter().filter(|(path, _)| patterns.take_file(path));
                listing.files = taken.map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect();
            }
            listings.insert(query, Arc::new(listing));
        }
    }
}

/// What `text` renders to with each set of parameters. It is a Go template if it reads a `.field`.
fn shown(generator: Value, text: &str) -> Vec<String> {
    let spec = json!({"generators": [generator], "goTemplate": text.contains("{{."), "template": {"metadata": {"name": text}}});
    apps(spec).unwrap().iter().map(|app| app.name().to_owned()).collect()
}

fn list(elements: Value) -> Value {
    json!({"list": {"elements": elements}})
}

fn git(kind: &str, path: &str) -> Value {
    json!({"git": {"repoURL": "file:///r", kind: [{"path": path}]}})
}

#[test]
fn git_gives_paths_and_content_in_both_modes() {
    let folders = git("directories", "dev/*");
    assert_eq!(shown(folders.clone(), "{{path[0]}} {{path.basenameNormalized}}"), ["dev my-blog", "dev wiki"]);
    assert_eq!(shown(folders, "{{.path.path}}"), ["dev/My_Blog", "dev/wiki"]);
    let files = git("files", "conf/*.yaml");
    assert_eq!(shown(files.clone(), "{{path}} {{app.size}}"), ["conf 2", "conf/b 3", "conf/b 4"]);
    assert_eq!(shown(files, "{{.path.filename}} {{.app.size}}"), ["a.yaml 2", "c.yaml 3", "c.yaml 4"]);
}

#[test]
fn values_see_the_prefixed_path_but_not_each_other() {
    let mut generator = git("directories", "prod/*");
    generator["git"]["pathParamPrefix"] = json!("p");
    generator["git"]["values"] = json!({"a": "{{p.path.basename}}", "b": "{{values.a}}"});
    assert_eq!(shown(generator, "{{values.a}} {{values.b}}"), ["shop {{values.a}}"]);
}

#[test]
fn a_cluster_selector_drops_the_local_cluster_and_no_secret_value_is_a_parameter() {
    assert_eq!(shown(json!({"clusters": {}}), "{{nameNormalized}}"), ["nas", "in-cluster"]);
    let at_home = json!({"clusters": {"selector": {"matchLabels": {"site": "home"}}}});
    assert_eq!(shown(at_home, "{{.server}} {{len .metadata.annotations}}"), ["https://nas 0"]);
}

#[test]
fn a_matrix_renders_its_second_child_and_a_selector_filters_the_result() {
    let children = [list(json!([{"stage": "dev"}, {"stage": "prod"}])), git("directories", "{{stage}}/*")];
    let selector = json!({"matchExpressions": [{"key": "path.basename", "operator": "NotIn", "values": ["wiki"]}]});
    let matrix = json!({"matrix": {"generators": children}, "selector": selector});
    assert_eq!(shown(matrix, "{{stage}} {{path.basename}}"), ["dev My_Blog", "prod shop"]);
}

fn matrix(first: &Value, second: &Value) -> Value {
    json!({"matrix": {"generators": [first, second]}})
}

fn with_value(mut generator: Value, kind: &str, text: &str) -> Value {
    generator[kind]["values"] = json!({"v": text});
    generator
}

#[test]
fn the_values_of_a_second_child_see_both_children_in_both_modes() {
    let stage = list(json!([{"stage": "prod"}]));
    for dot in ["", "."] {
        let tag = |name: &str| ["{{", dot, name, "}}"].concat();
        let clusters = with_value(json!({"clusters": {}}), "clusters", &(tag("stage") + &tag("name")));
        assert_eq!(shown(matrix(&stage, &clusters), &tag("values.v")), ["prodNAS", "prodin-cluster"]);
        let folders = git("directories", &(tag("stage") + "/*"));
        let folders = with_value(folders, "git", &(tag("stage") + &tag("path.basename")));
        assert_eq!(shown(matrix(&stage, &folders), &tag("values.v")), ["prodshop"]);
    }
}

#[test]
fn a_nested_child_sees_every_first_child_around_it() {
    let (outer, inner) = (list(json!([{"a": "pr"}])), list(json!([{"b": "od"}])));
    let folders = with_value(git("directories", "{{.a}}{{.b}}/*"), "git", "{{.a}} {{.b}} {{.path.basename}}");
    assert_eq!(shown(matrix(&outer, &matrix(&inner, &folders)), "{{.values.v}}"), ["pr od shop"]);

    let clusters = with_value(json!({"clusters": {}}), "clusters", "{{.a}} {{.name}}");
    let merge = json!({"merge": {"mergeKeys": ["name"], "generators": [clusters, list(json!([]))]}});
    assert_eq!(shown(matrix(&outer, &merge), "{{.values.v}}"), ["pr NAS", "pr in-cluster"]);
}

#[test]
fn an_escaped_action_in_values_gets_the_childs_own_parameter_and_a_parameter_is_never_a_template() {
    let first = list(json!([{"name": "first", "text": "{{.name}}"}]));
    let value = |text: &str| {
        let clusters = with_value(json!({"clusters": {}}), "clusters", text);
        shown(matrix(&first, &clusters), "{{.values.v}}").remove(0)
    };
    assert_eq!(value("{{.name}} {{`{{.name}}`}}"), "first NAS");
    assert_eq!(value("{{.text}}"), "{{.name}}");
}

#[test]
fn parameters_count_by_the_memory_that_they_take() {
    let rows = list(json!([{"rows": vec![json!({"t": 1}); 1000]}]));
    let many = list((0..100).map(|number| json!({"name": number.to_string()})).collect());
    let failure = apps(json!({"goTemplate": true, "generators": [matrix(&rows, &many)]})).unwrap_err();
    assert!(failure.message.contains("limit of 40 MiB"), "{failure}");
}

#[test]
fn the_first_child_wins_a_matrix_and_the_last_a_merge() {
    let first = list(json!([{"id": "a", "in": {"x": 1, "y": 1}}]));
    let second = list(json!([{"id": "a", "in": {"x": 2}}, {"id": "b", "in": {"x": 3}}]));
    let text = "{{.id}}{{.in.x}}{{.in.y}}";
    assert_eq!(shown(json!({"matrix": {"generators": [first, second]}}), text), ["a11", "a11"]);
    assert_eq!(shown(json!({"merge": {"mergeKeys": ["id"], "generators": [first, second]}}), text), ["a21"]);
}

#[test]
fn a_faulty_generator_is_an_error_and_never_an_empty_result() {
    let one = |name: &str| list(json!([{"name": name}]));
    let matrix = |first: Value, second: Value| json!({"matrix": {"generators": [first, second]}});
    let many = |key: &str| list((0..101).map(|number| json!({key: number.to_string()})).collect());
    for (generator, expected) in [
        (json!({"plugin": {}}), "does not support"),
        (json!({}), "exactly one"),
        (json!({"list": {"element": []}}), "element"),
        (json!({"clusters": {}, "selector": {"matchLabel": {}}}), "matchLabel"),
        (json!({"git": {"repoURL": "file:///r"}}), "directories or files"),
        (git("files", "*.txt"), "notes.txt"),
        (list(json!([{"port": 80}])), "elements[0].port"),
        (matrix(one("a"), one("b")), "duplicate key name"),
        (matrix(matrix(matrix(one("a"), one("a")), one("a")), one("a")), "one level"),
        (matrix(many("a"), many("b")), "limit of 10000"),
        (json!({"merge": {"mergeKeys": ["absent"], "generators": [many("a"), one("a")]}}), "mergeKeys"),
    ] {
        let failure = apps(json!({"generators": [one("fine"), generator]})).unwrap_err();
        assert!(failure.reason == Reason::Generation && failure.message.contains(expected), "{failure}");
    }
}

#[test]
fn a_generators_template_wins_where_it_is_not_empty_and_a_patch_cannot_move_the_project() {
    let mut generator = list(json!([{"name": "blog"}]));
    generator["list"]["template"] =
        json!({"metadata": {}, "spec": {"project": "", "destination": {"namespace": "own"}}});
    let patch = "spec: {project: other, revisionHistoryLimit: 2}\noperation: {sync: {}}";
    let app = apps(json!({"generators": [generator], "templatePatch": patch})).unwrap().remove(0);
    assert_eq!((app.namespace(), app.spec.project.as_str()), ("argocd", "default"));
    assert_eq!((app.spec.destination.namespace.as_str(), app.spec.revision_history_limit), ("own", Some(2)));
    assert_eq!(app.finalizers(), [RESOURCES_FINALIZER]);
    assert_eq!(app.operation, None);
}

#[test]
fn preserving_resources_leaves_the_finalizer_out() {
    let spec =
        json!({"generators": [list(json!([{"name": "a"}]))], "syncPolicy": {"preserveResourcesOnDeletion": true}});
    assert!(apps(spec).unwrap()[0].finalizers().is_empty());
}

#[test]
fn the_shortest_git_interval_counts() {
    let seconds =
        |generators: Value| requeue_interval(&set(json!({"generators": generators})).spec).map(|it| it.as_secs());
    assert_eq!(seconds(json!([{"list": {}}, {"git": {"requeueAfterSeconds": 0}}])), None);
    assert_eq!(
        seconds(json!([{"git": {}}, {"matrix": {"generators": [{"git": {"requeueAfterSeconds": 5}}]}}])),
        Some(5)
    );
}
