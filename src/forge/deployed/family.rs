//! The apps that a commit of one branch can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::api::{Application, ApplicationSet, Source};
use crate::controller::host_and_path;
use crate::forge::usage::read_by;
use crate::source::branch_of;

/// One branch of one repository.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    /// The host and path.
    pub repository: &'a str,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

impl Branch<'_> {
    fn is(&self, url: &str, revision: &str) -> bool {
        branch_of(revision, self.default) == Some(self.name) && host_and_path(url).as_deref() == Some(self.repository)
    }

    /// Which of these sources follows it.
    pub fn position(&self, sources: &[Source]) -> Option<usize> {
        sources.iter().position(|it| it.chart.is_empty() && self.is(&it.repo_url, &it.target_revision))
    }

    /// The commit of it that the app was last compared with.
    pub fn seen_by<'a>(&self, app: &'a Application) -> Option<&'a str> {
        let at = self.position(app.spec.all_sources())?;
        app.status.sync.as_ref()?.all_revisions().get(at).map(String::as_str).filter(|it| !it.is_empty())
    }

    /// The apps that follow it, those of the sets that read it, and all below them.
    pub fn family(&self, apps: &[Arc<Application>], sets: &[Arc<ApplicationSet>]) -> Vec<Arc<Application>> {
        let mut below = BTreeMap::<(&str, &str, &str), Vec<&Arc<Application>>>::new();
        for app in apps {
            below.entry(("Application", app.namespace(), app.name())).or_default().push(app);
            for set in app.owning_sets() {
                below.entry(("ApplicationSet", app.namespace(), set)).or_default().push(app);
            }
        }
        let mut open = Vec::from_iter(apps.iter().filter(|it| self.position(it.spec.all_sources()).is_some()));
        for set in sets.iter().filter(|set| read_by(set).iter().any(|(url, revision)| self.is(url, revision))) {
            open.extend(below.remove(&("ApplicationSet", set.namespace(), set.name())).unwrap_or_default());
        }
        let (mut family, mut known) = (Vec::new(), BTreeSet::new());
        while let Some(app) = open.pop() {
            if !known.insert((app.namespace(), app.name())) {
                continue;
            }
            family.push(app.clone());
            for row in app.status.resources.iter().filter(|it| it.group == "argoproj.io") {
                let key = (row.kind.as_str(), row.namespace.as_str(), row.name.as_str());
                open.extend(below.remove(&key).unwrap_or_default());
            }
        }
        family.sort_by(|a, b| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));
        family
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    #[test]
    fn a_chart_below_a_parent_is_reached_and_a_stranger_is_not() {
        let row = |name| json!({"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": name});
        let root = app(json!({
            "metadata": {"name": "root"},
            "spec": {"source": {"repoURL": "https://git.example/a/b"}},
            "status": {"resources": [row("root"), row("web")]},
        }));
        let apps = [root, app(json!({})), app(json!({"metadata": {"name": "other"}}))].map(Arc::new);
        let branch = Branch { repository: "git.example/a/b", name: "main", default: Some("main") };
        assert_eq!(Vec::from_iter(branch.family(&apps, &[]).iter().map(|it| it.name())), ["root", "web"]);
        assert!(Branch { name: "dev", ..branch }.family(&apps, &[]).is_empty());
    }
}
