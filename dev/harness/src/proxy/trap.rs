//! Which request a fault strikes.

use crate::http::Request;

/// The requests of each class are numbered apart, so that one more list does not shift the writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// A create, update, patch or delete.
    Write,
    /// A read of one object, a dry run, an access review or discovery.
    Read,
    /// A list, or the start of a watch.
    List,
}

/// What the proxy does to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// Passes it on, then keeps it and all later requests waiting. [`resume`](super::Proxy::resume) hangs up on them.
    Pause,
    /// Passes it on, and hangs up in place of the reply.
    LoseReply,
    /// Answers with this status, and does not pass it on.
    Refuse(u16),
    /// Ends every open watch with 410 Gone, then passes it on.
    ExpireWatches,
}

/// A mishap that waits for one request.
#[derive(Clone, Copy, Debug)]
pub struct Trap {
    /// The requests that are counted.
    pub class: Class,
    /// The first is 1.
    pub number: usize,
    /// What becomes of that request.
    pub mishap: Mishap,
}

/// What the proxy saw while it was armed.
#[derive(Debug, Default)]
pub struct Record {
    seen: Vec<Class>,
    /// The method and path of the request that sprang the trap, if one did.
    pub struck: Option<String>,
}

impl Record {
    /// How many requests of a class there were. Those for Leases and Events do not count.
    pub fn count(&self, class: Class) -> usize {
        self.seen.iter().filter(|seen| **seen == class).count()
    }

    /// Counts a request, and returns its mishap if it is the one that `trap` waits for.
    pub(super) fn note(&mut self, request: &Request, trap: Option<Trap>) -> Option<Mishap> {
        let class = classify(&request.method, &request.path, &request.query)?;
        self.seen.push(class);
        let trap = trap.filter(|trap| trap.class == class && trap.number == self.count(class))?;
        self.struck = Some(format!("{} {}", request.method, request.path));
        Some(trap.mishap)
    }
}

/// The resource and the name in a path. What it lacks is empty.
pub(super) fn target(path: &str) -> (&str, &str) {
    let parts: Vec<&str> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
    match parts[..] {
        ["namespaces", _, resource] | [resource] => (resource, ""),
        ["namespaces", _, resource, name, ..] | [resource, name, ..] => (resource, name),
        [] => ("", ""),
    }
}

/// `None` for Leases and Events, which are sent at no fixed point of a sync.
fn classify(method: &str, path: &str, query: &str) -> Option<Class> {
    match target(path) {
        ("leases" | "events", _) => None,
        (resource, "") if method == "GET" && !resource.is_empty() => Some(Class::List),
        (resource, _) if method == "GET" || resource.ends_with("reviews") || query.contains("dryRun=") => {
            Some(Class::Read)
        }
        _ => Some(Class::Write),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changes_an_object_is_a_write() {
        let pod = "/api/v1/namespaces/shop/pods/web";
        assert_eq!(classify("PATCH", pod, "force=true"), Some(Class::Write));
        assert_eq!(classify("POST", "/api/v1/namespaces", ""), Some(Class::Write));
        assert_eq!(classify("PATCH", pod, "dryRun=All"), Some(Class::Read));
        assert_eq!(classify("GET", "/api/v1/namespaces/shop", ""), Some(Class::Read));
        assert_eq!(classify("GET", "/apis/apps/v1", ""), Some(Class::Read));
        assert_eq!(classify("GET", "/apis/apps/v1/deployments", "watch=true"), Some(Class::List));
        assert_eq!(classify("POST", "/api/v1/namespaces/shop/events", ""), None);
        assert_eq!(classify("PUT", "/apis/coordination.k8s.io/v1/namespaces/argocd/leases/skiff", ""), None);
    }
}
