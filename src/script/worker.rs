//! The child process: limits itself, then answers requests until its input closes.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;

use super::{Request, ScriptError, Task, jq, lua};

const MAX_MEMORY_BYTES: u64 = 128 << 20;

/// Runs as a script worker. Call it before any thread or runtime starts: its limits bind the whole process.
pub fn serve() -> io::Result<()> {
    // With no descriptor to spare, not even a flaw in an interpreter opens a file or a socket.
    for (resource, most) in [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Core, 0), (Resource::Nofile, 0)] {
        let most = Some(within_hard_limit(resource, most));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    answer_all(io::stdin().lock(), io::stdout().lock(), renew_cpu_limit)
}

fn within_hard_limit(resource: Resource, wanted: u64) -> u64 {
    getrlimit(resource).maximum.map_or(wanted, |hard| hard.min(wanted))
}

/// The kernel ends the process with SIGXCPU at the soft limit, whatever the interpreter is doing.
fn renew_cpu_limit() -> io::Result<()> {
    let used = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).map_err(io::Error::other)?;
    let current = Some(within_hard_limit(Resource::Cpu, next_cpu_limit(used)));
    Ok(setrlimit(Resource::Cpu, Rlimit { current, maximum: getrlimit(Resource::Cpu).maximum })?)
}

/// The limit counts whole seconds since the process began, so a request gets from 0.9 to 1.9 of them.
fn next_cpu_limit(used: Duration) -> u64 {
    (used + Duration::from_millis(1900)).as_secs()
}

fn answer_all(
    input: impl BufRead,
    mut output: impl Write,
    mut prepare: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    let mut programs = jq::Programs::default();
    for line in input.lines() {
        let line = line?;
        prepare()?;
        let mut reply = answer(&line, &mut programs)?;
        reply.push(b'\n');
        output.write_all(&reply)?;
        output.flush()?;
    }
    Ok(())
}

fn answer(line: &str, programs: &mut jq::Programs) -> serde_json::Result<Vec<u8>> {
    let Request { task, source, object } = serde_json::from_str::<Request>(line)?;
    let object = serde_json::from_str::<Value>(&object)
        .map_err(|error| ScriptError::Failed(format!("cannot pass the object to the script: {error}")));
    match task {
        Task::Health { open_libs } => serde_json::to_vec(&object.and_then(|it| lua::health(&source, open_libs, &it))),
        Task::JqPaths => serde_json::to_vec(&object.and_then(|it| programs.paths(&source, &it))),
        Task::JqCheck => serde_json::to_vec(&programs.check(&source)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_request_gets_a_fresh_limit_and_one_line() {
        let health = (Task::Health { open_libs: false }, "hs = {status = obj.a[1]}\nreturn hs");
        let input = [health, (Task::JqPaths, ".a[]"), (Task::JqCheck, ".a")].map(|(task, source)| {
            serde_json::to_string(&Request { task, source: source.into(), object: "{\"a\":\n[\"up\"]}".into() })
                .unwrap()
        });
        let (mut output, mut renewals) = (Vec::new(), 0);
        let renew = || {
            renewals += 1;
            Ok(())
        };
        answer_all(input.join("\n").as_bytes(), &mut output, renew).unwrap();

        let output = String::from_utf8(output).unwrap();
        let replies: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let health = json!({"Ok": {"status": "up", "message": ""}});
        assert_eq!(replies, [health, json!({"Ok": [["a", 0]]}), json!({"Ok": null})]);
        assert_eq!(renewals, 3);
    }

    #[test]
    fn a_request_gets_about_a_second_however_much_was_used_before() {
        assert_eq!([10, 990, 7050].map(|used| next_cpu_limit(Duration::from_millis(used))), [1, 2, 8]);
    }
}
