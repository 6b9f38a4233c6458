//! A real Gitea on loopback, and what people do on it.

use std::net::TcpListener;
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use ureq::Agent;

use crate::process::{Process, Scratch, run};
use crate::tools::find_extra;
use crate::{Repo, eventually, items, must, text, unique_name};

const OWNER: &str = "owner";
/// Has no right to the owner's repositories but to read the public ones.
const STRANGER: &str = "stranger";
const PASSWORD: &str = "throwaway-password";

/// Tests in a container often run as root, which Gitea accepts only with the first line.
/// The cheap password hash keeps requests quick.
const SETTINGS: &str = "\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
";

/// A Gitea with SQLite that makes no outside request. Dropping it stops it.
pub struct Gitea {
    client: Client,
    _process: Process,
    _folder: Scratch,
}

impl Gitea {
    /// The account for Skiff. It may write to every repository.
    pub const BOT: &'static str = "bot";

    /// Starts it with its accounts, and waits until it answers.
    pub fn start() -> Result<Self> {
        let (program, folder) = (find_extra("gitea")?, Scratch::new("gitea")?);
        // Gitea cannot pick a port by itself. This one is held until the server is about to take it.
        let reserved = TcpListener::bind("127.0.0.1:0").context("finding a free port")?;
        let address = reserved.local_addr()?;
        let settings = folder.write("app.ini", SETTINGS.replace("{port}", &address.port().to_string()))?;
        let gitea = || {
            let mut command = Command::new(&program);
            command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", folder.path());
            command.current_dir(folder.path()).arg("--work-path").arg(folder.path()).arg("--config").arg(&settings);
            command
        };
        run(gitea().arg("migrate"), b"")?;
        for user in [OWNER, Self::BOT, STRANGER] {
            let account = ["--username", user, "--password", PASSWORD, "--must-change-password=false"];
            run(gitea().args(["admin", "user", "create", &format!("--email={user}@example.com")]).args(account), b"")?;
        }
        drop(reserved);
        let mut process = Process::spawn(gitea().arg("web"), folder.path().join("gitea.log"))?;
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let client = Client { address: address.to_string(), agent };
        process.wait_until(|| client.send(OWNER, "GET", "/version", &Value::Null).is_ok_and(|it| it.0 == 200))?;
        Ok(Self { client, _process: process, _folder: folder })
    }

    /// A new token of [`BOT`](Self::BOT), with scopes such as `write:issue`.
    #[track_caller]
    pub fn token(&self, scopes: &[&str]) -> String {
        let request = json!({"name": unique_name("token"), "scopes": scopes});
        text(&self.client.post(Self::BOT, &format!("/users/{}/tokens", Self::BOT), &request)["sha1"]).to_owned()
    }

    /// Makes an empty repository, whose default branch is `main`.
    #[track_caller]
    pub fn repository(&self, is_public: bool) -> GiteaRepo {
        let repo = GiteaRepo { client: self.client.clone(), name: unique_name("repo") };
        let request = json!({"name": repo.name, "private": !is_public, "default_branch": "main"});
        self.client.post(OWNER, "/user/repos", &request);
        let collaborator = repo.path(&format!("collaborators/{}", Self::BOT));
        must(self.client.accepted(OWNER, "PUT", &collaborator, &json!({"permission": "write"})));
        repo
    }
}

/// A repository on a [`Gitea`], as its owner uses it.
pub struct GiteaRepo {
    client: Client,
    name: String,
}

impl GiteaRepo {
    /// Its `owner/name`.
    pub fn full_name(&self) -> String {
        format!("{OWNER}/{}", self.name)
    }

    /// Its URL for Git, without a login.
    pub fn url(&self) -> String {
        format!("http://{}/{OWNER}/{}.git", self.client.address, self.name)
    }

    /// Pushes a branch of `local`, or all that a refspec names.
    #[track_caller]
    pub fn push(&self, local: &Repo, branch: &str) {
        local.git(&["push", "--quiet", &self.remote_of(OWNER), branch]);
    }

    /// Pushes a branch of `local`, opens a pull request into `main`, and returns its number.
    #[track_caller]
    pub fn open_pull(&self, local: &Repo, branch: &str) -> u64 {
        self.open_pull_into(local, branch, "main")
    }

    /// As [`Self::open_pull`], into another branch that has been pushed.
    #[track_caller]
    pub fn open_pull_into(&self, local: &Repo, branch: &str, base: &str) -> u64 {
        self.push(local, branch);
        self.open_as(OWNER, branch, base)
    }

