//! Kubernetes' Events, in short.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::Value;

use super::{Error, Pages};
use crate::base::{Time, text};
use crate::cluster::{Client, known};
use crate::explain::report::ObjectRef;
use crate::manifest::json;

const MOST_EVENTS: usize = 200;
const LONGEST_MESSAGE: usize = 1024;

/// Something that happened to an object.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub object: ObjectRef,
    pub warning: bool,
    pub reason: String,
    pub message: String,
    pub count: i64,
    /// When it last happened.
    pub at: Option<Time>,
}

impl Event {
    /// The older and the newer Events API keep the time and the count in different fields.
    fn read(event: &Value) -> Self {
        let field = |pointer: &str| json::text(event, pointer).to_owned();
        let group = json::text(event, "/involvedObject/apiVersion").split_once('/').unwrap_or_default().0.to_owned();
        let [kind, namespace, name] = ["kind", "namespace", "name"].map(|it| field(&format!("/involvedObject/{it}")));
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        let mut message = json::text(event, "/message").trim().to_owned();
        text::shorten(&mut message, LONGEST_MESSAGE);
        Self {
            object: ObjectRef { group, kind, namespace, name },
            warning: event["type"] == "Warning",
            reason: field("/reason"),
            message,
            count: event["series"]["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1).max(1),
            at: times.iter().find_map(|pointer| json::text(event, pointer).parse().ok()),
        }
    }
}

/// The field selector for one object's Events. With a UID, those of earlier objects of that name are left out.
pub fn about(object: &ObjectRef, uid: Option<&str>) -> String {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    match uid {
        Some(uid) => format!("involvedObject.uid={}", escaped(uid)),
        None => format!("involvedObject.kind={},involvedObject.name={}", escaped(&object.kind), escaped(&object.name)),
    }
}

/// Adds the wanted Events of one namespace to `found`, which is left newest first and within the limit.
pub async fn collect(
    client: &Client,
    namespace: &str,
    selector: String,
    is_wanted: &(dyn Fn(&ObjectRef) -> bool + Sync),
    found: &mut Vec<Event>,
) -> Result<(), Error> {
    let kind = known::events();
    let mut pages = Pages::new(client, &kind, namespace, ("fieldSelector", selector));
    while let Some(page) = pages.next_page().await? {
        let events = page.iter().filter_map(|raw| serde_json::from_str::<Value>(raw.get()).ok());
        found.extend(events.map(|it| Event::read(&it)).filter(|it| is_wanted(&it.object)));
        found.sort_by_key(|it| (Reverse(it.at), it.warning));
        found.truncate(MOST_EVENTS);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_styles_of_event_give_their_last_time_and_their_count() {
        let (early, late) = ("2026-01-01T00:00:00.000000Z", "2026-01-02T00:00:00Z");
        let old = json!({"lastTimestamp": late, "count": 4, "involvedObject": {"apiVersion": "apps/v1"}});
        let new = json!({"eventTime": early, "lastTimestamp": null, "series": {"count": 4, "lastObservedTime": late}});
        for event in [&old, &new].map(Event::read) {
            assert_eq!((event.count, event.at), (4, late.parse().ok()));
        }
        assert_eq!(Event::read(&old).object.group, "apps");
    }

    #[test]
    fn a_name_cannot_add_to_the_selector() {
        let object = ObjectRef { kind: "Role".into(), name: "a,b=c".into(), ..ObjectRef::default() };
        assert_eq!(about(&object, None), r"involvedObject.kind=Role,involvedObject.name=a\,b\=c");
    }
}
