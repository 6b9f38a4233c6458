//! A running `ssh`, which is ended when it takes too long or is no longer read.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

const MAX_SILENCE: Duration = Duration::from_secs(60);
const MAX_TIME: Duration = Duration::from_secs(300);
const MAX_LOG_BYTES: u64 = 64 << 10;

/// Turns what `ssh` logged into a message.
pub type Explain = Box<dyn Fn(&str) -> String + Send>;

/// The server's output. Git's protocol marks its own ends, so an end of the stream is an error.
pub struct Session {
    child: Arc<Mutex<Child>>,
    input: ChildStdin,
    output: ChildStdout,
    room: u64,
    progress: SyncSender<()>,
    log: Option<JoinHandle<Vec<u8>>>,
    watchdog: JoinHandle<()>,
    explain: Explain,
    _files: TempDir,
}

impl Session {
    /// `files` are kept for as long as the program runs. At most `limit` bytes can be read.
    pub fn start(mut command: Command, files: TempDir, limit: u64, explain: Explain) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), mut errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let child = Arc::new(Mutex::new(child));
        let (progress, signs) = mpsc::sync_channel(1);
        let watched = child.clone();
        let watchdog = thread::Builder::new().spawn(move || watch(&watched, &signs))?;
        let log = thread::Builder::new().spawn(move || {
            let mut log = Vec::new();
            _ = errors.by_ref().take(MAX_LOG_BYTES).read_to_end(&mut log);
            _ = io::copy(&mut errors, &mut io::sink());
            log
        })?;
        Ok(Self { child, input, output, room: limit, progress, log: Some(log), watchdog, explain, _files: files })
    }

    /// Writes to the server.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes).map_err(|_| self.failure())
    }

    fn failure(&mut self) -> io::Error {
        // The log ends when the program does, which the watchdog sees to.
        let log = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
        if self.watchdog.is_finished() {
            let (silence, time) = (MAX_SILENCE.as_secs(), MAX_TIME.as_secs());
            return io::Error::other(format!("timed out: the server may be silent for {silence} s, and take {time} s"));
        }
        io::Error::other((self.explain)(&String::from_utf8_lossy(&log)))
    }
}

fn watch(child: &Mutex<Child>, signs: &Receiver<()>) {
    let began = Instant::now();
    while let Some(left) = MAX_TIME.checked_sub(began.elapsed()) {
        match signs.recv_timeout(left.min(MAX_SILENCE)) {
            Ok(()) => {}
            Err(RecvTimeoutError::Timeout) => break,
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
    _ = child.lock().kill();
}

impl Read for Session {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.output.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            return Err(self.failure());
        }
        _ = self.progress.try_send(());
        let too_much = || io::Error::other("the server's answer is over the size limit");
        self.room = self.room.checked_sub(count as u64).ok_or_else(too_much)?;
        Ok(count)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut child = self.child.lock();
        _ = child.kill();
        _ = child.wait();
    }
}
