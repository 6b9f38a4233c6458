//! The way to a server: through a proxy, and with a client certificate of X.509 version 1.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::Arc;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rcgen::{CertificateParams, DnType, KeyPair, SigningKey};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, to_yaml};
use skiff_harness::{ControlPlane, GitAccess, GitServer, Scenario};

use crate::support::{SKIFF, alone, assert_hides, assert_says, present_as_edge, scenario, settings};

/// Loopback is never proxied, so the tests use a name that only their proxy knows.
const HIDDEN: &str = "behind-the-proxy.invalid:6443";
const PASSWORD: &str = "hunter@2";
const PASSWORD_IN_URL: &str = "hunter%402";

/// An HTTP proxy that asks for a password, and leads every `CONNECT` to one server.
struct ConnectProxy {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl ConnectProxy {
    fn start(server_url: &str) -> Self {
        let server = url::Url::parse(server_url).unwrap().socket_addrs(|| None).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = proxy.requests.clone();
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let requests = requests.clone();
                thread::spawn(move || tunnel(client, server, &requests));
            }
        });
        proxy
    }

    fn url(&self) -> String {
        format!("http://me:{PASSWORD_IN_URL}@{}", self.address)
    }

    fn was_asked_for(&self, target: &str) -> bool {
        self.requests.lock().contains(&format!("CONNECT {target} HTTP/1.1"))
    }
}

fn tunnel(mut client: TcpStream, server: SocketAddr, requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut from_client = BufReader::new(client.try_clone()?);
    let head: Vec<String> = (&mut from_client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    requests.lock().extend(head.first().cloned());
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("me:{PASSWORD}")));
    if !head.iter().any(|line| line.to_lowercase().starts_with("proxy-authorization:") && line.ends_with(&login)) {
        return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    }
    let mut from_server = TcpStream::connect(server)?;
    let mut to_server = from_server.try_clone()?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::spawn(move || {
        io::copy(&mut from_client, &mut to_server).ok();
        to_server.shutdown(Shutdown::Write)
    });
    io::copy(&mut from_server, &mut client).ok();
    client.shutdown(Shutdown::Write)
}

/// The members of a DER sequence.
fn members(der: &[u8]) -> Vec<Vec<u8>> {
    yasna::parse_der(der, |reader| reader.collect_sequence_of(|member| member.read_der())).unwrap()
}

fn sequence(members: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|sequence| members.iter().for_each(|member| sequence.next().write_der(member)));
    })
}

/// An administrator's certificate and key, as PEM. rcgen writes only version 3, so its fields are signed anew
/// without the version and the extensions.
fn version_1_identity(plane: &ControlPlane) -> (String, String) {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, "old-admin");
    params.distinguished_name.push(DnType::OrganizationName, "system:masters");
    let fields_of = |certificate: &[u8]| members(&members(certificate)[0]);
    let own = fields_of(params.self_signed(&key).unwrap().der());
    let [_version, serial, _algorithm, _issuer, validity, subject, public_key, ..] = &own[..] else {
        panic!("rcgen wrote too few fields");
    };

    let (authority, authority_key) = plane.client_certificate();
    // It is self-signed, so it holds its own key's algorithm, and its own name as the issuer.
    let of_authority = fields_of(&CertificateDer::from_pem_slice(authority.as_bytes()).unwrap());
    let [_version, _serial, algorithm, issuer, ..] = &of_authority[..] else { panic!("rcgen wrote too few fields") };
    let signed = sequence(&[serial, algorithm, issuer, validity, subject, public_key].map(Vec::clone));
    let signature = KeyPair::from_pem(&authority_key).unwrap().sign(&signed).unwrap();
    let signature = yasna::construct_der(|writer| writer.write_bitvec_bytes(&signature, signature.len() * 8));
    let der = sequence(&[signed, algorithm.clone(), signature]);

    let is_refused = rustls::server::ParsedCertificate::try_from(&CertificateDer::from(der.as_slice())).is_err();
    assert!(is_refused, "rustls can parse the certificate, so the test would show nothing");
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(der));
    (pem, key.serialize_pem())
}

/// A kubeconfig's `user`.
fn certified((certificate, key): &(String, String)) -> Value {
    json!({
        "client-certificate-data": BASE64_STANDARD.encode(certificate),
        "client-key-data": BASE64_STANDARD.encode(key),
    })
}

/// What a kubeconfig's `cluster` needs to be reached only through the proxy.
fn hidden_cluster() -> Value {
    json!({"server": format!("https://{HIDDEN}"), "tls-server-name": "localhost"})
}

/// Runs Skiff with only these variables, in a folder that holds one file.
fn skiff(arguments: &[&str], (name, content): (&str, Value), variables: &[(&str, &str)]) -> Output {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(name), to_yaml(&[content])).unwrap();
    let mut skiff = Command::new(SKIFF);
    skiff.args(arguments).current_dir(home.path()).env_clear().env("HOME", home.path());
    skiff.env("KUBECONFIG", home.path().join("kubeconfig")).envs(variables.iter().copied()).output().unwrap()
}

