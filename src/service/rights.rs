//! Who calls the service, and the one check of what they may do.

use std::sync::Arc;

use super::{Result, ServiceError};
use crate::access::policy::{Identity, Policy, Request, Resource};
use crate::api::{Application, ApplicationSet};
use crate::engine::Engine;
use crate::explain::report::ObjectRef;
use crate::manifest::json;

/// What is to be done.
#[derive(Clone, Copy, Debug)]
pub enum Verb<'a> {
    Get,
    Create,
    Update,
    Delete,
    Sync,
    /// Sync manifests that are not the source's.
    Override,
    /// An action on one of an app's objects, by Argo CD's name for it.
    Action(&'a ObjectRef, &'a str),
    UpdateObject(&'a ObjectRef),
    DeleteObject(&'a ObjectRef),
}

impl Verb<'_> {
    /// As a policy spells it.
    fn action(self) -> String {
        let on = |verb: &str, it: &ObjectRef| format!("{verb}/{}/{}/{}/{}", it.group, it.kind, it.namespace, it.name);
        match self {
            Self::Get => "get".into(),
            Self::Create => "create".into(),
            Self::Update => "update".into(),
            Self::Delete => "delete".into(),
            Self::Sync => "sync".into(),
            Self::Override => "override".into(),
            Self::Action(object, name) => format!("action/{}/{}/{name}", object.group, object.kind),
            Self::UpdateObject(object) => on("update", object),
            Self::DeleteObject(object) => on("delete", object),
        }
    }
}

/// What a call needs of its principal. A variant without a verb is the right to see.
#[derive(Clone, Copy, Debug)]
pub enum Right<'a> {
    App(Verb<'a>, &'a Application),
    /// It includes seeing the app.
    Logs(&'a Application),
    Set(Verb<'a>, &'a ApplicationSet),
    Project(&'a str),
    Cluster {
        server: &'a str,
        project: &'a str,
    },
    Repository {
        url: &'a str,
        project: &'a str,
    },
    Account(Verb<'a>, &'a str),
}

impl<'a> Right<'a> {
    fn verb(self) -> Verb<'a> {
        match self {
            Self::App(verb, _) | Self::Set(verb, _) | Self::Account(verb, _) => verb,
            Self::Logs(_) | Self::Project(_) | Self::Cluster { .. } | Self::Repository { .. } => Verb::Get,
        }
    }

    /// The resource, the project (empty for none) and the object. `home` is where Skiff is installed.
    fn target(self, home: &str) -> (Resource, &'a str, String) {
        let namespaced = |resource: Resource, project: &'a str, namespace: &str, name: &str| {
            let is_home = namespace.is_empty() || namespace == home;
            let object = if is_home { format!("{project}/{name}") } else { format!("{project}/{namespace}/{name}") };
            (resource, project, object)
        };
        let scoped = |resource: Resource, project: &'a str, name: &str| {
            (resource, project, if project.is_empty() { name.to_owned() } else { format!("{project}/{name}") })
        };
        match self {
            Self::App(_, it) => namespaced(Resource::Applications, it.spec.project_name(), it.namespace(), it.name()),
            Self::Logs(it) => namespaced(Resource::Logs, it.spec.project_name(), it.namespace(), it.name()),
            Self::Set(_, it) => {
                let project = Some(json::text(&it.spec.template, "/spec/project")).filter(|name| !name.is_empty());
                namespaced(Resource::ApplicationSets, project.unwrap_or("default"), it.namespace(), it.name())
            }
            Self::Project(name) => (Resource::Projects, name, name.into()),
            Self::Cluster { server, project } => scoped(Resource::Clusters, project, server),
            Self::Repository { url, project } => scoped(Resource::Repositories, project, url),
            Self::Account(_, name) => (Resource::Accounts, "", name.into()),
        }
    }
}

/// The person on whose behalf the service is called.
#[derive(Clone, Debug)]
pub struct Principal {
    /// A sync records this as its initiator.
    pub name: String,
    /// `None` for someone to whom no policy applies.
    limits: Option<(Identity, Arc<Policy>)>,
    is_read_only: bool,
}

impl Principal {
    /// For someone whose rights are checked elsewhere, such as by the API server.
    pub fn unrestricted(name: impl Into<String>) -> Self {
        Self { name: name.into(), limits: None, is_read_only: false }
    }

    pub fn new(name: impl Into<String>, identity: Identity, policy: Arc<Policy>) -> Self {
        Self { name: name.into(), limits: Some((identity, policy)), is_read_only: false }
    }

    /// Someone who is read-only changes nothing, whatever the policy says.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// Whether they have a right to see apps that is tied to no project or name.
    pub fn sees_apps_anywhere(&self) -> bool {
        let request = Request { resource: Resource::Applications, action: "get", object: "*/*", project: None };
        self.limits.as_ref().is_none_or(|(identity, policy)| policy.allows(identity, request))
    }

    pub(super) fn is_unrestricted(&self) -> bool {
        self.limits.is_none()
    }

    /// The one check of rights. Every call of the service makes it.
    pub(super) fn require(&self, engine: &Engine, right: Right<'_>) -> Result<()> {
        self.may(engine, right).then_some(()).ok_or(ServiceError::Forbidden)
    }

    /// For a write that needs no right beyond seeing.
    pub(super) fn require_writable(&self) -> Result<()> {
        (!self.is_read_only).then_some(()).ok_or(ServiceError::Forbidden)
    }

    pub(super) fn may(&self, engine: &Engine, right: Right<'_>) -> bool {
        (!self.is_read_only || matches!(right.verb(), Verb::Get)) && self.is_granted(engine, right)
    }

    /// What the policy says, even of someone who is read-only.
    pub(super) fn is_granted(&self, engine: &Engine, right: Right<'_>) -> bool {
        let Some((identity, policy)) = &self.limits else { return true };
        if let Right::Logs(app) = right
            && !self.is_granted(engine, Right::App(Verb::Get, app))
        {
            return false;
        }
        let ((resource, project, object), action) = (right.target(&engine.config.namespace), right.verb().action());
        let project = engine.projects.borrow().get(project).cloned();
        policy.allows(identity, Request { resource, action: &action, object: &object, project: project.as_deref() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::Key;
    use crate::sync::sample::app;

    #[test]
    fn objects_and_actions_are_spelt_as_in_argo_cd() {
        let app = app(json!({"metadata": {"namespace": "team"}, "spec": {"project": "lab"}}));
        assert_eq!(Right::Logs(&app).target("team"), (Resource::Logs, "lab", "lab/web".to_owned()));
        assert_eq!(Right::App(Verb::Get, &app).target("argocd").2, "lab/team/web");
        assert_eq!(Right::Cluster { server: "https://a", project: "" }.target("argocd").2, "https://a");
        assert_eq!(Right::Repository { url: "https://a", project: "lab" }.target("argocd").2, "lab/https://a");
        let pod = ObjectRef::from(&Key::new("", "Pod", "shop", "db"));
        assert_eq!(Verb::DeleteObject(&pod).action(), "delete//Pod/shop/db");
        assert_eq!(Verb::Action(&pod, "restart").action(), "action//Pod/restart");
    }
}
