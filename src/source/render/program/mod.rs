//! Runs outside programs within limits of memory, time and output.

mod budget;
mod usage;

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

pub use budget::{Budget, Grant};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use usage::Usage;
pub use usage::container_memory_limit;

use crate::base::Digest;
use crate::source::{Result, SourceError};

const DEADLINE: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: u64 = 20_000_000;
const MAX_COMPLAINT_BYTES: u64 = 1 << 20;
/// How often a program's memory is looked at: near the limit, and otherwise.
const CLOSE_WATCH: Duration = Duration::from_millis(5);
const WATCH: Duration = Duration::from_millis(25);
const NEAR_BYTES: u64 = 64 << 20;
/// A program that has used no CPU for this long is waiting, and must not hold up other apps. Nor may one that spins.
const IDLE: Duration = Duration::from_millis(500);
const PLATEAU: Duration = Duration::from_secs(5);

/// Changes when the file that `PATH` gives for the program is replaced.
pub fn program_identity(program: &str) -> Digest {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file());
    let about = path.and_then(|path| path.metadata().ok());
    Digest::of(&about.map(|about| (about.len(), about.mtime())))
}

/// What it prints. If it fails, the error has its own words, passed through `reword`.
pub fn run(mut command: Command, grant: &Grant, reword: impl Fn(&str) -> String) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    // Go then collects garbage more often as it nears the limit, and does not wait for its heap to double.
    command.envs(grant.room().map(|room| ("GOMEMLIMIT", (room / 4 * 3).max(1 << 24).to_string())));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(|error| {
        SourceError::new(format!("cannot run {name}: {error}. It must be on Skiff's PATH, as it is in Skiff's image"))
    })?;
    // Should the kernel be quicker than the watch, it takes the renderer and not Skiff.
    _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
    let (group, stdout, stderr) = (Pid::from_child(&child), child.stdout.take(), child.stderr.take());
    let stop = move || _ = kill_process_group(group, Signal::KILL);
    let read = |pipe: &mut dyn Read, limit: u64| {
        let mut bytes = Vec::new();
        if pipe.take(limit + 1).read_to_end(&mut bytes).is_ok_and(|read| read as u64 > limit) {
            stop();
        }
        bytes
    };
    let (ended, has_ended) = mpsc::channel();
    let (output, complaint, watched) = std::thread::scope(|threads| {
        let output = threads.spawn(|| stdout.map(|mut it| read(&mut it, MAX_OUTPUT_BYTES)).unwrap_or_default());
        let complaint = threads.spawn(|| stderr.map(|mut it| read(&mut it, MAX_COMPLAINT_BYTES)).unwrap_or_default());
        // It is not reaped here, so that its group's id cannot be reused before the group is killed.
        threads.spawn(move || {
            let exit = || waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            ended.send(rustix::io::retry_on_intr(exit).is_ok())
        });
        let watched = watch(&name, child.id(), &has_ended, grant);
        stop();
        (output.join().unwrap_or_default(), complaint.join().unwrap_or_default(), watched)
    });
    let status = child.wait().map_err(|error| SourceError::new(format!("waiting for a program: {error}")))?;
    let is_in_time = watched?;
    _ = grant.observe(&name, 0);
    let words = reword(String::from_utf8_lossy(&complaint).trim());
    Err(SourceError::new(match status.success() {
        _ if !is_in_time => format!("{name} did not end within {} s: {words}", DEADLINE.as_secs()),
        _ if output.len() as u64 > MAX_OUTPUT_BYTES => {
            format!("{name} printed more than the limit of {MAX_OUTPUT_BYTES} bytes")
        }
        true => return Ok(output),
        false if status.signal() == Some(Signal::KILL.as_raw()) && words.is_empty() => {
            format!("{name} was killed, most likely for lack of memory. Raise resources.limits.memory in Skiff's chart")
        }
        false if words.is_empty() => format!("{name} failed ({status})"),
        false => format!("{name} failed: {words}"),
    }))
}

/// Returns when the program has ended, or must be: with an error for its memory, with false for its time.
fn watch(name: &str, process: u32, has_ended: &Receiver<bool>, grant: &Grant) -> Result<bool> {
    let began = Instant::now();
    let (mut highest, mut worked_at, mut grew_at, mut pause) = (Usage::default(), began, began, CLOSE_WATCH);
    while has_ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let (usage, now) = (Usage::of_tree(process), Instant::now());
        grant.observe(name, usage.anonymous)?;
        if usage.cpu_ticks != highest.cpu_ticks {
            (highest.cpu_ticks, worked_at) = (usage.cpu_ticks, now);
        }
        if usage.anonymous > highest.anonymous {
            (highest.anonymous, grew_at) = (usage.anonymous, now);
        }
        if now - worked_at > IDLE || now - grew_at > PLATEAU {
            grant.settle();
        }
        if now - began > DEADLINE {
            return Ok(false);
        }
        let is_near = grant.room().is_some_and(|room| room < usage.anonymous + NEAR_BYTES);
        pause = if is_near { CLOSE_WATCH } else { WATCH };
    }
    Ok(true)
}
