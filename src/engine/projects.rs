//! AppProjects, as the watch has reported them.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::AppProject;
use crate::project::Project;
use crate::settings::Settings;

/// AppProjects by name.
pub type ProjectsByName = BTreeMap<String, Arc<AppProject>>;

/// The projects as last listed.
#[derive(Default)]
pub struct Projects {
    all: Mutex<ProjectsByName>,
}

impl Projects {
    /// With what it inherits from global projects.
    pub fn effective(&self, name: &str, settings: &Settings) -> Option<Arc<Project>> {
        Some(Arc::new(Project::effective(&*self.find(name)?, |name| self.find(name), settings)))
    }

    pub fn find(&self, name: &str) -> Option<Arc<AppProject>> {
        self.all.lock().get(name).cloned()
    }

    pub fn all(&self) -> ProjectsByName {
        self.all.lock().clone()
    }

    /// Returns the earlier ones.
    pub fn replace(&self, projects: ProjectsByName) -> ProjectsByName {
        std::mem::replace(&mut *self.all.lock(), projects)
    }
}
