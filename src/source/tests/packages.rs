//! Chart repositories, registries and files, behind a server on loopback.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use data_encoding::HEXLOWER;
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::GitServer;
use super::{Lab, assert_says, names};
use crate::settings::{LabelledSecret, Settings};
use crate::source::{Freshness, Platform, Request, Sources};

/// `me:right`
const LOGIN: &str = "Basic bWU6cmlnaHQ=";

/// Serves files with ETags. Under `/v2/` it is a registry that takes only its token, and under `/private/` it wants
/// the login.
#[derive(Clone, Default)]
struct Host {
    address: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    /// Each answer, as `GET /path 200`.
    log: Arc<Mutex<Vec<String>>>,
}

impl Host {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = Self { address: listener.local_addr().unwrap().to_string(), ..Self::default() };
        let served = host.clone();
        let router = axum::Router::new().fallback(move |method: Method, uri: Uri, headers: HeaderMap| {
            let response = served.answer(uri.path(), &headers);
            served.log.lock().push(format!("{method} {} {}", uri.path(), response.status().as_u16()));
            std::future::ready(response)
        });
        tokio::spawn(async move { axum::serve(listener, router).await });
        host.put("/token", br#"{"token": "pass"}"#);
        host
    }

    fn answer(&self, path: &str, headers: &HeaderMap) -> Response {
        let header = |name| headers.get(name).map_or("", |it| it.to_str().unwrap());
        match (self.files.lock().get(path), header("authorization")) {
            (_, "") if path.starts_with("/v2/") => {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", r#"Bearer realm="/token""#)]).into_response()
            }
            (_, login) if path.starts_with("/v2/") && login != "Bearer pass" => StatusCode::FORBIDDEN.into_response(),
            (_, login) if path.starts_with("/private/") && login != LOGIN => StatusCode::UNAUTHORIZED.into_response(),
            (Some(body), _) if header("if-none-match") == digest(body) => StatusCode::NOT_MODIFIED.into_response(),
            (Some(body), _) => {
                (["etag", "docker-content-digest"].map(|it| (it, digest(body))), body.clone()).into_response()
            }
            (None, _) => StatusCode::NOT_FOUND.into_response(),
        }
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn put(&self, path: &str, body: impl AsRef<[u8]>) {
        self.files.lock().insert(path.into(), body.as_ref().into());
    }

    /// Lists these versions of the chart `web`, with `more` merged into each entry.
    fn publish(&self, versions: &[&str], more: Value) {
        let release = |version: &&str| {
            self.put(&format!("/web-{version}.tgz"), chart(version));
            let mut entry =
                json!({"version": version, "urls": [format!("web-{version}.tgz")], "digest": digest(&chart(version))});
            json_patch::merge(&mut entry, &more);
            entry
        };
        self.put(
            "/index.yaml",
            json!({"entries": {"web": versions.iter().map(release).collect::<Vec<_>>()}}).to_string(),
        );
    }

    /// Returns the manifest's digest.
    fn push(&self, name: &str, tag: &str, media_type: &str, layer: Vec<u8>) -> String {
        let manifest = json!({"layers": [{"mediaType": media_type, "digest": digest(&layer)}]}).to_string();
        self.put(&format!("/v2/{name}/blobs/{}", digest(&layer)), layer);
        self.put(&format!("/v2/{name}/tags/list"), json!({"tags": ["latest", tag]}).to_string());
        for reference in [tag, &digest(manifest.as_bytes())] {
            self.put(&format!("/v2/{name}/manifests/{reference}"), &manifest);
        }
        digest(manifest.as_bytes())
    }

    /// The answers since the last call.
    fn answers(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock())
    }
}

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// Its one ConfigMap is named after its version and the value `size`.
fn chart(version: &str) -> Vec<u8> {
    archive(&[
        ("web/Chart.yaml", &format!("apiVersion: v2\nname: web\nversion: {version}\n")),
        ("web/values.yaml", "size: s\n"),
        ("web/templates/a.yaml", &config_map("v{{ .Chart.Version }}-{{ .Values.size }}")),
    ])
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(bytes)))
}

