//! Answers a chart's `lookup` from data, since Helm is given no cluster.
//!
//! The calls in the chart's private copy are redirected to a template that holds the answers. One that has no answer
//! yet fails the render with its question, and whoever asked for the render may add the answer and ask again.

mod calls;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::survey::{MAX_NESTING, MAX_UNPACKED_BYTES};
use crate::source::error::Lookup;
use crate::source::request::Answers;
use crate::source::{Result, SourceError};

const STAND_INS: &str = include_str!("stand_ins.tpl");

/// Makes the chart in this folder, and its dependencies, look up in `answers`.
pub fn install(chart: &Path, answers: &Answers) -> Result<()> {
    let install = || {
        redirect_folder(chart, Path::new(""))?;
        fs::create_dir_all(chart.join("templates"))?;
        fs::write(chart.join("templates/_skiff.tpl"), format!("{STAND_INS}{}", answer_template(answers)))
    };
    install().map_err(|error| SourceError::new(format!("preparing the chart for HelmLookup: {error}")))
}

/// If the chart asks a question with this error, one that holds the question and none of Helm's words.
pub fn with_question(error: SourceError) -> SourceError {
    let Some(lookup) = question_in(&error.to_string()) else { return error };
    let mut error = SourceError::new("a lookup of the chart has no answer");
    error.unanswered = Some(Box::new(lookup));
    error
}

fn question_in(message: &str) -> Option<Lookup> {
    let (question, _) = message.split_once("skiff-lookup<")?.1.split_once('>')?;
    let words = question.split(',').map(|word| String::from_utf8(BASE64_STANDARD.decode(word).ok()?).ok());
    words.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// All data is in base64, so that nothing from the cluster is run as a template.
fn answer_template(answers: &Answers) -> String {
    let mut template = String::from(r#"{{ define "skiff.answer" }}"#);
    for (lookup, answer) in answers {
        let question = lookup.each_ref().map(|word| BASE64_STANDARD.encode(word)).join(",");
        // The line break keeps an empty answer apart from none.
        let answer = BASE64_STANDARD.encode(toml_fields(answer).join("\n") + "\n");
        template += &format!(r#"{{{{ if eq . "{question}" }}}}{answer}{{{{ end }}}}"#);
    }
    template + "{{ end }}"
}

/// Helm reads every number in JSON or YAML as a float. Only TOML keeps integers, as the real `lookup` does.
fn toml_fields(map: &Value) -> Vec<String> {
    let fields = map.as_object().into_iter().flatten();
    fields.filter_map(|(key, value)| Some(format!("{}={}", toml(&key.as_str().into())?, toml(value)?))).collect()
}

fn toml(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Array(items) => format!("[{}]", items.iter().filter_map(toml).collect::<Vec<_>>().join(",")),
        Value::Object(_) => format!("{{{}}}", toml_fields(value).join(",")),
        scalar => scalar.to_string().replace('\x7f', "\\u007f"),
    })
}

/// What a file is to Helm.
enum Role {
    Template,
    PackedChart,
    Other,
}

impl Role {
    /// By its path in a chart.
    fn of(path: &Path) -> Self {
        let path = path.to_string_lossy();
        let names: Vec<&str> = path.split('/').collect();
        let mut names = names.as_slice();
        loop {
            match names {
                ["templates", _, ..] => return Self::Template,
                ["charts", name] if name.ends_with(".tgz") => return Self::PackedChart,
                ["charts", _, inner @ ..] => names = inner,
                _ => return Self::Other,
            }
        }
    }
}

fn redirect_folder(chart: &Path, folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(chart.join(folder))? {
        let entry = entry?;
        let (path, file) = (folder.join(entry.file_name()), entry.path());
        if entry.file_type()?.is_dir() {
            redirect_folder(chart, &path)?;
            continue;
        }
        let redirected = match Role::of(&path) {
            Role::Template => calls::redirect(&fs::read(&file)?),
            Role::PackedChart => redirect_archive(&mut File::open(&file)?, 1)?,
            Role::Other => continue,
        };
        // A download may be a link to a file of the cache, which must stay as it is.
        fs::remove_file(&file)?;
        fs::write(&file, redirected)?;
    }
    Ok(())
}

fn redirect_archive(packed: &mut dyn Read, nesting: usize) -> io::Result<Vec<u8>> {
    if nesting > MAX_NESTING {
        return Err(io::Error::other(format!("charts are packed more than {MAX_NESTING} deep")));
    }
    let mut repacked = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for entry in tar::Archive::new(GzDecoder::new(packed).take(MAX_UNPACKED_BYTES)).entries()? {
        let mut entry = entry?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let (path, mut header) = (entry.path()?.into_owned(), tar::Header::new_gnu());
        header.set_mode(0o644);
        let redirected = match Role::of(&path.iter().skip(1).collect::<std::path::PathBuf>()) {
            Role::Template => {
                let mut template = Vec::new();
                entry.read_to_end(&mut template)?;
                calls::redirect(&template)
            }
            Role::PackedChart => redirect_archive(&mut entry, nesting + 1)?,
            Role::Other => {
                header.set_size(entry.size());
                repacked.append_data(&mut header, path, entry)?;
                continue;
            }
        };
        header.set_size(redirected.len() as u64);
        repacked.append_data(&mut header, path, redirected.as_slice())?;
    }
    repacked.into_inner()?.finish()
}
