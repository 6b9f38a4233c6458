//! Where a project's apps may deploy from.

use crate::api::{AppProjectSpec, GitPolicy, Source};
use crate::base::glob;
use crate::base::repo_url::{normalize, redacted};

/// Why the project's apps may not use this source, if they may not.
pub fn refusal(project: &str, spec: &AppProjectSpec, source: &Source) -> Option<String> {
    let url = redacted(&source.repo_url);
    if !permit(&spec.source_repos, &source.repo_url) {
        return Some(format!("application repo {url} is not permitted in project '{project}'"));
    }
    let field = field_that_wants_signatures(spec, source)?;
    Some(format!(
        "project '{project}' requires signed commits from {url}, and Skiff does not verify signatures; \
             remove {field} from the project to deploy without that check"
    ))
}

/// Whether `sourceRepos` permits this address. `!pattern` forbids what it matches, and permits all else.
pub fn permit(patterns: &[String], url: &str) -> bool {
    let url = normalize(url);
    let matches = |pattern: &str| pattern == "*" || glob::matches_path(&normalize(pattern), &url);
    let mut permitted = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(forbidden) if matches(forbidden) => return false,
            Some(_) => permitted = true,
            None => permitted |= matches(pattern),
        }
    }
    permitted
}

/// Signatures are those of Git: charts and images are exempt.
fn field_that_wants_signatures(spec: &AppProjectSpec, source: &Source) -> Option<&'static str> {
    if !source.chart.is_empty() || source.repo_url.starts_with("oci://") {
        return None;
    }
    match &spec.source_integrity {
        Some(integrity) => {
            let wanted = integrity.git.policies.iter().any(|policy| wants_signatures(policy, &source.repo_url));
            wanted.then_some("sourceIntegrity")
        }
        None => (!spec.signature_keys.is_empty()).then_some("signatureKeys"),
    }
}

fn wants_signatures(policy: &GitPolicy, url: &str) -> bool {
    let patterns = || policy.repos.iter().map(|repo| repo.url.as_str());
    // Another spelling of the same URL must not get around the policy.
    let covers = |pattern: &str| glob::matches(pattern, url) || glob::matches(&normalize(pattern), &normalize(url));
    let excluded =
        patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(|pattern| glob::matches(pattern, url));
    policy.gpg.mode != "none" && !excluded && patterns().any(covers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::project::sample::project;

    const URL: &str = "https://git.example/team/app.git";

    fn git(url: &str) -> Source {
        Source { repo_url: url.into(), ..Source::default() }
    }

    #[test]
    fn a_star_stops_at_a_slash_unless_it_stands_alone_and_a_veto_wins() {
        for (patterns, permitted) in [
            (json!(["*"]), true),
            (json!(["https://GIT.example/team/app"]), true),
            (json!(["https://git.example/team/*"]), true),
            (json!(["https://git.example/**"]), true),
            (json!(["https://git.example/*"]), false),
            (json!(["https://git.example/team/ap"]), false),
            (json!(["*", "!https://git.example/team/a*"]), false),
            (json!(["!https://git.example/other"]), true),
            (json!(["!*"]), false),
            (json!([]), false),
        ] {
            let refusals = project(json!({"sourceRepos": patterns})).check_sources(&[git(URL)]);
            assert_eq!(refusals.is_empty(), permitted, "{patterns}");
        }
    }

    #[test]
    fn a_refused_repository_is_named_once_and_without_its_password() {
        let source = git("https://me:hunter2@git.example/a");
        assert_eq!(
            project(json!({})).check_sources(&[source.clone(), source]),
            ["application repo https://***@git.example/a is not permitted in project 'team'"]
        );
    }

    #[test]
    fn signature_keys_refuse_git_but_not_charts() {
        let project = project(json!({"sourceRepos": ["*"], "signatureKeys": [{"keyID": "AB"}]}));
        assert!(project.check_sources(&[git(URL)])[0].contains("remove signatureKeys"));
        let chart = Source { chart: "web".into(), ..git("https://charts.example") };
        assert!(project.check_sources(&[chart, git("oci://images.example/web")]).is_empty());
    }

    #[test]
    fn an_integrity_policy_refuses_the_repositories_that_it_covers() {
        let refuses = |mode: &str, url: &str| {
            let repos = json!([{"url": "https://git.example/*"}, {"url": "!*/sandbox"}]);
            let integrity = json!({"git": {"policies": [{"repos": repos, "gpg": {"mode": mode, "keys": []}}]}});
            !project(json!({"sourceRepos": ["*"], "sourceIntegrity": integrity})).check_sources(&[git(url)]).is_empty()
        };
        assert!(refuses("head", URL) && refuses("strict", "https://GIT.example/a"));
        assert!(!refuses("none", URL));
        assert!(!refuses("head", "https://git.example/sandbox") && !refuses("head", "https://other.example/a"));
    }
}
