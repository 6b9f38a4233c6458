//! Steady churn, to show whether anything in the controller grows without end.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use skiff_harness::manifests::Manifest;
use skiff_harness::{GitAccess, GitServer};

use crate::figures::Figures;
use crate::stage::Stage;
use crate::workload::{FIRST_VERSION, Fleet, Source, application};

/// The shortest round. It leaves Kubernetes time to clear away each visitor's namespace.
const PACE: Duration = Duration::from_secs(2);

const VISITORS_PER_REPOSITORY: u32 = 25;

/// Shares of the soak's length. The first fifth is a warm-up.
const EARLY: Range<f64> = 0.2..0.4;
const LATE: Range<f64> = 0.8..f64::INFINITY;

/// Taken between two rounds, when the controller has the same apps as between any others.
struct Sample {
    /// The share of the soak that has passed.
    progress: f64,
    values: Figures,
}

pub fn soak(stage: &Stage, fleet: &Fleet, source: Source, length: Duration) -> Result<Figures> {
    let start = Instant::now();
    let mut samples = Vec::new();
    for first in (0..).step_by(VISITORS_PER_REPOSITORY as usize).take_while(|_| start.elapsed() < length) {
        let visitors = Fleet::new("visitor", first..first + VISITORS_PER_REPOSITORY, source)?;
        let revision = visitors.commit_all(FIRST_VERSION);
        // A `file://` repository may be read in place, which would leave the cache with nothing to clear away.
        let server = GitServer::start(&visitors.repo, GitAccess::default());
        for visitor in visitors.names.iter().take_while(|_| start.elapsed() < length) {
            let (round, began) = (samples.len(), Instant::now());
            let (resident, version) = (&fleet.names[round % fleet.names.len()], format!("soak-{round}"));
            stage.time_push(resident, &version, &fleet.commit(resident, &version))?;
            visit(stage, &server.url(), visitor, &revision)?;
            sleep(PACE.saturating_sub(began.elapsed()));
            samples.push(Sample { progress: start.elapsed().div_duration_f64(length), values: measure(stage) });
        }
        eprintln!("  after {} rounds: {}", samples.len(), serde_json::to_string(&measure(stage))?);
    }
    Ok(summary(&samples))
}

/// An app comes, drifts, is healed and goes with all its objects.
fn visit(stage: &Stage, repo_url: &str, app: &str, revision: &str) -> Result<()> {
    let cascade = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    stage.create_app(&application(app, repo_url).merge(cascade));
    stage.await_settled(app, revision)?;
    stage.await_version(app, FIRST_VERSION)?;
    stage.time_heal(app)?;
    stage.await_settled(app, revision)?;
    stage.delete_app(app)?;
    // A cascade spares the namespace that CreateNamespace made.
    stage.plane.api.delete("Namespace", "", app);
    Ok(())
}

fn measure(stage: &Stage) -> Figures {
    Figures::of([
        ("mib", stage.usage.memory_mib()),
        ("threads", stage.usage.threads()),
        ("open_files", stage.usage.open_files()),
        ("cache_mib", stage.cache_mib()),
    ])
}

fn summary(samples: &[Sample]) -> Figures {
    let mut figures = Figures::of([("rounds", samples.len() as f64)]);
    for (name, window) in [("early", EARLY), ("late", LATE)] {
        let inside = samples.iter().filter(|sample| window.contains(&sample.progress));
        figures
            .append(Figures::medians(&inside.map(|sample| sample.values.clone()).collect::<Vec<_>>()).prefixed(name));
    }
    figures.prefixed("soak")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_windows_are_the_second_fifth_and_the_last() {
        let samples = [(0.1, 99.0), (0.2, 10.0), (0.3, 12.0), (0.5, 99.0), (0.9, 20.0), (1.01, 22.0)];
        let samples = samples.map(|(progress, mib)| Sample { progress, values: Figures::of([("mib", mib)]) });
        let expected = [("soak_rounds", 6.0), ("soak_early_mib", 11.0), ("soak_late_mib", 21.0)];
        assert_eq!(summary(&samples), Figures::of(expected));
    }
}
