//! The third stage: runs a renderer on a filled workspace, and a second time if what it gives may vary.

use std::sync::Arc;
use std::time::Duration;

use super::workspace::Workspace;
use super::{Grant, Job, Output, secrets};
use crate::api::SourceType;
use crate::diff::generated;
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;
use crate::source::Result;
use crate::source::need::Need;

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
    /// The time, and perhaps chance too.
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
    /// Checks and finishes the filled workspace, and tells the job what the render will depend on.
    fn survey(&self, workspace: &Workspace, job: &Job) -> Result<Variance>;

    fn render(&self, workspace: &Workspace, grant: &Grant, extent: Extent) -> Result<Vec<Object>>;

    /// The secrets in its input that it may copy into any object. It is asked after every render, so it is cheap.
    fn secrets(&self, _: &Workspace) -> Secrets {
        Secrets::default()
    }
}

impl Build {
    pub fn new(source_type: SourceType, workspace: Workspace, needs: Vec<Need>, tool: impl Renderer + 'static) -> Self {
        Self { source_type, workspace: Arc::new(workspace), needs, renderer: Box::new(tool), warnings: Vec::new() }
    }

    /// Renders, and masks an error. The search of all files for secrets is slow, so only a failure pays for it.
    pub fn run(&self, job: &Job, grant: &Grant) -> Result<Output> {
        let (outcome, mut secrets) = (self.render(job, grant), self.renderer.secrets(&self.workspace));
        secrets.merge(&job.app.cluster.secrets());
        match outcome {
            // This message quotes nothing, so it is spared the search.
            Err(error) if error.unanswered.is_some() => Err(error),
            Ok(output) => Ok(Output { secrets: secrets.beyond(&output.objects), ..output }),
            Err(error) => {
                secrets.merge(&secrets::in_files(&self.workspace.top));
                let mut masker = secrets.masker();
                [&job.app.name, &job.app.namespace].into_iter().for_each(|name| masker.spare(name));
                Err(error.masked(&masker))
            }
        }
    }

    fn render(&self, job: &Job, grant: &Grant) -> Result<Output> {
        let variance = self.renderer.survey(&self.workspace, job)?;
        let render = |extent| self.renderer.render(&self.workspace, grant, extent);
        let includes_crds = || self.workspace.charts.lock().iter().flatten().next().is_some();
        // A kustomization that patches a chart's CRDs fails without them. Then it takes two whole renders.
        let probe = (variance != Variance::None).then(|| match render(Extent::Templates) {
            Err(_) if includes_crds() => render(Extent::Whole),
            outcome => outcome,
        });
        let probe = probe.transpose()?;
        if variance == Variance::Time {
            // A timestamp would be equal in two renders within the same second, so wait for the next one.
            let elapsed = jiff::Timestamp::now().subsec_nanosecond().unsigned_abs();
            std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(elapsed.into()));
        }
        let objects = render(Extent::Whole)?;
        let generated = probe.map(|probe| generated::variations(&objects, &probe)).unwrap_or_default();
        let (source_type, warnings) = (self.source_type, self.warnings.clone());
        Ok(Output { source_type, objects, generated, warnings, ..Output::default() })
    }
}
