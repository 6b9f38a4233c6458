//! One tab of a headless Chromium, driven over the DevTools protocol. It opens no port.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use crate::process::{Process, Scratch, read_log, tail};
use crate::text;
use crate::tools::on_path;
use crate::wait::PATIENCE;

const LOG: &str = "chromium.log";

/// Chromium reads commands from descriptor 3 and answers on 4. `Command` can set only the first three.
const LAUNCHER: &str = r#"exec "$@" 3<&0 4>&0 0</dev/null"#;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--hide-scrollbars",
    "--lang=en-US",
    "--no-first-run",
    "--password-store=basic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/// The tab. What it reports between commands is taken in with the next one.
pub(super) struct Tab {
    socket: BufReader<UnixStream>,
    session: Option<String>,
    last_id: u64,
    pub problems: Vec<String>,
    pub requested_urls: Vec<String>,
    _process: Process,
    folder: Scratch,
}

impl Tab {
    pub fn start() -> Result<Self> {
        let folder = Scratch::new("browser")?;
        let (ours, theirs) = UnixStream::pair().context("making a socket for Chromium")?;
        ours.set_read_timeout(Some(PATIENCE))?;
        ours.set_write_timeout(Some(PATIENCE))?;
        let input = OwnedFd::from(theirs).into();
        let process = Process::spawn_with_input(&mut chromium(&folder)?, input, folder.path().join(LOG))?;
        let mut tab = Self {
            socket: BufReader::new(ours),
            session: None,
            last_id: 0,
            problems: Vec::new(),
            requested_urls: Vec::new(),
            _process: process,
            folder,
        };
        tab.attach().context("starting Chromium")?;
        Ok(tab)
    }

    /// Sends a command and waits for its result.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        match self.exchange(method, params) {
            Ok(reply) if reply["error"].is_object() => bail!("{method}: {}", text(&reply["error"]["message"])),
            Ok(mut reply) => Ok(reply["result"].take()),
            Err(error) => {
                let log = tail(read_log(&self.folder.path().join(LOG)).lines());
                Err(anyhow!("Chromium did not answer {method}: {error:#}. Its log ends:\n{log}"))
            }
        }
    }

    fn attach(&mut self) -> Result<()> {
        let target = self.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let attached = self.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}))?;
        self.session = Some(text(&attached["sessionId"]).to_owned());
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"] {
            self.call(method, json!({}))?;
        }
        self.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).map(drop)
    }

    fn exchange(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        loop {
            let message = self.receive()?;
            if message["id"] == id {
                return Ok(message);
            }
            self.note(text(&message["method"]), &message["params"])?;
        }
    }

    fn send(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(session);
        }
        self.socket.get_mut().write_all(format!("{command}\0").as_bytes())?;
        Ok(self.last_id)
    }

    fn receive(&mut self) -> Result<Value> {
        let mut message = Vec::new();
        self.socket.read_until(0, &mut message).with_context(|| format!("waiting up to {} s", PATIENCE.as_secs()))?;
        ensure!(message.pop() == Some(0), "it has ended");
        Ok(serde_json::from_slice(&message)?)
    }

    fn note(&mut self, event: &str, about: &Value) -> Result<()> {
        match event {
            "Network.requestWillBeSent" => self.requested_urls.push(text(&about["request"]["url"]).to_owned()),
            "Runtime.exceptionThrown" => self.problems.push(exception(&about["exceptionDetails"])),
            "Runtime.consoleAPICalled" if about["type"] == "error" => {
                self.problems.push(format!("console.error: {}", about["args"]));
            }
            // A page may well expect an answer such as 401.
            "Log.entryAdded" if about["entry"]["level"] == "error" && about["entry"]["source"] != "network" => {
                self.problems.push(text(&about["entry"]["text"]).to_owned());
            }
            "Page.javascriptDialogOpening" => {
                self.problems.push(format!("a dialog opened: {}", text(&about["message"])));
                // The page stands still until it is closed.
                self.send("Page.handleJavaScriptDialog", json!({"accept": false}))?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// The protocol's `ExceptionDetails`, in words.
pub(super) fn exception(details: &Value) -> String {
    let thrown = &details["exception"];
    let what = thrown["description"].as_str().map_or_else(|| thrown["value"].to_string(), String::from);
    format!("{} {what}", text(&details["text"]))
}

/// A Chromium that keeps all its files in `folder`.
fn chromium(folder: &Scratch) -> Result<Command> {
    let program = on_path("chromium").context("chromium is not on PATH; install Debian's package of that name")?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCHER, "sh"]).arg(program).args(FLAGS);
    command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // As root, it does not start with its sandbox.
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.envs(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"].map(|name| (name, folder.path())));
    Ok(command)
}
