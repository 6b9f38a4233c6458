//! The two requests of Git's smart protocol, over HTTP or SSH.

use std::io::Read;

use parking_lot::Mutex;
use url::Url;

use super::advertisement::{Advertisement, Offer};
use super::ssh::Ssh;
use crate::source::http::{Client, Reply};
use crate::source::{Result, SourceError};

const MAX_LISTING_BYTES: u64 = 32 << 20;
const MAX_PACK_BYTES: u64 = 1 << 30;
const MAX_REDIRECTS: usize = 5;
const REFS: &str = "/info/refs";

/// How a server is reached.
pub enum Link {
    Http(Box<Client>),
    Ssh(Box<Ssh>),
}

/// One repository on a Git server.
pub struct Server {
    link: Link,
    last_offer: Mutex<Option<Offer>>,
}

impl Server {
    pub fn new(link: Link) -> Self {
        Self { link, last_offer: Mutex::default() }
    }

    /// Asks for the refs.
    pub fn advertisement(&self) -> Result<Advertisement> {
        let advertised = match &self.link {
            Link::Http(client) => get_advertisement(client)?,
            Link::Ssh(ssh) => ssh.advertisement(MAX_LISTING_BYTES)?,
        };
        *self.last_offer.lock() = Some(advertised.offer.clone());
        Ok(advertised)
    }

    /// The terms from the last listing, which spares a fetch one request.
    pub fn offer(&self) -> Result<Offer> {
        let last = self.last_offer.lock().clone();
        last.map_or_else(|| self.advertisement().map(|advertised| advertised.offer), Ok)
    }

    /// Sends one round of a negotiation.
    pub fn upload_pack(&self, offer: &Offer, request: &[u8]) -> Result<Box<dyn Read + Send>> {
        let client = match &self.link {
            Link::Http(client) => client,
            Link::Ssh(ssh) => return ssh.upload_pack(request, MAX_PACK_BYTES),
        };
        let headers = [
            ("Content-Type", "application/x-git-upload-pack-request"),
            ("Accept", "application/x-git-upload-pack-result"),
        ];
        let reply = client.post(&under(&offer.url, "/git-upload-pack"), &headers, request, MAX_PACK_BYTES)?;
        Ok(Box::new(expect(client, reply, "application/x-git-upload-pack-result")?))
    }
}

fn get_advertisement(client: &Client) -> Result<Advertisement> {
    let mut repository = client.url().clone();
    for _ in 0..=MAX_REDIRECTS {
        let mut url = under(&repository, REFS);
        url.set_query(Some("service=git-upload-pack"));
        let reply = client.get(&url, MAX_LISTING_BYTES)?;
        if let Some(target) = reply.redirect()? {
            repository = repository_at(target)?;
            continue;
        }
        let mut body = Vec::new();
        let mut reply = expect(client, reply, "application/x-git-upload-pack-advertisement")?;
        reply.read_to_end(&mut body).map_err(|error| SourceError::new(error.to_string()))?;
        return Advertisement::parse(repository, &body);
    }
    Err(SourceError::new(format!("the server redirected more than {MAX_REDIRECTS} times")))
}

fn expect(client: &Client, reply: Reply, content_type: &str) -> Result<Reply> {
    client.check_status(&reply)?;
    if reply.content_type().starts_with(content_type) {
        return Ok(reply);
    }
    Err(SourceError::new(format!(
        "this is not a Git server: it answered with `{:.80}` and not in Git's smart HTTP protocol; use the \
         repository's clone URL, and check for a login page in front of it",
        reply.content_type()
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
