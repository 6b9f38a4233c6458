//! The Jsonnet files of a folder.

mod imports;

use std::time::{Duration, Instant};

pub use imports::Stager;
use serde_json::value::RawValue;

use super::build::{Extent, Renderer, Variance};
use super::documents::check_count;
use super::workspace::Workspace;
use super::{Grant, Job, parse_output};
use crate::manifest::Object;
use crate::script::jsonnet::{self, MAX_CPU_SECONDS, MAX_MEMORY_MIB, Outcome, Program};
use crate::script::own_path;
use crate::source::{Result, SourceError};

/// After this long, no further file of the source is started.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: usize = 32_000_000;

struct File {
    /// As the folder knows it.
    path: String,
    /// Free of links.
    real: String,
    /// How many of the plain manifests' objects come before it.
    after: usize,
}

/// A folder of plain manifests and Jsonnet files.
struct Evaluator {
    program: Program,
    files: Vec<File>,
    plain: Vec<Object>,
}

/// Names the Jsonnet file that an error is about.
pub fn blame(error: SourceError, path: &str) -> SourceError {
    error.during(format!("Failed to evaluate jsonnet \"{path}\""))
}

impl Renderer for Evaluator {
    fn survey(&self, _: &Workspace, _: &Job) -> Result<Variance> {
        Ok(Variance::None)
    }

    fn render(&self, workspace: &Workspace, grant: &Grant, _: Extent) -> Result<Vec<Object>> {
        let (started, mut program) = (Instant::now(), self.program.clone());
        let (mut objects, mut taken, mut room) = (Vec::new(), 0, MAX_OUTPUT_BYTES);
        for File { path, real, after } in &self.files {
            objects.extend_from_slice(&self.plain[std::mem::replace(&mut taken, *after)..*after]);
            program.file.clone_from(real);
            let mut run = || {
                if started.elapsed() > MAX_TIME {
                    fail!("the source's Jsonnet files take over {MAX_TIME:?}; split the app");
                }
                let json = (workspace.tools.jsonnet)(&program, workspace, grant)?.map_err(SourceError::new)?;
                let too_much =
                    || SourceError::new(format!("Jsonnet may yield {MAX_OUTPUT_BYTES} bytes; split the app"));
                room = room.checked_sub(json.len()).ok_or_else(too_much)?;
                objects_in(&json)
            };
            objects.extend(run().map_err(|error| blame(error, path))?);
        }
        objects.extend_from_slice(&self.plain[taken..]);
        Ok(objects)
    }
}

/// Evaluates a file in a confined copy of this executable.
pub fn in_worker(program: &Program, workspace: &Workspace, grant: &Grant) -> Result<Outcome> {
    let garbled = |_| SourceError::new("a message to or from the Jsonnet worker is garbled");
    let request = workspace.write_private("program.json", &serde_json::to_vec(program).map_err(garbled)?)?;
    let mut command = workspace.command(own_path().to_str().unwrap_or("/proc/self/exe"));
    command.arg(jsonnet::COMMAND).arg(&request);
    let reply = workspace.run(command, workspace.tool_sandbox(&[]), grant).map_err(|error| {
        let limits = format!("{MAX_CPU_SECONDS} s of CPU time and {MAX_MEMORY_MIB} MiB of memory");
        SourceError::new(format!("it was stopped, and may have needed more than {limits}: {error}"))
    })?;
    serde_json::from_slice(&reply).map_err(garbled)
}

/// The items stay text, so that only one at a time becomes a tree.
fn objects_in(json: &str) -> Result<Vec<Object>> {
    let is_list = json.trim_start().starts_with('[');
    let items = if is_list { serde_json::from_str(json) } else { serde_json::from_str(json).map(|item| vec![item]) };
    let items: Vec<&RawValue> = items.map_err(|error| SourceError::new(format!("its result: {error}")))?;
    let mut objects = Vec::new();
    for (index, item) in items.iter().map(|item| item.get()).enumerate().filter(|(_, item)| *item != "null") {
        let position = format!("item {} of {}", index + 1, items.len());
        if !item.starts_with('{') {
            let remedy = "yield an object or a flat array of them";
            fail!("{position} is not an object; {remedy}");
        }
        objects.extend(parse_output("jsonnet", item.as_bytes()).map_err(|error| error.during(position))?);
        check_count(&objects)?;
    }
    Ok(objects)
}
