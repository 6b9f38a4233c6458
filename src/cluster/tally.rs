//! Counts the requests that each app's task makes.

use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;

tokio::task_local! {
    static CURRENT: Arc<RequestTally>;
}

/// How many requests of each class a task has made. An app has few classes, for which a list is smaller than a map.
#[derive(Default)]
pub struct RequestTally(Mutex<Vec<(RequestClass, u64)>>);

/// What requests are counted by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestClass {
    pub verb: &'static str,
    /// The plural, as in the path.
    pub resource: Box<str>,
    pub namespace: Box<str>,
    pub dry_run: bool,
    /// Zero if no answer came.
    pub code: u16,
}

impl RequestTally {
    /// Counts the requests that `work` makes itself, and not those of tasks that it spawns.
    pub fn over<T>(self: Arc<Self>, work: impl Future<Output = T>) -> impl Future<Output = T> {
        // An `async fn` would keep room for `work` twice, in every app's task.
        CURRENT.scope(self, work)
    }

    pub fn counts(&self) -> Vec<(RequestClass, u64)> {
        self.0.lock().clone()
    }

    fn add(&self, class: RequestClass) {
        let mut counts = self.0.lock();
        match counts.binary_search_by(|(known, _)| known.cmp(&class)) {
            Ok(at) => counts[at].1 += 1,
            Err(at) => counts.insert(at, (class, 1)),
        }
    }
}

pub(super) fn note(method: &Method, path: &str, dry_run: bool, code: u16) {
    let _ = CURRENT.try_with(|tally| tally.add(classify(method, path, dry_run, code)));
}

fn classify(method: &Method, path: &str, dry_run: bool, code: u16) -> RequestClass {
    let parts: Vec<&str> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
    let (namespace, rest) = match parts.as_slice() {
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        rest => ("", rest),
    };
    let verb = match *method {
        Method::POST => "Create",
        Method::PUT => "Update",
        Method::PATCH => "Patch",
        Method::DELETE => "Delete",
        _ if rest.len() == 1 => "List",
        _ => "Get",
    };
    let resource = rest.first().copied().unwrap_or_default().into();
    RequestClass { verb, resource, namespace: namespace.into(), dry_run, code }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_resource_and_the_namespace() {
        let of = |path| {
            let class = classify(&Method::GET, path, false, 200);
            format!("{} {} {}", class.verb, class.resource, class.namespace)
        };
        assert_eq!(of("/apis/apps/v1/namespaces/prod/deployments/web"), "Get deployments prod");
        assert_eq!(of("/api/v1/namespaces/prod"), "Get namespaces ");
        assert_eq!(of("/api/v1/namespaces/prod/pods"), "List pods prod");
        assert_eq!(of("/apis/apps/v1"), "Get  ");
    }

    #[tokio::test]
    async fn requests_are_counted_by_class() {
        let tally = Arc::new(RequestTally::default());
        let requests = async { [404, 200, 404].map(|code| note(&Method::GET, "/api/v1/nodes", false, code)) };
        tally.clone().over(requests).await;
        assert_eq!(Vec::from_iter(tally.counts().iter().map(|(it, count)| (it.code, *count))), [(200, 1), (404, 2)]);
    }
}
