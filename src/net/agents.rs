//! Connection pools, deadlines and TLS settings. Repositories share them, so the system's CAs are loaded once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use super::HttpError;
use super::pauses::Pauses;
use super::route::Route;

/// For the name's lookup, and again for the connection and its handshake.
pub const CONNECT_DEADLINE: Duration = Duration::from_secs(15);
/// The longest silence.
pub const STALL_DEADLINE: Duration = Duration::from_secs(30);
/// For a whole request, however steadily it trickles.
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(300);

const BUFFER_BYTES: usize = 32 << 10;
/// Some servers speak the smart protocol only to a client whose name starts with `git/`.
const USER_AGENT: &str = concat!("git/2.0 (skiff ", env!("CARGO_PKG_VERSION"), ")");

/// Certificates are rotated, so routes that are no longer used must not pile up.
const MAX_AGENTS: usize = 64;

/// One agent for each way of connecting, made when it is first needed. Clones share them, and the servers' pauses.
#[derive(Clone)]
pub struct Agents {
    stall_deadline: Duration,
    made: Arc<Mutex<HashMap<Route, Agent>>>,
    pub(super) pauses: Arc<Pauses>,
}

impl Default for Agents {
    fn default() -> Self {
        Self::new(STALL_DEADLINE)
    }
}

impl Agents {
    pub fn new(stall_deadline: Duration) -> Self {
        Self { stall_deadline, made: Arc::default(), pauses: Arc::default() }
    }

    pub(super) fn get(&self, route: Route) -> Result<Agent, HttpError> {
        let mut made = self.made.lock();
        if let Some(agent) = made.get(&route) {
            return Ok(agent.clone());
        }
        if made.len() >= MAX_AGENTS {
            made.clear();
        }
        let config = Agent::config_builder()
            .tls_config(route.tls()?)
            .proxy(route.proxy()?)
            .user_agent(USER_AGENT)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_response_header_size(BUFFER_BYTES)
            .input_buffer_size(BUFFER_BYTES)
            .output_buffer_size(BUFFER_BYTES)
            .max_idle_connections(4)
            .timeout_resolve(Some(CONNECT_DEADLINE))
            .timeout_connect(Some(CONNECT_DEADLINE))
            .timeout_per_read(Some(self.stall_deadline))
            .timeout_per_write(Some(self.stall_deadline))
            .timeout_global(Some(REQUEST_DEADLINE));
        let agent = Agent::with_parts(config.build(), DefaultConnector::new(), NotingResolver::default());
        made.insert(route, agent.clone());
        Ok(agent)
    }
}

/// A name, which may be a proxy's, and what it resolved to.
#[derive(Clone, Default)]
pub struct Lookup {
    pub host: String,
    /// Empty if the lookup failed.
    pub addresses: Vec<SocketAddr>,
}

thread_local! {
    static LAST_LOOKUP: RefCell<Lookup> = RefCell::default();
}

/// The lookup behind this thread's last request. ureq's errors name no address.
pub fn last_lookup() -> Lookup {
    LAST_LOOKUP.with_borrow(Lookup::clone)
}

#[derive(Debug, Default)]
struct NotingResolver(DefaultResolver);

impl Resolver for NotingResolver {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let outcome = self.0.resolve(uri, config, timeout);
        let addresses = outcome.as_ref().map(|found| found.to_vec()).unwrap_or_default();
        LAST_LOOKUP.set(Lookup { host: uri.host().unwrap_or_default().to_owned(), addresses });
        outcome
    }
}
