//! The reading half of the OCI distribution protocol, for one repository.

use serde::Deserialize;
use url::Url;

use super::archive::{self, Claim, Download, Layout};
use super::web::{Ask, Web, onward};
use crate::net::Agents;
use crate::settings::RepoAccess;
use crate::source::{Result, SourceError};

const ACCEPT_MANIFEST: (&str, &str) =
    ("Accept", "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json");
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_LAYERS: usize = 10;
const MAX_TAGS: usize = 100_000;
const MAX_PAGES: usize = 1000;

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

#[derive(Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

/// One repository of a registry.
pub struct Registry(Web);

impl Registry {
    /// `address` is a host and a repository's name.
    pub fn new(agents: &Agents, address: &str, access: &RepoAccess) -> Result<Self> {
        let address = match address.strip_prefix("docker.io") {
            Some(path) if path.is_empty() || path.starts_with('/') => format!("registry-1.docker.io{path}"),
            _ => address.to_owned(),
        };
        let scheme = if access.plain_http { "http" } else { "https" };
        let web = Web::of_registry(agents, super::parse(&format!("{scheme}://{address}"))?, access);
        if web.url().path().trim_matches('/').is_empty() {
            return Err(SourceError::new("repoURL names no repository; write it as oci://HOST/NAME"));
        }
        Ok(Self(web))
    }

    /// Host and repository, without a login.
    pub fn name(&self) -> String {
        format!("{}{}", self.0.url().authority(), self.0.url().path())
    }

    /// All tags, from however many pages.
    pub fn tags(&self) -> Result<Vec<String>> {
        let (mut url, mut tags) = (self.endpoint("tags/list"), Vec::new());
        for _ in 0..MAX_PAGES {
            let reply = self.0.get(&url, MAX_DOCUMENT_BYTES)?;
            let next = reply.header("link").and_then(next_page).map(|next| onward(&url, next)).transpose()?;
            let page: TagPage = serde_json::from_slice(&reply.read_all()?).map_err(|_| not_a("tag list"))?;
            tags.extend(page.tags.unwrap_or_default());
            match next {
                None => return Ok(tags),
                Some(_) if tags.len() > MAX_TAGS => break,
                Some(next) => url = next,
            }
        }
        Err(SourceError::new("it has too many tags to search; use an exact version as targetRevision"))
    }

    /// The digest that a tag stands for, if there is such a tag.
    pub fn digest(&self, tag: &str) -> Result<Option<String>> {
        if is_tag(tag) {
            // Docker Hub counts a GET of a manifest as a pull, and a HEAD not.
            let ask = Ask { headers: &[ACCEPT_MANIFEST], is_head: true, ..Ask::default() };
            let reply = self.0.follow(&self.endpoint(&format!("manifests/{tag}")), ask)?;
            match (reply.status.as_u16(), reply.header("docker-content-digest")) {
                (200, Some(digest)) if is_digest(digest) => return Ok(Some(digest.to_ascii_lowercase())),
                (404, _) => return Ok(None),
                _ => {}
            }
        }
        Ok(self.manifest(tag)?.map(|(digest, _)| digest))
    }

    /// Downloads the content of a tag or digest.
    pub fn content(&self, reference: &str) -> Result<Download> {
        let missing = || SourceError::new("the registry has no such tag or digest; check repoURL and targetRevision");
        let (_, manifest) = self.manifest(reference)?.ok_or_else(missing)?;
        let (digest, layout) = content_layer(&manifest)?;
        let reply = self.0.get(&self.endpoint(&format!("blobs/{digest}")), archive::MAX_BYTES)?;
        Ok(Download { body: Box::new(reply), digest: Claim::Binding(digest.to_owned()), layout })
    }

    fn manifest(&self, reference: &str) -> Result<Option<(String, Manifest)>> {
        if !is_tag(reference) && !is_digest(reference) {
            return Ok(None);
        }
        let ask = Ask { headers: &[ACCEPT_MANIFEST], limit: MAX_DOCUMENT_BYTES, ..Ask::default() };
        let reply = self.0.follow(&self.endpoint(&format!("manifests/{reference}")), ask)?;
        if reply.status == 404 {
            return Ok(None);
        }
        let body = self.0.accept(reply)?.read_all()?;
        let manifest = serde_json::from_slice(&body).map_err(|_| not_a("manifest"))?;
        let digest = archive::digest_of(&body);
        if is_digest(reference) && digest != reference {
            return Err(SourceError::new(format!("the registry sent a manifest with another digest, {digest}")));
        }
        Ok(Some((digest, manifest)))
    }

    fn endpoint(&self, suffix: &str) -> Url {
        let mut url = self.0.url().clone();
        url.set_path(&format!("/v2{}/{suffix}", self.0.url().path()));
        url
    }
}

/// Whether it is `sha256:` and 64 hex digits.
pub fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn is_tag(text: &str) -> bool {
    text.starts_with(|first| first != '.') && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
}

fn not_a(document: &str) -> SourceError {
    SourceError::new(format!("the answer is not a {document}; check that repoURL is an OCI registry"))
}

fn next_page(links: &str) -> Option<&str> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, relation)| relation.contains("next")).map(|(url, _)| url)
}

fn content_layer(manifest: &Manifest) -> Result<(&str, Layout)> {
    let mut content = manifest.layers.iter().filter_map(|layer| match layer.media_type.as_str() {
        "application/vnd.cncf.helm.chart.content.v1.tar+gzip" => Some((layer.digest.as_str(), Layout::Chart)),
        "application/vnd.oci.image.layer.v1.tar" | "application/vnd.oci.image.layer.v1.tar+gzip" => {
            Some((layer.digest.as_str(), Layout::Plain))
        }
        _ => None,
    });
    match (content.next(), content.next()) {
        _ if manifest.layers.len() > MAX_LAYERS => Err(SourceError::new(format!("it has over {MAX_LAYERS} layers"))),
        (Some(layer), None) if is_digest(layer.0) => Ok(layer),
        (Some(_), None) => Err(SourceError::new("its layer's digest is not SHA-256")),
        _ => Err(SourceError::new(
            "it must have exactly one layer that is a Helm chart or of type application/vnd.oci.image.layer.v1.tar(+gzip)",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_one_layer_is_content() {
        let layout = |types: &[&str]| {
            let layer = |it: &&str| Layer { media_type: (*it).to_owned(), digest: archive::digest_of(b"") };
            content_layer(&Manifest { layers: types.iter().map(layer).collect() }).ok().map(|(_, layout)| layout)
        };
        let chart = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
        assert_eq!(layout(&["provenance", chart]), Some(Layout::Chart));
        assert_eq!(layout(&[chart, chart]), None);
        assert_eq!(layout(&[]), None);
    }

    #[test]
    fn the_next_page_is_found_among_links() {
        assert_eq!(next_page(r#"</a>; rel="prev", </b?last=1>; rel="next""#), Some("/b?last=1"));
    }
}
