//! Any controller, given as a shell command.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::{Controller, PATH, agent, listening_address};
use crate::plane::isolated;
use crate::process::Process;
use crate::{ControlPlane, Request};

/// A command that `sh` runs with the namespace, identity and tools that a [`Controller`] gets.
pub struct ShellController {
    running: Mutex<Option<Process>>,
    command: String,
    /// Never launched: it holds the account, the folder and the log.
    home: Controller,
}

impl ShellController {
    /// Makes the namespace and a ServiceAccount with all rights, and starts nothing yet.
    pub fn prepare(plane: Arc<ControlPlane>, namespace: &str, command: &str) -> Result<Self> {
        let home = Controller::prepare(plane, namespace, &[], None)?;
        let controller = Self { running: Mutex::new(None), command: command.to_owned(), home };
        fs::create_dir(controller.temporary_folder())?;
        Ok(controller)
    }

    /// Starts the command without waiting for it, and returns its process group, whose leader is only a watchdog.
    pub fn start(&self) -> Result<u32> {
        let mut shell = isolated(Path::new("sh"));
        shell.arg("-c").arg(&self.command).env("PATH", &*PATH).env("NO_COLOR", "1");
        shell.env("KUBECONFIG", self.home.folder.path().join("kubeconfig"));
        shell.env("TMPDIR", self.temporary_folder()).env("SKIFF_CACHE_DIR", self.temporary_folder().join("cache"));
        let process = Process::spawn(&mut shell, self.log_path())?;
        Ok(self.running.lock().insert(process).group())
    }

    /// Ends its process group with SIGKILL.
    pub fn kill(&self) {
        *self.running.lock() = None;
    }

    /// Fails, with the end of the log, if the command has ended and [`kill`](Self::kill) was not called.
    pub fn check(&self) -> Result<()> {
        let mut running = self.running.lock();
        let Some(process) = running.as_mut() else { return Ok(()) };
        match process.exit_status() {
            Some(status) => Err(process.failure(&format!("-c '{}' ended ({status})", self.command))),
            None => Ok(()),
        }
    }

    /// Its `TMPDIR`, which also holds Skiff's cache.
    pub fn temporary_folder(&self) -> PathBuf {
        self.home.folder.path().join("tmp")
    }

    /// The file that its output goes to.
    pub fn log_path(&self) -> PathBuf {
        self.home.log_path()
    }

    /// The present end of the audit log, for [`requests_after`](Self::requests_after).
    pub fn audit_mark(&self) -> Result<u64> {
        Ok(self.home.plane.audit_log().metadata()?.len())
    }

    /// Its requests to the API server since the mark, oldest first.
    #[track_caller]
    pub fn requests_after(&self, mark: u64) -> Vec<Request> {
        self.home.requests_after(mark)
    }

    /// A metric without labels, if the command logs a loopback address as Skiff does and serves the metric there.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let log = self.home.log();
        let address = log.split_inclusive('\n').rev().find_map(listening_address).filter(|at| at.ip().is_loopback())?;
        let page = agent().get(format!("http://{address}/metrics")).call().ok()?.body_mut().read_to_string().ok()?;
        page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    }
}
