//! Follows one object to its worst pod, and that to its Events, its log and its claims.

use serde_json::Value;

use crate::explain::reader::{Error, Part, Reader, Result, events_about};
use crate::explain::report::ObjectRef;
use crate::explain::tree::family::{self, Member};
use crate::explain::why::diagnosis::pod;
use crate::explain::why::facts::{Suspect, pod_ref, time_at};
use crate::manifest::Key;
use crate::manifest::json::{items, text};

const LOG_LINES: usize = 15;
const MOST_CLAIMS: usize = 4;

/// The suspect if it exists, and what could not be read of it.
pub async fn look_at(reader: Reader<'_>, object: &ObjectRef, version: &str) -> (Option<Suspect>, Vec<String>) {
    let mut suspect = match read(reader, object, version).await {
        Ok(Some(suspect)) => suspect,
        Ok(None) | Err(Error::NotOfApp) => return (None, Vec::new()),
        Err(Error::Unavailable(why)) => return (None, vec![why]),
    };
    let outcomes = [
        find_pod(reader, &mut suspect, version).await,
        read_events(reader, &mut suspect).await,
        read_log(reader, &mut suspect).await,
        read_claims(reader, &mut suspect).await,
    ];
    (Some(suspect), outcomes.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect())
}

async fn read(reader: Reader<'_>, object: &ObjectRef, version: &str) -> Result<Option<Suspect>> {
    let part = if object.key().is_secret() { Part::Metadata } else { Part::Whole };
    let Some(live) = reader.get(object, version, part).await? else { return Ok(None) };
    let object = ObjectRef { namespace: text(&live, "/metadata/namespace").into(), ..object.clone() };
    Ok(Some(Suspect { object, live, ..Suspect::default() }))
}

async fn find_pod(reader: Reader<'_>, suspect: &mut Suspect, version: &str) -> Result<()> {
    if suspect.object.key().is("", "Pod") {
        suspect.pod = Some(suspect.live.clone());
        return Ok(());
    }
    let uid = Some(text(&suspect.live, "/metadata/uid").to_owned());
    let root = Member { object: suspect.object.clone(), version: version.into(), parent: None, uid };
    let labels = selector(suspect);
    let mut visit = |_: usize, member: &Member, object: Value| {
        if time_at(&object, "/metadata/deletionTimestamp").is_some() {
            // What is listed later is further down, and so nearer to the cause.
            if !items(&object, "/metadata/finalizers").is_empty() {
                suspect.dependent = Some((member.object.clone(), object));
            }
        } else if member.object.kind == "Pod" && pod::concern(&object) > suspect.pod.as_ref().and_then(pod::concern) {
            suspect.pod = Some(object);
        }
    };
    family::descend(reader, vec![root], &labels, &mut visit).await
}

/// A workload's label selector, which only narrows the lists. That of a custom resource may mean anything.
fn selector(suspect: &Suspect) -> String {
    let is_workload = matches!(suspect.object.group.as_str(), "apps" | "batch");
    let labels = suspect.live["spec"]["selector"]["matchLabels"].as_object().filter(|_| is_workload);
    let pairs = labels.into_iter().flatten().filter_map(|(name, value)| Some(format!("{name}={}", value.as_str()?)));
    pairs.collect::<Vec<_>>().join(",")
}

async fn read_events(reader: Reader<'_>, suspect: &mut Suspect) -> Result<()> {
    let pod = suspect.pod.iter().filter(|_| suspect.object.kind != "Pod");
    let uids = std::iter::once(&suspect.live).chain(pod).map(|it| text(it, "/metadata/uid"));
    let selectors: Vec<String> = uids.map(|uid| events_about(&suspect.object, Some(uid))).collect();
    for selector in selectors {
        reader.events(&suspect.object.namespace, &selector, &|_: &ObjectRef| true, &mut suspect.events).await?;
    }
    Ok(())
}

async fn read_log(reader: Reader<'_>, suspect: &mut Suspect) -> Result<()> {
    let Some(live) = &suspect.pod else { return Ok(()) };
    let Some((container, previous)) = pod::telling_log(live) else { return Ok(()) };
    let log = reader.log(&pod_ref(live), container, previous, LOG_LINES).await?;
    suspect.log = log.lines().take(LOG_LINES).map(str::to_owned).collect();
    Ok(())
}

async fn read_claims(reader: Reader<'_>, suspect: &mut Suspect) -> Result<()> {
    let Some(live) = suspect.pod.as_ref().filter(|it| pod::unschedulable(it).is_some()) else { return Ok(()) };
    let names = items(live, "/spec/volumes").iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    let claim = |name: &str| ObjectRef::from(&Key::new("", "PersistentVolumeClaim", &suspect.object.namespace, name));
    let claims: Vec<ObjectRef> = names.take(MOST_CLAIMS).map(claim).collect();
    for object in claims {
        let Some(mut claim) = read(reader, &object, "v1").await? else { continue };
        if claim.live["status"]["phase"] == "Pending" {
            read_events(reader, &mut claim).await?;
            suspect.claims.push(claim);
        }
    }
    Ok(())
}
