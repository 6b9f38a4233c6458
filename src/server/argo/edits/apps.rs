//! Creating, changing and deleting Applications.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::syncs;
use crate::api::{Application, DEFAULT_PROJECT};
use crate::manifest::annotation::REFRESH;
use crate::manifest::json;
use crate::manifest::patch::HELM_VALUES;
use crate::server::argo::{Call, Code, Reply, Status, shown};
use crate::service::{AppEdits, Cascade, Draft, EditError, Removals, Right, ServiceError, Syncs, Verb};

const MOST_STEPS: usize = 1000;
/// Each copy can double the document.
const MOST_COPIES: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeleteMessage {
    cascade: Option<bool>,
    propagation_policy: String,
}

/// A patch in either form.
enum Change {
    Merge(Value),
    Steps(json_patch::Patch),
}

impl Change {
    fn parse(text: &str, form: &str) -> Result<Self, EditError> {
        // A parser's message may quote a value.
        let malformed = |_: serde_json::Error| EditError::invalid("the patch is not JSON of its patchType");
        match form {
            "merge" => Ok(Self::Merge(Value::Object(serde_json::from_str(text).map_err(malformed)?))),
            "json" | "" => {
                let steps: json_patch::Patch = serde_json::from_str(text).map_err(malformed)?;
                let copies = steps.0.iter().filter(|it| matches!(it, json_patch::PatchOperation::Copy(_))).count();
                if steps.0.len() > MOST_STEPS || copies > MOST_COPIES {
                    let why = format!("a patch may have {MOST_STEPS} steps, and {MOST_COPIES} of them may copy");
                    return Err(EditError::invalid(why));
                }
                Ok(Self::Steps(steps))
            }
            _ => Err(EditError::invalid("the patchType must be json or merge")),
        }
    }

    /// It works on the app as it is shown, so that no step can test or copy a masked value.
    fn applied_to(&self, app: &Application) -> Result<Value, EditError> {
        let mut patched = shown::application(app);
        match self {
            Self::Merge(patch) => json_patch::merge(&mut patched, patch),
            Self::Steps(steps) => json_patch::patch(&mut patched, &steps.0)
                .map_err(|why| EditError::invalid(format!("the patch does not apply: {why}")))?,
        }
        Ok(patched)
    }
}

/// What an Application that a client sent declares, with the stored values in place of masks.
fn draft(sent: &Value, stored: &Application) -> Result<Draft, EditError> {
    if !sent["spec"].is_object() {
        return Err(EditError::invalid("the application needs a spec"));
    }
    let [labels, annotations, finalizers] = ["labels", "annotations", "finalizers"].map(|it| &sent["metadata"][it]);
    let metadata = json!({"labels": labels, "annotations": annotations, "finalizers": finalizers});
    let mut sent = json!({"metadata": metadata, "spec": sent["spec"]});
    json::drop_null_fields(&mut sent, &[HELM_VALUES]);
    shown::restore(&mut sent, stored).map_err(|status| EditError::invalid(status.message))?;
    if json::text(&sent, "/spec/project").is_empty() {
        sent["spec"]["project"] = if stored.spec.project.is_empty() && stored.metadata.uid.is_some() {
            "".into()
        } else {
            DEFAULT_PROJECT.into()
        };
    }
    let malformed = |part: &str, error: serde_json::Error| {
        // Other messages quote a value.
        let detail = Some(error.to_string()).filter(|it| it.starts_with("missing field"));
        let detail = detail.unwrap_or_else(|| "a field has the wrong type".into());
        EditError::invalid(format!("the application's {part} is malformed: {detail}"))
    };
    let spec = serde_json::from_value(sent["spec"].take()).map_err(|error| malformed("spec", error))?;
    let rest: Draft = serde_json::from_value(sent["metadata"].take()).map_err(|error| malformed("metadata", error))?;
    Ok(Draft { spec, ..rest })
}

fn edits_for(call: &Call) -> AppEdits<'_> {
    AppEdits::of(&call.api.service).validating(call.input["validate"] != false)
}

pub async fn create(call: Call) -> Result<Reply, Status> {
    let sent = &call.input["application"];
    let mut named = Application::default();
    named.metadata.name = Some(json::text(sent, "/metadata/name").into());
    named.metadata.namespace = Some(json::text(sent, "/metadata/namespace").into());
    named.spec.project = json::text(sent, "/spec/project").into();
    let (edits, upsert) = (edits_for(&call), call.input["upsert"] == true);
    let app = Box::pin(edits.create(call.who()?, named, upsert, |stored| draft(sent, stored))).await?;
    Ok(Reply::One(shown::application(&app)))
}

