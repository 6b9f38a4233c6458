//! Reads charts and their values for what a render of them can depend on: chance, the time and the cluster's APIs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use super::schemas;
use crate::base::Digest;
use crate::source::platform::Apis;
use crate::source::render::Variance;
use crate::source::render::sandbox::Network;
use crate::source::{Result, SourceError};

const BY_CHANCE: [&str; 5] = ["uuidv4", "shuffle", "htpasswd", "bcrypt", "encryptAES"];
pub const MAX_UNPACKED_BYTES: u64 = 200_000_000;
const MAX_FILE_BYTES: u64 = 30_000_000;
pub const MAX_NESTING: usize = 8;
/// Past this many words that may name an API group, every group counts.
const MAX_WORDS: usize = 5000;

/// What was found so far.
#[derive(Default)]
pub struct Survey {
    pub variance: Variance,
    /// Helm itself downloads what a values schema refers to.
    pub network: Network,
    skips_schemas: bool,
    asks_for_apis: bool,
    /// The list of APIs is used other than by `Has`.
    reads_all_apis: bool,
    words: BTreeSet<u32>,
}

impl Survey {
    /// Of all files in the folder, those in packed charts too. Unless Helm skips schemas, it refuses one that refers
    /// to a local file.
    pub fn of(folder: &Path, skips_schemas: bool) -> Result<Self> {
        let mut survey = Self { skips_schemas, ..Self::default() };
        survey.folder(folder, Path::new("")).map_err(SourceError::new)?;
        Ok(survey)
    }

    pub fn apis(&self) -> Apis {
        match self.asks_for_apis {
            _ if self.reads_all_apis => Apis::All,
            true if self.words.len() > MAX_WORDS => Apis::All,
            true => Apis::Named(self.words.clone()),
            false => Apis::None,
        }
    }

    fn folder(&mut self, root: &Path, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(root.join(folder))? {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            if kind.is_dir() {
                self.folder(root, &path)?;
            } else if kind.is_file() {
                self.file(&path, &mut File::open(entry.path())?, 0)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, content: &mut dyn Read, nesting: usize) -> io::Result<()> {
        let is_in = |folder: &str| path.iter().any(|name| name == folder);
        let is_right_in = |folder: &str| path.parent().is_some_and(|it| it.ends_with(folder));
        let has_extension = |extension: &str| path.extension().is_some_and(|it| it == extension);
        if has_extension("tgz") && is_right_in("charts") {
            if nesting >= MAX_NESTING {
                return Err(io::Error::other(format!("charts are packed more than {MAX_NESTING} deep")));
            }
            for entry in tar::Archive::new(GzDecoder::new(content).take(MAX_UNPACKED_BYTES)).entries()? {
                let mut entry = entry?;
                let path = entry.path()?.into_owned();
                self.file(&path, &mut entry, nesting + 1)?;
            }
        } else if path.ends_with(schemas::NAME) {
            if !self.skips_schemas {
                self.network = self.network.max(schemas::confine(content)?);
            }
        } else if is_in("templates") || !(is_right_in("crds") || has_extension("md")) {
            // Values and other files count too: `tpl` runs them as templates.
            let mut bytes = Vec::new();
            content.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            self.text(&String::from_utf8_lossy(&bytes));
        }
        Ok(())
    }

    pub fn text(&mut self, text: &str) {
        let actions = text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
        for action in actions.filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*")) {
            action.split('"').step_by(2).for_each(|code| self.code(code));
        }
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".-%".contains(byte);
        for word in text.as_bytes().split(|byte| !is_in_word(byte)) {
            if word.contains(&b'.') && self.words.len() <= MAX_WORDS {
                let word = str::from_utf8(word).unwrap_or_default();
                // A format such as `%s.example.com` names the end of a group.
                let word = word.rfind('%').map_or(word, |at| word[at..].trim_start_matches(|c| c != '.'));
                let is_name = !word.contains(|c: char| c.is_ascii_uppercase()) && word.ends_with(char::is_lowercase);
                self.words.extend(is_name.then(|| Digest::of(word).short()));
            }
        }
    }

    fn code(&mut self, code: &str) {
        for word in code.split(|c: char| c.is_whitespace() || "()|=,".contains(c)) {
            let follows = |start: &str| word.strip_prefix(start).is_some_and(|it| it.starts_with(char::is_uppercase));
            if matches!(word, "now" | "ago") {
                self.variance = Variance::Time;
            } else if BY_CHANCE.contains(&word) || follows("rand") || follows("gen") {
                self.variance = self.variance.max(Variance::Chance);
            }
            self.asks_for_apis |= word.ends_with("APIVersions.Has");
            self.reads_all_apis |= word.ends_with(".APIVersions");
        }
        // Passing it on in a `dict` is common, and whoever takes it must name `APIVersions`.
        self.reads_all_apis |= code.contains("Capabilities") && ["toYaml", "toJson"].iter().any(|it| code.contains(it));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(text: &str) -> Survey {
        let mut survey = Survey::default();
        survey.text(text);
        survey
    }

    #[test]
    fn only_calls_make_a_chart_vary() {
        for (text, variance) in [
            (r#"now {{ .Values.randomize }} {{- /* now */}} {{ print "a now" }} {{ generate }}"#, Variance::None),
            (r#"{{ $old := (lookup "v1" "Secret" "" "") }} {{randAlphaNum 8}}"#, Variance::Chance),
            (r#"{{ genCA "a" 1 }} {{ now | date "2006" }} {{ uuidv4 }}"#, Variance::Time),
        ] {
            assert_eq!(survey(text).variance, variance, "{text}");
        }
    }

    #[test]
    fn a_chart_depends_on_the_groups_that_it_names_if_it_asks_at_all() {
        let named = |words: &[&str]| Apis::Named(words.iter().map(|it| Digest::of(*it).short()).collect());
        for (text, apis) in [
            ("apiVersion: a.example.com/v1 {{ .Capabilities.KubeVersion }}", Apis::None),
            (r#"{{ if $.Capabilities.APIVersions.Has "a.example.com/v1" }}"#, named(&["a.example.com"])),
            (r#"{{ .Capabilities.APIVersions.Has (printf "%s.example.com/v1" $x) }}"#, named(&[".example.com"])),
            ("{{ range .Capabilities.APIVersions }}", Apis::All),
            ("{{ toJson .Capabilities }}", Apis::All),
        ] {
            assert!(survey(text).apis() == apis, "{text}");
        }
    }
}
