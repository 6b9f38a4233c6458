//! The third stage: runs a renderer on a filled workspace, and a second time if what it gives may vary.

use std::sync::Arc;
use std::time::Duration;

use super::workspace::Workspace;
use super::{Grant, Job, Output};
use crate::api::SourceType;
use crate::diff::generated;
use crate::manifest::Object;
use crate::source::Result;
use crate::source::remote::Need;

/// A render that takes a program.
pub struct Build {
    pub source_type: SourceType,
    pub workspace: Arc<Workspace>,
    /// What must be downloaded before it can run.
    pub needs: Vec<Need>,
    pub renderer: Box<dyn Renderer>,
    pub warnings: Vec<String>,
}

/// What can make two renders of the same files differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variance {
    #[default]
    None,
    Chance,
    /// And chance.
    Time,
}

/// How much of a source to render.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// A chart's `crds` folder may be left out. It holds most of its bytes, and no templates.
    Templates,
}

/// A program, and how to call it.
pub trait Renderer: Send + Sync {
    /// Checks the filled workspace, and tells the job what the render will depend on.
    fn survey(&self, workspace: &Workspace, job: &Job) -> Result<Variance>;

    fn render(&self, workspace: &Workspace, grant: &Grant, extent: Extent) -> Result<Vec<Object>>;
}

impl Build {
    pub fn run(&self, job: &Job, grant: &Grant) -> Result<Output> {
        let variance = self.renderer.survey(&self.workspace, job)?;
        let render = |extent| self.renderer.render(&self.workspace, grant, extent);
        // A kustomization that patches a chart's CRDs fails without them. Then it takes two whole renders.
        let probe = (variance != Variance::None).then(|| match render(Extent::Templates) {
            Err(_) if self.workspace.charts.include_crds() => render(Extent::Whole),
            outcome => outcome,
        });
        let probe = probe.transpose()?;
        if variance == Variance::Time {
            // Within one second, a time would look steady.
            let elapsed = jiff::Timestamp::now().subsec_nanosecond().unsigned_abs();
            std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(elapsed.into()));
        }
        let objects = render(Extent::Whole)?;
        let generated = probe.map(|probe| generated::variations(&objects, &probe)).unwrap_or_default();
        Ok(Output { source_type: self.source_type, objects, generated, warnings: self.warnings.clone() })
    }
}
