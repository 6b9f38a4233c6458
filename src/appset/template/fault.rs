//! What can go wrong inside one string of a template.

use crate::manifest::yaml::YamlError;

/// Why one string, or the patch, gave no result. Arguments are counted from 1.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("unknown option {0:?}; use missingkey=error, missingkey=zero, missingkey=invalid or missingkey=default")]
    UnknownOption(String),
    #[error("cannot start a thread for the template: {0}")]
    NoThread(std::io::Error),
    #[error("cannot read the template; check its syntax")]
    Unreadable,
    #[error("unbalanced template: each if, range, with, define and block needs exactly one {{{{ end }}}}")]
    Unbalanced,
    #[error("line {0}: function {1:?} not defined")]
    UnknownFunction(usize, String),
    #[error("line {0}: set, unset and merge can change only a variable; assign the map to one, and read it from there")]
    LostChange(usize),
    #[error("map has no entry for key {0:?}; add the parameter, or read it with dig")]
    MissingKey(String),
    /// What grew too large, the limit, and its unit.
    #[error("{0} passed the limit of {1} {2}")]
    Limit(&'static str, usize, &'static str),
    #[error("the template passed the limit of {else_ifs} `else if` or {blocks} `block` actions")]
    BranchLimit { else_ifs: usize, blocks: usize },
    #[error("the limit is {pattern_kib} KiB for a pattern and {text_kib} KiB for its text")]
    RegexLimit { pattern_kib: usize, text_kib: usize },
    #[error("error calling {0}: {1}")]
    Call(&'static str, Box<Self>),
    #[error("it takes at most {most} arguments, and got {got}")]
    TooManyArguments { most: usize, got: usize },
    /// An argument's number, and what is wrong with it.
    #[error("argument {0} {1}")]
    Argument(usize, String),
    /// Why a function cannot use its values, or the words of the interpreter, of a parser, or of a call to `fail`.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Yaml(#[from] YamlError),
    #[error("the rendered patch is not valid YAML: {0}")]
    PatchSyntax(YamlError),
    #[error("the rendered patch must be a map, with keys such as metadata and spec")]
    PatchNotMap,
    #[error("the rendered patch leaves no spec; give spec a field, or leave it out of the patch")]
    PatchDropsSpec,
    #[error("$patch must be replace or delete")]
    PatchStrategy,
    #[error("the directive {0} is not supported; use null or $patch")]
    PatchDirective(String),
}
