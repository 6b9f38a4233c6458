//! A workload in the shape of a home lab: one root app over large operator charts and many small apps.

mod charts;
mod crds;

use anyhow::Result;
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, object};
use skiff_harness::{ChartRepository, Repo};

use crate::stage::HOME;
use crate::workload::{FIRST_VERSION, application, objects};
pub use charts::{CHARTS, Chart, MONITORING};
use charts::{GATEWAY, Route};

/// The app whose folder holds all other Applications.
pub const ROOT: &str = "root";

const SMALL_APPS: usize = 24;
const INDEX_BYTES: usize = 6_600_000;

/// What Git asks of a chart: a version, and its one value.
#[derive(Clone, Copy)]
pub struct Release {
    version: &'static str,
    setting: &'static str,
}

impl Release {
    const FIRST: Self = Self { version: "1.0.0", setting: "usual" };
    pub const TUNED: Self = Self { setting: "tuned", ..Self::FIRST };
    /// Is published only for [`upgradable`] charts.
    pub const UPGRADED: Self = Self { version: "1.1.0", ..Self::FIRST };

    /// The version in the app's settings once this release is live.
    pub fn live_version(self) -> String {
        format!("{}-{}", self.version, self.setting)
    }
}

/// The four largest charts.
pub fn upgradable() -> &'static [Chart] {
    &CHARTS[..4]
}

/// The names of all apps, the root first.
pub fn app_names() -> Vec<String> {
    let charts = CHARTS.iter().map(|chart| chart.name.to_owned());
    [ROOT.to_owned()].into_iter().chain(charts).chain(small_apps()).collect()
}

fn small_apps() -> impl Iterator<Item = String> {
    (0..SMALL_APPS).map(|number| format!("small-{number:02}"))
}

/// A Git repository, and the chart repository that it refers to.
pub struct HomeLab {
    repo: Repo,
    pub charts: ChartRepository,
}

impl HomeLab {
    /// Publishes the charts and commits every app.
    pub fn start() -> Result<Self> {
        let lab = Self { repo: Repo::init()?, charts: ChartRepository::start()? };
        lab.publish_charts()?;
        lab.commit_apps();
        Ok(lab)
    }

    pub fn root(&self) -> Value {
        self.application(ROOT).spec(json!({"destination": {"namespace": HOME}}))
    }

    /// Moves these charts to a release, in one commit.
    pub fn commit(&self, charts: &[Chart], release: Release) {
        for chart in charts {
            self.write_chart_app(chart, release);
        }
        self.repo.commit();
    }

    fn publish_charts(&self) -> Result<()> {
        let sources = Repo::init()?;
        for chart in &CHARTS {
            for (path, text) in chart.files() {
                sources.write(&format!("{}/{path}", chart.name), text);
            }
            self.charts.publish(&sources.path().join(chart.name), Release::FIRST.version);
        }
        for chart in upgradable() {
            self.charts.publish(&sources.path().join(chart.name), Release::UPGRADED.version);
        }
        self.charts.pad_index(INDEX_BYTES);
        Ok(())
    }

    fn commit_apps(&self) {
        let mut manifests = objects(FIRST_VERSION);
        manifests.push(object(&format!("{}/v1", GATEWAY.group()), &crds::kind(0), "web"));
        for name in small_apps() {
            self.repo.write_manifests(&format!("{name}/all.yaml"), &manifests);
            self.write(&name, "kustomization", json!({"resources": ["all.yaml"]}));
            self.write(ROOT, &name, self.application(&name));
        }
        self.commit(&CHARTS, Release::FIRST);
    }

    fn write_chart_app(&self, chart: &Chart, release: Release) {
        let (name, version, url) = (chart.name, release.version, self.charts.url());
        let mut app = self.application(name);
        let mut values = json!({"setting": release.setting});
        match chart.route {
            Route::Source => {
                let helm = json!({"valueFiles": [format!("$git/{name}/values.yaml")]});
                let sources = json!([
                    {"repoURL": url, "chart": name, "targetRevision": version, "helm": helm},
                    {"repoURL": self.repo.url(), "targetRevision": "main", "ref": "git"},
                ]);
                app = app.spec(json!({"source": null, "sources": sources}));
            }
            Route::Umbrella => {
                let needs = json!([{"name": name, "version": version, "repository": url}]);
                let umbrella = json!({"apiVersion": "v2", "name": "lab", "version": "1.0.0", "dependencies": needs});
                self.write(name, "Chart", umbrella);
                values = json!({name: values});
            }
            Route::Kustomize => {
                let entry = json!({
                    "repo": url,
                    "name": name,
                    "version": version,
                    "releaseName": name,
                    "namespace": name,
                    "valuesFile": "values.yaml",
                    "includeCRDs": true,
                });
                self.write(name, "kustomization", json!({"helmCharts": [entry]}));
            }
        }
        self.write(name, "values", values);
        self.write(ROOT, name, app);
    }

    /// Nothing orders the apps, so one that comes before its CRD must keep trying.
    fn application(&self, name: &str) -> Value {
        let retry = json!({"limit": -1, "backoff": {"maxDuration": "1m"}});
        application(name, &self.repo.url()).spec(json!({"syncPolicy": {"retry": retry}}))
    }

    fn write(&self, folder: &str, stem: &str, document: Value) {
        self.repo.write_manifests(&format!("{folder}/{stem}.yaml"), &[document]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpublished() -> HomeLab {
        let lab = HomeLab { repo: Repo::init().unwrap(), charts: ChartRepository::start().unwrap() };
        lab.commit_apps();
        lab
    }

    fn last_changed(lab: &HomeLab) -> String {
        lab.repo.git(&["diff", "--name-only", "HEAD~"]).replace('\n', " ")
    }

    #[test]
    fn the_root_holds_the_forty_other_apps() {
        let mut expected: Vec<String> = app_names()[1..].iter().map(|name| format!("{ROOT}/{name}.yaml")).collect();
        expected.sort();
        assert_eq!(expected.len(), 40);
        assert_eq!(unpublished().repo.git(&["ls-files", ROOT]), expected.join("\n"));
    }

    #[test]
    fn an_upgrade_changes_the_one_file_that_pins_each_chart() {
        let lab = unpublished();
        lab.commit(upgradable(), Release::UPGRADED);
        let pins = "monitoring/kustomization.yaml policy/Chart.yaml root/gateway.yaml root/vault.yaml";
        assert_eq!(last_changed(&lab), pins);
    }

    #[test]
    fn tuning_changes_only_the_values() {
        let lab = unpublished();
        lab.commit(&[MONITORING], Release::TUNED);
        assert_eq!(last_changed(&lab), "monitoring/values.yaml");
    }
}
