//! The Jsonnet files of a folder.

mod imports;

use std::time::{Duration, Instant};

use imports::Collector;
use serde_json::Value;

use super::workspace::Workspace;
use super::{Job, parse_output};
use crate::api::{Jsonnet, JsonnetVar};
use crate::manifest::Object;
use crate::script::jsonnet::{self, MAX_CPU_SECONDS, MAX_MEMORY_MIB, Outcome, Program};
use crate::source::tree::{Tree, clean};
use crate::source::{Result, SourceError};

/// After this long, no further file of the source is started.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: usize = 32_000_000;

/// Evaluates the files of one source, which share their variables and the copies of their imports.
pub struct Evaluator<'a> {
    workspace: Workspace,
    collector: Collector<'a>,
    program: Program,
    started: Instant,
    runs: usize,
    output_bytes: usize,
}

impl<'a> Evaluator<'a> {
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
        Ok(Self { workspace, collector, program, started: Instant::now(), runs: 0, output_bytes: 0 })
    }

    /// The objects that a file yields. Its path is free of links.
    pub fn objects(&mut self, file: &str) -> Result<Vec<Object>> {
        if self.started.elapsed() > MAX_TIME {
            return Err(SourceError::new(format!("the source's Jsonnet files take over {MAX_TIME:?}; split the app")));
        }
        self.collector.add_file(file, &self.workspace, &mut self.program.imports)?;
        self.program.file = file.to_owned();
        self.runs += 1;
        // A test's executable cannot act as a worker.
        let outcome = if cfg!(test) { jsonnet::evaluate(&self.program) } else { self.evaluate_in_worker()? };
        let json = outcome.map_err(SourceError::new)?;
        self.output_bytes += json.len();
        if self.output_bytes > MAX_OUTPUT_BYTES {
            return Err(SourceError::new(format!("Jsonnet may yield {MAX_OUTPUT_BYTES} bytes; split the app")));
        }
        objects_in(&json)
    }

    fn evaluate_in_worker(&self) -> Result<Outcome> {
        let garbled = |_| SourceError::new("a message to or from the Jsonnet worker is garbled");
        let request = serde_json::to_vec(&self.program).map_err(garbled)?;
        let request = self.workspace.write_private(&format!("program-{}.json", self.runs), &request)?;
        // The link in /proc still works after an upgrade has replaced the file.
        let executable = std::env::current_exe().ok().filter(|path| path.exists());
        let executable = executable.as_deref().and_then(|path| path.to_str()).unwrap_or("/proc/self/exe");
        let mut command = self.workspace.command(executable);
        command.arg(jsonnet::COMMAND).arg(&request);
        let reply = self.workspace.run(command).map_err(|_| {
            let limits = format!("{MAX_CPU_SECONDS} s of CPU time and {MAX_MEMORY_MIB} MiB of memory");
            SourceError::new(format!("it was stopped, and may have needed more than {limits}"))
        })?;
        // Each request lists all imports so far, so many of them would fill the disk.
        _ = std::fs::remove_file(request);
        serde_json::from_slice(&reply).map_err(garbled)
    }
}

/// As in Jsonnet's own tools, a later library wins over an earlier one.
fn search_path(folder: &str, libs: &[String]) -> Result<Vec<String>> {
    let outside = |lib| SourceError::new(format!("directory.jsonnet.libs: {lib} is outside the repository"));
    let libs = libs.iter().rev().map(|lib| clean(lib).ok_or_else(|| outside(lib)));
    libs.chain([Ok(folder.to_owned())]).collect()
}

fn objects_in(json: &str) -> Result<Vec<Object>> {
    let value = serde_json::from_str(json).map_err(|error| SourceError::new(format!("its result: {error}")))?;
    let items = match value {
        Value::Array(items) => items,
        other => vec![other],
    };
    let mut objects = Vec::new();
    for (index, item) in items.iter().enumerate().filter(|(_, item)| !item.is_null()) {
        let place = format!("item {} of {}", index + 1, items.len());
        if !item.is_object() {
            return Err(SourceError::new(format!("{place} is not an object; yield an object or a flat array of them")));
        }
        objects.extend(parse_output("jsonnet", item.to_string().as_bytes()).map_err(|error| error.during(place))?);
    }
    Ok(objects)
}
