//! Spots the template functions that work differently here than under `helm install`.

use std::path::Path;
use std::{fs, io};

use crate::source::{Result, SourceError};

const VARYING: [&str; 7] = ["now", "ago", "uuidv4", "shuffle", "htpasswd", "bcrypt", "encryptAES"];

/// What a chart's templates call.
#[derive(Default)]
pub struct Calls {
    pub lookup: bool,
    /// Two renders may differ. A packed dependency is not opened, so it always counts.
    pub may_vary: bool,
}

/// Reads the templates of the chart in `folder` and of its subcharts.
pub fn called_in(folder: &Path) -> Result<Calls> {
    scan(folder).map_err(|error| SourceError::new(format!("reading the chart's templates: {error}")))
}

fn scan(chart: &Path) -> io::Result<Calls> {
    let (mut calls, mut open) = (Calls::default(), vec![(chart.to_owned(), false)]);
    while let Some((folder, holds_templates)) = open.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            if entry.file_type()?.is_dir() {
                open.push((path, holds_templates || entry.file_name() == "templates"));
            } else if path.extension().is_some_and(|extension| extension == "tgz") {
                calls.may_vary = true;
            } else if holds_templates {
                calls.note(&String::from_utf8_lossy(&fs::read(path)?));
            }
        }
    }
    Ok(calls)
}

impl Calls {
    fn note(&mut self, template: &str) {
        let actions = template.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
        let code = actions.filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*"));
        let unquoted = code.flat_map(|action| action.split('"').step_by(2));
        for word in unquoted.flat_map(|text| text.split(|c: char| c.is_whitespace() || "()|=".contains(c))) {
            self.lookup |= word == "lookup";
            self.may_vary |= VARYING.contains(&word) || word.starts_with("rand") || word.starts_with("gen");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_count() {
        let mut calls = Calls::default();
        calls.note(r#"lookup now {{ .Values.lookup }} {{- /* lookup */}} {{ print "a lookup now" }}"#);
        assert!(!calls.lookup && !calls.may_vary);
        calls.note(r#"{{ $old := (lookup "v1" "Secret" "" "") }} {{randAlphaNum 8}}"#);
        assert!(calls.lookup && calls.may_vary);
    }
}
