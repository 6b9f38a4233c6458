//! Checks of this machine: the programs that render sources, and whether the kernel can confine them.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use futures::future::join_all;
use tokio::process::Command;

use super::{Check, Topic};
use crate::base::text::shorten;
use crate::source::Landlock;

const TOOLS: [(&str, &[&str]); 2] = [("helm", &["version", "--short"]), ("kustomize", &["version"])];
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_VERSION_BYTES: usize = 120;

/// Whether each program is on `PATH`. A missing one is only a warning.
pub async fn check_tools() -> Vec<Check> {
    join_all(TOOLS.map(|(program, arguments)| async move {
        match version(program, arguments).await {
            Ok(version) => Topic::Tools.ok(format!("{program} {version}")),
            Err(reason) => Topic::Tools.warning(
                format!("{program} {reason}"),
                format!("install {program} where Skiff runs; folders of plain manifests do not need it"),
            ),
        }
    }))
    .await
}

async fn version(program: &str, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    match tokio::time::timeout(DEADLINE, command.output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(first_line(&output.stdout)),
        Ok(Ok(output)) => Err(format!("failed ({}): {}", output.status, first_line(&output.stderr))),
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => Err("is not on PATH".into()),
        Ok(Err(error)) => Err(format!("cannot be started: {error}")),
        Err(_) => Err(format!("did not print its version in {DEADLINE:?}")),
    }
}

fn first_line(output: &[u8]) -> String {
    let mut line = String::from_utf8_lossy(output).trim().lines().next().unwrap_or_default().to_owned();
    shorten(&mut line, MAX_VERSION_BYTES);
    line
}

pub fn check_sandbox(landlock: Landlock) -> Check {
    match landlock {
        Landlock::FilesAndTcp => Topic::Sandbox.ok("Landlock confines renderers"),
        Landlock::Files => Topic::Sandbox.ok("Landlock confines renderers' files, but TCP only from Linux 6.7"),
        Landlock::Missing => Topic::Sandbox.warning(
            "no Landlock here: renderers run unconfined, and a plugin runs only with `unconfined: true`",
            "run Skiff on Linux 5.13 or later, with landlock in the kernel's lsm= list and allowed by seccomp",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Status;
    use super::*;

    #[test]
    fn only_a_kernel_without_landlock_is_warned_of() {
        let missing = check_sandbox(Landlock::Missing);
        assert!(missing.status == Status::Warning && missing.message.contains("unconfined: true"));
        assert_eq!(
            [check_sandbox(Landlock::Files).status, check_sandbox(Landlock::FilesAndTcp).status],
            [Status::Ok; 2]
        );
    }
}
