//! The requests of Git's smart protocol, over HTTP or SSH.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use git2::Oid;
use parking_lot::Mutex;
use url::Url;

use super::advertisement::ls_refs::{self, Greeting, VERSION_2};
use super::advertisement::{Advertisement, Listing, Offer};
use super::refs::Scope;
use super::ssh::Ssh;
use crate::net::{Client, Reply};
use crate::source::{Result, SourceError};

const MAX_LISTING_BYTES: u64 = 32 << 20;
const MAX_PACK_BYTES: u64 = 1 << 30;
const MAX_REDIRECTS: usize = 5;
const REFS: &str = "/info/refs";
const UPLOAD_PACK: &str = "/git-upload-pack";
const RESULT: &str = "application/x-git-upload-pack-result";
const SENDS_REQUEST: (&str, &str) = ("Content-Type", "application/x-git-upload-pack-request");
const ACCEPTS_RESULT: (&str, &str) = ("Accept", RESULT);
const IN_VERSION_2: (&str, &str) = ("Git-Protocol", VERSION_2);

/// How a server is reached.
pub enum Endpoint {
    Http(Box<Client>),
    Ssh(Box<Ssh>),
}

/// One repository on a Git server.
pub struct Server {
    endpoint: Endpoint,
    last_offer: Mutex<Option<Offer>>,
    /// The repository's own HTTP URL answered the last `ls-refs`, so the next needs no greeting.
    takes_ls_refs: AtomicBool,
}

impl Server {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, last_offer: Mutex::default(), takes_ls_refs: AtomicBool::new(false) }
    }

    /// Asks for the refs in `scope`. A server that speaks only version 0 sends all.
    pub fn list(&self, scope: &Scope) -> Result<Listing> {
        let listing = match &self.endpoint {
            Endpoint::Http(client) => self.list_over_http(client, scope)?,
            Endpoint::Ssh(ssh) => ssh.list(scope, MAX_LISTING_BYTES)?,
        };
        if let Some(offer) = &listing.offer {
            *self.last_offer.lock() = Some(offer.clone());
        }
        Ok(listing)
    }

    /// What HEAD, the branches and the tags point at. The terms are forgotten, in case a fetch failed on old ones.
    pub fn tips(&self) -> Result<Vec<Oid>> {
        *self.last_offer.lock() = None;
        Ok(self.list(&Scope::Usual(BTreeSet::new()))?.tips)
    }

    /// The terms of a fetch. They are kept, which spares the next fetch one request.
    pub fn offer(&self) -> Result<Offer> {
        if let Some(offer) = self.last_offer.lock().clone() {
            return Ok(offer);
        }
        let offer = match &self.endpoint {
            Endpoint::Http(client) => {
                let (url, mut reply) = greet(client, &[])?;
                Offer::read(url, &mut reply)?
            }
            Endpoint::Ssh(ssh) => ssh.offer(MAX_LISTING_BYTES)?,
        };
        *self.last_offer.lock() = Some(offer.clone());
        Ok(offer)
    }

    /// The end of the last pause that a request ran into. It may be past.
    pub fn paused_until(&self) -> Option<Instant> {
        match &self.endpoint {
            Endpoint::Http(client) => client.paused_until(),
            Endpoint::Ssh(_) => None,
        }
    }

    /// Sends one round of a negotiation.
    pub fn upload_pack(&self, offer: &Offer, request: &[u8]) -> Result<Box<dyn Read + Send>> {
        let client = match &self.endpoint {
            Endpoint::Http(client) => client,
            Endpoint::Ssh(ssh) => return ssh.upload_pack(request, MAX_PACK_BYTES),
        };
        let headers = [SENDS_REQUEST, ACCEPTS_RESULT];
        let reply = client.post(&under(&offer.url, UPLOAD_PACK), &headers, request, MAX_PACK_BYTES)?;
        Ok(Box::new(expect(client, reply, RESULT)?))
    }

    fn list_over_http(&self, client: &Client, scope: &Scope) -> Result<Listing> {
        // An empty answer is checked: it may come from a server that no longer knows the command.
        if self.takes_ls_refs.swap(false, Ordering::Relaxed)
            && let Some(listing) = post_ls_refs(client, client.url(), scope)?
            && !listing.tips.is_empty()
        {
            self.takes_ls_refs.store(true, Ordering::Relaxed);
            return Ok(listing);
        }
        let (url, reply) = greet(client, &[IN_VERSION_2])?;
        let body = reply.read_all()?;
        let listing = match Greeting::of(&body) {
            Greeting::Advertisement => return Advertisement::parse(url, &body).map(Listing::from),
            Greeting::LsRefs => post_ls_refs(client, &url, scope)?,
            Greeting::Unusable => None,
        };
        let Some(listing) = listing else {
            let (url, reply) = greet(client, &[])?;
            return Advertisement::parse(url, &reply.read_all()?).map(Listing::from);
        };
        // A redirect is followed anew each time: it may change while its old target still answers.
        self.takes_ls_refs.store(url == *client.url(), Ordering::Relaxed);
        self.last_offer.lock().take_if(|offer| offer.url != url);
        Ok(listing)
    }
}

