use serde_json::{Value, json};

use super::{apps, shown};
use crate::appset::forge_query::{Answer, Branch, ForgeQuery, PullRequest, Question, Repository};
use crate::appset::sample::set;
use crate::appset::{Reason, has_templated_forge};

const SHA: &str = "0123456789abcdef";

pub fn answer(query: &ForgeQuery) -> Answer {
    let pull = |number: u64, branch: &str, title: &str| PullRequest {
        number,
        title: title.into(),
        branch: branch.into(),
        target_branch: "main".into(),
        head_sha: SHA.into(),
        labels: if number == 2 { Vec::new() } else { vec!["preview".into()] },
        is_fork: number == 3,
        author: query.endpoint.api_url.clone(),
    };
    let repository = |name: &str| Repository {
        owner: "home".into(),
        name: name.into(),
        ssh_url: format!("git@forge:{name}"),
        https_url: format!("https://forge/{name}"),
        default_branch: if query.endpoint.api_url.contains("headless") { "" } else { "main" }.into(),
        topics: vec![format!("is-{name}")],
        is_archived: name == "old",
        id: 7,
    };
    let long = format!("fix/{}/tail", "a".repeat(44));
    Answer {
        pulls: vec![pull(1, "Feat/new_UI.2", "{{ .number }}"), pull(2, &long, "Fix"), pull(3, "fork", "Fork")],
        repositories: ["blog", "old"].map(repository).into(),
        branches: ["main", "Dev/x"].map(|name| Branch { name: name.into(), sha: SHA.into() }).into(),
        has_path: matches!(&query.question, Question::Path { repository, path, .. } if repository == "home/blog" && path == "k8s"),
    }
}

fn with(mut settings: Value, patch: Value) -> Value {
    json_patch::merge(&mut settings, &patch);
    settings
}

fn pulls(patch: Value) -> Value {
    json!({"pullRequest": with(json!({"github": {"owner": "home", "repo": "blog"}}), patch)})
}

fn repositories(patch: Value) -> Value {
    json!({"scmProvider": with(json!({"github": {"organization": "home"}}), patch)})
}

#[test]
fn pull_requests_are_filtered_and_forks_left_out() {
    let cut = format!("fix-{}", "a".repeat(44));
    assert_eq!(shown(pulls(json!({})), "{{branch_slug}}"), ["feat-new-ui-2", cut.as_str()]);
    let labelled = pulls(json!({"github": {"labels": ["preview"]}}));
    assert_eq!(shown(labelled, "{{.head_short_sha}} {{index .labels 0}}"), ["01234567 preview"]);
    let filters = json!([{"branchMatch": "^Feat", "targetBranchMatch": "other"}, {"titleMatch": "^F"}]);
    assert_eq!(shown(pulls(json!({"filters": filters})), "{{number}}"), ["2"]);
}

#[test]
fn a_title_stays_text_through_a_second_rendering() {
    let values = json!({"note": "{{ .title }} {{ \"{{ .name }}\" }}"});
    let second = json!({"clusters": {"selector": {"matchLabels": {"site": "home"}}, "values": values}});
    let matrix = json!({"matrix": {"generators": [pulls(json!({})), second]}});
    assert_eq!(shown(matrix, "{{.values.note}}"), ["{{ .number }} NAS", "Fix NAS"]);
}

#[test]
fn the_api_may_be_the_servers_address() {
    for (provider, expected) in [
        (json!({}), "https://api.github.com"),
        (json!({"github": {"api": "https://forge/"}}), "https://forge/api/v3"),
        (json!({"github": null, "gitlab": {"project": "7"}}), "https://gitlab.com/api/v4"),
        (
            json!({"github": null, "gitea": {"owner": "a", "repo": "b", "api": "http://forge/api/v1"}}),
            "http://forge/api/v1",
        ),
    ] {
        assert_eq!(shown(pulls(provider), "{{author}}")[0], expected);
    }
}

#[test]
fn repositories_are_filtered_by_name_topic_branch_and_path() {
    let found = |patch: Value| shown(repositories(patch), "{{url}} {{branchNormalized}}");
    assert_eq!(found(json!({})), ["git@forge:blog main", "git@forge:old main"]);
    let every = json!({"github": {"allBranches": true, "excludeArchivedRepos": true}, "cloneProtocol": "https"});
    assert_eq!(found(every), ["https://forge/blog main", "https://forge/blog dev-x"]);
    assert_eq!(found(json!({"filters": [{"pathsExist": ["k8s/"]}]})), ["git@forge:blog main"]);
    assert_eq!(found(json!({"filters": [{"pathsDoNotExist": ["k8s"]}]})), ["git@forge:old main"]);
    let both_groups =
        json!({"github": {"allBranches": true}, "filters": [{"labelMatch": "old"}, {"branchMatch": "Dev"}]});
    assert_eq!(found(both_groups), ["git@forge:old dev-x"]);
}

#[test]
fn faulty_settings_are_errors() {
    for (generator, expected) in [
        (json!({"pullRequest": {}}), "exactly one of github"),
        (json!({"scmProvider": {"bitbucket": {}}}), "provider bitbucket"),
        (pulls(json!({"github": {"label": ["a"]}})), "unknown field `label`"),
        (pulls(json!({"github": {"repo": ""}})), "repo is missing"),
        (pulls(json!({"github": {"api": "file:///forge"}})), "set api"),
        (pulls(json!({"filters": [{"branchMatch": "("}]})), "branchMatch"),
        (repositories(json!({"cloneProtocol": "ftp"})), "cloneProtocol"),
        (repositories(json!({"github": {"api": "https://headless"}})), "no default branch for home/blog"),
    ] {
        let failure = apps(json!({"generators": [generator]})).unwrap_err();
        assert_eq!(failure.reason, Reason::Generation);
        assert!(failure.message.contains(expected), "{failure}");
    }
}

#[test]
fn only_values_may_be_templated_in_a_fixed_forge() {
    let is_templated = |patch: Value| {
        has_templated_forge(&set(json!({"generators": [{"matrix": {"generators": [pulls(patch)]}}]})).spec)
    };
    assert!(is_templated(json!({"github": {"api": "{{api}}"}})));
    assert!(!is_templated(json!({"values": {"a": "{{number}}"}})));
}
