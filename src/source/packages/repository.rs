//! A chart repository. All of its charts share one copy of its index, which is on disk.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Instant;

use flate2::bufread::MultiGzDecoder;
use parking_lot::Mutex;
use url::Url;

use super::archive::{self, MAX_BYTES};
use super::index::{self, Release};
use super::web::{Ask, Validators, Web};
use crate::base::Digest;
use crate::source::memo::Memo;
use crate::source::store::{Area, Store};
use crate::source::{Freshness, Result, SourceError};

/// A repository as seen with one set of credentials. Its methods wait for the network.
pub struct Repository {
    pub web: Web,
    identity: Digest,
    store: Arc<Store>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The digest of the index on disk.
    index: Memo<String>,
    /// The charts and versions that this index was found to lack.
    missed: HashSet<Digest>,
}

impl Repository {
    pub fn new(web: Web, identity: Digest, store: Arc<Store>) -> Self {
        Self { web, identity, store, state: Mutex::default() }
    }

    pub fn index_url(&self) -> Url {
        let mut url = self.web.url().clone();
        url.set_path(&format!("{}/index.yaml", self.web.url().path().trim_end_matches('/')));
        url
    }

    /// Changes with the index. The server is asked if `freshness` calls for it.
    pub fn index_digest(&self, freshness: Freshness) -> Result<Arc<String>> {
        self.state.lock().index.get(freshness, || self.revalidate())
    }

    /// The release of `chart` that `version` means. If there is none, the server is asked once more: a version is
    /// often pushed to Git a moment after it was published.
    pub fn release(&self, chart: &str, version: &str, freshness: Freshness) -> Result<Release> {
        let (arrived, mut state) = (Instant::now(), self.state.lock());
        let digest = state.index.get(freshness, || self.revalidate())?;
        let find = || index::pick(self.releases(chart)?, version);
        let found = find();
        let is_here = self.store.has(Area::Index, self.identity);
        if found.is_ok() || (!state.missed.insert(Digest::of(&(&digest, chart, version))) && is_here) {
            return found;
        }
        state.index.get(Freshness::Requested(arrived), || self.revalidate())?;
        find()
    }

    fn releases(&self, chart: &str) -> Result<Vec<Release>> {
        let gone = || SourceError::new("index.yaml has been removed from the cache");
        let mut file =
            BufReader::with_capacity(64 << 10, self.store.open(Area::Index, self.identity).ok_or_else(gone)?);
        if file.fill_buf().is_ok_and(|start| start.starts_with(&[0x1f, 0x8b])) {
            index::releases(BufReader::new(std::io::Read::take(MultiGzDecoder::new(file), MAX_BYTES)), chart)
        } else {
            index::releases(file, chart)
        }
    }

    fn revalidate(&self) -> Result<String> {
        self.store.counters.lock().listings += 1;
        let known: Option<(Validators, String)> = self.store.read_json(Area::Validators, self.identity);
        let known = known.filter(|_| self.store.has(Area::Index, self.identity));
        let condition = known.as_ref().and_then(|(validators, _)| validators.header());
        let headers: Vec<_> = condition.into_iter().chain([("Accept-Encoding", "gzip")]).collect();
        let reply =
            self.web.follow(&self.index_url(), Ask { headers: &headers, limit: MAX_BYTES, ..Ask::default() })?;
        if let Some((_, digest)) = known.filter(|_| reply.status == 304) {
            return Ok(digest);
        }
        let (validators, mut draft) = (Validators::of(&reply), self.store.draft()?);
        let digest = archive::copy(self.web.accept(reply)?, &mut draft)
            .map_err(|error| SourceError::new(format!("cannot read index.yaml: {error}")))?;
        self.store.commit(draft, Area::Index, self.identity)?;
        self.store.write_json(Area::Validators, self.identity, &(validators, &digest))?;
        Ok(digest)
    }
}
