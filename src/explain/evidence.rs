//! Live manifests, Events, pods and logs, of an app's own objects only.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::Value;

use super::reader::Environment;
pub use super::reader::{Error, Event};
use super::reader::{Part, Reader, Result, collect_events, events_about, whole_events};
use super::report::ObjectRef;
use super::tree;
use super::tree::family::{self, Member};
use crate::api::{Application, ResourceStatus};
use crate::cluster::Kind;
use crate::cluster::known::applications;
use crate::diff::mask;
use crate::manifest::{Key, Owner, json};

const TIMEOUT: Duration = Duration::from_secs(15);
/// How many owners are read in search of one that is the app's.
const MOST_OWNERS: usize = 16;
const MOST_LOG_LINES: usize = 10_000;
/// How many of an app's Secrets are read to mask its logs.
const MOST_SECRETS: usize = 50;

/// The object as people may see it. `None` if the app declares it and it does not exist.
pub async fn live(app: &Application, env: &Environment, object: &ObjectRef) -> Result<Option<Value>> {
    Ok(unmasked(app, env, object).await?.map(|it| mask::shown(&it, &env.settings.secret_annotations)))
}

/// As [`live`], for a caller that masks the object itself.
pub async fn unmasked(app: &Application, env: &Environment, object: &ObjectRef) -> Result<Option<Value>> {
    with_timeout(async {
        let (reader, version) = prove(app, env, object).await?;
        reader.get(object, version, Part::Whole).await
    })
    .await
}

/// The Events of one object, or else of the app and its whole tree: the newest 200, newest first.
pub async fn events(app: &Application, env: &Environment, object: Option<&ObjectRef>) -> Result<Vec<Event>> {
    let Some(object) = object else { return with_timeout(all_events(app, env)).await };
    with_timeout(async {
        let (reader, _) = prove(app, env, object).await?;
        let mut found = Vec::new();
        let is_it = |other: &ObjectRef| other == object;
        reader.events(&object.namespace, &events_about(object, None), &is_it, &mut found).await?;
        Ok(found)
    })
    .await
}

/// The Event objects, not masked yet, of the app itself.
pub async fn own_event_objects(app: &Application, env: &Environment) -> Result<Vec<Value>> {
    with_timeout(whole_events(&env.home, app.namespace(), app.metadata.uid.as_deref().unwrap_or_default())).await
}

/// The Event objects, not masked yet, of one object of the app's tree. An empty field matches any.
pub async fn event_objects(
    app: &Application,
    env: &Environment,
    namespace: &str,
    name: &str,
    uid: &str,
) -> Result<Vec<Value>> {
    let reader = Reader::new(app, env)?;
    let matches = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
    let mut nodes = tree::tree(app, env).await;
    nodes.retain(|it| matches(namespace, &it.object.namespace) && matches(name, &it.object.name));
    tree::identify(app, env, &mut nodes).await;
    nodes.retain(|it| it.uid.as_deref().is_some_and(|it| matches(uid, it)));
    if nodes.is_empty() {
        return Err(Error::NotOfApp);
    }
    with_timeout(async {
        let mut found = Vec::new();
        for node in &nodes {
            found.extend(reader.whole_events(&node.object.namespace, node.uid.as_deref().unwrap_or_default()).await?);
        }
        Ok(found)
    })
    .await
}

/// The last lines of a container's log, or of its previous run's: at most 256 KiB.
pub async fn logs(
    app: &Application,
    env: &Environment,
    pod: &ObjectRef,
    container: &str,
    previous: bool,
    lines: usize,
) -> Result<String> {
    with_timeout(async {
        let (reader, _) = prove(app, env, pod).await?;
        reader.log(pod, container, previous, lines.min(MOST_LOG_LINES)).await
    })
    .await
}

/// The kind and the key of an object that is proven to be the app's. `None` if the cluster has no such kind.
pub async fn locate(app: &Application, env: &Environment, object: &ObjectRef) -> Result<Option<(Arc<Kind>, Key)>> {
    with_timeout(async {
        let (reader, version) = prove(app, env, object).await?;
        reader.locate(object, version).await
    })
    .await
}

/// Visits the pods of one object, or else of the whole app. After an error, only some may have been visited.
pub async fn pods(
    app: &Application,
    env: &Environment,
    object: Option<&ObjectRef>,
    visit: &mut (dyn FnMut(&Value) + Send),
) -> Result<()> {
    let root = |object: ObjectRef, version: &str| Member { object, version: version.into(), parent: None, uid: None };
    with_timeout(async {
        let (reader, roots) = match object {
            Some(object) => {
                let (reader, version) = prove(app, env, object).await?;
                (reader, vec![root(object.clone(), version)])
            }
            None => {
                let rows = app.status.resources.iter().map(|row| root((&row.key()).into(), &row.version));
                (Reader::new(app, env)?, rows.collect())
            }
        };
        let mut visit_pod = |_: usize, member: &Member, object: Value| {
            if member.object.key().is("", "Pod") {
                visit(&object);
            }
        };
        family::descend(reader, roots, "", &mut visit_pod).await
    })
    .await
}

