//! Reads what the check looks at. What cannot be read becomes a finding, and the check goes on.

use k8s_openapi::api::core::v1::ConfigMap;
use serde::de::DeserializeOwned;

use super::report::{Finding, Topic};
use crate::api::StringMap;
use crate::cluster::{ApiError, Call, Client, Pages, known};

const PAGE_SIZE: &str = "100";

/// The reads of one check.
pub struct Reading<'a> {
    client: &'a Client,
    /// Argo CD's namespace.
    pub namespace: &'a str,
    pub failures: Vec<Finding>,
}

impl<'a> Reading<'a> {
    pub fn new(client: &'a Client, namespace: &'a str) -> Self {
        Self { client, namespace, failures: Vec::new() }
    }

    /// What `keep` makes of a collection. A kind that is not served has no objects.
    pub async fn list<T: DeserializeOwned, U>(
        &mut self,
        what: &str,
        call: Call,
        keep: impl Fn(T) -> Option<U>,
    ) -> Vec<U> {
        let pages = Pages::new(self.client, call.param("limit", PAGE_SIZE), what.into());
        pages.collect(keep).await.map_err(|error| self.fail(&error)).unwrap_or_default()
    }

    /// The data of a ConfigMap in Argo CD's namespace. One that is absent has none.
    pub async fn config_map(&mut self, name: &str) -> StringMap {
        let call = Call::get(known::config_maps().path(self.namespace, name));
        let read = self.client.send_optional::<ConfigMap>(call).await;
        let found = read.map_err(|error| self.fail(&error.during(format!("reading {name}"))));
        found.ok().flatten().and_then(|it| it.data).unwrap_or_default()
    }

    /// Notes that something could not be read.
    pub fn fail(&mut self, error: &ApiError) {
        if !error.is_not_found() {
            let remedy = "run the check with rights to read them, such as Skiff's own";
            self.failures.push(Finding::new(Topic::Incomplete, error.to_string(), remedy));
        }
    }
}
