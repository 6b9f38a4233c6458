//! What a commit says about itself.

use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;

use crate::base::Time;
use crate::base::text::shorten;

/// In bytes, for the subject and the author alike.
const MAX_LINE: usize = 200;

/// A commit, as a history shows it. Each text is one short line with no control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    /// The first paragraph of its message.
    pub subject: String,
    /// The name, without the address.
    pub author: String,
    /// When it was committed.
    pub at: Option<Time>,
}

impl Commit {
    pub(super) fn of(commit: &git2::Commit<'_>) -> Self {
        let label = commit.message_encoding().ok().flatten().unwrap_or_default();
        // Git cannot store a message as UTF-16, whatever the label says.
        let encoding = Encoding::for_label(label.as_bytes()).map_or(UTF_8, Encoding::output_encoding);
        let seconds = commit.time().seconds();
        Self {
            subject: line(commit.summary_bytes().unwrap_or_default(), encoding),
            author: line(commit.author().name_bytes(), encoding),
            at: (seconds > 0).then(|| Time::from_unix(seconds)),
        }
    }
}

fn line(bytes: &[u8], encoding: &'static Encoding) -> String {
    // No character takes more than four bytes, so this is all that can be shown.
    let (text, _) = encoding.decode_with_bom_removal(bytes.get(..4 * MAX_LINE).unwrap_or(bytes));
    let mut line = text.replace(char::is_control, " ").trim().to_owned();
    shorten(&mut line, MAX_LINE);
    line
}