/// With Helm enabled for Kustomize, and the login for these URLs.
fn request(lab: &Lab, source: Value, urls: &[&str]) -> Request {
    let data = |url| [("url", url), ("username", "me"), ("password", "right"), ("insecureOCIForceHttp", "true")];
    let secrets: Vec<_> = urls.iter().map(|url| LabelledSecret::of("login", "repository", &data(*url))).collect();
    let config = [("kustomize.buildOptions".into(), "--enable-helm".into())].into();
    let mut request = Request { settings: Arc::new(Settings::new(&config, &secrets)), ..lab.request(source) };
    request.app.name = "web".into();
    request
}

async fn outcome(sources: &Sources, request: &Request) -> String {
    sources.render(request).await.map_or_else(|error| error.to_string(), |it| names(&it).join(","))
}

fn pulled(url: &str, version: &str) -> Value {
    json!({"repoURL": url, "chart": "web", "path": null, "targetRevision": version})
}

#[tokio::test]
async fn a_range_follows_an_index_that_is_downloaded_only_when_it_has_changed() {
    let (lab, host) = (Lab::new(), Host::start().await);
    let seen = async |version| outcome(&lab.sources, &request(&lab, pulled(&host.url(), version), &[])).await;
    host.publish(&["1.9.0", "1.10.0"], json!({}));
    assert_eq!(seen("1.x").await, "v1.10.0-s");
    assert_eq!(host.answers(), ["GET /index.yaml 200", "GET /web-1.10.0.tgz 200"]);
    assert_eq!(seen("1.x").await, "v1.10.0-s");
    assert_eq!(host.answers(), ["GET /index.yaml 304"]);
    host.publish(&["1.11.0"], json!({}));
    assert_eq!(seen("1.x").await, "v1.11.0-s");
    assert_says(&seen("1.0.7").await, "1.0.7: no published version");
}

#[tokio::test]
async fn a_version_that_was_just_published_is_found_by_a_poll_and_a_missing_one_is_not_asked_for_at_each() {
    let (lab, host) = (Lab::new(), Host::start().await);
    let polled = async |version| {
        let request = request(&lab, pulled(&host.url(), version), &[]);
        outcome(&lab.sources, &Request { freshness: Freshness::Retried(Instant::now()), ..request }).await
    };
    host.publish(&["1.0.0"], json!({}));
    assert_eq!(polled("1.0.0").await, "v1.0.0-s");
    host.publish(&["1.1.0"], json!({}));
    assert_eq!(polled("1.1.0").await, "v1.1.0-s");
    host.answers();
    for _ in 0..3 {
        assert_says(&polled("9.x").await, "no published version");
    }
    assert_eq!(host.answers(), ["GET /index.yaml 304"]);
}

#[tokio::test]
async fn a_wrong_digest_warns_in_an_index_and_is_refused_in_a_registry() {
    let (lab, host) = (Lab::new(), Host::start().await);
    host.publish(&["1.0.0"], json!({"digest": "ab".repeat(32)}));
    let rendered = lab.sources.render(&request(&lab, pulled(&host.url(), "1.0.0"), &[])).await.unwrap();
    assert_eq!(names(&rendered), ["v1.0.0-s"]);
    assert_says(&rendered.warnings.concat(), "but index.yaml lists sha256:abab");

    host.push("charts/web", "1.0.0", CHART_LAYER, chart("1.0.0"));
    host.put(&format!("/v2/charts/web/blobs/{}", digest(&chart("1.0.0"))), chart("6.6.6"));
    let place = format!("{}/charts", host.address);
    assert_says(&outcome(&lab.sources, &request(&lab, pulled(&place, "1.0.0"), &[&place])).await, "its digest is");
}

