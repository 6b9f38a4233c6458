//! Running Skiff's command line.

use std::process::{Command, Output, Stdio};

use skiff_harness::Scenario;

use super::SKIFF;

/// Runs a command as the cluster's administrator, with no terminal.
#[track_caller]
pub fn skiff(s: &Scenario, arguments: &[&str]) -> Output {
    let mut command = Command::new(SKIFF);
    command.args(arguments).stdin(Stdio::null()).env("SKIFF_NAMESPACE", &s.controller.namespace);
    command.env("KUBECONFIG", s.controller.plane.kubeconfig()).output().unwrap()
}

/// All that a command printed.
pub fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

/// What a command printed. It must succeed.
#[track_caller]
pub fn ok(s: &Scenario, arguments: &[&str]) -> String {
    let output = skiff(s, arguments);
    assert!(output.status.success(), "skiff {arguments:?} failed: {}", printed(&output));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// How much the app needs a person, as `skiff status` says.
#[track_caller]
pub fn attention(s: &Scenario) -> String {
    let detail: serde_json::Value = serde_json::from_str(&ok(s, &["status", &s.name, "-o", "json"])).unwrap();
    detail["summary"]["attention"].as_str().unwrap().into()
}
