//! The life of a home lab, from its first boot to a restart of the controller.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use skiff_harness::manifests::{Manifest, widget_crd};

use crate::figures::{Figures, mib};
use crate::home_lab::{CHARTS, Chart, HomeLab, MONITORING, ROOT, Release, app_names, upgradable};
use crate::mirror::Mirror;
use crate::sightings::Password;
use crate::stage::{HOME, Stage, timed};
use crate::usage::Usage;

const REST: Duration = Duration::from_secs(60);

/// How long the controller gets to notice a new CRD.
const NOTICE: Duration = Duration::from_secs(15);

pub fn home_lab(stage: &mut Stage) -> Result<Figures> {
    let options = json!({}).data("kustomize.buildOptions", "--enable-helm");
    stage.plane.api.patch("ConfigMap", HOME, "argocd-cm", options);
    let passwords = Mirror::start(stage.plane.api.clone());
    let mut run = Run { stage, lab: HomeLab::start()?, figures: Figures::default() };
    run.boot()?;
    run.rest()?;
    run.change("values", &[MONITORING], Release::TUNED)?;
    run.change("upgrade", upgradable(), Release::UPGRADED)?;
    run.new_crd()?;
    run.restart()?;
    run.figures.append(Figures::of([("passwords_changed", count_changed(&passwords)?)]));
    Ok(run.figures.prefixed("home_lab"))
}

struct Run<'a> {
    stage: &'a mut Stage,
    lab: HomeLab,
    figures: Figures,
}

impl Run<'_> {
    fn boot(&mut self) -> Result<()> {
        let root = self.lab.root();
        self.measure("boot", |stage| {
            stage.create_app(&root);
            await_all_settled(stage)
        })
    }

    fn rest(&mut self) -> Result<()> {
        self.measure("rest", |_| {
            sleep(REST);
            Ok(())
        })?;
        let usage = &self.stage.usage;
        self.figures
            .append(Figures::of([("rest_mib", usage.memory_mib()), ("rest_anonymous_mib", usage.anonymous_mib())]));
        Ok(())
    }

    fn change(&mut self, name: &str, charts: &[Chart], release: Release) -> Result<()> {
        self.lab.commit(charts, release);
        self.measure(name, |stage| {
            // The version of a `chart:` source is in its Application, which the root deploys.
            stage.refresh(ROOT);
            for chart in charts {
                stage.refresh(chart.name);
            }
            charts.iter().try_for_each(|chart| stage.await_version(chart.name, &release.live_version()))
        })
    }

    fn new_crd(&mut self) -> Result<()> {
        self.measure("new_crd", |stage| {
            stage.plane.api.apply("", &widget_crd("unused.example.com"));
            sleep(NOTICE);
            Ok(())
        })
    }

    fn restart(&mut self) -> Result<()> {
        self.stage.stop_controller();
        let version = self.stage.drift(MONITORING.name)?;
        self.measure("restart", |stage| {
            stage.start_controller()?;
            stage.await_version(MONITORING.name, &version)
        })
    }

    /// The time is the action's. The other figures run on until the controller has finished what the action set off.
    fn measure(&mut self, name: &str, action: impl FnOnce(&mut Stage) -> Result<()>) -> Result<()> {
        let stage = &mut *self.stage;
        stage.usage.reset_peak();
        let (mark, cpu, sent) =
            (stage.controller.audit_mark()?, stage.usage.cpu_seconds(), self.lab.charts.sent_bytes());
        let seconds = timed(|| action(stage)).with_context(|| format!("during {name}"))?;
        await_all_settled(stage).with_context(|| format!("after {name}"))?;
        await_quiet(&stage.usage);
        stage.controller.check()?;
        let measured = Figures::of([
            ("s", seconds),
            ("cpu_s", stage.usage.cpu_seconds() - cpu),
            ("anonymous_peak_mib", stage.usage.anonymous_peak_mib()),
            ("download_mib", mib(self.lab.charts.sent_bytes() - sent)),
            ("requests", stage.requests_after(mark)),
        ]);
        eprintln!("  {name}: {}", serde_json::to_string(&measured)?);
        self.figures.append(measured.prefixed(name));
        Ok(())
    }
}

fn await_all_settled(stage: &Stage) -> Result<()> {
    app_names().iter().try_for_each(|name| stage.await_settled_anywhere(name))
}

/// Waits for three seconds in which the controller uses under 5% of a core, but for no more than half a minute.
fn await_quiet(usage: &Usage) {
    const WINDOW: Duration = Duration::from_secs(3);
    for _ in 0..10 {
        let before = usage.cpu_seconds();
        sleep(WINDOW);
        if usage.cpu_seconds() - before < 0.05 * WINDOW.as_secs_f64() {
            return;
        }
    }
}

/// How many passwords are no longer those that their Secrets were created with.
fn count_changed(passwords: &Mirror<Password>) -> Result<f64> {
    let mut changed = 0.0;
    for chart in CHARTS.iter().filter(|chart| chart.has_password) {
        let seen = passwords.first(chart.name).zip(passwords.get(chart.name));
        let (first, last) = seen.with_context(|| format!("{} has no password", chart.name))?;
        if first.data != last.data {
            changed += 1.0;
        }
    }
    Ok(changed)
}