    /// Likewise, from a stranger's new fork. The repository must be public.
    #[track_caller]
    pub fn open_pull_from_fork(&self, local: &Repo, branch: &str) -> u64 {
        self.client.post(STRANGER, &self.path("forks"), &json!({}));
        local.git(&["push", "--quiet", &self.remote_of(STRANGER), branch]);
        self.open_as(STRANGER, &format!("{STRANGER}:{branch}"), "main")
    }

    /// Closes a pull request without merging it.
    #[track_caller]
    pub fn close(&self, number: u64) {
        must(self.client.accepted(OWNER, "PATCH", &self.path(&format!("pulls/{number}")), &json!({"state": "closed"})));
    }

    /// Merges a pull request, brings `main` of `local` up to date, and returns the merge commit's SHA.
    #[track_caller]
    pub fn merge(&self, local: &Repo, number: u64) -> String {
        let path = self.path(&format!("pulls/{number}/merge"));
        eventually("Gitea merges the pull request", || {
            let (code, reply) = must(self.client.send(OWNER, "POST", &path, &json!({"Do": "merge"})));
            // Gitea answers 405 while it looks for conflicts.
            assert!(matches!(code, 200 | 405), "POST {path} got {code}: {reply}");
            code == 200
        });
        local.branch("main");
        local.git(&["pull", "--quiet", "--ff-only", &self.remote_of(OWNER), "main"]);
        local.git(&["rev-parse", "HEAD"])
    }

    /// Every status of this context that was put on a commit, oldest first. Gitea calls the state `status`.
    #[track_caller]
    pub fn statuses(&self, sha: &str, context: &str) -> Vec<Value> {
        let mut statuses = self.list(&format!("commits/{sha}/statuses?limit=50"));
        statuses.retain(|status| status["context"] == context);
        statuses.sort_by_key(|status| status["id"].as_u64());
        statuses
    }

    /// The comments on a pull request, oldest first.
    #[track_caller]
    pub fn comments(&self, number: u64) -> Vec<Value> {
        self.list(&format!("issues/{number}/comments"))
    }

    #[track_caller]
    fn open_as(&self, user: &str, head: &str, base: &str) -> u64 {
        let request = json!({"title": format!("Merge {head}"), "head": head, "base": base});
        let path = self.path("pulls");
        eventually("Gitea opens the pull request", || {
            let (code, reply) = must(self.client.send(user, "POST", &path, &request));
            // Gitea takes a repository for empty until a moment after its first push.
            assert!(matches!(code, 201 | 404), "POST {path} got {code}: {reply}");
            reply["number"].as_u64()
        })
    }

    #[track_caller]
    fn list(&self, rest: &str) -> Vec<Value> {
        items(&must(self.client.accepted(OWNER, "GET", &self.path(rest), &Value::Null))).to_vec()
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{OWNER}/{}/{rest}", self.name)
    }

    fn remote_of(&self, user: &str) -> String {
        format!("http://{user}:{PASSWORD}@{}/{user}/{}.git", self.client.address, self.name)
    }
}

#[derive(Clone)]
struct Client {
    address: String,
    agent: Agent,
}

impl Client {
    #[track_caller]
    fn post(&self, user: &str, path: &str, body: &Value) -> Value {
        must(self.accepted(user, "POST", path, body))
    }

    fn accepted(&self, user: &str, method: &str, path: &str, body: &Value) -> Result<Value> {
        let (code, reply) = self.send(user, method, path, body)?;
        ensure!(code < 300, "Gitea answered {method} {path} with {code}: {reply}");
        Ok(reply)
    }

    /// A null `body` is not sent.
    fn send(&self, user: &str, method: &str, path: &str, body: &Value) -> Result<(u16, Value)> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{}/api/v1{path}", self.address))
            .header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{PASSWORD}"))))
            .header("Content-Type", "application/json");
        let response = match body {
            Value::Null => self.agent.run(request.body(())?),
            body => self.agent.run(request.body(body.to_string())?),
        };
        let response = response.with_context(|| format!("sending {method} {path} to Gitea"))?;
        let code = response.status().as_u16();
        let content = io::read_to_string(response.into_body().into_reader())?;
        Ok((code, serde_json::from_str(&content).unwrap_or_else(|_| content.as_str().into())))
    }
}
