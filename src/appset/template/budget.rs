//! The limits that stop a runaway template.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gotmpl::Value;

use super::fault::Fault;

const MIB: usize = 1 << 20;
const MAX_OUTPUT: usize = 2 * MIB;
const MAX_VALUE: usize = 4 * MIB;
const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 250_000;
const MAX_SECONDS: usize = 5;
/// What a list item or map entry takes in memory, apart from its text.
pub const ITEM_BYTES: usize = 32;
/// Reading this many bytes counts as one step.
pub const STEP_BYTES: usize = 1024;
/// The most items that a function puts in a list.
pub const MAX_ITEMS: usize = 100_000;
/// What a failed write to an [`Output`] means.
pub const OUTPUT_TOO_LARGE: Fault = Fault::Limit("the rendered text", MAX_OUTPUT / MIB, "MiB");

/// The work that one rendering has done.
pub struct Budget {
    bytes: AtomicUsize,
    started: Instant,
}

impl Budget {
    /// Starts the clock.
    pub fn start() -> Self {
        Self { bytes: AtomicUsize::new(0), started: Instant::now() }
    }

    /// Counts work, and fails once there has been too much.
    pub fn spend(&self, bytes: usize) -> Result<(), Fault> {
        if self.bytes.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes) > MAX_STEPS * STEP_BYTES {
            return Err(Fault::Limit("the template", MAX_STEPS, "steps; shorten its loops"));
        }
        if self.started.elapsed() > Duration::from_secs(MAX_SECONDS as u64) {
            return Err(Fault::Limit("the template", MAX_SECONDS, "seconds; shorten its loops"));
        }
        Ok(())
    }
}

/// Refuses a value of this size. Functions that multiply their input ask before they allocate.
pub fn check_size(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_VALUE { Err(Fault::Limit("a value", MAX_VALUE / MIB, "MiB")) } else { Ok(()) }
}

/// The size of the values as if they shared nothing, which is what printing or comparing them costs.
pub fn weigh(values: &[Value]) -> Result<usize, Fault> {
    let mut total = 0;
    values.iter().try_for_each(|value| add_weight(value, 0, &mut total))?;
    Ok(total)
}

fn add_weight(value: &Value, depth: usize, total: &mut usize) -> Result<(), Fault> {
    if depth > MAX_DEPTH {
        return Err(Fault::Limit("a value", MAX_DEPTH, "levels of nesting"));
    }
    *total += ITEM_BYTES + value.as_str().map_or(0, str::len);
    check_size(*total)?;
    match value {
        Value::List(items) => items.iter().try_for_each(|item| add_weight(item, depth + 1, total)),
        Value::Map(entries) => entries.iter().try_for_each(|(key, item)| {
            *total += ITEM_BYTES + key.len();
            add_weight(item, depth + 1, total)
        }),
        _ => Ok(()),
    }
}

/// Collects rendered strings, up to a limit on all of them together.
#[derive(Default)]
pub struct Output {
    text: String,
    written: usize,
}

impl Output {
    /// Adds to the current string.
    pub fn push(&mut self, text: &str) -> Result<(), Fault> {
        self.written = self.written.saturating_add(text.len());
        if self.written > MAX_OUTPUT {
            return Err(OUTPUT_TOO_LARGE);
        }
        self.text.push_str(text);
        Ok(())
    }

    /// Ends the current string.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }
}

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text).map_err(|_| fmt::Error)
    }
}
