//! `skiff config`.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use serde::Serialize;

use super::output::{Output, one_line, table};
use super::target::{Target, promptly};
use super::{run, spelling};
use crate::base::repo_url;
use crate::base::text::{causes, shorten};
use crate::engine::{StoredSettings, read_settings};
use crate::settings::{DEFAULTS, LabelledSecret, acts_on, key_of_problem, may_hold_credential};

const MAX_SHOWN_BYTES: usize = 50;
const DEFAULT: &str = "default";

/// The flags of `skiff config`.
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example, with the variables of the running controller:\n  \
                        kubectl -n argocd exec deploy/skiff -- skiff config")]
pub struct Args {
    // Reported from the matches, which also know where each value came from.
    #[command(flatten)]
    run: run::Args,
    /// How the settings are printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
}

#[derive(Default, Serialize)]
struct Report {
    flags: Vec<Flag>,
    keys: Vec<Key>,
    secrets: Vec<Secret>,
    problems: Vec<String>,
    /// Why there are only flags.
    unavailable: Option<String>,
}

#[derive(Serialize)]
struct Flag {
    name: String,
    variable: Option<String>,
    value: Option<String>,
    origin: &'static str,
    /// What the help says holds while there is no value.
    #[serde(skip)]
    fallback: Option<String>,
}

#[derive(Serialize)]
struct Key {
    name: String,
    /// Left out where it can hold a credential, as that of an unused key can.
    value: Option<String>,
    origin: &'static str,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Used,
    Invalid,
    Unused,
}

#[derive(Serialize)]
struct Secret {
    name: String,
    r#type: String,
    url: Option<String>,
}

pub async fn main(args: Args, matches: &ArgMatches) -> Result<()> {
    let run = <run::Args as clap::Args>::augment_args(Command::new("run"));
    let flags = run.get_arguments().map(|flag| Flag::new(flag, matches)).collect();
    let mut report = Report { flags, ..Report::default() };
    report.unavailable = report.add_cluster(&args.run.target).await.err().map(|error| causes(&*error));
    args.output.print(&report, Report::text)
}

/// Each problem, naming the ConfigMap that its key is in, and whether it stops all syncs.
pub fn problems(stored: &StoredSettings) -> impl Iterator<Item = (String, bool)> {
    stored.settings.problems.iter().map(|problem| {
        let origin = key_of_problem(problem).and_then(|key| stored.keys.get(key));
        let text = origin.map_or_else(|| problem.clone(), |(_, origin)| problem.replacen("argocd-cm", origin, 1));
        (text, stored.settings.unsafe_to_sync.contains(problem))
    })
}

impl Report {
    async fn add_cluster(&mut self, target: &Target) -> Result<()> {
        let (client, namespace) = target.connect().await?;
        if let Some(flag) = self.flags.iter_mut().find(|flag| flag.name == "--namespace") {
            flag.value = Some(namespace.clone());
        }
        let stored = promptly(&client, read_settings(&client, &namespace)).await?;
        self.keys = keys(&stored);
        self.secrets = stored.secrets.iter().map(Secret::new).collect();
        self.problems = problems(&stored).map(|(text, _)| text).collect();
        Ok(())
    }

