//! One file at a URL: a value file, or a manifest that a kustomization names.

use std::sync::Arc;

use tokio::sync::Mutex as Turn;
use url::Url;

use super::archive::digest_of;
use super::web::{Ask, Validators, Web};
use crate::base::Digest;
use crate::net::Reply;
use crate::source::memo::Memo;
use crate::source::store::{Area, Store};
use crate::source::{Freshness, Result, SourceError, blocking};

const MAX_BYTES: u64 = 30_000_000;

/// A downloaded file. It is stored encrypted, since value files hold passwords.
pub struct WebFile {
    web: Web,
    /// With its query.
    url: Url,
    identity: Digest,
    store: Arc<Store>,
    digest: Arc<Turn<Memo<String>>>,
}

impl WebFile {
    pub fn new(web: Web, query: Option<&str>, identity: Digest, store: Arc<Store>) -> Self {
        let mut url = web.url().clone();
        url.set_query(query);
        Self { web, url, identity, store, digest: Arc::default() }
    }

    /// The digest of its content.
    pub async fn resolve(self: &Arc<Self>, freshness: Freshness) -> Result<String> {
        let (file, mut memo) = (self.clone(), self.digest.clone().lock_owned().await);
        let digest = blocking(move || memo.get(freshness, || file.revalidate())).await??;
        Ok(String::clone(&digest))
    }

    /// The content as last resolved.
    pub async fn read(self: &Arc<Self>) -> Result<Vec<u8>> {
        let (file, turn) = (self.clone(), self.digest.clone().lock_owned().await);
        blocking(move || {
            let _turn = turn;
            file.store.read(Area::File, file.identity).map_or_else(|| file.keep(file.request(&[])?), Ok)
        })
        .await?
    }

    fn revalidate(&self) -> Result<String> {
        self.store.counters.lock().listings += 1;
        let known: Option<(Validators, String)> = self.store.read_json(Area::Validators, self.identity);
        let condition = known.as_ref().and_then(|(validators, _)| validators.header());
        let reply = self.request(condition.as_slice())?;
        match &known {
            Some((_, digest)) if condition.is_some() && reply.status == 304 => Ok(digest.clone()),
            _ => Ok(digest_of(&self.keep(reply)?)),
        }
    }

    fn request(&self, headers: &[(&str, &str)]) -> Result<Reply> {
        self.web.follow(&self.url, Ask { headers, limit: MAX_BYTES, ..Ask::default() })
    }

    /// Stores and returns the reply's body.
    fn keep(&self, reply: Reply) -> Result<Vec<u8>> {
        if reply.status != 200 {
            return Err(SourceError::new(format!("the server answered {}; check the URL", reply.status)));
        }
        self.store.counters.lock().fetches += 1;
        let validators = Validators::of(&reply);
        let bytes = reply.read_all()?;
        // As a manifest or values, a page would be an error that misses the cause.
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).to_lowercase();
        if ["<!doctype html", "<html"].iter().any(|tag| start.trim_start().starts_with(tag)) {
            return Err(SourceError::new("the server answered with a web page; use the address of the raw file"));
        }
        self.store.write(Area::File, self.identity, bytes.clone())?;
        self.store.write_json(Area::Validators, self.identity, &(validators, digest_of(&bytes)))?;
        Ok(bytes)
    }
}
