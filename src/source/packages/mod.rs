//! What is downloaded over HTTP: charts from repositories and registries, OCI artifacts, and single files.

mod archive;
mod file;
mod index;
mod package;
mod registry;
mod repository;
mod web;

use std::sync::Arc;

pub use file::WebFile;
pub use package::Package;
use package::Supplier;
use registry::Registry;
use repository::Repository;
use url::Url;
use web::Web;

use super::memo::Recent;
use super::store::Store;
use super::{Result, SourceError};
use crate::base::Digest;
use crate::net::Agents;
use crate::settings::RepoAccess;

/// A chart or artifact, as an Application or a chart names it.
#[derive(Clone, Copy, Hash)]
pub struct Address<'a> {
    pub url: &'a str,
    /// Empty for an artifact.
    pub chart: &'a str,
    /// The repository's login also goes to the host that its index names for the archive.
    pub pass_credentials: bool,
}

/// The packages that apps use. Apps with the same address and credentials share one. Nothing here waits.
pub struct Packages {
    store: Arc<Store>,
    agents: Agents,
    packages: Recent<Package>,
    repositories: Recent<Repository>,
    files: Recent<WebFile>,
}

impl Packages {
    pub fn new(store: Arc<Store>) -> Self {
        let (agents, packages, repositories, files) = Default::default();
        Self { store, agents, packages, repositories, files }
    }

    pub fn get(&self, address: Address, access: &RepoAccess) -> Result<Arc<Package>> {
        let identity = Digest::of(&(address, access));
        let make = || Ok(Arc::new(Package::new(identity, self.supplier(address, access)?, self.store.clone())));
        self.packages.get(identity, make)
    }

    pub fn file(&self, url: &Url, access: &RepoAccess) -> Result<Arc<WebFile>> {
        let identity = Digest::of(&(url.as_str(), access));
        let web = || Web::new(&self.agents, url.clone(), access);
        self.files.get(identity, || Ok(Arc::new(WebFile::new(web(), url.query(), identity, self.store.clone()))))
    }

    fn supplier(&self, Address { url, chart, pass_credentials }: Address, access: &RepoAccess) -> Result<Supplier> {
        let Self { store, agents, repositories, .. } = self;
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let rest = rest.trim_end_matches('/');
        match scheme {
            "oci" => Registry::new(agents, rest, access).map(Supplier::Artifact),
            _ if scheme.is_empty() || access.enable_oci => {
                Registry::new(agents, &format!("{rest}/{chart}"), access).map(Supplier::RegistryChart)
            }
            "http" | "https" => {
                let identity = Digest::of(&("index", scheme, rest, access));
                let repository = repositories.get(identity, || {
                    let web = Web::new(agents, parse(url)?, access);
                    Ok(Arc::new(Repository::new(web, identity, store.clone())))
                })?;
                Ok(Supplier::Chart { repository, name: chart.to_owned(), pass_credentials })
            }
            _ => Err(SourceError::new(
                "with `chart`, repoURL must start with https:// or http://, or be a registry's address without a scheme",
            )),
        }
    }
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|error| SourceError::new(format!("repoURL is invalid: {error}")))
}
