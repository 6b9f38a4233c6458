//! A real control plane made of local processes: etcd, kube-apiserver and kube-controller-manager.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa};
use serde_json::json;

use crate::kubelet::Kubelet;
use crate::process::{Process, Scratch, output_of, run, run_for_text};
use crate::tls::{self, Identity};
use crate::tools::Tools;
use crate::wait::{PATIENCE, poll};
use crate::{Api, Request, audit, hex, must};

/// A cluster on loopback with Skiff's CRDs and no nodes. A stand-in writes the status of its pods.
pub struct ControlPlane {
    /// An administrator's client.
    pub api: Api,
    skiff: PathBuf,
    /// For each name that a test gave an app, the namespace of its controller.
    pub(crate) app_names: Mutex<HashMap<String, String>>,
    // Fields are dropped in order: each process goes before those that it needs.
    _kubelet: Kubelet,
    _controller_manager: Process,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Option<Process>>,
    site: Site,
}

impl ControlPlane {
    /// Starts the cluster and installs what `skiff crds` prints. Controllers will run the same binary.
    pub fn start(skiff: impl Into<PathBuf>) -> Result<Arc<Self>> {
        let plane = Self::boot(skiff.into())?;
        run(plane.skiff().arg("crds"), b"")
            .and_then(|crds| plane.install_crds(&crds))
            .context("installing the CRDs")?;
        Ok(Arc::new(plane))
    }

    /// Starts the cluster with the CRDs in this YAML, for a [`ShellController`](crate::ShellController).
    pub fn start_with_crds(crds: &str) -> Result<Arc<Self>> {
        let plane = Self::boot("skiff".into())?;
        plane.install_crds(crds.as_bytes()).context("installing the CRDs")?;
        Ok(Arc::new(plane))
    }

    fn boot(skiff: PathBuf) -> Result<Self> {
        let site = Site::new()?;
        let api = site.write_credentials()?;
        let etcd = site.start_etcd()?;
        let api_server = site.start_api_server(&api)?;
        let controller_manager = site.start_controller_manager(&api)?;
        Ok(Self {
            _kubelet: Kubelet::start(api.clone()),
            api,
            skiff,
            app_names: Mutex::default(),
            _controller_manager: controller_manager,
            api_server: Mutex::new(Some(api_server)),
            etcd: Mutex::new(Some(etcd)),
            site,
        })
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.site.file("kubeconfig")
    }

    /// The URL of the API server.
    pub fn server_url(&self) -> String {
        self.site.server_url()
    }

    /// The authority that vouches for the API server, as PEM.
    #[track_caller]
    pub fn authority(&self) -> String {
        self.site.read("ca.crt")
    }

    /// An administrator's client certificate and its key, as PEM. The API server also accepts those that it signs.
    #[track_caller]
    pub fn client_certificate(&self) -> (String, String) {
        (self.site.read("client.crt"), self.site.read("client.key"))
    }

    /// All the requests of a ServiceAccount so far, oldest first.
    #[track_caller]
    pub fn requests_of(&self, namespace: &str, account: &str) -> Vec<Request> {
        must(audit::requests(&self.audit_log(), 0, &format!("system:serviceaccount:{namespace}:{account}")))
    }

    /// The kubectl that suits this cluster.
    pub fn kubectl_path(&self) -> &Path {
        &self.site.tools.kubectl
    }

