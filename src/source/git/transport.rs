//! Lets libgit2, which negotiates and indexes packs, talk through Skiff's HTTP client or `ssh`.
//!
//! libgit2 sees only a made-up URL, so it needs no TLS library and never holds a credential.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, OnceLock};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use git2::{AutotagOption, ErrorClass, FetchOptions, Oid, Remote, Repository};

use super::advertisement::Offer;
use super::disk::cause;
use super::server::Server;
use crate::source::{Result, SourceError};

/// The URL scheme under which this transport is registered.
pub const SCHEME: &str = "skiff";

/// How many commits of history to download.
#[derive(Clone, Copy)]
pub enum Depth {
    One = 1,
    Near = 16,
    Far = 256,
    Farthest = 4096,
    All = i32::MAX as isize,
}

/// What a download failed on.
pub enum Failure {
    Network(SourceError),
    /// The server answered, but not with a pack.
    Protocol(SourceError),
    /// The clone is damaged, or cannot be written.
    Clone(SourceError),
}

struct Exchange {
    server: Arc<Server>,
    offer: Offer,
    wanted: Vec<Oid>,
    /// libgit2 rewords errors, so the first one is kept here.
    interruption: OnceLock<SourceError>,
}

thread_local! {
    /// libgit2 passes no context to a transport's factory, but calls it on the thread that downloads.
    static CURRENT: RefCell<Option<Arc<Exchange>>> = const { RefCell::new(None) };
}

/// Adds the wanted objects to the repository. No ref is changed.
pub fn download(
    repository: &Repository,
    server: &Arc<Server>,
    offer: &Offer,
    wanted: &[Oid],
    depth: Depth,
) -> Result<(), Failure> {
    let mut options = FetchOptions::new();
    options.download_tags(AutotagOption::None).depth(if offer.allows_shallow() { depth as i32 } else { 0 });
    let (server, offer, wanted) = (server.clone(), offer.clone(), wanted.to_vec());
    let exchange = Arc::new(Exchange { server, offer, wanted, interruption: OnceLock::new() });
    CURRENT.set(Some(exchange.clone()));
    let outcome = repository
        .remote_anonymous(&format!("{SCHEME}://server/repository"))
        .and_then(|mut remote| remote.download(&["+refs/heads/*:refs/wanted/*"], Some(&mut options)));
    CURRENT.set(None);
    outcome.map_err(|error| match exchange.interruption.get() {
        Some(interruption) => Failure::Network(interruption.clone()),
        None if error.class() == ErrorClass::Net => Failure::Protocol(cause(error).during("the server sent no pack")),
        None => Failure::Clone(cause(error)),
    })
}

/// The factory that libgit2 calls.
pub fn for_remote(remote: &Remote<'_>) -> Result<Transport, git2::Error> {
    let exchange = CURRENT.take().ok_or_else(|| git2::Error::from_str("no download is under way"))?;
    Transport::smart(remote, true, Subtransport(exchange))
}

struct Subtransport(Arc<Exchange>);

impl SmartSubtransport for Subtransport {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let reply: Option<Box<dyn Read + Send>> = match service {
            Service::UploadPackLs => Some(Box::new(Cursor::new(self.0.offer.advertise(&self.0.wanted)))),
            Service::UploadPack => None,
            Service::ReceivePackLs | Service::ReceivePack => return Err(git2::Error::from_str("Skiff never pushes")),
        };
        Ok(Box::new(Round { exchange: self.0.clone(), request: Vec::new(), reply }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its reply. The request is sent when the reply is first read.
struct Round {
    exchange: Arc<Exchange>,
    request: Vec<u8>,
    reply: Option<Box<dyn Read + Send>>,
}

impl Round {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let reply = match &mut self.reply {
            Some(reply) => reply,
            unsent => unsent.insert(self.exchange.server.upload_pack(&self.exchange.offer, &self.request)?),
        };
        reply.read(buffer).map_err(SourceError::new)
    }
}

impl Read for Round {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.receive(buffer).map_err(|error| {
            self.exchange.interruption.get_or_init(|| error);
            io::ErrorKind::ConnectionAborted.into()
        })
    }
}

impl Write for Round {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
