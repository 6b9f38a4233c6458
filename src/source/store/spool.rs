//! Keeps the text of large objects in a file with no name, encrypted with a key that ends with the process.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use parking_lot::Mutex;

use super::seal::Seal;
use crate::manifest::{Extent, Spool};

/// Extents take the next power of two, so that a freed one fits others. The file is sparse.
pub struct FileSpool {
    file: File,
    seal: Seal,
    space: Mutex<Space>,
}

#[derive(Default)]
struct Space {
    end: u64,
    /// Offsets, by size.
    free: HashMap<usize, Vec<u64>>,
}

impl FileSpool {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, seal: Seal::random()?, space: Mutex::default() })
    }

    fn allocate(&self, length: usize) -> Extent {
        let (size, mut space) = (length.next_power_of_two(), self.space.lock());
        let offset = space.free.get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
            space.end += size as u64;
            space.end - size as u64
        });
        Extent { offset, length }
    }
}

impl Spool for FileSpool {
    fn write(&self, text: &str) -> Option<Extent> {
        let bytes = self.seal.close(&[], text.into()).ok()?;
        let extent = self.allocate(bytes.len());
        self.file.write_all_at(&bytes, extent.offset).inspect_err(|_| self.free(extent)).ok().map(|()| extent)
    }

    fn read(&self, extent: Extent) -> Option<String> {
        let mut bytes = vec![0; extent.length];
        self.file.read_exact_at(&mut bytes, extent.offset).ok()?;
        String::from_utf8(self.seal.open(&[], bytes)?).ok()
    }

    fn free(&self, extent: Extent) {
        self.space.lock().free.entry(extent.length.next_power_of_two()).or_default().push(extent.offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_come_back_and_freed_room_is_used_again() {
        let folder = tempfile::tempdir().unwrap();
        let spool = FileSpool::new(folder.path()).unwrap();
        let [a, b] = ["a", "b"].map(|letter| spool.write(&letter.repeat(9000)).unwrap());
        spool.free(a);
        let c = spool.write(&"c".repeat(10_000)).unwrap();
        assert_eq!(c.offset, a.offset);
        assert_eq!([b, c].map(|it| spool.read(it).unwrap()), ["b".repeat(9000), "c".repeat(10_000)]);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
