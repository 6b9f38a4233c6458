//! A command that acts on several apps, of which one may fail while the others go on.

use anyhow::Result;

use super::remark;
use crate::cli::exit::{self, Exit, NO, TROUBLE};
use crate::cli::output::one_line;

/// What went wrong with one app.
pub struct Setback {
    pub code: u8,
    pub message: String,
}

impl Setback {
    /// Prints the error. A bare exit code has been explained already, and `answer_no` is what it stands for.
    pub fn tell(app: &str, error: &anyhow::Error, answer_no: &str) -> Self {
        if let Some(Exit(code)) = error.downcast_ref() {
            return Self { code: *code, message: answer_no.into() };
        }
        let message = one_line(&format!("{error:#}"));
        remark(&format!("error: {app}: {message}"));
        Self { code: TROUBLE, message }
    }
}

/// The outcome of a command that has printed its report: the worst of its apps' exit codes.
pub fn worst(printed: Result<()>, codes: impl IntoIterator<Item = u8>) -> Result<()> {
    match codes.into_iter().max().unwrap_or(0) {
        code @ (0 | NO) => exit::answer(printed, code == 0),
        code => exit::answer(printed, true).and(Err(Exit(code).into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_is_the_worst_of_all() {
        let code = |codes: &[u8]| exit::code(worst(Ok(()), codes.iter().copied()), 9);
        assert_eq!([code(&[0, 0]), code(&[1, 0]), code(&[0, 2, 1])], [0, 1, 2]);
    }
}
