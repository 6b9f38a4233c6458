//! Places that charts are published to, by the real `helm`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use serde_json::json;

use crate::http::{Request, Response, Server};
use crate::process::{Process, Scratch, read_log, run};
use crate::{must, program, unique_name};

/// A chart repository on loopback, over plain HTTP, with ETags.
pub struct ChartRepository {
    server: Server,
    folder: Scratch,
    sent: Arc<AtomicU64>,
}

impl ChartRepository {
    /// Starts one with no charts.
    pub fn start() -> Result<Self> {
        let folder = Scratch::new("charts")?;
        let root = folder.path().to_owned();
        let sent = Arc::new(AtomicU64::new(0));
        let counter = sent.clone();
        let server = Server::start(None, move |request| {
            Some(serve_file(&root, request, &counter).unwrap_or_else(|| Response::new(404, "no such file")))
        })?;
        Ok(Self { server, folder, sent })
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

    /// Grows the index to `bytes` with charts that cannot be downloaded. The next `publish` drops them.
    #[track_caller]
    pub fn pad_index(&self, bytes: usize) {
        let index = fs::read_to_string(self.folder.path().join("index.yaml")).context("reading the index");
        must(index.and_then(|index| self.folder.write("index.yaml", padded(&index, bytes)?)));
    }

    /// The sizes of all files that it has sent so far.
    pub fn sent_bytes(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }
}

fn serve_file(root: &Path, request: &Request, sent: &AtomicU64) -> Option<Response> {
    let file = root.join(Path::new(&request.path).file_name()?);
    let about = file.metadata().ok()?;
    // Hashing a large index for each request would show in a benchmark's times.
    let tag = format!("\"{}.{}-{}\"", about.mtime(), about.mtime_nsec(), about.len());
    let response = if request.header("if-none-match") == tag {
        Response::new(304, "")
    } else {
        let content = fs::read(file).ok()?;
        sent.fetch_add(about.len(), Ordering::Relaxed);
        Response::new(200, content)
    };
    Some(response.with_header(&format!("ETag: {tag}")))
}

/// The padding comes first, so that a reader must get through it to find a real chart.
fn padded(index: &str, bytes: usize) -> Result<String> {
    const VERSIONS: usize = 200;
    let (head, entries) = index.split_once("entries:\n").context("the index lists no chart")?;
    let mut text = format!("{head}entries:\n");
    let mut number = 0;
    while text.len() + entries.len() < bytes {
        let (name, minor) = (format!("absent-{}", number / VERSIONS), number % VERSIONS);
        if minor == 0 {
            text += &format!("  {name}:\n");
        }
        text += &index_entry(&name, &format!("1.{minor}.0"), number);
        number += 1;
    }
    Ok(text + entries)
}

/// With the fields that entries of public repositories commonly have.
fn index_entry(name: &str, version: &str, serial: usize) -> String {
    format!(
        "  - annotations:
      category: Infrastructure
      images: |
        - name: {name}
          image: registry.example.com/library/{name}:{version}
        - name: exporter
          image: registry.example.com/library/{name}-exporter:{version}
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: {version}
    created: '2024-01-01T00:00:00Z'
    description: Stands for one of the many charts that a public repository lists and a cluster never installs.
    digest: '{serial:064x}'
    home: https://example.com/{name}
    icon: https://example.com/{name}/icon.png
    keywords:
    - {name}
    - example
    maintainers:
    - email: charts@example.com
      name: The maintainers of {name}
    name: {name}
    sources:
    - https://git.example.com/charts/{name}
    urls:
    - {name}-{version}.tgz
    version: {version}
"
    )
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_sent_again_only_when_it_has_changed() {
        let charts = ChartRepository::start().unwrap();
        let agent = ureq::Agent::config_builder().proxy(None).max_redirects(0).build().new_agent();
        let url = format!("{}/index.yaml", charts.url());
        let get = |tag: &str| agent.get(url.as_str()).header("If-None-Match", tag).call().unwrap();
        charts.folder.write("index.yaml", "old").unwrap();
        let tag = get("none").headers()["etag"].to_str().unwrap().to_owned();
        assert_eq!((get(&tag).status().as_u16(), charts.sent_bytes()), (304, 3));
        charts.folder.write("index.yaml", "newer").unwrap();
        assert_eq!((get(&tag).status().as_u16(), charts.sent_bytes()), (200, 8));
    }

    #[test]
    fn a_padded_index_has_the_size_asked_for_and_keeps_its_charts() {
        let index = padded("apiVersion: v1\nentries:\n  web:\n  - version: 1.0.0\n", 500_000).unwrap();
        assert_eq!(index.len() / 1000, 500);
        assert!(index.starts_with("apiVersion: v1\nentries:\n  absent-0:\n  - annotations:\n"));
        assert!(index.ends_with("\n  web:\n  - version: 1.0.0\n"));
    }
}
