//! `examples/first-day`, made ready to run on a throwaway cluster.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::{Controller, Scenario, must};

/// The URL in the example's files, which stands for the user's repository.
const EXAMPLE_URL: &str = "https://git.example.com/platform.git";

const MANIFESTS: &str = "apps/web";

/// The example's Application `web`, as a [`Scenario`]. A cluster has room for one.
pub struct FirstDay(Scenario);

impl FirstDay {
    /// Copies the example's manifests to a new repository, without committing them.
    #[track_caller]
    pub fn new(controller: Arc<Controller>) -> Self {
        let day = Self(Scenario::named(controller, "web"));
        must(day.copy_manifests().context("copying the example's manifests"));
        day
    }

    /// Applies one of the example's files with kubectl, pointed at the new repository. Returns what kubectl printed.
    #[track_caller]
    pub fn apply_example(&self, file: &str) -> String {
        let content = must(read(&example().join(file))).replace(EXAMPLE_URL, &self.repo.url());
        self.controller.plane.kubectl(&["-n", &self.controller.namespace, "apply", "-f", "-"], &content)
    }

    /// Commits a change that makes the Service a LoadBalancer, and returns the commit's SHA.
    #[track_caller]
    pub fn commit_load_balancer(&self) -> String {
        let file = format!("{MANIFESTS}/service.yaml");
        let service = must(read(&self.repo.path().join(&file)));
        self.repo.write(&file, service.replace("type: ClusterIP", "type: LoadBalancer")).commit()
    }

    fn copy_manifests(&self) -> Result<()> {
        for entry in fs::read_dir(example().join(MANIFESTS))? {
            let entry = entry?;
            self.repo.write(&format!("{MANIFESTS}/{}", entry.file_name().display()), read(&entry.path())?);
        }
        Ok(())
    }
}

impl Deref for FirstDay {
    type Target = Scenario;

    fn deref(&self) -> &Scenario {
        &self.0
    }
}

fn example() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/first-day")
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))
}
