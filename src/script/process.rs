//! One worker process, as the controller sees it.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::{MAX_MESSAGE_MIB, ScriptError, WORKER_COMMAND};

/// The exit code of a Rust program that panicked.
const PANICKED: i32 = 101;

/// The file of this program, which is also that of its workers.
pub fn own_path() -> PathBuf {
    // The link in /proc still works after an upgrade has replaced the file.
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or_else(|| "/proc/self/exe".into())
}

/// The command that starts a worker.
pub fn own_executable() -> Command {
    let mut command = Command::new(own_path());
    command.arg(WORKER_COMMAND);
    command
}

/// A shell script in the place of a worker.
#[cfg(test)]
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// A running worker. Dropping it ends the process, so a cancelled request leaves nothing behind.
pub struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(mut command: Command) -> Result<Self, ScriptError> {
        command.env_clear().current_dir("/").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| unavailable("cannot start a script worker", &error))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| ScriptError::Unavailable("the script worker has no pipes".into()))?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends one line and reads one. After an error the process is of no further use.
    pub async fn ask(&mut self, request: &[u8], deadline: Duration) -> Result<Vec<u8>, ScriptError> {
        tokio::time::timeout(deadline, self.exchange(request)).await.unwrap_or_else(|_| {
            let message =
                format!("the script worker did not answer within {deadline:?}; the machine may be overloaded");
            Err(ScriptError::Unavailable(message))
        })
    }

    async fn exchange(&mut self, request: &[u8]) -> Result<Vec<u8>, ScriptError> {
        let most = MAX_MESSAGE_MIB << 20;
        let mut reply = Vec::new();
        // A pipe breaks because the worker has ended, and its exit status tells why.
        if self.input.write_all(request).await.is_ok() {
            let mut bounded = (&mut self.output).take(most as u64);
            let read = bounded.read_until(b'\n', &mut reply).await;
            read.map_err(|error| unavailable("cannot read from the script worker", &error))?;
        }
        if reply.ends_with(b"\n") {
            return Ok(reply);
        }
        if reply.len() >= most {
            return Err(ScriptError::Limit(format!("the script's result takes more than {MAX_MESSAGE_MIB} MiB")));
        }
        let status =
            self.child.wait().await.map_err(|error| unavailable("cannot wait for the script worker", &error))?;
        Err(cause_of_exit(status))
    }
}

fn cause_of_exit(status: ExitStatus) -> ScriptError {
    let ended_by = |signal: Signal| status.signal() == Some(signal.as_raw());
    if ended_by(Signal::XCPU) {
        ScriptError::Limit("the script was stopped after a second of CPU time; look for an endless loop".into())
    } else if ended_by(Signal::ABORT) || ended_by(Signal::SEGV) {
        ScriptError::Limit("the script ran out of memory or stack; look for endless recursion".into())
    } else if status.code() == Some(PANICKED) {
        ScriptError::Failed("the script crashed its interpreter".into())
    } else {
        ScriptError::Unavailable(format!("the script worker ended unexpectedly ({status})"))
    }
}

fn unavailable(what: &str, error: &io::Error) -> ScriptError {
    ScriptError::Unavailable(format!("{what}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn ask(command: Command) -> Result<Vec<u8>, ScriptError> {
        Process::start(command)?.ask(b"request\n", Duration::from_secs(60)).await
    }

    #[tokio::test]
    async fn a_worker_gets_the_request_and_no_environment() {
        let mut command = shell(r#"read -r line; echo "$line:$TOKEN""#);
        command.env("TOKEN", "hunter2");
        assert_eq!(ask(command).await.unwrap(), b"request:\n");
    }

    #[tokio::test]
    async fn a_worker_that_is_missing_ends_or_stays_silent_is_unavailable() {
        assert!(matches!(ask(Command::new("/no/such/program")).await, Err(ScriptError::Unavailable(_))));
        assert!(matches!(ask(shell("printf half; exit 3")).await, Err(ScriptError::Unavailable(_))));
        let mut silent = Process::start(shell("read -r _; read -r _")).unwrap();
        assert!(matches!(silent.ask(b"request\n", Duration::ZERO).await, Err(ScriptError::Unavailable(_))));
    }

    #[tokio::test]
    async fn an_endless_reply_is_cut_off() {
        let endless = shell("read -r _; while printf '%65536s' x; do :; done");
        assert!(matches!(ask(endless).await, Err(ScriptError::Limit(_))));
    }

    #[test]
    fn the_way_a_worker_ended_tells_whether_the_script_is_at_fault() {
        let cause = |signal: Signal| cause_of_exit(ExitStatus::from_raw(signal.as_raw()));
        assert!(matches!(cause(Signal::XCPU), ScriptError::Limit(message) if message.contains("CPU")));
        assert!(matches!(cause(Signal::ABORT), ScriptError::Limit(message) if message.contains("memory")));
        assert!(matches!(cause(Signal::TERM), ScriptError::Unavailable(_)));
        assert!(matches!(cause_of_exit(ExitStatus::from_raw(PANICKED << 8)), ScriptError::Failed(_)));
    }
}