    fn text(&self) -> String {
        let note = |reason: &str| format!("argocd-cm, skiff-cm and the Secrets are not shown: {}\n", one_line(reason));
        let sections = [
            section(["FLAG", "VALUE", "ORIGIN", "VARIABLE"], &self.flags, Flag::row),
            section(["KEY", "VALUE", "ORIGIN", "NOTE"], &self.keys, Key::row),
            section(["SECRET", "TYPE", "URL"], &self.secrets, Secret::row),
            section(["PROBLEM"], &self.problems, |problem| [problem.clone()]),
            self.unavailable.as_deref().map(note),
        ];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

fn section<T, const N: usize>(heading: [&str; N], items: &[T], row: fn(&T) -> [String; N]) -> Option<String> {
    (!items.is_empty()).then(|| table(std::iter::once(heading.map(String::from)).chain(items.iter().map(row))))
}

fn cell(value: Option<&str>) -> String {
    let mut text = one_line(value.unwrap_or_default());
    shorten(&mut text, MAX_SHOWN_BYTES);
    if text.is_empty() { "-".into() } else { text }
}

impl Flag {
    fn new(flag: &Arg, matches: &ArgMatches) -> Self {
        let id = flag.get_id().as_str();
        let values = matches.get_raw(id).map(|values| values.map(|it| it.to_string_lossy()).collect::<Vec<_>>());
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        Self {
            name: format!("--{}", flag.get_long().unwrap_or(id)),
            variable: spelling::variable_of(flag).map(str::to_owned),
            value: values.map(|values| values.join(",")),
            origin: match matches.value_source(id) {
                Some(ValueSource::CommandLine) => "flag",
                Some(ValueSource::EnvVariable) => "variable",
                _ => DEFAULT,
            },
            fallback: help.split_once("[default: ").map(|(_, rest)| format!("({})", rest.trim_end_matches(']'))),
        }
    }

    fn row(&self) -> [String; 4] {
        let value = cell(self.value.as_deref().or(self.fallback.as_deref()));
        [self.name.clone(), value, self.origin.into(), cell(self.variable.as_deref())]
    }
}

/// The keys that Skiff acts on come first. A blank one means its default.
fn keys(stored: &StoredSettings) -> Vec<Key> {
    let mut all = BTreeMap::from(DEFAULTS.map(|(name, value)| (name, (value, DEFAULT))));
    for (name, (value, origin)) in &stored.keys {
        if !value.trim().is_empty() || !all.contains_key(name.as_str()) {
            all.insert(name.as_str(), (value.as_str(), *origin));
        }
    }
    let invalid: HashSet<&str> = stored.settings.problems.iter().filter_map(|it| key_of_problem(it)).collect();
    let key = |(name, (value, origin)): (&str, (&str, &'static str))| {
        let state = match (acts_on(name), invalid.contains(name)) {
            (false, _) => State::Unused,
            (true, true) => State::Invalid,
            (true, false) => State::Used,
        };
        let is_shown = state != State::Unused && (value.is_empty() || !may_hold_credential(name));
        Key { name: name.into(), value: is_shown.then(|| value.into()), origin, state }
    };
    let mut keys: Vec<Key> = all.into_iter().map(key).collect();
    keys.sort_by_key(|key| key.state == State::Unused);
    keys
}

impl Key {
    fn row(&self) -> [String; 4] {
        let note = match self.state {
            State::Used => "",
            State::Invalid => "invalid: see below",
            State::Unused => "Skiff does not act on it",
        };
        [self.name.clone(), cell(self.value.as_deref().or(Some("(not shown)"))), self.origin.into(), note.into()]
    }
}

impl Secret {
    fn new(secret: &LabelledSecret) -> Self {
        let url = secret.value("url").or_else(|| secret.value("server")).map(|url| repo_url::shown(url.trim()));
        Self { name: secret.name.clone(), r#type: secret.secret_type.clone(), url }
    }

    fn row(&self) -> [String; 3] {
        [self.name.clone(), self.r#type.clone(), self.url.clone().unwrap_or_else(|| "-".into())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    fn stored(entries: &[(&str, &str, &'static str)]) -> StoredSettings {
        let pairs: Vec<_> = entries.iter().map(|(key, value, _)| (*key, *value)).collect();
        let keys = entries.iter().map(|(key, value, origin)| (key.to_string(), (value.to_string(), *origin))).collect();
        StoredSettings { settings: Settings::of(&pairs), keys, secrets: Vec::new() }
    }

    #[test]
    fn each_key_has_its_origin_and_state_and_an_unused_one_no_value() {
        let keys = keys(&stored(&[
            ("dex.config", "clientSecret: hunter2", "argocd-cm"),
            ("extension.config", "token: hunter2", "argocd-cm"),
            ("helm.enable", " ", "argocd-cm"),
            ("installationID", "blue", "skiff-cm"),
            ("timeout.reconciliation", "soon", "argocd-cm"),
        ]));
        let of = |name| keys.iter().find(|it| it.name == name).map(|it| (it.value.as_deref(), it.origin, it.state));
        assert_eq!(of("dex.config"), Some((None, "argocd-cm", State::Used)));
        assert_eq!(of("extension.config"), Some((None, "argocd-cm", State::Unused)));
        assert_eq!(of("helm.enable"), Some((Some("true"), "default", State::Used)));
        assert_eq!(of("installationID"), Some((Some("blue"), "skiff-cm", State::Used)));
        assert_eq!(of("timeout.reconciliation"), Some((Some("soon"), "argocd-cm", State::Invalid)));
        assert_eq!(keys.last().unwrap().name, "extension.config");
    }

    #[test]
    fn a_problem_names_the_config_map_that_holds_its_key() {
        let found: Vec<_> = problems(&stored(&[("resource.exclusions", "oops", "skiff-cm")])).collect();
        assert!(matches!(&found[..], [(text, true)] if text.starts_with("skiff-cm key resource.exclusions: ")));
    }

    #[test]
    fn a_long_value_is_one_short_line() {
        let shown = cell(Some(&"return {}\n".repeat(100)));
        assert!(shown.len() == MAX_SHOWN_BYTES && shown.starts_with("return {} return") && shown.ends_with("..."));
    }

    #[test]
    fn a_login_in_a_secrets_url_is_hidden() {
        for url in ["https://me:hunter2@git.example/a", "me:hunter2@git.example/a", "https://git.example/a?t=hunter2"] {
            let row = Secret::new(&LabelledSecret::of("git", "repository", &[("url", url)])).row().join(" ");
            assert!(row.contains("git.example/a") && !row.contains("hunter2"), "{row}");
        }
    }
}
