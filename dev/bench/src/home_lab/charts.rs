//! The home lab's charts. Their CRDs have the numbers and sizes of popular charts', and generated content.

use skiff_harness::manifests::to_yaml;

use super::crds::crd;
use crate::workload::objects;

/// How an app gets its chart from the chart repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A `chart:` source, with its values in Git.
    Source,
    /// A dependency of a chart in Git.
    Umbrella,
    /// An entry of a kustomization's `helmCharts`.
    Kustomize,
}

/// Its app and its namespace have its name.
pub struct Chart {
    pub name: &'static str,
    pub route: Route,
    pub has_password: bool,
    crds: usize,
    /// Of all its CRDs together.
    crd_kilobytes: usize,
}

/// Has the size of kube-prometheus-stack.
pub const MONITORING: Chart = Chart::operator("monitoring", 10, 4400).by(Route::Kustomize).with_password();

/// Defines a kind that every small app needs.
pub const GATEWAY: Chart = Chart::operator("gateway", 10, 1300);

/// The largest come first.
pub static CHARTS: [Chart; 16] = [
    MONITORING,
    Chart::operator("policy", 22, 3300).by(Route::Umbrella),
    Chart::operator("vault", 23, 1400),
    GATEWAY,
    Chart::operator("databases", 10, 1200),
    Chart::operator("certificates", 6, 1000).by(Route::Kustomize),
    Chart::operator("ingress", 25, 430),
    Chart::operator("storage", 22, 150),
    Chart::service("cache").with_password(),
    Chart::service("dashboards").with_password(),
    Chart::service("forge").with_password(),
    Chart::service("photos").with_password(),
    Chart::service("backups"),
    Chart::service("dns"),
    Chart::service("logs"),
    Chart::service("media"),
];

/// Keeps its password under `helm upgrade`. Under `helm template`, `lookup` finds nothing, so each render differs.
const PASSWORD: &str = r#"{{- $kept := lookup "v1" "Secret" .Release.Namespace "admin" | dig "data" "password" "" -}}
apiVersion: v1
kind: Secret
metadata:
  name: admin
data:
  password: {{ $kept | default (randAlphaNum 32 | b64enc) | quote }}
"#;

/// Makes a chart depend on the cluster's APIs, as an optional ServiceMonitor does.
const SCRAPE_TARGET: &str = r#"{{- if .Capabilities.APIVersions.Has "monitoring.example.com/v1" -}}
apiVersion: monitoring.example.com/v1
kind: Part0
metadata:
  name: {{ .Chart.Name }}
{{- end }}
"#;

impl Chart {
    const fn operator(name: &'static str, crds: usize, crd_kilobytes: usize) -> Self {
        Self { name, route: Route::Source, has_password: false, crds, crd_kilobytes }
    }

    const fn service(name: &'static str) -> Self {
        Self::operator(name, 0, 0)
    }

    const fn by(self, route: Route) -> Self {
        Self { route, ..self }
    }

    const fn with_password(self) -> Self {
        Self { has_password: true, ..self }
    }

    /// The API group of its CRDs.
    pub fn group(&self) -> String {
        format!("{}.example.com", self.name)
    }

    /// Paths and contents. The version is set when the chart is packaged.
    pub fn files(&self) -> Vec<(String, String)> {
        let mut files = vec![
            ("Chart.yaml".to_owned(), format!("apiVersion: v2\nname: {}\nversion: 0.0.0\n", self.name)),
            ("values.yaml".to_owned(), "setting: unset\n".to_owned()),
            ("templates/all.yaml".to_owned(), to_yaml(&objects("{{ .Chart.Version }}-{{ .Values.setting }}"))),
        ];
        if self.has_password {
            files.push(("templates/admin.yaml".to_owned(), PASSWORD.to_owned()));
        }
        if self.crds == 0 {
            files.push(("templates/scrape-target.yaml".to_owned(), SCRAPE_TARGET.to_owned()));
        }
        // Real charts keep their CRDs in either place.
        let folder = if self.route == Route::Kustomize { "crds" } else { "templates/crds" };
        for number in 0..self.crds {
            let text = crd(&self.group(), number, self.crd_kilobytes * 1000 / self.crds);
            files.push((format!("{folder}/{number}.yaml"), text));
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home_lab::crds::kind;

    #[test]
    fn the_charts_hold_128_crds_of_13_megabytes_and_five_passwords() {
        let texts: Vec<String> = CHARTS.iter().flat_map(Chart::files).map(|(_, text)| text).collect();
        let crds: Vec<&String> = texts.iter().filter(|text| text.contains("kind: CustomResourceDefinition")).collect();
        assert_eq!(crds.len(), 128);
        assert_eq!(crds.iter().map(|text| text.len()).sum::<usize>() / 1_000_000, 13);
        assert_eq!(texts.iter().filter(|text| text.contains("randAlphaNum")).count(), 5);
    }

    #[test]
    fn the_largest_charts_come_first_and_every_route_is_taken() {
        assert!(CHARTS.is_sorted_by(|one, next| one.crd_kilobytes >= next.crd_kilobytes));
        let count = |route: Route| CHARTS.iter().filter(|chart| chart.route == route).count();
        assert_eq!([Route::Source, Route::Umbrella, Route::Kustomize].map(count), [13, 1, 2]);
    }

    #[test]
    fn the_scrape_target_is_of_a_kind_that_monitoring_defines() {
        assert!(SCRAPE_TARGET.contains(&format!("apiVersion: {}/v1\nkind: {}\n", MONITORING.group(), kind(0))));
    }
}
