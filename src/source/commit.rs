//! What a commit says about itself.

use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;

use crate::base::Time;
use crate::base::text::shorten;

/// In bytes, for the subject and the author alike.
const MAX_LINE: usize = 200;
const MAX_MESSAGE: usize = 64 * 1024;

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
        let encoding = encoding_of(commit);
        let seconds = commit.time().seconds();
        Self {
            subject: line(commit.summary_bytes().unwrap_or_default(), encoding),
            author: line(commit.author().name_bytes(), encoding),
            at: (seconds > 0).then(|| Time::from_unix(seconds)),
        }
    }
}

/// A commit in full. Its texts have no control characters but the message's line breaks and tabs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CommitDetails {
    /// As `Name <address>`.
    pub author: String,
    /// When it was written, which a rebase does not change.
    pub date: Time,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

impl CommitDetails {
    pub(super) fn of(commit: &git2::Commit<'_>, tags: Vec<String>) -> Self {
        let (encoding, author, bytes) = (encoding_of(commit), commit.author(), commit.message_bytes());
        let (message, _) = encoding.decode_with_bom_removal(bytes.get(..MAX_MESSAGE).unwrap_or(bytes));
        Self {
            author: format!("{} <{}>", line(author.name_bytes(), encoding), line(author.email_bytes(), encoding)),
            date: Time::from_unix(author.when().seconds()),
            message: message.trim().replace(|c: char| c.is_control() && c != '\n' && c != '\t', ""),
            tags,
        }
    }
}

fn encoding_of(commit: &git2::Commit<'_>) -> &'static Encoding {
    let label = commit.message_encoding().ok().flatten().unwrap_or_default();
    // Git cannot store a message as UTF-16, whatever the label says.
    Encoding::for_label(label.as_bytes()).map_or(UTF_8, Encoding::output_encoding)
}

fn line(bytes: &[u8], encoding: &'static Encoding) -> String {
    // No character takes more than four bytes, so this is all that can be shown.
    let (text, _) = encoding.decode_with_bom_removal(bytes.get(..4 * MAX_LINE).unwrap_or(bytes));
    let mut line = text.replace(char::is_control, " ").trim().to_owned();
    shorten(&mut line, MAX_LINE);
    line
}