/// The values of the app's own Secrets, as far as they may be read. They are for masking only.
pub async fn secret_values(app: &Application, env: &Environment) -> Vec<String> {
    let mut values = Vec::new();
    let keys = app.status.resources.iter().map(ResourceStatus::key).filter(Key::is_secret);
    let secrets: Vec<ObjectRef> = keys.take(MOST_SECRETS).map(|key| (&key).into()).collect();
    let _ = with_timeout(async {
        let reader = Reader::new(app, env)?;
        for secret in &secrets {
            let Ok(Some(secret)) = reader.get(secret, "v1", Part::Whole).await else { continue };
            let encoded = secret["data"].as_object().into_iter().flat_map(|data| data.values());
            values.extend(encoded.filter_map(|it| String::from_utf8(BASE64_STANDARD.decode(it.as_str()?).ok()?).ok()));
        }
        Ok(())
    })
    .await;
    values
}

async fn with_timeout<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = || Error::Unavailable(format!("the cluster did not answer in {} s", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, work).await.map_err(|_| late())?
}

async fn all_events(app: &Application, env: &Environment) -> Result<Vec<Event>> {
    let (own, mut found) = (ObjectRef::from(&applications().key(app.namespace(), app.name())), Vec::new());
    let is_own = |other: &ObjectRef| *other == own;
    collect_events(&env.home, app.namespace(), &events_about(&own, None), &is_own, &mut found).await?;
    // An app that cannot reach its objects still has Events of its own.
    let Ok(reader) = Reader::new(app, env) else { return Ok(found) };
    let mut objects: HashSet<ObjectRef> = tree::tree(app, env).await.into_iter().map(|node| node.object).collect();
    objects.retain(|it| *it != own && reader.permits(&it.key()));
    let namespaces: BTreeSet<&str> = objects.iter().map(|it| it.namespace.as_str()).collect();
    for namespace in namespaces {
        let is_here = |it: &ObjectRef| it.namespace == namespace && objects.contains(it);
        reader.events(namespace, "", &is_here, &mut found).await?;
    }
    Ok(found)
}

/// Proves that the object is a row of the app's status, or is owned by one.
/// Returns a reader, and the API version to read the object in.
async fn prove<'a>(app: &'a Application, env: &'a Environment, object: &ObjectRef) -> Result<(Reader<'a>, &'a str)> {
    let reader = Reader::new(app, env)?;
    if !reader.permits(&object.key()) {
        return Err(Error::NotOfApp);
    }
    if let Some(row) = row_of(app, object) {
        return Ok((reader, &row.version));
    }
    // Discovery remembers each group that it is asked for, so a caller may not choose any.
    let is_builtin = matches!(object.group.as_str(), "" | "apps" | "batch");
    if !is_builtin && !app.status.resources.iter().any(|row| row.group == object.group) {
        return Err(Error::NotOfApp);
    }
    let live = reader.get(object, "v1", Part::Metadata).await?.ok_or(Error::NotOfApp)?;
    let mut open = owners(&live);
    for _ in 0..MOST_OWNERS {
        let Some((named, version, uid)) = open.pop() else { break };
        let owner = match reader.get(&named, &version, Part::Metadata).await {
            Ok(Some(owner)) if json::text(&owner, "/metadata/uid") == uid => owner,
            Ok(_) | Err(Error::NotOfApp) => continue,
            Err(error) => return Err(error),
        };
        let namespace = json::text(&owner, "/metadata/namespace").to_owned();
        if row_of(app, &ObjectRef { namespace, ..named }).is_some() {
            return Ok((reader, "v1"));
        }
        open.extend(owners(&owner));
    }
    Err(Error::NotOfApp)
}

fn row_of<'a>(app: &'a Application, object: &ObjectRef) -> Option<&'a ResourceStatus> {
    let key = object.key();
    app.status.resources.iter().find(|row| row.name == object.name && row.key() == key)
}

/// The object's owners, each with its API version and its UID.
fn owners(object: &Value) -> Vec<(ObjectRef, String, String)> {
    let namespace = json::text(object, "/metadata/namespace");
    let references = json::items(object, "/metadata/ownerReferences").iter();
    let named = |owner: Owner| {
        let gvk = owner.gvk();
        let object = ObjectRef { group: gvk.group, kind: gvk.kind, namespace: namespace.into(), name: owner.name };
        (object, gvk.version, owner.uid)
    };
    references.filter_map(|it| Owner::deserialize(it).ok()).map(named).collect()
}
