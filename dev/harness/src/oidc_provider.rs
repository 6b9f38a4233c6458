//! A real OpenID Connect provider on loopback: the Python package `oidc-provider-mock`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::process::{Process, Scratch, read_log, run};
use crate::tools::install;

const PROGRAM: &str = "oidc-provider-mock";
const VERSION: &str = "0.3.4";
/// The provider sets no upper limit, and cannot issue a code with Authlib 1.10.
const AUTHLIB: &str = "authlib==1.6.*";

/// It takes any client and secret. Its sign-in page has a button for each user, which posts the field `sub`.
pub struct OidcProvider {
    url: String,
    _process: Process,
    _folder: Scratch,
}

impl OidcProvider {
    /// Each of `users` is an object of claims, with `sub`.
    pub fn start(users: &[Value]) -> Result<Self> {
        let folder = Scratch::new("oidc")?;
        let log = folder.path().join("log");
        let mut command = Command::new(program()?);
        command.args(["--host", "127.0.0.1", "--port", "0", "--require-nonce", "true"]).env("NO_COLOR", "1");
        for user in users {
            command.arg("--user-claims").arg(user.to_string());
        }
        let mut process = Process::spawn(&mut command, log.clone())?;
        let url =
            process.wait_until(|| Some(read_log(&log).split_once("running on ")?.1.split_once(' ')?.0.to_owned()))?;
        Ok(Self { url, _process: process, _folder: folder })
    }

    /// The issuer.
    pub fn url(&self) -> &str {
        &self.url
    }
}

fn program() -> Result<PathBuf> {
    let title = format!("{PROGRAM}-{VERSION}");
    Ok(install(&title, &title, with_pip, |_| bail!("it is only published for pip; install python3-venv"))?
        .join(PROGRAM))
}

fn with_pip(prefix: &Path) -> Result<()> {
    // Its pages link to a style sheet on the internet, and a test's browser must stay on loopback.
    const SCRIPT: &str = r#"
        python3 -m venv "$1"
        "$1/bin/pip" install --quiet "$2" "$3"
        sed -i '/href="https:/d' "$1"/lib/python*/site-packages/oidc_provider_mock/templates/_base.html
    "#;
    run(
        Command::new("sh").args(["-ec", SCRIPT, "sh"]).arg(prefix).args([&format!("{PROGRAM}=={VERSION}"), AUTHLIB]),
        b"",
    )
    .map(drop)
}