#[tokio::test]
async fn a_registry_is_asked_without_the_password_also_when_an_index_points_to_it() {
    let (lab, host) = (Lab::new(), Host::start().await);
    let place = format!("{}/charts", host.address);
    host.push("charts/web", "1.0.0", CHART_LAYER, chart("1.0.0"));
    host.publish(&["1.0.0"], json!({"urls": [format!("oci://{place}/web:1.0.0")]}));
    for url in [&place, &host.url()] {
        assert_eq!(outcome(&lab.sources, &request(&lab, pulled(url, "1.0.0"), &[&place])).await, "v1.0.0-s");
    }
    assert!(!host.answers().concat().contains("403"));
}

#[tokio::test]
async fn an_artifacts_tag_is_checked_by_head_and_an_expired_token_is_not_sent() {
    let (lab, host) = (Lab::new(), Host::start().await);
    let layer = archive(&[("a.yaml", &config_map("a"))]);
    let revision = host.push("web", "1.0.0_b", "application/vnd.oci.image.layer.v1.tar+gzip", layer);
    host.put("/token", br#"{"token": "pass", "expires_in": 0}"#);
    let url = format!("oci://{}/web", host.address);
    let render = async |target| {
        let request = request(&lab, json!({"repoURL": url, "path": ".", "targetRevision": target}), &[&url]);
        lab.sources.render(&request).await.unwrap()
    };
    let rendered = render("1.x").await;
    assert_eq!((names(&rendered), &rendered.revisions[0]), (vec!["a"], &revision));
    host.answers();
    render("1.0.0+b").await;
    let manifest = "HEAD /v2/web/manifests/1.0.0_b";
    assert_eq!(host.answers(), [format!("{manifest} 401"), "GET /token 200".into(), format!("{manifest} 200")]);
}

#[tokio::test]
async fn the_login_follows_an_index_to_another_host_only_with_pass_credentials() {
    let (lab, host, storage) = (Lab::new(), Host::start().await, Host::start().await);
    storage.put("/private/web.tgz", chart("1.0.0"));
    host.publish(&["1.0.0"], json!({"urls": [format!("{}/private/web.tgz", storage.url())]}));
    for (passes, wanted) in [(false, "401"), (true, "v1.0.0-s")] {
        let mut source = pulled(&host.url(), "1.0.0");
        source["helm"] = json!({"passCredentials": passes});
        assert_says(&outcome(&lab.sources, &request(&lab, source, &[&host.url()])).await, wanted);
    }
}

/// Each of the two ways in which a folder pins the chart and gives it a size.
fn write_wrapper(lab: &Lab, is_umbrella: bool, url: &str, size: &str) {
    if is_umbrella {
        let dependencies = json!([{"name": "web", "version": "1.0.0", "repository": url}]);
        let about = json!({"apiVersion": "v2", "name": "app", "version": "0.0.0", "dependencies": dependencies});
        lab.write("app/Chart.yaml", &about.to_string());
        lab.write("app/values.yaml", &format!("web: {{size: {size}}}"));
    } else {
        let entry =
            json!({"name": "web", "version": "1.0.0", "repo": url, "releaseName": "a", "valuesInline": {"size": size}});
        lab.write("app/kustomization.yaml", &json!({"helmCharts": [entry]}).to_string());
    }
    lab.commit(&[]);
}

#[tokio::test]
async fn a_pinned_chart_is_downloaded_once_and_a_restart_repeats_no_render() {
    for is_umbrella in [true, false] {
        let (lab, host) = (Lab::new(), Host::start().await);
        let start = |key: &'static str| {
            let sources = super::sources(lab.cache());
            sources.persist(Box::new(move || std::future::ready(Some(key.into())).boxed()));
            sources
        };
        host.publish(&["1.0.0"], json!({}));
        let sources = start("key");
        for size in ["secret-m", "secret-l"] {
            write_wrapper(&lab, is_umbrella, &host.url(), size);
            assert_eq!(outcome(&sources, &request(&lab, json!({}), &[])).await, format!("v1.0.0-{size}"));
        }
        lab.commit(&[("other/a.yaml", "unrelated")]);
        for (key, renders) in [("key", 0), ("another", 1)] {
            let sources = start(key);
            assert_eq!(outcome(&sources, &request(&lab, json!({}), &[])).await, "v1.0.0-secret-l");
            assert_eq!(sources.counters().renders, renders, "{key}");
        }
        assert_eq!(host.answers(), ["GET /index.yaml 200", "GET /web-1.0.0.tgz 200"]);
        for file in std::fs::read_dir(lab.cache().join("store")).unwrap() {
            assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("secret-"));
        }
    }
}

