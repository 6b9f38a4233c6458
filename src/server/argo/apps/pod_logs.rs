//! Streams the logs of an app's pods.

use std::collections::HashSet;
use std::time::Duration;

use futures::{StreamExt, future, stream};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::answers::{invalid, passes};
use crate::base::Time;
use crate::explain::report::ObjectRef;
use crate::explain::tree::Node;
use crate::server::argo::{Call, Reply, Status};
use crate::service::{Inspection, LogLine, LogQuery, Right, ServiceError};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    group: String,
    kind: String,
    namespace: String,
    resource_name: String,
    pod_name: String,
    container: String,
    tail_lines: i64,
    since_seconds: i64,
    since_time: Option<Timestamp>,
    until_time: String,
    follow: bool,
    previous: bool,
    /// A leading `!` asks for the lines without the text.
    filter: String,
    match_case: bool,
}

/// Whose logs are wanted.
#[derive(Debug, PartialEq)]
enum Subject {
    App,
    Object(ObjectRef),
    /// The names of the pods of several objects, or of none.
    Pods(HashSet<String>),
}

impl Query {
    fn is_for_app(&self) -> bool {
        [&self.group, &self.kind, &self.namespace, &self.resource_name, &self.pod_name].iter().all(|it| it.is_empty())
    }

    fn names(&self, object: &ObjectRef) -> bool {
        let is_named = if self.pod_name.is_empty() {
            passes(&self.group, &object.group)
                && passes(&self.kind, &object.kind)
                && passes(&self.resource_name, &object.name)
        } else {
            object.key().is("", "Pod") && object.name == self.pod_name
        };
        is_named && passes(&self.namespace, &object.namespace)
    }

    /// The tree has parents before their children.
    fn subject(&self, tree: &[Node]) -> Subject {
        if let [only] = Vec::from_iter(tree.iter().filter(|it| self.names(&it.object))).as_slice() {
            return Subject::Object(only.object.clone());
        }
        let (mut chosen, mut pods) = (HashSet::new(), HashSet::new());
        for (at, node) in tree.iter().enumerate() {
            if self.names(&node.object) || node.parent.is_some_and(|it| chosen.contains(&it)) {
                chosen.insert(at);
                pods.extend(node.object.key().is("", "Pod").then(|| node.object.name.clone()));
            }
        }
        Subject::Pods(pods)
    }

    fn since(&self) -> Option<Duration> {
        let by_time = self.since_time.map(|it| Timestamp::now().as_second() - it.as_second() + 1);
        let seconds = Some(self.since_seconds).filter(|it| *it > 0).or(by_time)?;
        Some(Duration::from_secs(seconds.max(1).unsigned_abs()))
    }

    fn until(&self) -> Result<Option<Timestamp>, Status> {
        let time = Some(&self.until_time).filter(|it| !it.is_empty()).map(|it| it.parse::<Timestamp>());
        time.transpose().map_err(|_| invalid("untilTime is not a time such as 2026-01-31T12:00:00Z"))
    }

    fn shows(&self, text: &str) -> bool {
        let (part, is_wanted) = self.filter.strip_prefix('!').map_or((self.filter.as_str(), true), |it| (it, false));
        let has_part =
            if self.match_case { text.contains(part) } else { text.to_lowercase().contains(&part.to_lowercase()) };
        part.is_empty() || has_part == is_wanted
    }
}

pub async fn logs(call: Call) -> Result<Reply, Status> {
    let (app, query) = (call.app().await?, call.parse::<Query>()?);
    let (service, who) = (&call.api.service, call.who()?);
    if !service.may(who, Right::Logs(&app)) {
        return Err(ServiceError::Forbidden.into());
    }
    let until = query.until()?;
    let subject = if query.is_for_app() { Subject::App } else { query.subject(&service.tree(who, &app).await?) };
    let (object, pods) = match subject {
        Subject::App => (None, None),
        Subject::Object(object) => (Some(object), None),
        Subject::Pods(pods) => (None, Some(pods)),
    };
    // This is asked first so that a cluster that cannot be read is an error, and not an empty log.
    let has_pods = Inspection::of(service).has_pods(who, &app, object.as_ref()).await?;
    if !has_pods || pods.as_ref().is_some_and(HashSet::is_empty) {
        return Ok(Reply::Stream(stream::empty().boxed()));
    }
    let wanted = LogQuery {
        object,
        container: query.container.clone(),
        lines: usize::try_from(query.tail_lines).ok().filter(|it| *it > 0),
        since: query.since(),
        previous: query.previous,
        follow: query.follow,
    };
    let lines = service.objects().logs(who, &app, wanted).await?;
    let is_in_time = move |line: &LogLine| until.is_none_or(|until| line.time <= until);
    let lines = lines.take_while(move |line| future::ready(line.as_ref().map_or(true, is_in_time)));
    let entries = lines.filter_map(move |line| {
        future::ready(match line {
            Ok(line) if pods.as_ref().is_some_and(|it| !it.contains(&line.pod)) || !query.shows(&line.text) => None,
            Ok(line) => Some(entry(&line.text, &line.pod, line.time, false)),
            Err(warning) => Some(entry(&format!("skiff: {warning}"), "", Timestamp::now(), false)),
        })
    });
    let last = stream::once(async { entry("", "", Timestamp::now(), true) });
    Ok(Reply::Stream(entries.chain(last).map(Ok).boxed()))
}

/// Every field is required on the wire, even if it is empty.
fn entry(content: &str, pod: &str, time: Timestamp, last: bool) -> Value {
    let second = Time::from_unix(time.as_second());
    json!({"content": content, "podName": pod, "timeStamp": second, "timeStampStr": time, "last": last})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(fields: Value) -> Query {
        Query::deserialize(fields).unwrap()
    }

    #[test]
    fn a_filter_ignores_case_unless_asked_and_can_be_inverted() {
        assert!(query(json!({"filter": "error"})).shows("an ERROR"));
        assert!(!query(json!({"filter": "error", "matchCase": true})).shows("an ERROR"));
        assert!(!query(json!({"filter": "!error"})).shows("an error"));
        assert!(query(json!({"filter": "!error"})).shows("fine"));
    }

    #[test]
    fn a_partial_reference_selects_the_pods_below_all_that_it_names() {
        let node = |kind: &str, name: &str, parent| {
            let object = ObjectRef { kind: kind.into(), name: name.into(), ..ObjectRef::default() };
            Node { object, parent, ..Node::default() }
        };
        let tree =
            [node("Job", "a", None), node("Job", "b", None), node("Pod", "c", None), node("Pod", "a-1", Some(0))];
        assert_eq!(query(json!({"kind": "Job"})).subject(&tree), Subject::Pods(["a-1".to_owned()].into()));
        assert_eq!(query(json!({"podName": "c"})).subject(&tree), Subject::Object(tree[2].object.clone()));
        assert_eq!(query(json!({"podName": "foreign"})).subject(&tree), Subject::Pods(HashSet::new()));
    }
}
