//! Runs outside programs, a few at a time, within limits of time and output.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::source::{Result, SourceError};

const DEADLINE: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: u64 = 20_000_000;
const MAX_COMPLAINT_BYTES: u64 = 1 << 20;

/// Each program takes tens of MiB, so few run at once. One that is slow is waiting for the network, and must not
/// hold up other apps: it keeps its slot only this long.
const SLOTS: usize = 2;
const SLOT_TIME: Duration = Duration::from_secs(5);
static RUNNING: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

struct Slot;

impl Slot {
    fn take() -> Self {
        let mut running = RUNNING.0.lock();
        RUNNING.1.wait_while(&mut running, |running| *running >= SLOTS);
        *running += 1;
        Self
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *RUNNING.0.lock() -= 1;
        RUNNING.1.notify_one();
    }
}

/// What it prints. If it fails, the error has its own words, passed through `reword`.
pub fn run(mut command: Command, reword: impl Fn(&str) -> String) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let slot = Slot::take();
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(|error| {
        SourceError::new(format!("cannot run {name}: {error}. It must be on Skiff's PATH, as it is in Skiff's image"))
    })?;
    let (group, stdout, stderr) = (Pid::from_child(&child), child.stdout.take(), child.stderr.take());
    let stop = move || _ = kill_process_group(group, Signal::KILL);
    let read = |pipe: Option<&mut dyn Read>, limit: u64| {
        let mut bytes = Vec::new();
        if pipe.is_some_and(|pipe| pipe.take(limit + 1).read_to_end(&mut bytes).is_ok_and(|read| read as u64 > limit)) {
            stop();
        }
        bytes
    };
    let (ended, has_ended) = mpsc::channel();
    let (output, complaint, timed_out) = std::thread::scope(|threads| {
        let output = threads.spawn(|| read({ stdout }.as_mut().map(|it| it as _), MAX_OUTPUT_BYTES));
        let complaint = threads.spawn(|| read({ stderr }.as_mut().map(|it| it as _), MAX_COMPLAINT_BYTES));
        // It is not reaped here, so that its group's id cannot be reused before the group is killed.
        threads.spawn(move || {
            let exit = || waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            ended.send(rustix::io::retry_on_intr(exit).is_ok())
        });
        let was_quick = has_ended.recv_timeout(SLOT_TIME).is_ok();
        drop(slot);
        let timed_out = !was_quick && has_ended.recv_timeout(DEADLINE - SLOT_TIME).is_err();
        stop();
        (output.join().unwrap_or_default(), complaint.join().unwrap_or_default(), timed_out)
    });
    let status = child.wait().map_err(|error| SourceError::new(format!("waiting for a program: {error}")))?;
    let words = reword(String::from_utf8_lossy(&complaint).trim());
    Err(SourceError::new(match status.success() {
        _ if timed_out => format!("{name} did not end within {} s: {words}", DEADLINE.as_secs()),
        _ if output.len() as u64 > MAX_OUTPUT_BYTES => {
            format!("{name} printed more than the limit of {MAX_OUTPUT_BYTES} bytes")
        }
        true => return Ok(output),
        false if words.is_empty() => format!("{name} failed ({status})"),
        false => format!("{name} failed: {words}"),
    }))
}
