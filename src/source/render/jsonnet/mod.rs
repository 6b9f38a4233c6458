//! The Jsonnet files of a folder.

mod imports;

use std::sync::Arc;
use std::time::{Duration, Instant};

use imports::Collector;
use serde_json::value::RawValue;

use super::build::{Build, Extent, Renderer, Variance};
use super::documents::check_count;
use super::workspace::Workspace;
use super::{Grant, Job, Output, parse_output};
use crate::api::{Jsonnet, JsonnetVar, SourceType};
use crate::manifest::Object;
use crate::script::jsonnet::{self, MAX_CPU_SECONDS, MAX_MEMORY_MIB, Outcome, Program};
use crate::source::tree::{Tree, clean};
use crate::source::{Result, SourceError};

/// After this long, no further file of the source is started.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: usize = 32_000_000;

/// Copies the files of one source, which share their variables and the copies of their imports.
pub struct Stager<'a> {
    workspace: Workspace,
    collector: Collector<'a>,
    program: Program,
    files: Vec<File>,
}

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

impl<'a> Stager<'a> {
    pub fn new(tree: &'a Tree<'a>, folder: &str, options: &Jsonnet, job: &Job) -> Result<Self> {
        let workspace = Workspace::new(job)?;
        let mut collector = Collector::new(tree, search_path(folder, &options.libs)?);
        let expand = |variable: &JsonnetVar| JsonnetVar { value: job.expand(&variable.value), ..variable.clone() };
        let mut program = Program {
            root: workspace.root().to_owned(),
            ext_vars: options.ext_vars.iter().map(expand).collect(),
            tlas: options.tlas.iter().map(expand).collect(),
            ..Program::default()
        };
        for variable in program.ext_vars.iter().chain(&program.tlas).filter(|variable| variable.code) {
            collector.add_code(&variable.value, &workspace, &mut program.imports)?;
        }
        Ok(Self { workspace, collector, program, files: Vec::new() })
    }

    pub fn add(&mut self, path: &str, real: &str, after: usize) -> Result<()> {
        self.files.push(File { path: path.into(), real: real.into(), after });
        self.collector.add_file(real, &self.workspace, &mut self.program.imports)
    }

    pub fn finish(self, Output { objects: plain, warnings, .. }: Output) -> Build {
        let renderer = Box::new(Evaluator { program: self.program, files: self.files, plain });
        let workspace = Arc::new(self.workspace);
        Build { source_type: SourceType::Directory, workspace, needs: Vec::new(), renderer, warnings }
    }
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
                    let message = format!("the source's Jsonnet files take over {MAX_TIME:?}; split the app");
                    return Err(SourceError::new(message));
                }
                let json = (workspace.tools.jsonnet)(&program, workspace, grant)?
                    .map_err(|error| SourceError::new(error.to_string()))?;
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
    // The link in /proc still works after an upgrade has replaced the file.
    let executable = std::env::current_exe().ok().filter(|path| path.exists());
    let executable = executable.as_deref().and_then(|path| path.to_str()).unwrap_or("/proc/self/exe");
    let mut command = workspace.command(executable);
    command.arg(jsonnet::COMMAND).arg(&request);
    let reply = workspace.run(command, workspace.tool_sandbox(&[]), grant).map_err(|error| {
        let limits = format!("{MAX_CPU_SECONDS} s of CPU time and {MAX_MEMORY_MIB} MiB of memory");
        SourceError::new(format!("it was stopped, and may have needed more than {limits}: {error}"))
    })?;
    serde_json::from_slice(&reply).map_err(garbled)
}

/// As in Jsonnet's own tools, a later library wins over an earlier one.
fn search_path(folder: &str, libs: &[String]) -> Result<Vec<String>> {
    let outside = |lib| SourceError::new(format!("directory.jsonnet.libs: {lib} is outside the repository"));
    let libs = libs.iter().rev().map(|lib| clean(lib).ok_or_else(|| outside(lib)));
    libs.chain([Ok(folder.to_owned())]).collect()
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
            return Err(SourceError::new(format!("{position} is not an object; {remedy}")));
        }
        objects.extend(parse_output("jsonnet", item.as_bytes()).map_err(|error| error.during(position))?);
        check_count(&objects)?;
    }
    Ok(objects)
}