/// The repository's URL after redirects, and the server's first answer there.
fn greet(client: &Client, headers: &[(&str, &str)]) -> Result<(Url, Reply)> {
    let mut repository = client.url().clone();
    for _ in 0..=MAX_REDIRECTS {
        let mut url = under(&repository, REFS);
        url.set_query(Some("service=git-upload-pack"));
        let reply = client.get_with(&url, headers, MAX_LISTING_BYTES)?;
        match reply.redirect()? {
            Some(target) => repository = repository_at(target)?,
            None => return Ok((repository, expect(client, reply, "application/x-git-upload-pack-advertisement")?)),
        }
    }
    Err(SourceError::new(format!("the server redirected more than {MAX_REDIRECTS} times")))
}

/// `None` if the server answered with anything but a listing. Asking in another way then succeeds, or shows why not.
fn post_ls_refs(client: &Client, repository: &Url, scope: &Scope) -> Result<Option<Listing>> {
    let headers = [SENDS_REQUEST, ACCEPTS_RESULT, IN_VERSION_2];
    let reply = client.post(&under(repository, UPLOAD_PACK), &headers, &ls_refs::request(scope), MAX_LISTING_BYTES)?;
    if reply.status == 429 {
        // A server that limits requests is not sent a second one.
        client.check_status(&reply)?;
    }
    let body = expect(client, reply, RESULT).ok().and_then(|reply| reply.read_all().ok());
    Ok(body.and_then(|body| ls_refs::parse(&body, scope)))
}

fn expect(client: &Client, reply: Reply, content_type: &str) -> Result<Reply> {
    client.check_status(&reply)?;
    let answered = reply.header("content-type").unwrap_or_default();
    if answered.starts_with(content_type) {
        return Ok(reply);
    }
    Err(SourceError::new(format!(
        "this is not a Git server: it answered with `{answered:.80}` and not in Git's smart HTTP protocol; use the \
         repository's clone URL, and check for a login page in front of it"
    )))
}

fn under(repository: &Url, path: &str) -> Url {
    let mut url = repository.clone();
    url.set_path(&format!("{}{path}", repository.path().trim_end_matches('/')));
    url
}

/// The repository that a redirect of the listing leads to.
fn repository_at(mut target: Url) -> Result<Url> {
    let Some(path) = target.path().strip_suffix(REFS).map(str::to_owned) else {
        return Err(SourceError::new(format!(
            "the server redirected to {target}, which is not a Git repository; if it is a login page, the \
             repository needs credentials in a repository Secret"
        )));
    };
    target.set_path(&path);
    Ok(target)
}
