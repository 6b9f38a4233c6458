//! Acting on one object of an app, and deleting it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::explain::report::ObjectRef;
use crate::server::argo::{Call, Code, Reply, Status};
use crate::service::{Action, AppEdits, Removals, Right, ServiceError, Verb};
use crate::sync::options::Propagation;

/// The actions under Argo CD's names.
const ACTIONS: [(&str, Action); 3] =
    [("restart", Action::Restart), ("create-job", Action::RunNow), ("refresh", Action::Refresh)];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectMessage {
    group: String,
    kind: String,
    namespace: String,
    resource_name: String,
    action: String,
    force: bool,
    orphan: bool,
}

impl ObjectMessage {
    fn object(&self) -> ObjectRef {
        let [group, kind, namespace, name] =
            [&self.group, &self.kind, &self.namespace, &self.resource_name].map(String::clone);
        ObjectRef { group, kind, namespace, name }
    }
}

fn actions_of(object: &ObjectRef) -> Vec<(&'static str, Action)> {
    ACTIONS.into_iter().filter(|(_, action)| Action::of(&object.group, &object.kind).contains(action)).collect()
}

pub async fn list_actions(call: Call) -> Result<Reply, Status> {
    let (app, object) = (call.app().await?, call.parse::<ObjectMessage>()?.object());
    let live = AppEdits::of(&call.api.service).live(call.who()?, &app, &object).await?;
    let is_leaving = !live["metadata"]["deletionTimestamp"].is_null();
    let row = |(name, action): (&str, Action)| json!({"name": name, "disabled": is_leaving || (action == Action::Restart && live["spec"]["paused"] == true)});
    let actions: Vec<Value> = actions_of(&object).into_iter().map(row).collect();
    Ok(Reply::One(if actions.is_empty() { json!({}) } else { json!({"actions": actions}) }))
}

pub async fn run_action(call: Call) -> Result<Reply, Status> {
    let (app, message) = (call.app().await?, call.parse::<ObjectMessage>()?);
    let (service, who, object) = (&call.api.service, call.who()?, message.object());
    if !service.may(who, Right::App(Verb::Action(&object, &message.action), &app)) {
        return Err(ServiceError::Forbidden.into());
    }
    let known = actions_of(&object);
    let Some(&(_, action)) = known.iter().find(|(name, _)| *name == message.action) else {
        let has = known.first().map_or("none", |(name, _)| *name);
        let why = format!("{} has no action {:?}; it has {has}", object.key().describe(), message.action);
        return Err(Status::new(Code::Unknown, why));
    };
    service.objects().act(who, &app, &object, action).await?;
    Ok(Reply::One(json!({})))
}

/// The second form adds parameters, and no action here takes any.
pub async fn run_action_v2(call: Call) -> Result<Reply, Status> {
    run_action(call).await
}

pub async fn delete_resource(call: Call) -> Result<Reply, Status> {
    let (app, message) = (call.app().await?, call.parse::<ObjectMessage>()?);
    let propagation = match (message.orphan, message.force) {
        (true, _) => Propagation::Orphan,
        (false, true) => Propagation::Background,
        (false, false) => Propagation::Foreground,
    };
    Box::pin(Removals::of(&call.api.service).object(call.who()?, &app, &message.object(), propagation)).await?;
    Ok(Reply::One(json!({})))
}
