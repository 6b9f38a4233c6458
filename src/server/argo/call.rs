//! What a method is given, and what it answers.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use futures::stream::BoxStream;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::limits::Limits;
use super::status::{Code, Status};
use crate::api::Application;
use crate::controller::Controller;
use crate::server::auth::{Auth, Caller};
use crate::service::{Principal, Right, Service, Verb};

/// How long an app that was created a moment ago has to reach the watch.
const WATCH_LAG: Duration = Duration::from_millis(250);

/// What all calls share.
pub struct Api {
    pub service: Arc<Service>,
    pub auth: Arc<Auth>,
    pub controller: Arc<Controller>,
    pub(super) limits: Limits,
}

impl Api {
    pub fn new(service: Arc<Service>, auth: Arc<Auth>, controller: Arc<Controller>) -> Arc<Self> {
        Arc::new(Self { service, auth, controller, limits: Limits::default() })
    }
}

/// One request, whichever protocol brought it.
#[derive(Clone)]
pub struct Call {
    pub api: Arc<Api>,
    /// `None` only in methods that need no token.
    pub caller: Option<Caller>,
    pub peer: IpAddr,
    pub headers: HeaderMap,
    /// The request message, under Argo CD's field names.
    pub input: Value,
}

/// A method's answer.
pub enum Reply {
    One(Value),
    /// One message: these fields, and `items`. A tree takes ten times the room of its text, so each item is written
    /// before the next is made.
    List(Value, Box<dyn Iterator<Item = Value> + Send>),
    Stream(BoxStream<'static, Result<Value, Status>>),
}

impl Reply {
    pub fn list(fields: Value, items: impl IntoIterator<Item = Value, IntoIter: Send + 'static>) -> Self {
        Self::List(fields, Box::new(items.into_iter()))
    }
}

impl Call {
    pub fn who(&self) -> Result<&Principal, Status> {
        self.caller.as_ref().map(|caller| &caller.who).ok_or_else(Status::unauthenticated)
    }

    /// The input as a type. The error names the field only: serde would quote its value, which may be a password.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Status> {
        serde_path_to_error::deserialize(&self.input).map_err(|error| {
            let cause = error.inner().to_string();
            let message = match cause.starts_with("missing field") {
                true => format!("the request cannot be read: {cause}"),
                false => format!("the request cannot be read: the field {} has a wrong type or value", error.path()),
            };
            Status::new(Code::InvalidArgument, message)
        })
    }

    /// A text field of the input, unless it is absent or empty.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.input[field].as_str().filter(|text| !text.is_empty())
    }

    /// The name of the app that the call is about. Each message has its own word for it.
    pub fn app_name(&self) -> Option<&str> {
        let named = ["applicationName", "appName", "name"].into_iter().find_map(|field| self.text(field));
        named.or_else(|| self.input["application"]["metadata"]["name"].as_str())
    }

    /// The app that the input names. One that is absent is reported as forbidden, unless the input also names a project
    /// in which the caller might see it.
    pub async fn app(&self) -> Result<Arc<Application>, Status> {
        let (who, service) = (self.who()?, &self.api.service);
        let name = self.app_name().ok_or_else(|| Status::new(Code::InvalidArgument, "the app's name is missing"))?;
        let namespace = self.text("appNamespace").unwrap_or(service.namespace());
        let Some(project) = named_project(&self.input)? else {
            return self.visible_app(who, namespace, name).await.ok_or_else(Status::denied);
        };
        let mut claimed = Application::default();
        claimed.metadata.name = Some(name.into());
        claimed.metadata.namespace = Some(namespace.into());
        claimed.spec.project = project.into();
        if !service.may(who, Right::App(Verb::Get, &claimed)) {
            return Err(Status::denied());
        }
        let found = self.visible_app(who, namespace, name).await.filter(|app| app.spec.project_name() == project);
        found.ok_or_else(|| Status::new(Code::NotFound, format!("the project {project} has no application {name}")))
    }

    /// A forbidden app is waited for like an absent one, so that the delay tells nothing.
    async fn visible_app(&self, who: &Principal, namespace: &str, name: &str) -> Option<Arc<Application>> {
        let service = &self.api.service;
        let mut changes = service.app_changes(who).ok()?;
        let arrival = async {
            loop {
                if let Ok(app) = service.app(who, namespace, name) {
                    return Some(app);
                }
                changes.changed().await.ok()?;
            }
        };
        tokio::time::timeout(WATCH_LAG, arrival).await.ok()?
    }
}

/// Some messages have one project, and others a list under either of two names.
fn named_project(input: &Value) -> Result<Option<&str>, Status> {
    let fields = [&input["project"], &input["projects"]];
    let values = fields.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let mut names = values.filter_map(Value::as_str).filter(|name| !name.is_empty());
    let first = names.next();
    if names.any(|other| Some(other) != first) {
        return Err(Status::new(Code::InvalidArgument, "an app is in one project, but several are named"));
    }
    Ok(first)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_project_is_named_as_text_or_as_a_list_of_one() {
        for input in [json!({"project": "lab"}), json!({"project": ["lab"]}), json!({"projects": ["", "lab"]})] {
            assert_eq!(named_project(&input), Ok(Some("lab")));
        }
        assert_eq!(named_project(&json!({"project": ""})), Ok(None));
        assert!(named_project(&json!({"project": ["lab"], "projects": ["other"]})).is_err());
    }
}
