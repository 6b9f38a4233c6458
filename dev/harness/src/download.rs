//! The makers' own builds of the programs that tests need, checked against their published checksums.

use std::env::consts::{ARCH, OS};
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::RootCerts;

use crate::tools::{Extra, KUBERNETES};
use crate::{hex, tls};

const ETCD_VERSION: &str = "3.5.21";
const PROMETHEUS_VERSION: &str = "3.5.0";
/// It must exist as a conda package, so it may be a few patch releases behind the Dockerfile's.
pub(crate) const HELM_VERSION: &str = "4.2.0";
pub(crate) const KUSTOMIZE_VERSION: &str = "5.8.1";
pub(crate) const GITEA_VERSION: &str = "1.25.5";

/// Puts all four programs in `bin`.
pub(crate) fn control_plane(bin: &Path, version: &str) -> Result<()> {
    let (arch, agent) = (architecture()?, agent());
    for name in KUBERNETES {
        let url = format!("https://dl.k8s.io/release/v{version}/bin/linux/{arch}/{name}");
        save_program(bin, name, &fetch_checked(&agent, &url, &format!("{url}.sha256"))?)?;
    }
    let release = format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}");
    let url = format!("{release}/etcd-v{ETCD_VERSION}-linux-{arch}.tar.gz");
    save_from_archive(bin, "etcd", &url, &format!("{release}/SHA256SUMS"))
}

/// Puts one program in `bin`, where it is called `name`, as in its archive.
pub(crate) fn extra(bin: &Path, name: &str, extra: Extra) -> Result<()> {
    let arch = architecture()?;
    let (url, checksums_url) = match extra {
        Extra::Helm => {
            let url = format!("https://get.helm.sh/helm-v{HELM_VERSION}-linux-{arch}.tar.gz");
            (url.clone(), format!("{url}.sha256sum"))
        }
        Extra::Kustomize => {
            let version = KUSTOMIZE_VERSION;
            let release =
                format!("https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv{version}");
            (format!("{release}/kustomize_v{version}_linux_{arch}.tar.gz"), format!("{release}/checksums.txt"))
        }
        Extra::Promtool => {
            let version = PROMETHEUS_VERSION;
            let release = format!("https://github.com/prometheus/prometheus/releases/download/v{version}");
            (format!("{release}/prometheus-{version}.linux-{arch}.tar.gz"), format!("{release}/sha256sums.txt"))
        }
        // It comes in no archive.
        Extra::Gitea => {
            let url = format!("https://dl.gitea.com/gitea/{GITEA_VERSION}/gitea-{GITEA_VERSION}-linux-{arch}");
            return save_program(bin, name, &fetch_checked(&agent(), &url, &format!("{url}.sha256"))?);
        }
    };
    save_from_archive(bin, name, &url, &checksums_url)
}

fn architecture() -> Result<&'static str> {
    match (OS, ARCH) {
        ("linux", "x86_64") => Ok("amd64"),
        ("linux", "aarch64") => Ok("arm64"),
        _ => bail!("builds are fetched for Linux on amd64 or arm64, not for {OS} on {ARCH}"),
    }
}

fn agent() -> Agent {
    Agent::config_builder()
        .tls_config(tls::client_config(RootCerts::PlatformVerifier))
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_per_read(Some(Duration::from_secs(60)))
        .build()
        .new_agent()
}

fn save_from_archive(bin: &Path, name: &str, url: &str, checksums_url: &str) -> Result<()> {
    let archive = fetch_checked(&agent(), url, checksums_url)?;
    save_program(bin, name, &extract(&archive, name).with_context(|| format!("unpacking {url}"))?)
}

fn fetch_checked(agent: &Agent, url: &str, checksums_url: &str) -> Result<Vec<u8>> {
    let checksums = String::from_utf8_lossy(&fetch(agent, checksums_url)?).into_owned();
    let name = url.rsplit('/').next().unwrap_or_default();
    let published = checksum_of(name, &checksums).with_context(|| format!("{checksums_url} does not list {name}"))?;
    let content = fetch(agent, url)?;
    let actual = hex(&Sha256::digest(&content));
    ensure!(actual == published, "{url} has the SHA-256 {actual}, but {checksums_url} says {published}");
    Ok(content)
}

/// A checksum file holds one bare sum, or lines of a sum and a file name.
fn checksum_of<'a>(name: &str, checksums: &'a str) -> Option<&'a str> {
    checksums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let sum = words.next()?;
        words.next().is_none_or(|listed| listed.trim_start_matches('*') == name).then_some(sum)
    })
}

fn fetch(agent: &Agent, url: &str) -> Result<Vec<u8>> {
    let doing = || format!("downloading {url}");
    let mut content = Vec::new();
    agent
        .get(url)
        .call()
        .with_context(doing)?
        .into_body()
        .into_reader()
        .read_to_end(&mut content)
        .with_context(doing)?;
    Ok(content)
}

fn extract(archive: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Archive::new(GzDecoder::new(archive));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            let mut content = Vec::new();
            io::copy(&mut entry, &mut content)?;
            return Ok(content);
        }
    }
    bail!("it holds no file called {name}")
}

fn save_program(bin: &Path, name: &str, content: &[u8]) -> Result<()> {
    fs::create_dir_all(bin).with_context(|| format!("making {}", bin.display()))?;
    let file = bin.join(name);
    let saved = fs::write(&file, content).and_then(|()| fs::set_permissions(&file, Permissions::from_mode(0o755)));
    saved.with_context(|| format!("writing {}", file.display()))
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;
    use crate::http::{Response, Server};

    fn fetch_tool(checksums: String) -> Result<Vec<u8>> {
        let server = Server::start(None, move |request| {
            Some(Response::new(200, if request.path == "/sums" { checksums.as_str() } else { "program" }))
        })?;
        let agent = Agent::config_builder().proxy(None).build().new_agent();
        fetch_checked(&agent, &format!("{}/tool", server.url()), &format!("{}/sums", server.url()))
    }

    #[test]
    fn a_download_must_match_its_published_checksum() {
        let sum = hex(&Sha256::digest("program"));
        assert_eq!(fetch_tool(sum.clone()).unwrap(), b"program");
        assert_eq!(fetch_tool(format!("00  other\n{sum}  tool\n")).unwrap(), b"program");
        assert!(fetch_tool("00  tool".into()).unwrap_err().to_string().contains("has the SHA-256"));
        assert!(fetch_tool(format!("{sum}  other")).unwrap_err().to_string().contains("does not list tool"));
    }

    #[test]
    fn a_program_is_found_in_an_archive_by_its_whole_name() {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for name in ["release/etcdctl", "release/etcd"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            archive.append_data(&mut header, name, name.as_bytes()).unwrap();
        }
        let archive = archive.into_inner().unwrap().finish().unwrap();
        assert_eq!(extract(&archive, "etcd").unwrap(), b"release/etcd");
        assert!(extract(&archive, "etcdutl").is_err());
    }
}
