//! The service account that a sync impersonates.

use super::{ClusterId, Project, Refusal};
use crate::base::glob;

impl Project {
    /// The user that a sync to this destination impersonates, as `system:serviceaccount:NAMESPACE:NAME`. The first entry
    /// that matches counts. An account written without a namespace is in the destination's, or else in the app's.
    pub fn service_account(
        &self,
        cluster: &ClusterId,
        namespace: &str,
        app_namespace: &str,
    ) -> Result<Option<String>, Refusal> {
        let broken = |fault: String| Refusal(format!("destinationServiceAccounts of project '{}': {fault}", self.name));
        for entry in &self.spec.destination_service_accounts {
            // Skipping a broken entry would hand the sync to a later one, which may have more rights.
            if let Some(pattern) = [&entry.server, &entry.namespace].into_iter().find(|pattern| is_unclosed(pattern)) {
                return Err(broken(format!("close the bracket in the pattern {pattern:?}")));
            }
            if glob::matches(&entry.server, &cluster.server) && glob::matches(&entry.namespace, namespace) {
                let home = if namespace.is_empty() { app_namespace } else { namespace };
                let account = entry.default_service_account.trim();
                let (namespace, name) = account.split_once(':').unwrap_or((home, account));
                if is_name(namespace) && is_name(name) {
                    return Ok(Some(format!("system:serviceaccount:{namespace}:{name}")));
                }
                let fault = format!("{account:?} in namespace {namespace:?} is no service account");
                return Err(broken(format!("{fault}; write NAME or NAMESPACE:NAME")));
            }
        }
        Ok(None)
    }
}

fn is_unclosed(pattern: &str) -> bool {
    pattern.rfind('[') > pattern.rfind(']') || pattern.matches('{').count() > pattern.matches('}').count()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::project::sample::{cluster, project};

    fn account(entries: &[(&str, &str)], namespace: &str) -> Result<Option<String>, String> {
        let entry = |(namespace, name): &(&str, &str)| {
            json!({
                "server": "https://prod.*",
                "namespace": namespace,
                "defaultServiceAccount": name,
            })
        };
        let entries: Vec<Value> = entries.iter().map(entry).collect();
        project(json!({"destinationServiceAccounts": entries}))
            .service_account(&cluster(), namespace, "argocd")
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_first_matching_entry_names_the_account() {
        let entries = [("db", "ops:admin"), ("*", "deployer")];
        for (namespace, expected) in [("db", "ops:admin"), ("web", "web:deployer"), ("", "argocd:deployer")] {
            assert_eq!(account(&entries, namespace), Ok(Some(format!("system:serviceaccount:{expected}"))));
        }
        assert_eq!(account(&entries[..1], "web"), Ok(None));
    }

    #[test]
    fn a_broken_entry_is_an_error_and_never_falls_through() {
        for broken in [("web", " "), ("web", "*"), ("web", "a:b:c"), ("web", ":b"), ("[web", "a"), ("{web,db", "a")] {
            let error = account(&[broken, ("*", "admin")], "web").unwrap_err();
            assert!(error.starts_with("destinationServiceAccounts of project 'team'"), "{error}");
        }
    }
}
