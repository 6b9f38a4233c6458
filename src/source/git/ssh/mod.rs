//! Git over SSH, through OpenSSH's `ssh`.
//!
//! Each request has a connection of its own and repeats what came before, as over HTTP.

mod address;
mod known_hosts;
mod session;

use std::fs::OpenOptions;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

pub use address::Address;
use session::Session;

use super::advertisement::ls_refs::{self, Greeting, VERSION_2};
use super::advertisement::{Advertisement, Listing, Offer, copy_message};
use super::refs::Scope;
use crate::settings::RepoAccess;
use crate::source::store::Store;
use crate::source::{Result, SourceError};

/// The files are named relative to the working folder, since `ssh` expands `%` and splits at spaces.
const OPTIONS: [&str; 12] = [
    "BatchMode=yes",
    "IdentityFile=key",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
    "UserKnownHostsFile=known_hosts",
    "GlobalKnownHostsFile=/dev/null",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    "ConnectTimeout=15",
    "EscapeChar=none",
    // No lower level gives the fingerprint of an unknown host.
    "LogLevel=DEBUG1",
];
const CHATTER: [&str; 6] =
    ["debug1:", "OpenSSH_", "Authenticated to", "Transferred:", "Bytes per second", "Warning: Permanently added"];

/// The version of Git's protocol to ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    V0,
    V2,
}

/// One repository on an SSH server.
pub struct Ssh {
    address: Address,
    access: RepoAccess,
    /// Its scratch folders hold the key, so that one left by a killed process is removed at the next start.
    store: Arc<Store>,
}

impl Ssh {
    pub fn new(address: Address, access: &RepoAccess, store: Arc<Store>) -> Self {
        Self { address, access: access.clone(), store }
    }

    /// Asks for the refs in `scope`. A server that speaks only version 0 sends all.
    pub fn list(&self, scope: &Scope, limit: u64) -> Result<Listing> {
        let conclude = |session, advertisement: &[u8]| {
            leave(session);
            Advertisement::parse(self.address.server.clone(), advertisement).map(Listing::from)
        };
        let mut session = self.connect(Protocol::V2, limit)?;
        let greeting = receive(&mut session).map_err(SourceError::new)?;
        let listing = match Greeting::of(&greeting) {
            Greeting::Advertisement => return conclude(session, &greeting),
            Greeting::LsRefs => {
                let answer = session.send(&ls_refs::request(scope)).and_then(|()| receive(&mut session));
                answer.ok().and_then(|body| ls_refs::parse(&body, scope))
            }
            Greeting::Unusable => None,
        };
        leave(session);
        if let Some(listing) = listing {
            return Ok(listing);
        }
        let mut session = self.connect(Protocol::V0, limit)?;
        let advertisement = receive(&mut session).map_err(SourceError::new)?;
        conclude(session, &advertisement)
    }

    /// Asks for the terms of a fetch.
    pub fn offer(&self, limit: u64) -> Result<Offer> {
        Offer::read(self.address.server.clone(), &mut self.connect(Protocol::V0, limit)?)
    }

    /// Sends one round of a negotiation.
    pub fn upload_pack(&self, request: &[u8], limit: u64) -> Result<Box<dyn Read + Send>> {
        let mut session = self.connect(Protocol::V0, limit)?;
        copy_message(&mut session, &mut io::sink()).and_then(|()| session.send(request)).map_err(SourceError::new)?;
        Ok(Box::new(session))
    }

    fn connect(&self, protocol: Protocol, limit: u64) -> Result<Session> {
        let Self { address, access, store } = self;
        let key = access.ssh_private_key.as_deref().ok_or_else(|| {
            SourceError::new("an SSH URL needs a key; put it under sshPrivateKey in a repository Secret for this URL")
        })?;
        let known_hosts = if access.insecure {
            String::new()
        } else {
            known_hosts::for_host(access.known_hosts.as_deref().unwrap_or_default(), address.host(), address.port())
        };
        let unwritable =
            |error: io::Error| SourceError::new(error).during("cannot write the SSH key to the cache folder");
        let files = store.scratch()?;
        write_private(&files.path().join("key"), key).map_err(unwritable)?;
        write_private(&files.path().join("known_hosts"), &known_hosts).map_err(unwritable)?;

        let mut command = Command::new("ssh");
        command.current_dir(files.path()).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.args(["-F", "/dev/null", "-T"]).args(OPTIONS.map(|option| format!("-o{option}")));
        command.arg(if access.insecure { "-oStrictHostKeyChecking=no" } else { "-oStrictHostKeyChecking=yes" });
        if protocol == Protocol::V2 {
            // A server that does not accept the variable answers in version 0.
            command.env("GIT_PROTOCOL", VERSION_2).arg("-oSendEnv=GIT_PROTOCOL");
        }
        command.args(["-l", address.user(), "-p", &address.port().to_string(), "--", address.host()]);
        command.arg(address.command());

        let (host, port, secret) = (address.host().to_owned(), address.port(), access.secret.clone());
        let explain = move |log: &str| explain(log, &host, port, secret.as_deref().unwrap_or_default());
        Session::start(command, files, limit, Box::new(explain))
            .map_err(|error| SourceError::new(format!("cannot run ssh: {error}; install OpenSSH's client")))
    }
}

/// `ssh` takes no key with CRLF, or without a final line break.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    text.trim().lines().try_for_each(|line| writeln!(file, "{}", line.trim()))
}

fn receive(session: &mut Session) -> io::Result<Vec<u8>> {
    let mut message = Vec::new();
    copy_message(session, &mut message)?;
    Ok(message)
}

/// Tells the server that nothing more is wanted. What it sent is whole whether or not that arrives.
fn leave(mut session: Session) {
    _ = session.send(b"0000");
}

fn explain(log: &str, host: &str, port: u16, secret: &str) -> String {
    let offered = log.lines().find_map(|line| line.strip_prefix("debug1: Server host key: "));
    if let Some(key) = offered.filter(|_| log.contains("Host key verification failed")) {
        let state = if log.contains("HAS CHANGED") { "has changed" } else { "is unknown" };
        return format!(
            "the SSH host key of {host} {state}: the server shows {}. If its owner confirms that fingerprint, put the \
             output of `ssh-keyscan -p {port} {host}` under ssh_known_hosts in the ConfigMap argocd-ssh-known-hosts-cm",
            key.trim()
        );
    }
    if log.contains("Load key \"") {
        return format!("sshPrivateKey in the Secret {secret} is not a private key in PEM or OpenSSH form");
    }
    let is_news = |line: &&str| !line.is_empty() && !CHATTER.iter().any(|start| line.starts_with(start));
    let words = log.lines().map(str::trim).filter(is_news).collect::<Vec<_>>().join(" ");
    if words.contains("Permission denied (") {
        format!("{words:.500} Check that sshPrivateKey in the Secret {secret} has access, and has no passphrase")
    } else if words.is_empty() {
        "the server closed the connection".to_owned()
    } else {
        format!("{words:.500}")
    }
}
