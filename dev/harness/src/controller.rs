//! `skiff run`, as a process with a namespace and an identity of its own.

mod shell;

use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::manifests::{Manifest, namespace, object};
use crate::process::{Process, Scratch, read_log};
use crate::wait::{PATIENCE, poll};
use crate::{ControlPlane, Proxy, Request, audit, must, program};

pub use shell::ShellController;

const ACCOUNT: &str = "controller";

/// The usual PATH, behind the folders of the helm and kustomize that tests are written for.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let tools = ["helm", "kustomize"].into_iter().filter_map(|name| program(name).parent().map(PathBuf::from));
    let usual = env::var_os("PATH").unwrap_or_default();
    must(env::join_paths(tools.chain(env::split_paths(&usual))).map_err(Into::into))
});

/// A running Skiff. Only a test that has it to itself may stop, restart or configure it.
pub struct Controller {
    running: Mutex<Option<(Process, SocketAddr)>>,
    args: Mutex<Vec<String>>,
    variables: Mutex<Vec<(String, String)>>,
    folder: Scratch,
    audit_start: u64,
    /// Where its Applications, AppProjects and settings are.
    pub namespace: String,
    /// The cluster that it runs against.
    pub plane: Arc<ControlPlane>,
}

impl Controller {
    /// Makes the namespace and a ServiceAccount with all rights, starts Skiff and waits until it listens.
    pub fn start(plane: Arc<ControlPlane>, namespace: &str, args: &[&str]) -> Result<Arc<Self>> {
        Self::start_via(plane, namespace, args, None)
    }

    /// Likewise, for a controller that reaches the API server only through `proxy`.
    pub fn start_behind(proxy: &Proxy, namespace: &str) -> Result<Arc<Self>> {
        Self::start_via(proxy.plane.clone(), namespace, &[], Some(proxy))
    }

    fn start_via(plane: Arc<ControlPlane>, namespace: &str, args: &[&str], proxy: Option<&Proxy>) -> Result<Arc<Self>> {
        let controller = Self::prepare(plane, namespace, args, proxy)?;
        controller.launch()?;
        Ok(Arc::new(controller))
    }

    fn prepare(plane: Arc<ControlPlane>, namespace: &str, args: &[&str], proxy: Option<&Proxy>) -> Result<Self> {
        let controller = Self {
            running: Mutex::new(None),
            args: Mutex::new(owned(args)),
            variables: Mutex::new(Vec::new()),
            folder: Scratch::new("controller")?,
            audit_start: plane.audit_log().metadata().map_or(0, |log| log.len()),
            namespace: namespace.to_owned(),
            plane,
        };
        controller.make_account(proxy).context("making the controller's ServiceAccount")?;
        Ok(controller)
    }

    /// Another replica in the same namespace, with a cache of its own.
    #[track_caller]
    pub fn replica(&self) -> Arc<Self> {
        must(Self::start(self.plane.clone(), &self.namespace, &[]))
    }

    /// The status code and body of a GET of one of its routes.
    #[track_caller]
    pub fn http_get(&self, path: &str) -> (u16, String) {
        code_and_body(agent().get(format!("http://{}{path}", self.address())).call())
    }

    /// The status code and body of a POST to one of its routes.
    #[track_caller]
    pub fn http_post(&self, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let request = agent().post(format!("http://{}{path}", self.address()));
        code_and_body(headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send(body))
    }

