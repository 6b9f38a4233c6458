//! The text of an object. A large one is handed to a spool, so that it costs no memory.

use std::borrow::Cow;
use std::sync::OnceLock;

/// A few hundred CRDs and dashboards are most of a home lab's bytes.
const LARGE_BYTES: usize = 8 << 10;

static SPOOL: OnceLock<Box<dyn Spool>> = OnceLock::new();

/// Where a spool has put a text.
#[derive(Clone, Copy)]
pub struct Extent {
    pub offset: u64,
    pub length: usize,
}

/// Storage outside memory, for the text of large objects.
pub trait Spool: Send + Sync {
    /// `None` if there is no room.
    fn write(&self, text: &str) -> Option<Extent>;
    fn read(&self, extent: Extent) -> Option<String>;
    fn free(&self, extent: Extent);
}

/// From now on, the text of each new large object is kept in this spool.
pub fn use_spool(spool: impl Spool + 'static) {
    _ = SPOOL.set(Box::new(spool));
}

pub(super) enum Body {
    Inline(Box<str>),
    Spooled(Extent),
}

impl Body {
    pub fn new(text: &str) -> Self {
        let spooled = SPOOL.get().filter(|_| text.len() >= LARGE_BYTES).and_then(|spool| spool.write(text));
        spooled.map_or_else(|| Self::Inline(text.into()), Self::Spooled)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Inline(text) => text.len(),
            Self::Spooled(extent) => extent.length,
        }
    }

    /// Panics if the disk fails. The app's work then starts over, where an empty text would be read as an empty object.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Inline(text) => Cow::Borrowed(text),
            Self::Spooled(extent) => {
                Cow::Owned(SPOOL.get().and_then(|spool| spool.read(*extent)).expect("the cache's disk can be read"))
            }
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if let (Self::Spooled(extent), Some(spool)) = (self, SPOOL.get()) {
            spool.free(*extent);
        }
    }
}
