//! Lists and gets Applications.

use std::sync::Arc;
use std::time::Duration;

use kube::core::{Selector, SelectorExt};
use serde_json::{Value, json};

use super::answers::passes;
use crate::api::Application;
use crate::base::labels;
use crate::manifest::json::text;
use crate::server::argo::{Call, Code, Reply, Status, shown};
use crate::service::{Inspection, Principal, Service};

const REFRESH_PATIENCE: Duration = Duration::from_secs(100);

/// Which apps a list or a watch is about.
pub struct Filter {
    pub name: String,
    namespace: String,
    projects: Vec<String>,
    repo: String,
    /// Part of the name, in lower case.
    search: String,
    selector: Selector,
}

impl Filter {
    pub fn read(input: &Value) -> Result<Self, Status> {
        let selector = labels::selector(text(input, "/selector"));
        let selector = selector.map_err(|error| Status::new(Code::Unknown, error.to_string()))?;
        let [name, namespace, repo] = ["/name", "/appNamespace", "/repo"].map(|it| text(input, it).to_owned());
        let lists = [&input["projects"], &input["project"]].into_iter();
        let projects = lists.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let projects = projects.filter_map(Value::as_str).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let search = text(input, "/search").to_lowercase();
        Ok(Self { name, namespace, projects, repo, search, selector })
    }

    /// With a name and no namespace, only the app in this one is meant, and not its namesakes.
    pub fn named_in(mut self, namespace: &str) -> Self {
        if !self.name.is_empty() && self.namespace.is_empty() {
            self.namespace = namespace.to_owned();
        }
        self
    }

    /// Those that the caller may see, by name.
    pub fn apps(&self, service: &Service, who: &Principal) -> Result<Vec<Arc<Application>>, Status> {
        let mut apps = service.apps(who)?;
        apps.retain(|app| self.admits(app));
        apps.sort_by(|a, b| (a.name(), a.namespace()).cmp(&(b.name(), b.namespace())));
        Ok(apps)
    }

    fn admits(&self, app: &Application) -> bool {
        passes(&self.name, app.name())
            && app.name().contains(self.search.as_str())
            && passes(&self.namespace, app.namespace())
            && (self.projects.is_empty() || self.projects.iter().any(|it| it == app.spec.project_name()))
            && (self.repo.is_empty() || app.spec.all_sources().iter().any(|it| it.repo_url == self.repo))
            && self.selector.matches(app.metadata.labels.as_ref().unwrap_or(&Default::default()))
    }
}

/// The app's resourceVersion, or 0 if that is no number.
pub fn version(app: &Application) -> u64 {
    app.metadata.resource_version.as_deref().and_then(|it| it.parse().ok()).unwrap_or_default()
}

pub async fn list(call: Call) -> Result<Reply, Status> {
    let apps = Filter::read(&call.input)?.apps(&call.api.service, call.who()?)?;
    let newest = apps.iter().map(|app| version(app)).max().unwrap_or_default();
    let fields = json!({"metadata": {"resourceVersion": newest.to_string()}});
    Ok(Reply::list(fields, apps.into_iter().map(|app| shown::application(&app))))
}

pub async fn get(call: Call) -> Result<Reply, Status> {
    let (service, who) = (&call.api.service, call.who()?);
    let inspection = Inspection::of(service);
    let namespace = call.text("appNamespace").unwrap_or(service.namespace());
    inspection.catch_up(namespace, call.app_name().unwrap_or_default()).await;
    let mut app = call.app().await?;
    let depth = text(&call.input, "/refresh");
    if !depth.is_empty() {
        let asked = service.refresh(who, &app, depth == "hard").await?;
        if tokio::time::timeout(REFRESH_PATIENCE, inspection.until_refreshed(&asked)).await.is_err() {
            let (name, seconds) = (app.name(), REFRESH_PATIENCE.as_secs());
            let message = format!("the refresh of {name} goes on after {seconds} s; see `skiff why {name}`");
            return Err(Status::new(Code::DeadlineExceeded, message));
        }
        app = call.app().await?;
    }
    Ok(Reply::One(shown::application(&app)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_matches_any_part_of_the_name() {
        let mut app = Application::default();
        app.metadata.name = Some("my-web".into());
        let admits = |search: &str| Filter::read(&json!({"search": search})).unwrap().admits(&app);
        assert_eq!(["", "we", "WE", "db"].map(admits), [true, true, true, false]);
    }
}
