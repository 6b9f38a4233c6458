//! A custom kind that each scenario has to itself.

use skiff_harness::Scenario;
use skiff_harness::manifests::widget_crd;

/// The API group of this scenario's Widgets.
pub fn widget_group(s: &Scenario) -> String {
    format!("{}.example.com", s.name)
}

/// Installs the CRD of the scenario's Widgets from outside its app, and waits until they are served.
#[track_caller]
pub fn install_widgets(s: &Scenario) {
    s.api.apply("", &widget_crd(&widget_group(s)));
    wait_for_widget_api(s, 200);
}

/// Waits until the API of the scenario's Widgets answers with this HTTP status.
#[track_caller]
pub fn wait_for_widget_api(s: &Scenario, code: u16) {
    let path = format!("/apis/{}/v1", widget_group(s));
    s.eventually(&format!("{path} answers {code}"), || s.api.send("GET", &path, None).is_ok_and(|it| it.code == code));
}
