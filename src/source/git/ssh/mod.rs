//! Git over SSH, through OpenSSH's `ssh`.
//!
//! Each request has a connection of its own and repeats what came before, as over HTTP.

mod address;
mod session;

use std::fs::OpenOptions;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

pub use address::Address;
use session::Session;

use super::advertisement::Advertisement;
use crate::settings::RepoAccess;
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

/// One repository on an SSH server.
pub struct Ssh {
    address: Address,
    access: RepoAccess,
}

impl Ssh {
    pub fn new(address: Address, access: &RepoAccess) -> Self {
        Self { address, access: access.clone() }
    }

    /// Asks for the refs.
    pub fn advertisement(&self, limit: u64) -> Result<Advertisement> {
        let mut session = self.connect(limit)?;
        let mut body = Vec::new();
        copy_listing(&mut session, &mut body).map_err(cause)?;
        // Tells the server that nothing is wanted. The listing is whole whether or not that arrives.
        _ = session.send(b"0000");
        Advertisement::parse(self.address.server.clone(), &body)
    }

    /// Sends one round of a negotiation.
    pub fn upload_pack(&self, request: &[u8], limit: u64) -> Result<Box<dyn Read + Send>> {
        let mut session = self.connect(limit)?;
        copy_listing(&mut session, &mut io::sink()).and_then(|()| session.send(request)).map_err(cause)?;
        Ok(Box::new(session))
    }

    fn connect(&self, limit: u64) -> Result<Session> {
        let Self { address, access } = self;
        let key = access.ssh_private_key.as_deref().ok_or_else(|| {
            SourceError::new("an SSH URL needs a key; put it under sshPrivateKey in a repository Secret for this URL")
        })?;
        let known_hosts = access.known_hosts.as_deref().filter(|_| !access.insecure).unwrap_or_default();
        let unwritable = |error: io::Error| cause(error).during("cannot write the SSH key to the temporary folder");
        let files = tempfile::tempdir().map_err(unwritable)?;
        write_private(&files.path().join("key"), key).map_err(unwritable)?;
        write_private(&files.path().join("known_hosts"), known_hosts).map_err(unwritable)?;

        let mut command = Command::new("ssh");
        command.current_dir(files.path()).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.args(["-F", "/dev/null", "-T"]).args(OPTIONS.map(|option| format!("-o{option}")));
        command.arg(if access.insecure { "-oStrictHostKeyChecking=no" } else { "-oStrictHostKeyChecking=yes" });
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
    text.trim_start_matches('\u{feff}').trim().lines().try_for_each(|line| writeln!(file, "{}", line.trim()))
}

/// Copies packets up to the first flush, or up to the server's refusal.
fn copy_listing(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    loop {
        let mut header = [0; 4];
        from.read_exact(&mut header)?;
        let length = str::from_utf8(&header).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
        let length = length.ok_or_else(|| io::Error::other("the server does not answer in Git's protocol"))?;
        let mut line = vec![0; length.saturating_sub(header.len())];
        from.read_exact(&mut line)?;
        to.write_all(&header)?;
        to.write_all(&line)?;
        if line.is_empty() || line.starts_with(b"ERR ") {
            return Ok(());
        }
    }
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

fn cause(error: io::Error) -> SourceError {
    SourceError::new(error.to_string())
}