pub async fn update(mut call: Call) -> Result<Reply, Status> {
    let sent = call.input["application"].clone();
    for (field, pointer) in [("name", "/metadata/name"), ("appNamespace", "/metadata/namespace")] {
        let (inner, outer) = (json::text(&sent, pointer), call.input[field].as_str().unwrap_or_default());
        if !inner.is_empty() && !outer.is_empty() && inner != outer {
            return Err(Status::new(Code::InvalidArgument, "the request and its body name different applications"));
        }
        if !inner.is_empty() {
            json::map_at(&mut call.input, &[]).insert(field.into(), inner.into());
        }
    }
    let (app, edits) = (call.app().await?, edits_for(&call));
    let app = Box::pin(edits.update(call.who()?, &app, |stored| draft(&sent, stored))).await?;
    Ok(Reply::One(shown::application(&app)))
}

pub async fn update_spec(call: Call) -> Result<Reply, Status> {
    let (app, edits) = (call.app().await?, edits_for(&call));
    let sent = json!({"spec": call.input["spec"]});
    let with_spec = |stored: &Application| -> Result<Draft, EditError> {
        Ok(Draft { spec: draft(&sent, stored)?.spec, ..Draft::of(stored) })
    };
    let app = Box::pin(edits.update(call.who()?, &app, with_spec)).await?;
    Ok(Reply::One(shown::application(&app)["spec"].take()))
}

/// A change of `operation` or of the refresh annotation is not stored as it is, but taken as the request that it means.
pub async fn patch(call: Call) -> Result<Reply, Status> {
    let (mut app, service, who) = (call.app().await?, &call.api.service, call.who()?);
    let may = |verb: Verb<'_>, app: &Application| service.may(who, Right::App(verb, app));
    if !may(Verb::Update, &app) && !may(Verb::Sync, &app) {
        return Err(ServiceError::Forbidden.into());
    }
    let change = Change::parse(json::text(&call.input, "/patch"), json::text(&call.input, "/patchType"))?;
    let (before, after) = (shown::application(&app), change.applied_to(&app)?);
    let identity = |it: &Value| ["name", "namespace"].map(|field| it["metadata"][field].clone());
    if identity(&before) != identity(&after) {
        return Err(Status::new(Code::InvalidArgument, "a patch cannot change an application's name or namespace"));
    }
    let asked = |it: &Value| it["metadata"]["annotations"][REFRESH].as_str().map(|depth| depth == "hard");
    let refresh = asked(&after).filter(|_| asked(&after) != asked(&before));
    let operates = before["operation"] != after["operation"];
    if operates && !may(Verb::Sync, &app) {
        return Err(ServiceError::Forbidden.into());
    }
    let starts = operates && !after["operation"].is_null();
    let order = starts.then(|| syncs::order_of(after["operation"].clone(), &app)).transpose()?;
    let declared = |it: &Value| {
        draft(it, &app).map(|mut draft| {
            draft.annotations.remove(REFRESH);
            draft
        })
    };
    let is_request_only = (operates || asked(&after).is_some()) && declared(&before)? == declared(&after)?;
    let edits = AppEdits::of(service);
    if !is_request_only {
        let edited: Arc<Application> =
            Box::pin(edits.update(who, &app, |stored| draft(&change.applied_to(stored)?, stored))).await?;
        app = edited;
    }
    if let Some(hard) = refresh {
        app = edits.note(service.refresh(who, &app, hard).await?);
    }
    if let Some(order) = order {
        let started = Box::pin(Syncs::of(service).start(who, &app, order)).await?;
        app = started;
    } else if operates {
        app = edits.note(service.terminate(who, &app, None).await?);
    }
    Ok(Reply::One(shown::application(&app)))
}

pub async fn delete(call: Call) -> Result<Reply, Status> {
    let (app, message) = (call.app().await?, call.parse::<DeleteMessage>()?);
    let invalid = |why: &str| Status::new(Code::InvalidArgument, why);
    let cascade = match (message.cascade.unwrap_or(true), message.propagation_policy.to_lowercase().as_str()) {
        (true, "") => Cascade::On,
        (true, "foreground") => Cascade::Foreground,
        (true, "background") => Cascade::Background,
        (true, _) => return Err(invalid("the propagationPolicy must be foreground or background")),
        (false, "") => Cascade::Off,
        (false, _) => return Err(invalid("a propagationPolicy cannot be set when cascade is false")),
    };
    Box::pin(Removals::of(&call.api.service).app(call.who()?, &app, cascade)).await?;
    Ok(Reply::One(json!({})))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_is_malformed_or_could_grow_without_end_is_refused() {
        let copies = |count| json!(vec![json!({"op": "copy", "from": "/spec", "path": "/spec/a"}); count]).to_string();
        assert!(Change::parse(&copies(MOST_COPIES), "json").is_ok());
        assert!(Change::parse(&copies(MOST_COPIES + 1), "json").is_err());
        assert!(Change::parse("[]", "merge").is_err());
        assert!(Change::parse("{}", "strategic").is_err());
    }
}
