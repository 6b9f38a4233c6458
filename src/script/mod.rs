//! Runs users' Lua health checks and jq path expressions in child processes.
//!
//! Neither interpreter can be stopped from inside: a backtracking Lua pattern ignores hooks, and deep recursion in jq
//! aborts the process. A worker can be, and it has no environment and can open no file.

mod jq;
pub mod jsonnet;
mod lua;
mod pool;
mod process;
mod worker;

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::json::Path;
use pool::Pool;
pub use process::own_path;
pub use worker::serve;

/// The first argument with which the executable must call [`serve`].
pub const WORKER_COMMAND: &str = "script-worker";

/// The most that a request to a worker, or its reply, may take.
const MAX_MESSAGE_MIB: usize = 8;

/// What a health script returned. A field that it left out is empty; the status may be any text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LuaHealth {
    pub status: String,
    pub message: String,
}

/// Why a script gave no answer. The caller says which script it was, and on which object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum ScriptError {
    /// It does not compile, whatever the object.
    #[error("{0}")]
    Invalid(String),
    /// It raised an error on this object, or returned the wrong type.
    #[error("{0}")]
    Failed(String),
    /// It took too much time or memory.
    #[error("{0}")]
    Limit(String),
    /// No worker answered. That says nothing about the script, so trying again may help.
    #[error("{0}")]
    Unavailable(String),
}

/// One line of JSON to a worker, which answers with one line that holds a `Result<_, ScriptError>`.
#[derive(Serialize, Deserialize)]
struct Request<'a> {
    task: Task,
    source: Cow<'a, str>,
    /// JSON, as text: line breaks in it are then escaped.
    object: Cow<'a, str>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Task {
    Health { open_libs: bool },
    JqPaths,
    JqCheck,
}

/// Runs scripts on a few workers, which start on demand and end when idle.
pub struct Scripts {
    pool: Pool,
}

impl Default for Scripts {
    fn default() -> Self {
        Self::new()
    }
}

impl Scripts {
    /// Starts no process.
    pub fn new() -> Self {
        Self { pool: Pool::new(process::own_executable) }
    }

    /// Runs a Lua health check on an object.
    ///
    /// `None` is what Argo CD reads as no health: nil, an empty table, a list, or a field that is not a string.
    pub async fn health(
        &self,
        script: &str,
        open_libs: bool,
        object_json: &str,
    ) -> Result<Option<LuaHealth>, ScriptError> {
        self.run(Task::Health { open_libs }, script, object_json).await
    }

    /// The fields and items that `del(expression)` would remove from an object. Each path leads to a value.
    pub async fn jq_paths(&self, expression: &str, object: &Value) -> Result<Vec<Path>, ScriptError> {
        self.run(Task::JqPaths, expression, &object.to_string()).await
    }

    /// Compiles a jq expression without running it.
    pub async fn check_jq(&self, expression: &str) -> Result<(), ScriptError> {
        self.run(Task::JqCheck, expression, "null").await
    }

    async fn run<T: DeserializeOwned>(&self, task: Task, source: &str, object: &str) -> Result<T, ScriptError> {
        let garbled = |_: serde_json::Error| ScriptError::Unavailable("the script worker's reply is garbled".into());
        let request = Request { task, source: source.into(), object: object.into() };
        let mut line = serde_json::to_vec(&request)
            .map_err(|error| ScriptError::Unavailable(format!("cannot encode the script for its worker: {error}")))?;
        if line.len() > MAX_MESSAGE_MIB << 20 {
            return Err(ScriptError::Limit(format!("the script and the object take more than {MAX_MESSAGE_MIB} MiB")));
        }
        line.push(b'\n');
        let reply = self.pool.ask(source, &line).await?;
        serde_json::from_slice::<Result<T, ScriptError>>(&reply).map_err(garbled)?
    }
}

#[cfg(test)]
mod tests {
    use super::process::shell;
    use super::*;

    #[tokio::test]
    async fn a_reply_becomes_the_result_or_the_error() {
        let replies =
            || shell(r#"for reply in '{"Ok":null}' '{"Err":{"Invalid":"no"}}' '?'; do read -r _; echo "$reply"; done"#);
        let scripts = Scripts { pool: Pool::new(replies) };
        assert_eq!(scripts.check_jq(".a").await, Ok(()));
        assert_eq!(scripts.check_jq(".a").await, Err(ScriptError::Invalid("no".into())));
        assert!(matches!(scripts.check_jq(".a").await, Err(ScriptError::Unavailable(_))));
    }

    #[tokio::test]
    async fn an_oversized_request_reaches_no_worker() {
        let scripts = Scripts { pool: Pool::new(|| shell("exit 1")) };
        let refused = scripts.health("return nil", false, &" ".repeat(MAX_MESSAGE_MIB << 20)).await;
        assert!(matches!(refused, Err(ScriptError::Limit(_))));
    }
}
