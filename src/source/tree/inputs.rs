//! What a render read, so that another commit can be checked without rendering it.

use serde::{Deserialize, Serialize};

use super::{Change, Tree};
use crate::base::Digest;
use crate::source::Result;

/// Something that a render asked about a path. That a path is absent is an answer too.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Question {
    Kind(Box<str>),
    Names(Box<str>),
    Content(Box<str>),
}

/// The questions that a render asked, and a digest of the answers.
#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    questions: Box<[Question]>,
    answers: Digest,
}

impl Inputs {
    /// Whether a change to a commit that gave these answers is sure to have left them alone.
    pub fn are_spared_by(&self, change: &Change) -> bool {
        self.questions.iter().all(|question| match question {
            Question::Kind(path) => !matches!(change.at(path), Some(Change::Whole)),
            Question::Names(path) | Question::Content(path) => change.at(path).is_none(),
        })
    }
}

impl Tree<'_> {
    /// All that has been read so far.
    pub fn inputs(&self) -> Result<Inputs> {
        let questions: Box<[Question]> = self.asked.borrow().iter().cloned().collect();
        Ok(Inputs { answers: self.answers(&questions)?, questions })
    }

    /// Whether this tree gives the same answers. No file is opened.
    pub fn agrees_with(&self, inputs: &Inputs) -> bool {
        self.answers(&inputs.questions).is_ok_and(|answers| answers == inputs.answers)
    }

    fn answers(&self, questions: &[Question]) -> Result<Digest> {
        Ok(Digest::of(&questions.iter().map(|question| self.answer(question)).collect::<Result<Vec<_>>>()?))
    }

    fn answer(&self, question: &Question) -> Result<Option<Digest>> {
        Ok(match question {
            Question::Kind(path) => self.entry(path)?.map(|entry| Digest::of(&entry.kind)),
            Question::Content(path) => self.entry(path)?.map(|entry| Digest::of(&(entry.kind, entry.id))),
            Question::Names(path) => self.listing(path)?.map(|listing| {
                let names = listing.iter().map(|(name, entry)| (name, entry.kind, entry.is_submodule));
                Digest::of(&names.collect::<Vec<_>>())
            }),
        })
    }
}
