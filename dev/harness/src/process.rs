//! Processes and folders that do not outlive their owner, even if it is killed or keeps them in a static.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;

use crate::wait::{Outcome, PATIENCE, poll};

/// A shell that runs a script when its input closes, which the kernel sees to however this process ends.
/// It leads a process group of its own, out of the reach of Ctrl-C.
struct Watchdog(Child);

impl Watchdog {
    fn start(script: &str, argument: &OsStr) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("read -r line; {script}")).arg("skiff-watchdog").arg(argument);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self(shell.spawn().context("starting /bin/sh as a watchdog")?))
    }

    fn kill_group(&self) {
        // Until the shell is reaped, its id cannot pass to another group.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill_group();
        let _ = self.0.wait();
    }
}

/// A private temporary folder.
pub(crate) struct Scratch {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new(purpose: &str) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("skiff-{purpose}-"))
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("making a temporary folder")?;
        // The first try can race with a process that is still being killed.
        let watchdog = Watchdog::start(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#, folder.path().as_os_str())?;
        Ok(Self { folder, _watchdog: watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let file = self.path().join(name);
        fs::write(&file, content).with_context(|| format!("writing {}", file.display()))?;
        Ok(file)
    }
}

/// A background program whose output goes to a log. Dropping it kills the program and its children.
pub(crate) struct Process {
    name: String,
    child: Child,
    log: PathBuf,
    watchdog: Watchdog,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        Self::spawn_with_input(command, Stdio::null(), log)
    }

    pub fn spawn_with_input(command: &mut Command, input: Stdio, log: PathBuf) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let output = File::options().create(true).append(true).open(&log);
        let output = output.with_context(|| format!("opening {}", log.display()))?;
        // The program joins the watchdog's group, so it is never unguarded.
        let watchdog = Watchdog::start("kill -s KILL 0", command.get_program())?;
        command.process_group(watchdog.0.id().try_into()?);
        command.stdin(input).stdout(output.try_clone()?).stderr(output);
        let child = command.spawn().with_context(|| format!("starting {name}"))?;
        Ok(Self { name, child, log, watchdog })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The id of its process group, which is also that of the watchdog.
    pub fn group(&self) -> u32 {
        self.watchdog.0.id()
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Waits for the program to be ready, and gives up at once if it ends.
    pub fn wait_until<O: Outcome>(&mut self, mut ready: impl FnMut() -> O) -> Result<O::Value> {
        let outcome = poll(PATIENCE, || match self.exit_status() {
            Some(status) => Some(Err(format!("ended ({status})"))),
            None => ready().reached().map(Ok),
        });
        let outcome = outcome.unwrap_or_else(|| Err(format!("was not ready after {} s", PATIENCE.as_secs())));
        outcome.map_err(|problem| self.failure(&problem))
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(mut self) -> Result<ExitStatus> {
        if self.exit_status().is_none() {
            kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        }
        let status = poll(PATIENCE, || self.exit_status());
        status.ok_or_else(|| self.failure("did not end on SIGTERM"))
    }

    pub fn failure(&self, problem: &str) -> anyhow::Error {
        anyhow!("{} {problem}. Its log ends:\n{}", self.name, tail(read_log(&self.log).lines()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.watchdog.kill_group();
        let _ = self.child.wait();
    }
}

/// All that a log holds so far.
pub(crate) fn read_log(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}

/// As many of the last lines as suit a failure message.
pub(crate) fn tail<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.collect();
    lines[lines.len().saturating_sub(30)..].join("\n")
}

/// Runs a program to its end and returns what it printed. If it fails, the error holds its complaint.
pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } = output_of(command, input)?;
    let complaint = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
    ensure!(status.success(), "`{}` failed ({status}):\n{}", command_line(command), tail(complaint.lines()));
    Ok(stdout)
}

/// Runs a program to its end, whether it succeeds or not.
pub(crate) fn output_of(command: &mut Command, input: &[u8]) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("starting `{}`", command_line(command)))?;
    let stdin = child.stdin.take();
    Ok(thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?)
}

fn command_line(command: &Command) -> String {
    let words: Vec<_> =
        [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy).collect();
    words.join(" ")
}

/// Like [`run`], for output that is text.
pub(crate) fn run_for_text(command: &mut Command, input: &[u8]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, input)?).trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eventually;

    fn shell(script: &str, scratch: &Scratch) -> Process {
        Process::spawn(Command::new("sh").args(["-c", script]), scratch.path().join("log")).unwrap()
    }

    #[test]
    fn a_process_and_its_folder_go_when_their_owner_dies() {
        let mut scratch = Scratch::new("test").unwrap();
        let mut process = shell("exec sleep 600", &scratch);
        // Closing these pipes is all that the owner's death does.
        process.watchdog.0.stdin = None;
        scratch._watchdog.0.stdin = None;
        assert!(!eventually("the process ends", || process.exit_status()).success());
        eventually("the folder is removed", || !scratch.path().exists());
    }

    #[test]
    fn a_program_that_ends_while_starting_is_reported_with_its_log() {
        let scratch = Scratch::new("test").unwrap();
        let error = shell("echo port in use; exit 3", &scratch).wait_until(|| false).unwrap_err().to_string();
        assert!(error.contains("exit status: 3") && error.contains("port in use"), "{error}");
    }
}