    /// Runs kubectl as the administrator, with `input` as the file `-`, and returns what it printed.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str], input: &str) -> String {
        must(run_for_text(self.kubectl_command().args(args), input.as_bytes()))
    }

    /// Like [`kubectl`](Self::kubectl), for a command that may fail.
    #[track_caller]
    pub fn try_kubectl(&self, args: &[&str], input: &str) -> Output {
        must(output_of(self.kubectl_command().args(args), input.as_bytes()))
    }

    /// Kills the API server. Other tests must not be using this cluster.
    pub fn stop_api_server(&self) {
        *self.api_server.lock() = None;
    }

    /// Kills the API server if it runs, and starts it on the same port. Other tests must not be using this cluster.
    #[track_caller]
    pub fn restart_api_server(&self) {
        let mut api_server = self.api_server.lock();
        *api_server = None;
        *api_server = Some(must(self.site.start_api_server(&self.api)));
    }

    /// Copies etcd's folder. The cluster is down meanwhile, so other tests must not be using it.
    #[track_caller]
    pub fn back_up(&self) {
        self.while_down("cp -r etcd backup");
    }

    /// Puts the copy that [`Self::back_up`] made in its place.
    #[track_caller]
    pub fn restore(&self) {
        self.while_down("rm -r etcd && mv backup etcd");
    }

    #[track_caller]
    fn while_down(&self, script: &str) {
        self.stop_api_server();
        let mut etcd = self.etcd.lock();
        must(etcd.take().expect("etcd runs").terminate());
        must(run(self.site.command(Path::new("sh")).args(["-c", script]), b""));
        *etcd = Some(must(self.site.start_etcd()));
        self.restart_api_server();
    }

    pub(crate) fn skiff(&self) -> Command {
        isolated(&self.skiff)
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.site.file("audit.log")
    }

    pub(crate) fn kubeconfig_for(&self, token: &str, namespace: &str) -> String {
        self.site.kubeconfig_for(token, namespace)
    }

    fn kubectl_command(&self) -> Command {
        let mut kubectl = self.site.command(self.kubectl_path());
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("HOME", self.site.folder.path());
        kubectl
    }

    fn install_crds(&self, crds: &[u8]) -> Result<()> {
        run(self.kubectl_command().args(["apply", "--server-side", "--filename=-"]), crds)?;
        let served = || ["Application", "AppProject"].iter().all(|kind| self.api.try_list(kind, "").is_ok());
        poll(PATIENCE, served).context("the API server does not serve them")
    }
}

/// What the processes of one cluster share: programs, addresses and a folder, which is also where they run.
struct Site {
    tools: Tools,
    api_address: SocketAddr,
    etcd_address: SocketAddr,
    peer_address: SocketAddr,
    folder: Scratch,
}

impl Site {
    fn new() -> Result<Self> {
        let (tools, folder) = (Tools::find()?, Scratch::new("cluster")?);
        // All three are held at once, so that they differ.
        let bind = || TcpListener::bind("127.0.0.1:0").context("finding a free port");
        let (api, etcd, peer) = (bind()?, bind()?, bind()?);
        let (api_address, etcd_address, peer_address) = (api.local_addr()?, etcd.local_addr()?, peer.local_addr()?);
        Ok(Self { tools, api_address, etcd_address, peer_address, folder })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        must(fs::read_to_string(self.file(name)).with_context(|| format!("reading {name}")))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = isolated(program);
        command.current_dir(self.folder.path());
        command
    }

    fn server_url(&self) -> String {
        format!("https://{}", self.api_address)
    }

    fn kubeconfig_for(&self, token: &str, namespace: &str) -> String {
        kubeconfig(&self.server_url(), &self.file("ca.crt"), token, namespace)
    }

    /// Returns the administrator's client.
    fn write_credentials(&self) -> Result<Api> {
        let (identity, signing_key, token) = (Identity::generate()?, tls::new_key()?, random_token()?);
        self.folder.write("ca.crt", identity.authority.pem())?;
        self.folder.write("server.crt", identity.certificate.pem())?;
        self.folder.write("server.key", identity.key.serialize_pem())?;
        self.folder.write("signing.key", signing_key.serialize_pem())?;
        self.folder.write("signing.pub", signing_key.public_key_pem())?;
        self.folder.write("tokens.csv", format!("{token},admin,admin,system:masters\n"))?;
        self.folder.write("kubeconfig", self.kubeconfig_for(&token, "default"))?;
        self.write_client_certificate()?;
        Ok(Api::new(self.server_url(), identity.roots(), token))
    }

