//! The functions of Go templates, one file for each family. None reads the environment, a file or the network.

mod args;
mod dicts;
mod encoding;
mod lists;
mod maths;
mod paths;
mod patterns;
mod printing;
mod strings;
mod types;
mod versions;

use gotmpl::Value;

use super::budget::{self, Budget};
use super::fault::Fault;
use args::Args;
pub use args::Outcome;

/// A function's name, the most arguments that it takes, and its code.
pub type Entry = (&'static str, usize, fn(Args) -> Outcome);

/// No limit on the number of arguments.
const ANY: usize = usize::MAX;
/// A result may stay in memory, so it costs more than an argument of its size.
const RESULT_COST: usize = 4;

const FAMILIES: &[&[Entry]] = &[
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    maths::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    printing::FUNCTIONS,
    strings::FUNCTIONS,
    types::FUNCTIONS,
    versions::FUNCTIONS,
];

/// Looks a function up. `mustFirst` and the like are their plain forms, which report errors too.
pub fn find(name: &str) -> Option<&'static Entry> {
    let exact = |name: &str| FAMILIES.iter().copied().flatten().find(|entry| entry.0 == name);
    exact(name).or_else(|| {
        let (initial, rest) = name.strip_prefix("must")?.split_at_checked(1)?;
        exact(&(initial.to_lowercase() + rest))
    })
}

/// Runs a function, and charges for what goes in and comes out.
pub fn call(&(name, most, function): &Entry, args: &[Value], budget: &Budget) -> Outcome {
    let named = |fault| Fault::Call(name, Box::new(fault));
    if args.len() > most {
        return Err(named(Fault::TooManyArguments { most, got: args.len() }));
    }
    budget.spend(budget::weigh(args).map_err(named)?)?;
    let result = function(Args(args)).map_err(named)?;
    budget.spend(RESULT_COST * budget::weigh(std::slice::from_ref(&result)).map_err(named)?)?;
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::FAMILIES;

    #[test]
    fn every_function_is_documented() {
        let page = include_str!("../../../../docs/templates.md");
        for (name, ..) in FAMILIES.iter().copied().flatten() {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }
}
