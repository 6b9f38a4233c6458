//! Evaluates one Jsonnet file, in a process of its own that the kernel keeps within limits.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jrsonnet_evaluator::error::ErrorKind;
use jrsonnet_evaluator::manifest::JsonFormat;
use jrsonnet_evaluator::stack::limit_stack_depth;
use jrsonnet_evaluator::tla::TlaArg;
use jrsonnet_evaluator::trace::{CompactFormat, PathResolver, TraceFormat};
use jrsonnet_evaluator::{AsPathLike, Error, IStr, ImportResolver, State, apply_tla};
use jrsonnet_gcmodule::Acyclic;
use jrsonnet_ir::{SourceFifo, SourceFile, SourcePath};
use jrsonnet_stdlib::ContextInitializer;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::ScriptError;
use crate::api::JsonnetVar;

/// The first argument with which the executable must call [`serve`]. The second is a file that holds a [`Program`].
pub const COMMAND: &str = "jsonnet-worker";
/// The CPU time that one file may take.
pub const MAX_CPU_SECONDS: u64 = 30;
/// The memory that one file may take.
pub const MAX_MEMORY_MIB: u64 = 96;
const MAX_CALL_DEPTH: usize = 1000;

/// By importing file and then by the import's text: the file that it means, or why there is none.
/// Code in variables imports under the empty name.
pub type Imports = BTreeMap<String, BTreeMap<String, Result<String, String>>>;

/// A file to evaluate. It can read nothing but the files that `imports` names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// The folder to which all other paths are relative.
    pub root: PathBuf,
    pub file: String,
    pub imports: Imports,
    pub ext_vars: Vec<JsonnetVar>,
    pub tlas: Vec<JsonnetVar>,
}

/// The program's value as JSON, or its error with the places that led to it.
pub type Outcome = Result<String, ScriptError>;

/// Runs as a worker, and prints an [`Outcome`] as JSON. Its limits bind the whole process.
pub fn serve() -> io::Result<()> {
    let limits = [(Resource::Data, MAX_MEMORY_MIB << 20), (Resource::Cpu, MAX_CPU_SECONDS), (Resource::Core, 0)];
    for (resource, wanted) in limits {
        let most = Some(getrlimit(resource).maximum.map_or(wanted, |hard| hard.min(wanted)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    let path = std::env::args_os().nth(2).ok_or_else(|| io::Error::other("the program's file is not named"))?;
    let program: Program = serde_json::from_slice(&fs::read(path)?)?;
    let mut output = io::stdout().lock();
    output.write_all(&serde_json::to_vec(&evaluate(&program))?)?;
    output.flush()
}

/// Evaluates in this process, with no limit on time or memory.
pub fn evaluate(program: &Program) -> Outcome {
    let library = ContextInitializer::new(PathResolver::Absolute);
    library.settings_mut().ext_vars.extend(arguments(&program.ext_vars));
    let mut builder = State::builder();
    builder.context_initializer(library);
    builder.import_resolver(Resolver { root: program.root.clone(), imports: program.imports.clone() });
    let state = builder.build();
    let _entered = state.enter();
    let _depth = limit_stack_depth(MAX_CALL_DEPTH);
    state
        .import_resolved(source_path(&program.file))
        .and_then(|value| apply_tla(&arguments(&program.tlas), value))
        .and_then(|value| value.manifest(JsonFormat::minify()))
        .map_err(|error| ScriptError::Failed(describe(&error)))
}

#[expect(clippy::mutable_key_type, reason = "the evaluator asks for this map")]
fn arguments(variables: &[JsonnetVar]) -> HashMap<IStr, TlaArg> {
    let argument = |JsonnetVar { value, code, .. }: &JsonnetVar| {
        if *code { TlaArg::InlineCode(value.clone()) } else { TlaArg::String(value.as_str().into()) }
    };
    variables.iter().map(|variable| (variable.name.as_str().into(), argument(variable))).collect()
}

fn describe(error: &Error) -> String {
    let trace = CompactFormat::default().format(error).unwrap_or_else(|_| error.error().to_string());
    let lines = trace.lines().take(6).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.collect::<Vec<_>>().join("; ")
}

fn source_path(file: &str) -> SourcePath {
    SourcePath::new(SourceFile::new(file.into()))
}

#[derive(Acyclic)]
struct Resolver {
    root: PathBuf,
    imports: Imports,
}

impl ImportResolver for Resolver {
    fn resolve_from(&self, from: &SourcePath, path: &dyn AsPathLike) -> Result<SourcePath, Error> {
        let importer = from.path().and_then(Path::to_str).unwrap_or_default();
        let text = path.as_path().to_owned().to_string();
        match self.imports.get(importer).and_then(|imports| imports.get(&text)) {
            Some(Ok(file)) => Ok(source_path(file)),
            Some(Err(why)) => Err(refusal(format!("cannot import {text}: {why}"))),
            None => Err(refusal(format!("cannot import {text}: write the path in plain quotes right after `import`"))),
        }
    }

    fn load_file_contents(&self, resolved: &SourcePath) -> Result<Vec<u8>, Error> {
        if let Some(code) = resolved.downcast_ref::<SourceFifo>() {
            return Ok(code.1.to_vec());
        }
        let file = resolved.path().ok_or_else(|| refusal(format!("{resolved} is not a file")))?;
        fs::read(self.root.join(file)).map_err(|error| refusal(format!("cannot read {resolved}: {error}")))
    }
}

fn refusal(message: String) -> Error {
    ErrorKind::ImportCallbackError(message).into()
}
