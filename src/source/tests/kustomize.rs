//! Kustomizations, built by the real program.

use serde_json::json;

use super::{Lab, assert_says, names};

#[tokio::test]
async fn an_overlay_builds_on_a_linked_base_with_the_apps_overrides() {
    let lab = Lab::new();
    lab.write("shared/base/kustomization.yaml", "resources: [../more]");
    lab.write("shared/more/kustomization.yaml", "resources: [a.yaml]");
    lab.link("base", "shared/base");
    lab.write("app/kustomization.yaml", "resources: [../base]\nnamePrefix: git-");
    lab.commit(&[("shared/more/a.yaml", "a"), ("app/unlisted.yaml", "unlisted")]);
    assert_eq!(names(&lab.render(json!({})).await), ["git-a"]);
    let overrides = json!({"namePrefix": "app-", "components": ["../absent"], "ignoreMissingComponents": true});
    assert_eq!(names(&lab.render(json!({"kustomize": overrides})).await), ["app-a"]);
}

#[tokio::test]
async fn a_path_that_is_missing_or_outside_the_repository_is_refused() {
    for (kustomization, wanted) in [
        ("resources: [db.yaml]", "db.yaml does not exist"),
        ("resources: [../../other]", "leaves the repository"),
        ("helmCharts: [{name: a, valuesFile: /absent/values.yaml}]", "is absolute"),
        ("helmCharts: [{name: a, nameTemplate: '{{ env \"HOME\" }}'}]", "must be a plain name"),
        ("resources: [github.com/x]", "both an address and a path"),
        ("transformers: ['{kind: PatchTransformer, path: ../../other}']", "leaves the repository"),
    ] {
        let lab = Lab::new();
        lab.write("app/kustomization.yaml", kustomization);
        lab.write("app/github.com/x/kustomization.yaml", "resources: []");
        lab.commit(&[]);
        assert_says(&lab.error(json!({})).await, wanted);
    }
}
