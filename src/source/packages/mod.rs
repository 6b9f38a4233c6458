//! Sources that come as archives: charts from repositories and registries, and OCI artifacts.

mod archive;
mod index;
mod memo;
mod package;
mod registry;
mod shelf;
mod web;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

pub use package::Package;
use package::Supplier;
use parking_lot::Mutex;
use registry::Registry;
use url::Url;
use web::Web;

use super::http::Agents;
use super::{Result, SourceError, Tally};
use crate::api::Source;
use crate::settings::RepoAccess;

/// The packages that apps use. Apps with the same address and credentials share one.
pub struct Packages {
    folder: PathBuf,
    agents: Agents,
    tally: Arc<Tally>,
    in_use: Mutex<HashMap<String, Weak<Package>>>,
}

impl Packages {
    /// Unpacks under `folder`, which is made when it is first needed.
    pub(super) fn new(folder: PathBuf, tally: Arc<Tally>) -> Self {
        Self { folder, agents: Agents::default(), tally, in_use: Mutex::default() }
    }

    /// Touches neither disk nor network.
    pub fn get(&self, source: &Source, access: &RepoAccess) -> Result<Arc<Package>> {
        let (url, chart) = (source.repo_url.trim(), source.chart.trim());
        let identity = identity(url, chart, access);
        let mut in_use = self.in_use.lock();
        if let Some(package) = in_use.get(&identity).and_then(Weak::upgrade) {
            return Ok(package);
        }
        let supplier = self.supplier(url, chart, access)?;
        let package = Arc::new(Package::new(identity.clone(), supplier, self.folder.clone(), self.tally.clone()));
        in_use.retain(|_, package| package.strong_count() > 0);
        in_use.insert(identity, Arc::downgrade(&package));
        Ok(package)
    }

    fn supplier(&self, url: &str, chart: &str, access: &RepoAccess) -> Result<Supplier> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let rest = rest.trim_end_matches('/');
        let web = |address: String| {
            let url = Url::parse(&address).map_err(|error| SourceError::new(format!("repoURL is invalid: {error}")))?;
            Ok::<_, SourceError>(Web::new(&self.agents, url, access))
        };
        let registry_scheme = if access.plain_http { "http" } else { "https" };
        let registry = |suffix: &str| {
            let rest = rest
                .strip_prefix("docker.io")
                .filter(|path| path.is_empty() || path.starts_with('/'))
                .map_or_else(|| rest.to_owned(), |path| format!("registry-1.docker.io{path}"));
            Registry::new(web(format!("{registry_scheme}://{rest}{suffix}"))?)
        };
        match scheme {
            "oci" => registry("").map(Supplier::Artifact),
            _ if scheme.is_empty() || access.enable_oci => registry(&format!("/{chart}")).map(Supplier::RegistryChart),
            "http" | "https" => Ok(Supplier::Chart { web: web(url.to_owned())?, name: chart.to_owned() }),
            _ => Err(SourceError::new(
                "with `chart`, repoURL must start with https:// or http://, or be a registry's address without a scheme",
            )),
        }
    }
}

fn identity(url: &str, chart: &str, access: &RepoAccess) -> String {
    archive::digest_of(serde_json::json!([url, chart, access]).to_string().as_bytes())
}
