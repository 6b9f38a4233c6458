//! Runs the demo's commands, and shows them as a terminal would.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use skiff_harness::FirstDay;

/// Where Cargo puts `skiff`: beside the folder of examples.
pub fn skiff_path() -> PathBuf {
    let demo = env::current_exe().expect("the demo cannot find its own file");
    demo.ancestors().nth(2).expect("the demo is not in Cargo's target folder").join("skiff")
}

/// Runs `skiff`, which must succeed. None of the user's variables reaches it, so none can name another cluster.
pub fn skiff(day: &FirstDay, arguments: &str) {
    println!("  $ skiff {arguments}");
    let home = tempfile::tempdir().expect("no temporary folder can be made");
    let mut skiff = Command::new(skiff_path());
    skiff.args(arguments.split(' ')).env_clear().env("HOME", home.path()).env("TMPDIR", home.path());
    skiff.env("KUBECONFIG", day.controller.plane.kubeconfig()).env("SKIFF_NAMESPACE", &day.controller.namespace);
    let output = skiff.output().expect("skiff does not start");
    print_output(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat()));
    assert!(output.status.success(), "`skiff {arguments}` ended with {}", output.status);
}

/// Runs kubectl, which must succeed.
pub fn kubectl(day: &FirstDay, arguments: &str) {
    println!("  $ kubectl {arguments}");
    print_output(&day.controller.plane.kubectl(&arguments.split(' ').collect::<Vec<_>>(), ""));
}

/// Prints a line of the story.
pub fn say(sentence: &str) {
    println!("  {sentence}");
}

/// Prints what a command gave, set off from the story.
pub fn print_output(output: &str) {
    for line in output.lines().filter(|line| !line.is_empty()) {
        println!("      {line}");
    }
}
