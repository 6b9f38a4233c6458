//! "Did you mean" for subcommands, flags, their values and `SKIFF_*` variables.

use anyhow::{Result, ensure};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command, Error};

use crate::base::text::nearest;

const PREFIX: &str = "SKIFF_";
const TEST_PREFIXES: [&str; 2] = ["SKIFF_TEST_", "SKIFF_E2E_"];

/// Rewords clap's suggestion as Skiff's other messages have it, and names the variable that a bad value came from.
pub fn advise(mut error: Error, cli: &Command) -> Error {
    // clap's measure favours long names: it takes `rn` for `render`.
    let subcommand = context(&error, ContextKind::InvalidSubcommand)
        .and_then(|word| nearest(&word, cli.get_subcommands().map(Command::get_name)).map(str::to_owned));
    let kinds = [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::SuggestedValue];
    let meant = subcommand.or_else(|| kinds.into_iter().find_map(|kind| context(&error, kind)));
    let origin = variable_at_fault(&error, cli).map(|name| format!("this value comes from the variable {name}"));
    let tips = meant.map(|word| format!("did you mean {word}?")).into_iter().chain(origin);
    let tips: Vec<_> = tips.map(Into::into).collect();
    if !tips.is_empty() {
        for kind in kinds {
            error.remove(kind);
        }
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
    }
    error
}

/// Of several suggestions, clap puts the best last.
fn context(error: &Error, kind: ContextKind) -> Option<String> {
    match error.get(kind)? {
        ContextValue::String(word) => Some(word.clone()),
        ContextValue::Strings(words) => words.last().cloned(),
        _ => None,
    }
}

fn variable_at_fault<'a>(error: &Error, cli: &'a Command) -> Option<&'a str> {
    let (usage, value) = (context(error, ContextKind::InvalidArg)?, context(error, ContextKind::InvalidValue)?);
    let long = usage.strip_prefix("--")?.split([' ', '=', '[']).next()?;
    let name = flags(cli).filter(|flag| flag.get_long() == Some(long)).find_map(variable_of)?;
    let stated = std::env::var(name).ok()?;
    (stated == value || stated.split(',').any(|item| item == value)).then_some(name)
}

fn flags(cli: &Command) -> impl Iterator<Item = &Arg> {
    cli.get_subcommands().flat_map(Command::get_arguments)
}

/// The variable that stands in for a flag.
pub fn variable_of(flag: &Arg) -> Option<&str> {
    flag.get_env()?.to_str()
}

/// Warns of unknown variables. With `refuses_misspelt`, a misspelt one fails, since its default would hold instead.
pub fn check_variables(cli: &Command, refuses_misspelt: bool) -> Result<()> {
    let known: Vec<&str> = flags(cli).filter_map(variable_of).collect();
    let unknown = std::env::vars_os().filter_map(|(name, _)| Unknown::new(&name.to_string_lossy(), &known));
    let (refused, others): (Vec<_>, Vec<_>) = unknown.partition(|it| refuses_misspelt && it.meant.is_some());
    others.iter().for_each(|it| eprintln!("warning: {}", it.message()));
    ensure!(refused.is_empty(), "{}", refused.iter().map(Unknown::message).collect::<Vec<_>>().join("\n"));
    Ok(())
}

/// A `SKIFF_*` variable that no flag reads.
struct Unknown {
    name: String,
    meant: Option<String>,
}

impl Unknown {
    fn new(name: &str, known: &[&str]) -> Option<Self> {
        let word = name.strip_prefix(PREFIX)?;
        if known.contains(&name) || is_service_link(name) || TEST_PREFIXES.iter().any(|it| name.starts_with(it)) {
            return None;
        }
        // With the prefix that they share, short names would all look alike.
        let meant = nearest(word, known.iter().filter_map(|name| name.strip_prefix(PREFIX)));
        Some(Self { name: name.into(), meant: meant.map(|word| format!("{PREFIX}{word}")) })
    }

    fn message(&self) -> String {
        match &self.meant {
            Some(meant) => format!("the variable {} is unknown; did you mean {meant}?", self.name),
            None => format!("the variable {} is unknown, and is ignored; `skiff config` lists them all", self.name),
        }
    }
}

/// Kubernetes gives a pod `X_SERVICE_HOST`, `X_SERVICE_PORT*` and `X_PORT*` for each Service `x` of its namespace.
fn is_service_link(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.contains("_PORT")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    const KNOWN: [&str; 3] = ["SKIFF_LISTEN", "SKIFF_LOG_LEVEL", "SKIFF_SERVICE_ACCOUNT"];

    #[test]
    fn a_misspelt_word_of_the_command_line_gets_one_suggestion() {
        for (line, meant) in [
            ("skiff rn", "run"),
            ("skiff helth", "health"),
            ("skiff doc", "doctor"),
            ("skiff run --namespce x", "--namespace"),
            ("skiff config --log-format jsn", "json"),
        ] {
            let error = Cli::command().try_get_matches_from(line.split(' ')).unwrap_err();
            let message = advise(error, &Cli::command()).to_string();
            assert!(message.contains(&format!("did you mean {meant}?")) && !message.contains("similar"), "{message}");
        }
    }

    #[test]
    fn only_a_near_variable_counts_as_misspelt() {
        let meant = |name| Unknown::new(name, &KNOWN).unwrap().meant;
        assert_eq!(meant("SKIFF_LOGLEVEL").as_deref(), Some("SKIFF_LOG_LEVEL"));
        assert_eq!(meant("SKIFF_listen").as_deref(), Some("SKIFF_LISTEN"));
        assert_eq!((meant("SKIFF_TOKEN"), meant("SKIFF_")), (None, None));
    }

    #[test]
    fn known_variables_and_those_of_tests_and_services_pass() {
        for name in [
            "PATH",
            "SKIFF_LISTEN",
            "SKIFF_TEST_TOOLS",
            "SKIFF_E2E_KEEP",
            "SKIFF_PORT",
            "SKIFF_PORT_8080_TCP_ADDR",
            "SKIFF_SERVICE_HOST",
            "SKIFF_SERVICE_PORT_HTTP",
            "SKIFF_METRICS_SERVICE_HOST",
            "SKIFF_METRICS_PORT_80_TCP",
        ] {
            assert!(Unknown::new(name, &KNOWN).is_none(), "{name}");
        }
    }
}
