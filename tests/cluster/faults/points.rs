//! The faults, and the points of a story at which each is tried.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use skiff_harness::{Class, Mishap, Record, Trap};

use super::stories::Story;

const SEED: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The API server is killed and started again after a write, whose reply is lost.
    Outage,
    /// The controller is killed and started again after a write, before the reply.
    Crash,
    LostReply,
    Refusal(u16),
    ExpiredWatches,
    /// The controller does not hear that an object was deleted and created again, until it comes to delete it.
    StaleView,
}

/// The slowest come first, so that the others run beside them.
pub const FAULTS: [Fault; 7] = [
    Fault::Outage,
    Fault::Crash,
    Fault::LostReply,
    Fault::Refusal(429),
    Fault::Refusal(500),
    Fault::ExpiredWatches,
    Fault::StaleView,
];

#[derive(Clone, Copy, Hash)]
pub struct Point {
    pub story: Story,
    pub fault: Fault,
    /// The class and number of the request that it strikes. A stale view is there from the start.
    request: Option<(Class, usize)>,
}

impl Point {
    /// Every point of a fault in a story whose clean run made the requests in `clean`.
    pub fn all(story: Story, fault: Fault, clean: &Record) -> Vec<Self> {
        let every = |class: Class| (1..=clean.count(class)).map(move |number| Some((class, number)));
        let thirds = |class: Class| {
            let count = clean.count(class);
            every(class).step_by(count.div_ceil(3).max(1))
        };
        let requests: Vec<_> = match fault {
            Fault::Crash | Fault::LostReply => every(Class::Write).collect(),
            // Most lists are one sweep over all kinds, in no fixed order.
            Fault::Refusal(_) => every(Class::Write).chain(every(Class::Read)).chain(thirds(Class::List)).collect(),
            Fault::ExpiredWatches => every(Class::Write).step_by(2).collect(),
            // Each needs a cluster of its own.
            Fault::Outage => thirds(Class::Write).skip(1).collect(),
            Fault::StaleView => vec![None],
        };
        requests.into_iter().map(|request| Self { story, fault, request }).collect()
    }

    /// The order in which a sample draws a fault's points in a story. The first hardly depends on how many there are.
    pub fn shuffled(mut points: Vec<Self>) -> Vec<Self> {
        // Too slow for a sample.
        points.retain(|point| (point.story, point.fault) != (Story::Cascade, Fault::Outage));
        points.sort_by_key(|point| {
            let mut hasher = DefaultHasher::new();
            (SEED, point).hash(&mut hasher);
            hasher.finish()
        });
        points
    }

    pub fn trap(self) -> Option<Trap> {
        let mishap = match self.fault {
            Fault::Outage | Fault::Crash => Mishap::Pause,
            Fault::LostReply => Mishap::LoseReply,
            Fault::Refusal(code) => Mishap::Refuse(code),
            Fault::ExpiredWatches => Mishap::ExpireWatches,
            Fault::StaleView => return None,
        };
        self.request.map(|(class, number)| Trap { class, number, mishap })
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {:?}", self.story, self.fault)?;
        self.request.map_or(Ok(()), |(class, number)| write!(f, " at {class:?} {number}"))
    }
}