/// Lists the apps of an empty namespace as `user`. `cluster` is merged into an entry that works.
fn list_apps(plane: &ControlPlane, cluster: Value, user: &Value, variables: &[(&str, &str)]) -> Output {
    let authority = BASE64_STANDARD.encode(plane.authority());
    let cluster = json!({"server": plane.server_url(), "certificate-authority-data": authority}).merge(cluster);
    let kubeconfig = json!({
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "current-context": "it",
    });
    skiff(&["status", "--namespace", "kube-public"], ("kubeconfig", kubeconfig), variables)
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn complaint(output: Output) -> String {
    assert!(!output.status.success(), "it was accepted");
    String::from_utf8(output.stderr).unwrap()
}

fn shared_plane() -> Arc<ControlPlane> {
    scenario().controller.plane.clone()
}

/// Deploys to the controller's own API server, which a cluster Secret presents as another cluster.
#[track_caller]
fn deploy_through_secret(app: &Scenario, server: &str, identity: &(String, String)) {
    present_as_edge(app, server, identity);
    let revision = app.commit(&[settings("1")]);
    app.create_automated(json!({"destination": {"server": "", "name": "edge"}}));
    app.wait_deployed(&revision);
}

#[test]
fn a_kubeconfigs_cluster_is_reached_through_https_proxy_unless_it_is_on_loopback() {
    let plane = shared_plane();
    let (proxy, admin) = (ConnectProxy::start(&plane.server_url()), certified(&plane.client_certificate()));
    let url = proxy.url();
    let variables = [("HTTPS_PROXY", url.as_str()), ("NO_PROXY", "192.0.2.0/24, behind-the-proxy.invalid:443,")];

    printed(list_apps(&plane, json!({}), &admin, &variables));
    assert!(proxy.requests.lock().is_empty());
    printed(list_apps(&plane, hidden_cluster(), &admin, &variables));
    assert!(proxy.was_asked_for(HIDDEN));
}

#[test]
fn a_kubeconfigs_proxy_url_holds_whatever_no_proxy_says() {
    let plane = shared_plane();
    let (proxy, admin) = (ConnectProxy::start(&plane.server_url()), certified(&plane.client_certificate()));
    printed(list_apps(&plane, json!({"proxy-url": proxy.url()}), &admin, &[("NO_PROXY", "*")]));
    assert!(proxy.was_asked_for(plane.server_url().trim_start_matches("https://")));
}

#[test]
fn a_proxy_that_does_not_work_is_named_without_its_password() {
    let plane = shared_plane();
    let (proxy, admin) = (ConnectProxy::start(&plane.server_url()), certified(&plane.client_certificate()));
    let address = proxy.address;
    let refusal = format!("through the proxy http://{address}: tunnel error: proxy authorization required");
    for (url, wanted) in [
        (format!("http://me:swordfish@{address}"), refusal.as_str()),
        (format!("socks5://me:swordfish@{address}"), "HTTPS_PROXY is not an http:// or https:// URL"),
        (format!("http://me:swordfish ok@{address}"), "proxy-url or HTTPS_PROXY is not a URL"),
    ] {
        let said = complaint(list_apps(&plane, hidden_cluster(), &admin, &[("HTTPS_PROXY", url.as_str())]));
        assert_says(&said, &[wanted]);
        assert_hides(&said, "swordfish");
    }
}

#[test]
fn a_secrets_cluster_is_reached_through_https_proxy() {
    let app = alone();
    let plane = &app.controller.plane;
    let proxy = ConnectProxy::start(&plane.server_url());
    app.controller.set_env("HTTPS_PROXY", &proxy.url());
    app.controller.restart();

    deploy_through_secret(&app, &format!("https://{HIDDEN}"), &plane.client_certificate());
    assert!(proxy.was_asked_for(HIDDEN));
    assert_hides(&app.controller.log(), "hunter");
}

#[test]
fn a_repository_is_reached_through_the_proxy_of_its_scheme() {
    let app = scenario();
    app.commit(&[settings("1")]);
    let server = GitServer::start(&app.repo, GitAccess::default());
    let proxy = ConnectProxy::start(&server.url());
    let hidden = format!("http://{HIDDEN}{}", url::Url::parse(&server.url()).unwrap().path());
    let application = app.application().spec(json!({"source": {"repoURL": hidden}}));

    let url = proxy.url();
    let variables = [("http_proxy", url.as_str()), ("HTTPS_PROXY", "socks5://unused.invalid")];
    assert_says(
        &printed(skiff(&["render", "-f", "app.yaml"], ("app.yaml", application), &variables)),
        &["name: settings"],
    );
    assert!(proxy.was_asked_for(HIDDEN));
}

#[test]
fn a_version_1_certificate_in_a_kubeconfig_signs_in_inline_or_from_files() {
    let plane = shared_plane();
    let identity = version_1_identity(&plane);
    printed(list_apps(&plane, json!({}), &certified(&identity), &[]));

    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] = ["client.crt", "client.key"].map(|name| folder.path().join(name));
    fs::write(&certificate, &identity.0).unwrap();
    fs::write(&key, &identity.1).unwrap();
    printed(list_apps(&plane, json!({}), &json!({"client-certificate": certificate, "client-key": key}), &[]));
    // Without a login the same command fails, so it was the certificate that signed in.
    complaint(list_apps(&plane, json!({}), &json!({}), &[]));
}

#[test]
fn a_version_1_certificate_in_a_cluster_secret_signs_in() {
    let app = alone();
    let plane = &app.controller.plane;
    deploy_through_secret(&app, &plane.server_url(), &version_1_identity(plane));
    assert_eq!(app.writes(), [], "the controller's own identity is not used");
}

#[test]
fn a_version_1_certificate_needs_its_own_key_and_a_verified_server() {
    let plane = shared_plane();
    let (identity, (other_authority, other_key)) = (version_1_identity(&plane), plane.client_certificate());
    for cluster in [
        json!({"certificate-authority-data": BASE64_STANDARD.encode(other_authority)}),
        json!({"tls-server-name": "another.invalid"}),
    ] {
        let said = complaint(list_apps(&plane, cluster, &certified(&identity), &[]));
        assert_says(&said, &["cannot reach the API server", "invalid peer certificate"]);
    }
    let said = complaint(list_apps(&plane, json!({}), &certified(&(identity.0, other_key)), &[]));
    assert_says(&said, &["the client key does not fit the client certificate"]);
}
