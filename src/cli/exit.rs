//! Exit codes.

use std::io::ErrorKind;

use anyhow::{Error, Result};

/// The command worked, and its answer is no: a difference, a fault, a failed sync.
pub const NO: u8 = 1;
/// The commands that are not about apps have one code for whatever goes wrong.
pub const FAILURE: u8 = 1;
/// A command about apps could not do its job. clap uses the same code for a mistake in the arguments.
pub const TROUBLE: u8 = 2;

/// Ends the program with this code, and prints nothing.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
pub struct Exit(pub u8);

/// The outcome of a command that has printed its answer. A closed pipe does not turn a no into a yes.
pub fn answer(printed: Result<()>, is_fine: bool) -> Result<()> {
    match printed {
        Err(error) if !is_closed_pipe(&error) => Err(error),
        _ if is_fine => Ok(()),
        _ => Err(Exit(NO).into()),
    }
}

/// Prints the error, if there is one to print, and returns the code. `on_error` is for an error that names none.
pub fn code(outcome: Result<()>, on_error: u8) -> u8 {
    let Err(error) = outcome else { return 0 };
    match error.downcast_ref::<Exit>() {
        Some(Exit(code)) => *code,
        None if is_closed_pipe(&error) => 0,
        None => {
            let message = crate::base::text::causes(&*error);
            eprintln!("error: {}", message.lines().map(super::output::printable).collect::<Vec<_>>().join("\n"));
            on_error
        }
    }
}

fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_pipe_keeps_the_answer_and_any_other_failure_to_print_is_trouble() {
        let failed = |kind: ErrorKind| -> Result<()> { Err(std::io::Error::from(kind).into()) };
        for (printed, is_fine, wanted) in [
            (Ok(()), true, 0),
            (Ok(()), false, NO),
            (failed(ErrorKind::BrokenPipe), true, 0),
            (failed(ErrorKind::BrokenPipe), false, NO),
            (failed(ErrorKind::StorageFull), false, TROUBLE),
        ] {
            assert_eq!(code(answer(printed, is_fine), TROUBLE), wanted);
        }
    }
}
