//! Why a generator yields no Applications.

use super::template::TemplateError;
use crate::manifest::yaml::YamlError;
use crate::settings::SelectorError;

/// What is wrong with a generator, with what it read, or with an Application made from it.
#[derive(Debug, thiserror::Error)]
pub enum GeneratorError {
    /// The field, file or child generator in which the error lies.
    #[error("{0}: {1}")]
    At(String, Box<Self>),
    #[error("expected exactly one generator, such as list or git; for all clusters, write `clusters: {{}}`")]
    NotOneKind,
    #[error(
        "Skiff does not support this generator; use list, git, clusters, pullRequest, scmProvider, matrix or merge"
    )]
    Unsupported,
    #[error("Skiff does not support the provider {0}; use github, gitlab or gitea")]
    UnsupportedProvider(&'static str),
    #[error("expected exactly one of github, gitlab and gitea")]
    NotOneProvider,
    #[error("{0} is missing or empty; set it")]
    EmptyField(&'static str),
    #[error("set api to the forge's http or https URL, without a login")]
    ApiUrl,
    #[error("includeSharedProjects: false needs the group's path; write it in place of the number")]
    GroupByNumber,
    #[error("Skiff does not support labelMatch on Gitea; use repositoryMatch or pathsExist")]
    GiteaLabels,
    #[error("the forge names no default branch for {0}; set one there")]
    NoDefaultBranch(String),
    #[error("matrix and merge may be nested one level deep only")]
    TooDeep,
    #[error("expected a map of settings")]
    SettingsNotMap,
    /// The settings of a generator, or a rendered Application, do not fit their type.
    #[error(transparent)]
    Shape(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("selector: {0}")]
    Selector(#[from] SelectorError),
    #[error("elements[{index}].{key} is not a string; quote it, or set goTemplate: true")]
    ElementNotText { index: usize, key: String },
    #[error("set directories or files")]
    NoPaths,
    #[error("the pattern {0} is malformed; close each [ and follow each \\ with a character")]
    MalformedPattern(String),
    #[error("expected a map, or a list of maps; fix the file, or exclude it")]
    FileNotMap,
    #[error("expected exactly two generators, found {0}")]
    MatrixSize(usize),
    #[error("found duplicate key {0} with different value; rename it, or set pathParamPrefix")]
    MatrixClash(String),
    #[error("expected two or more generators, and at least one of mergeKeys")]
    MergeSize,
    #[error("generators[{child}]: several sets of parameters have {key}; add to mergeKeys")]
    MergeKeyRepeats { child: usize, key: String },
    #[error(transparent)]
    Yaml(#[from] YamlError),
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error("an Application has no field spec{0}; check its spelling and indentation")]
    UnknownField(String),
    #[error("it yields more than the limit of {0} sets of parameters")]
    TooManySets(usize),
    #[error("the set generates more than the limit of {0} MiB; split it into several")]
    TooLarge(usize),
}

impl GeneratorError {
    /// The same error, with the field, file or generator that it was found in.
    pub fn at(self, location: impl Into<String>) -> Self {
        Self::At(location.into(), Box::new(self))
    }
}