#[tokio::test]
async fn a_chart_that_is_vendored_under_chart_home_comes_from_git() {
    let (lab, host) = (Lab::new(), Host::start().await);
    lab.write("app/charts/web-1.0.0/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    lab.write("app/charts/web-1.0.0/web/values.yaml", "size: s");
    lab.write("app/charts/web-1.0.0/web/templates/a.yaml", &config_map("vendored"));
    write_wrapper(&lab, false, &host.url(), "m");
    assert_eq!(outcome(&lab.sources, &request(&lab, json!({}), &[])).await, "vendored");
    assert_eq!(host.answers(), [""; 0]);
}

#[tokio::test]
async fn a_value_file_at_a_url_is_followed_by_its_etag_and_its_query_is_never_shown() {
    let (lab, host) = (Lab::new(), Host::start().await);
    host.publish(&["1.0.0"], json!({}));
    let mut source = pulled(&host.url(), "1.0.0");
    source["helm"] = json!({"valueFiles": [format!("http://me:right@{}/private/v.yaml?token=hush", host.address)]});
    let seen = async || outcome(&lab.sources, &request(&lab, source.clone(), &[])).await;
    let error = seen().await;
    assert!(error.contains("404") && !error.contains("hush") && !error.contains("right"), "{error}");
    for (size, renders) in [("m", 2), ("m", 2), ("l", 3)] {
        host.put("/private/v.yaml", format!("size: {size}"));
        assert_eq!(seen().await, format!("v1.0.0-{size}"));
        assert_eq!(lab.sources.counters().renders, renders);
    }
}

#[tokio::test]
async fn remote_bases_and_files_are_fetched_by_skiff_and_checked_like_its_own() {
    let (lab, other, host) = (Lab::new(), Lab::new(), Host::start().await);
    let server = GitServer::start(&other);
    host.put("/b.yaml", config_map("b"));
    other.write("base/kustomization.yaml", &format!("resources: [../more, '{}/b.yaml']", host.url()));
    other.write("more/kustomization.yaml", "resources: [a.yaml]");
    other.commit(&[("more/a.yaml", "a")]);
    lab.write("app/kustomization.yaml", &format!("namePrefix: my-\nresources: ['{}//base?ref=main']", server.url()));
    lab.commit(&[]);
    let seen = async || outcome(&lab.sources, &request(&lab, json!({}), &[])).await;
    assert_eq!([seen().await, seen().await], ["my-a,my-b"; 2]);
    assert_eq!(lab.sources.counters().renders, 1);

    other.commit(&[("more/a.yaml", "c")]);
    assert_eq!(seen().await, "my-b,my-c");
    other.write("more/kustomization.yaml", "helmGlobals: {configHome: .}");
    other.commit(&[]);
    assert_says(&seen().await, "configHome");
}

#[tokio::test]
async fn a_chart_is_rendered_again_only_for_an_api_that_it_could_ask_about() {
    let lab = Lab::new();
    lab.write("app/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    lab.write("app/templates/a.yaml", &config_map(r#"has-{{ .Capabilities.APIVersions.Has "a.example.com/v1" }}"#));
    lab.commit(&[]);
    for (api, name, renders) in
        [("v1", "has-false", 1), ("b.example.com/v1", "has-false", 1), ("a.example.com/v1", "has-true", 2)]
    {
        let apis = std::collections::BTreeSet::from([api.to_owned(), "v1".to_owned()]).into_iter().collect();
        let platform = Some(Arc::new(Platform::new("1.34.0".into(), apis, Vec::new())));
        assert_eq!(outcome(&lab.sources, &Request { platform, ..request(&lab, json!({}), &[]) }).await, name);
        assert_eq!(lab.sources.counters().renders, renders, "{api}");
    }
}
