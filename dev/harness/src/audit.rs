//! What a controller asked of the API server, from the server's audit log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::text;

/// Logs the requests of ServiceAccounts, which only the controllers under test use.
pub(crate) const POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Request, userGroups: ['system:serviceaccounts'], verbs: [delete]}
  - {level: Metadata, userGroups: ['system:serviceaccounts']}
";

/// One request. What it does not have, such as a namespace, is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`. An apply is a `patch`.
    pub verb: String,
    /// The plural, as in the URL.
    pub resource: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The path and query.
    pub uri: String,
    /// The HTTP status of the answer.
    pub code: u64,
    /// What a delete sent, such as `propagationPolicy` and `preconditions`.
    pub delete_options: Value,
    pub(crate) received: Option<SystemTime>,
}

impl Request {
    /// Whether it only asked what a write would do.
    pub fn is_dry_run(&self) -> bool {
        self.uri.contains("dryRun=") || self.delete_options["dryRun"].is_array()
    }

    /// Whether it was a write or a delete that the API server carried out.
    pub fn is_write(&self) -> bool {
        let writes = matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection");
        writes && self.code < 300 && !self.is_dry_run()
    }

    fn from_event(event: &Value) -> Self {
        let object = |field: &str| text(&event["objectRef"][field]).to_owned();
        Self {
            verb: text(&event["verb"]).into(),
            resource: object("resource"),
            namespace: object("namespace"),
            name: object("name"),
            uri: text(&event["requestURI"]).into(),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            delete_options: event["requestObject"].clone(),
            received: text(&event["requestReceivedTimestamp"])
                .parse::<jiff::Timestamp>()
                .ok()
                .and_then(|time| time.try_into().ok()),
        }
    }
}

/// The requests of `user` that were logged after the byte `offset`, in the order of their arrival.
pub(crate) fn requests(log: &Path, offset: u64, user: &str) -> Result<Vec<Request>> {
    let mut file = File::open(log).with_context(|| format!("opening {}", log.display()))?;
    file.seek(SeekFrom::Start(offset))?;
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    Ok(parse(&String::from_utf8_lossy(&content), user))
}

fn parse(log: &str, user: &str) -> Vec<Request> {
    // The first and the last line may be cut off.
    let events = log.lines().filter(|line| line.contains(user)).filter_map(|line| serde_json::from_str(line).ok());
    let mut events: Vec<Value> = events.filter(|event: &Value| event["user"]["username"] == user).collect();
    // A watch is logged when it starts and again when it ends.
    events.retain(|event| event["verb"] != "watch" || event["stage"] == "ResponseStarted");
    events.sort_by(|a, b| text(&a["requestReceivedTimestamp"]).cmp(text(&b["requestReceivedTimestamp"])));
    events.iter().map(Request::from_event).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(time: &str, user: &str, verb: &str, stage: &str, uri: &str) -> String {
        let event = json!({
            "requestReceivedTimestamp": time, "user": {"username": user}, "verb": verb, "stage": stage,
            "requestURI": uri, "responseStatus": {"code": 200},
        });
        event.to_string()
    }

    #[test]
    fn each_request_of_the_user_counts_once_in_order_of_arrival() {
        let log = [
            r#"skiff"}, "verb": "cut off"}"#.to_owned(),
            line("3", "skiff", "patch", "ResponseComplete", "/write"),
            line("1", "skiff", "watch", "ResponseStarted", "/watch"),
            line("1", "skiff", "watch", "ResponseComplete", "/watch"),
            line("2", "skiff", "patch", "ResponseComplete", "/try?dryRun=All"),
            line("4", "other", "patch", "ResponseComplete", "/skiff"),
        ];
        let requests = parse(&log.join("\n"), "skiff");
        let seen: Vec<_> = requests.iter().map(|request| (request.uri.as_str(), request.is_write())).collect();
        assert_eq!(seen, [("/watch", false), ("/try?dryRun=All", false), ("/write", true)]);
    }
}
