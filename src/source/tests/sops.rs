//! Which apps a SOPS key serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::{Lab, assert_says, names};
use crate::settings::{LabelledSecret, Settings};
use crate::source::Request;

const KEY: &str = include_str!("../render/sops/fixtures/throwaway-key.txt");

#[tokio::test]
async fn a_key_with_a_project_serves_only_that_project_even_after_a_render() {
    let lab = Lab::new();
    let from = json!({"metadata": {"name": "login"}, "files": ["note.txt"]});
    let generator =
        json!({"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "all"}, "secretFrom": [from]});
    lab.write("app/note.txt", include_str!("../render/sops/fixtures/note.txt"));
    lab.write("app/secrets.yaml", &generator.to_string());
    lab.write("app/kustomization.yaml", "generators: [secrets.yaml]");
    lab.commit(&[]);
    let render = async |project: &str, settings: Settings| {
        let mut request = Request { settings: Arc::new(settings), ..lab.request(json!({})) };
        request.app.project = project.into();
        lab.sources.render(&request).await
    };
    let secret = |project: &str| LabelledSecret::of("keys", "sops-age", &[("keys.txt", KEY), ("project", project)]);
    let by_name = |project: &str| Settings::default().with_age_keys(&secret(project).data);
    let by_label = |project: &str| Settings::new(&BTreeMap::new(), &[secret(project)]);
    for limited_to in [&by_name as &dyn Fn(&str) -> Settings, &by_label] {
        assert_eq!(names(&render("b", limited_to("")).await.unwrap()), ["login"]);
        assert_eq!(names(&render("a", limited_to("a\n")).await.unwrap()), ["login"]);
        assert_says(&render("b", limited_to("a\n")).await.unwrap_err().to_string(), "for the app's project");
    }
}