    /// It is self-signed, and the API server takes it as its own authority.
    fn write_client_certificate(&self) -> Result<()> {
        let (mut client, key) = (CertificateParams::default(), tls::new_key()?);
        client.distinguished_name.push(DnType::CommonName, "certified-admin");
        client.distinguished_name.push(DnType::OrganizationName, "system:masters");
        client.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        client.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        self.folder.write("client.crt", client.self_signed(&key)?.pem())?;
        self.folder.write("client.key", key.serialize_pem())?;
        Ok(())
    }

    fn start_etcd(&self) -> Result<Process> {
        let (client, peer) = (format!("http://{}", self.etcd_address), format!("http://{}", self.peer_address));
        let mut command = self.command(&self.tools.etcd);
        command.args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
            format!("--listen-client-urls={client}"),
            format!("--advertise-client-urls={client}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ]);
        let mut etcd = Process::spawn(&mut command, self.file("etcd.log"))?;
        etcd.wait_until(|| TcpStream::connect(self.etcd_address).is_ok())?;
        Ok(etcd)
    }

    fn start_api_server(&self, api: &Api) -> Result<Process> {
        self.folder.write("audit.yaml", audit::POLICY)?;
        let mut command = self.command(&self.tools.api_server);
        command.arg(format!("--etcd-servers=http://{}", self.etcd_address));
        command.arg(format!("--secure-port={}", self.api_address.port())).args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            // An endpoint may not be a loopback address.
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--cert-dir=.",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=client.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=signing.pub",
            "--service-account-signing-key-file=signing.key",
            "--allow-privileged",
            "--audit-policy-file=audit.yaml",
            "--audit-log-path=audit.log",
            // In megabytes. Readers keep offsets into the log, so it must not rotate.
            "--audit-log-maxsize=4000",
        ]);
        let mut api_server = Process::spawn(&mut command, self.file("kube-apiserver.log"))?;
        api_server.wait_until(|| api.send("GET", "/readyz", None).is_ok_and(|reply| reply.code == 200))?;
        Ok(api_server)
    }

    fn start_controller_manager(&self, api: &Api) -> Result<Process> {
        let mut command = self.command(&self.tools.controller_manager);
        command.args([
            "--kubeconfig=kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            // The node that serves pod logs sends no heartbeat, and its pods must stay ready.
            // Old versions know the controller only by this name.
            "--controllers=*,-nodelifecycle",
            "--service-account-private-key-file=signing.key",
            "--root-ca-file=ca.crt",
            // It would make the default folder, under /usr.
            "--flex-volume-plugin-dir=volume-plugins",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ]);
        let mut manager = Process::spawn(&mut command, self.file("kube-controller-manager.log"))?;
        manager.wait_until(|| matches!(api.try_get("ServiceAccount", "default", "default"), Ok(Some(_))))?;
        Ok(manager)
    }
}

/// A kubeconfig for a server whose certificate the file `authority` vouches for.
pub(crate) fn kubeconfig(server: &str, authority: &Path, token: &str, namespace: &str) -> String {
    let cluster = json!({"server": server, "certificate-authority": authority});
    let context = json!({"cluster": "throwaway", "user": "throwaway", "namespace": namespace});
    crate::manifests::to_yaml(&[json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "throwaway",
        "clusters": [{"name": "throwaway", "cluster": cluster}],
        "users": [{"name": "throwaway", "user": {"token": token}}],
        "contexts": [{"name": "throwaway", "context": context}],
    })])
}

/// A command without the variables that would lead it to the user's own cluster, proxy or settings.
pub(crate) fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.ends_with("_PROXY") || ["KUBE", "ETCD_", "SKIFF_"].iter().any(|prefix| upper.starts_with(*prefix)) {
            command.env_remove(name);
        }
    }
    command
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom").and_then(|mut random| random.read_exact(&mut bytes)).context("reading /dev/urandom")?;
    Ok(hex(&bytes))
}
