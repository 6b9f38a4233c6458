//! Places that charts are published to, by the real `helm`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use crate::http::{Response, Server};
use crate::process::{Process, Scratch, read_log, run};
use crate::{must, program, unique_name};

/// A chart repository on loopback, over plain HTTP.
pub struct ChartRepository {
    server: Server,
    folder: Scratch,
}

impl ChartRepository {
    /// Starts one with no charts.
    pub fn start() -> Result<Self> {
        let folder = Scratch::new("charts")?;
        let root = folder.path().to_owned();
        let server = Server::start(None, move |request| {
            let content = Path::new(&request.path).file_name().and_then(|name| fs::read(root.join(name)).ok());
            Some(content.map_or_else(|| Response::new(404, "no such file"), |content| Response::new(200, content)))
        })?;
        Ok(Self { server, folder })
    }

    /// The repository's URL.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Packages the chart in this folder as `version`, and lists it in the index.
    #[track_caller]
    pub fn publish(&self, chart: &Path, version: &str) {
        must(run(helm_in(&self.folder).args(["package", "--version", version]).arg(chart), b""));
        must(run(helm_in(&self.folder).args(["repo", "index", "."]), b""));
    }
}

/// The `docker-registry` server on loopback, over plain HTTP.
pub struct Registry {
    location: String,
    _server: Process,
    _folder: Scratch,
}

impl Registry {
    /// Starts one with no charts.
    pub fn start() -> Result<Self> {
        let folder = Scratch::new("registry")?;
        let storage = json!({"filesystem": {"rootdirectory": folder.path().join("data").to_string_lossy()}});
        let config = json!({"version": "0.1", "storage": storage, "http": {"addr": "127.0.0.1:0"}});
        let config = folder.write("config.yml", config.to_string())?;
        let log = folder.path().join("log");
        let mut server = Process::spawn(Command::new("docker-registry").arg("serve").arg(config), log.clone())
            .context("this test needs docker-registry on PATH; on Debian, run `apt-get install docker-registry`")?;
        let address = server.wait_until(|| listening_address(&read_log(&log)))?;
        // Ports are reused; the path keeps a controller from taking this registry for an earlier one.
        Ok(Self { location: format!("{address}/{}", unique_name("charts")), _server: server, _folder: folder })
    }

    /// The `HOST:PORT/PATH` under which the charts are.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Packages the chart in this folder as `version`, and pushes it.
    #[track_caller]
    pub fn publish(&self, chart: &Path, version: &str) {
        must(self.push(chart, version));
    }

    fn push(&self, chart: &Path, version: &str) -> Result<()> {
        let folder = Scratch::new("push")?;
        run(helm_in(&folder).args(["package", "--destination", "out", "--version", version]).arg(chart), b"")?;
        let archive = fs::read_dir(folder.path().join("out"))?.next().context("helm made no archive")??.path();
        let target = format!("oci://{}", self.location);
        run(helm_in(&folder).args(["push", "--plain-http"]).arg(archive).arg(target), b"").map(drop)
    }
}

fn listening_address(log: &str) -> Option<String> {
    let (address, _) = log.split_once("listening on ")?.1.split_once('"')?;
    Some(address.to_owned())
}

/// `helm`, deaf to the user's own settings and logins.
fn helm_in(folder: &Scratch) -> Command {
    let mut helm = Command::new(program("helm"));
    helm.current_dir(folder.path()).env_clear().env("HOME", folder.path());
    helm
}
