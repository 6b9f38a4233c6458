//! Showing what will be deleted, and asking.

use std::io::{BufRead, IsTerminal, Write, stderr, stdin};

use anyhow::{Context, Result, bail};

use super::remark;
use crate::cli::exit::{Exit, NO};
use crate::cli::output::one_line;
use crate::cli::style::{Tone, paint_remark};
use crate::explain::report::count_objects;
use crate::sync::gate::Loss;

/// Lists the objects, and returns only if they may go. It uses standard error, so that `-o json` stays JSON.
pub fn deletion(what: &str, objects: &[Loss], yes: bool) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    remark(&format!("{} will delete {}:", one_line(what), count_objects(objects.len())));
    for object in objects {
        remark(&format!("  {}", paint_remark(&one_line(&object.describe()), Tone::Bad)));
    }
    if yes {
        return Ok(());
    }
    if !stdin().is_terminal() || !stderr().is_terminal() {
        bail!("nothing was changed: there is no terminal to ask on. To go ahead, add --yes");
    }
    write!(stderr(), "Delete {}? [y/N] ", count_objects(objects.len()))?;
    if !agrees(stdin().lock()).context("cannot read the answer")? {
        remark("Nothing was changed.");
        return Err(Exit(NO).into());
    }
    Ok(())
}

fn agrees(mut input: impl BufRead) -> std::io::Result<bool> {
    let mut answer = String::new();
    input.read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_yes_agrees() {
        for (answer, wanted) in [("y\n", true), (" YES\r\n", true), ("\n", false), ("", false), ("yes?\n", false)] {
            assert_eq!(agrees(answer.as_bytes()).unwrap(), wanted, "{answer:?}");
        }
    }
}
