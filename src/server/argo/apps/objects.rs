//! One live object of an app, and its Events.

use serde_json::json;

use crate::explain::report::ObjectRef;
use crate::manifest::json::text;
use crate::server::argo::{Call, Code, Reply, Status};
use crate::service::Inspection;

pub async fn resource(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    let fields = ["/group", "/kind", "/namespace", "/resourceName"];
    let [group, kind, namespace, name] = fields.map(|it| text(&call.input, it).to_owned());
    let object = ObjectRef { group, kind, namespace, name };
    let live = Inspection::of(&call.api.service).object(call.who()?, &app, &object).await?;
    let live =
        live.ok_or_else(|| Status::new(Code::NotFound, format!("{} does not exist", object.key().describe())))?;
    Ok(Reply::One(json!({"manifest": live.to_string()})))
}

pub async fn events(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    let about = ["/resourceNamespace", "/resourceName", "/resourceUID"].map(|it| text(&call.input, it));
    let events = Inspection::of(&call.api.service).events(call.who()?, &app, about).await?;
    Ok(Reply::list(json!({"metadata": {}}), events))
}
