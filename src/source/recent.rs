//! Things that are kept for as long as somebody goes on asking for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Result;
use crate::base::Digest;

const KEEP_UNUSED: Duration = Duration::from_secs(600);

/// A map that forgets what nobody holds or has asked for in ten minutes.
pub struct Recent<T>(Mutex<HashMap<Digest, (Instant, Arc<T>)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    pub fn get(&self, key: Digest, make: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        let mut all = self.0.lock();
        if let Some((used, known)) = all.get_mut(&key) {
            *used = Instant::now();
            return Ok(known.clone());
        }
        all.retain(|_, (used, it)| used.elapsed() < KEEP_UNUSED || Arc::strong_count(it) > 1);
        let made = make()?;
        all.insert(key, (Instant::now(), made.clone()));
        Ok(made)
    }
}
