//! Collects the secrets among the files that a renderer was given, since its error may quote any of them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::KUSTOMIZATIONS;
use crate::manifest::secrets::Secrets;
use crate::manifest::yaml;

/// Bounds the work of a failed render, which is repeated at each poll.
const MAX_BYTES: u64 = 64 << 20;

struct Search<'a> {
    /// Free of links.
    top: &'a Path,
    bytes_left: u64,
    secrets: Secrets,
}

/// The secrets in all files under `top`.
pub fn in_files(top: &Path) -> Secrets {
    let mut search = Search { top, bytes_left: MAX_BYTES, secrets: Secrets::default() };
    search.folder(top, false);
    search.secrets
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path, holds_templates: bool) {
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.folder(&path, holds_templates || name == "templates"),
                Ok(kind) if kind.is_file() && may_hold_secrets(&name) => {
                    let text = self.read(&path);
                    if holds_templates {
                        // An action only names a value, and errors quote it to say where they are.
                        let lines: Vec<&str> = text.lines().filter(|line| !line.contains("{{")).collect();
                        self.secrets.scan(&lines.join("\n"));
                    } else {
                        self.secrets.search_text(&text);
                    }
                    if KUSTOMIZATIONS.contains(&name.as_str()) {
                        self.generators(folder, &yaml::parse(&text).unwrap_or_default());
                    }
                }
                _ => {}
            }
        }
    }

    /// The files of a `secretGenerator` are secret whatever is in them.
    fn generators(&mut self, folder: &Path, kustomization: &Value) {
        fn list(value: &Value) -> &[Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        for generator in list(&kustomization["secretGenerator"]) {
            let entries = |field: &str| list(&generator[field]).iter().filter_map(Value::as_str);
            for entry in entries("files") {
                let text = self.read(&folder.join(entry.split_once('=').map_or(entry, |(_, path)| path)));
                self.secrets.add(&text);
            }
            for entry in entries("envs").chain(entries("env")) {
                let text = self.read(&folder.join(entry));
                text.lines().filter(|line| !line.starts_with('#')).for_each(|line| self.secrets.add_assignment(line));
            }
        }
    }

    /// Empty if it is no file of the workspace, or too large.
    fn read(&mut self, path: &Path) -> String {
        let mut read = || {
            let path = path.canonicalize().ok().filter(|path| path.starts_with(self.top) && path.is_file())?;
            self.bytes_left = self.bytes_left.checked_sub(path.metadata().ok()?.len())?;
            fs::read(path).ok()
        };
        String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
    }
}

fn may_hold_secrets(name: &str) -> bool {
    ![".md", ".tgz", ".gz", ".png", ".jpg", ".schema.json"].iter().any(|ending| name.ends_with(ending))
}