    /// The value of the first sample of its metrics whose line has all these parts.
    #[track_caller]
    pub fn metric(&self, parts: &[&str]) -> Option<f64> {
        let (_, page) = self.http_get("/metrics");
        let line = page.lines().find(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)))?;
        line.rsplit(' ').next()?.parse().ok()
    }

    /// Ends it with SIGKILL.
    pub fn kill(&self) {
        *self.running.lock() = None;
    }

    /// Ends it with SIGTERM.
    #[track_caller]
    pub fn terminate(&self) -> ExitStatus {
        let (process, _) = self.running.lock().take().expect("the controller runs");
        must(process.terminate())
    }

    /// Kills it if it runs, and starts it again with the same cache.
    #[track_caller]
    pub fn restart(&self) {
        self.kill();
        must(self.launch());
    }

    /// Restarts it with these extra arguments in place of the earlier ones.
    #[track_caller]
    pub fn restart_with(&self, args: &[&str]) {
        *self.args.lock() = owned(args);
        self.restart();
    }

    /// Sets an environment variable for its next start.
    pub fn set_env(&self, name: &str, value: &str) {
        self.variables.lock().push((name.to_owned(), value.to_owned()));
    }

    /// Merges `data` into `argocd-cm`; a null removes its key.
    #[track_caller]
    pub fn configure(&self, data: Value) {
        let settings = object("v1", "ConfigMap", "argocd-cm").label("app.kubernetes.io/part-of", "argocd");
        self.plane.api.apply(&self.namespace, &settings);
        self.plane.api.patch("ConfigMap", &self.namespace, "argocd-cm", json!({"data": data}));
    }

    /// Where it listens.
    #[track_caller]
    pub fn address(&self) -> SocketAddr {
        self.running.lock().as_ref().expect("the controller runs").1
    }

    /// Its process id.
    #[track_caller]
    pub fn pid(&self) -> u32 {
        self.running.lock().as_ref().expect("the controller runs").0.id()
    }

    /// How it ended, if it did so by itself.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.running.lock().as_mut().and_then(|(process, _)| process.exit_status())
    }

    /// The folder given as `--cache-dir`.
    pub fn cache_dir(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    /// The file that its output goes to.
    pub fn log_path(&self) -> PathBuf {
        self.folder.path().join("skiff.log")
    }

    /// All that it has printed, over all restarts.
    pub fn log(&self) -> String {
        read_log(&self.log_path())
    }

    /// All its requests to the API server so far, oldest first.
    #[track_caller]
    pub fn requests(&self) -> Vec<Request> {
        self.requests_after(self.audit_start)
    }

    /// Those that arrived after `moment`. A count of earlier ones would not do: a slow request is logged late.
    #[track_caller]
    pub fn requests_since(&self, moment: SystemTime) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.received > Some(moment)).collect()
    }

    #[track_caller]
    pub(crate) fn requests_after(&self, offset: u64) -> Vec<Request> {
        must(audit::requests(&self.plane.audit_log(), offset, &self.user()))
    }

    /// Fails the test if an app of this name has been under another controller of the cluster. Their objects would
    /// carry the same tracking marks, which fails one test or the other only now and then.
    pub(crate) fn reserve_app_name(&self, name: &str) {
        let first = self.plane.app_names.lock().entry(name.into()).or_insert_with(|| self.namespace.clone()).clone();
        assert_eq!(first, self.namespace, "another test has an app named {name}; give this one another name");
    }

    fn user(&self) -> String {
        format!("system:serviceaccount:{}:{ACCOUNT}", self.namespace)
    }

    fn make_account(&self, proxy: Option<&Proxy>) -> Result<()> {
        let (api, home) = (&self.plane.api, self.namespace.as_str());
        let binding = object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", &format!("{home}-{ACCOUNT}"));
        let binding = binding.merge(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": home}],
        }));
        for manifest in [namespace(home), object("v1", "ServiceAccount", ACCOUNT), binding] {
            api.try_apply(home, &manifest)?;
        }
        let token = api.token_for(home, ACCOUNT)?;
        let kubeconfig = match proxy {
            Some(proxy) => proxy.kubeconfig_for(&token, home),
            None => self.plane.kubeconfig_for(&token, home),
        };
        self.folder.write("kubeconfig", kubeconfig)?;

        // The authorizer learns of the binding a moment later.
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {"user": self.user(), "resourceAttributes": {"verb": "list", "resource": "secrets"}},
        });
        let allowed = || api.try_create("", &review).is_ok_and(|review| review["status"]["allowed"] == true);
        poll(PATIENCE, allowed).context("its ClusterRoleBinding has no effect")
    }

    fn launch(&self) -> Result<()> {
        let mut skiff = self.plane.skiff();
        skiff.args(["run", "--listen", "127.0.0.1:0", "--namespace", &self.namespace]);
        skiff.arg("--cache-dir").arg(self.cache_dir()).args(self.args.lock().clone());
        skiff.env("KUBECONFIG", self.folder.path().join("kubeconfig")).env("TMPDIR", self.folder.path());
        skiff.env("PATH", &*PATH).env("NO_COLOR", "1").envs(self.variables.lock().clone());

        let earlier = self.log().len();
        let mut process = Process::spawn(&mut skiff, self.log_path())?;
        let address = process.wait_until(|| listening_address(self.log().get(earlier..)?))?;
        *self.running.lock() = Some((process, address));
        Ok(())
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent()
}

#[track_caller]
fn code_and_body(reply: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> (u16, String) {
    let mut reply = must(reply.map_err(Into::into));
    (reply.status().as_u16(), must(reply.body_mut().read_to_string().map_err(Into::into)))
}

fn owned(args: &[&str]) -> Vec<String> {
    args.iter().copied().map(String::from).collect()
}

fn listening_address(log: &str) -> Option<SocketAddr> {
    let (_, rest) = log.split_once("listening on http://")?;
    let (address, _) = rest.split_once(|letter: char| !letter.is_ascii_digit() && !matches!(letter, '.' | ':'))?;
    address.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_read_from_a_finished_line_of_text_or_json() {
        let address = "127.0.0.1:4567".parse().ok();
        assert_eq!(listening_address("INFO listening on http://127.0.0.1:4567\n"), address);
        assert_eq!(listening_address(r#"{"message":"listening on http://127.0.0.1:4567"}"#), address);
        assert_eq!(listening_address("INFO listening on http://127.0.0.1:45"), None);
    }
}
