//! Unpacks an archive without letting it reach outside its folder.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use data_encoding::HEXLOWER;
use flate2::bufread::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::EntryType;

/// The size limit for an index, for an archive, and again for what is in the archive.
pub const MAX_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 50_000;
const MAX_LINKS: usize = 1000;
/// An entry's headers are held in memory.
const MAX_HEADER_BYTES: u64 = 16 << 10;

/// Where the files lie in an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// At the top.
    Plain,
    /// In one folder, whose name is dropped.
    Chart,
}

/// A tar archive, gzipped or not, that is yet to be read.
pub struct Download {
    pub body: Box<dyn Read>,
    pub digest: Claim,
    pub layout: Layout,
}

/// What is said of an archive's digest, as [`digest_of`] writes it.
pub enum Claim {
    None,
    /// Stated by an index. Helm never checks that, so wrong ones are published.
    Listed(String),
    /// Stated by a registry, which finds the archive by it.
    Binding(String),
}

/// `sha256:` and the hash in hex.
pub fn digest_of(bytes: &[u8]) -> String {
    spell(Sha256::new_with_prefix(bytes))
}

fn spell(hash: Sha256) -> String {
    format!("sha256:{}", HEXLOWER.encode(&hash.finalize()))
}

/// Copies, and returns the digest of what it copied.
pub fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<String> {
    let (mut hash, mut chunk) = (Sha256::new(), vec![0; 32 << 10]);
    while let length @ 1.. = from.read(&mut chunk)? {
        hash.update(&chunk[..length]);
        to.write_all(&chunk[..length])?;
    }
    Ok(spell(hash))
}

/// Fills the empty folder `root`.
pub fn unpack(file: File, layout: Layout, root: &Path) -> io::Result<()> {
    let mut file = BufReader::new(file);
    if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        extract(MultiGzDecoder::new(file), layout, root)
    } else {
        extract(file, layout, root)
    }
}

/// Fails once it has given as much as it is allowed.
struct Metered<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("an entry's header is over 16 KiB"))?);
        Ok(count)
    }
}

fn extract(tar: impl Read, layout: Layout, root: &Path) -> io::Result<()> {
    let allowed = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Metered(tar, &allowed));
    let (mut total, mut links) = (0_u64, Vec::new());
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        total = total.saturating_add(entry.size());
        if total > MAX_BYTES || count >= MAX_ENTRIES || links.len() > MAX_LINKS {
            return Err(io::Error::other(format!("it holds over 1 GiB, {MAX_ENTRIES} files or {MAX_LINKS} links")));
        }
        allowed.set(entry.size() + MAX_HEADER_BYTES);
        let path = confine(&entry.path()?, layout)?;
        let (destination, target) = (root.join(&path), entry.link_name()?.unwrap_or_default().into_owned());
        if let Some(parent) = path.parent() {
            fs::create_dir_all(root.join(parent))?;
            match entry.header().entry_type() {
                EntryType::Directory => fs::create_dir_all(destination)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let written = io::copy(&mut entry, &mut File::create(destination)?)?;
                    if written != entry.size() {
                        return Err(io::Error::other(format!("it ends in the middle of {}", path.display())));
                    }
                }
                EntryType::Link => fs::hard_link(root.join(confine(&target, layout)?), destination)?,
                EntryType::Symlink if stays_inside(parent, &target) => links.push((target, destination)),
                EntryType::Symlink => {
                    let holder = if layout == Layout::Chart { "chart" } else { "oci image" };
                    let file = path.display();
                    return Err(io::Error::other(format!("{holder} contains out-of-bounds symlinks. file: {file}")));
                }
                _ => {}
            }
        }
        io::copy(&mut entry, &mut io::sink())?;
        allowed.set(MAX_HEADER_BYTES);
    }
    // Links come last, so nothing is written through one.
    links.into_iter().try_for_each(|(target, destination)| std::os::unix::fs::symlink(target, destination))?;
    match fs::read_dir(root)?.next() {
        None => Err(io::Error::other("it holds no files")),
        Some(_) if layout == Layout::Chart && !root.join("Chart.yaml").is_file() => {
            Err(io::Error::other("it holds no Chart.yaml"))
        }
        Some(_) => Ok(()),
    }
}

fn confine(path: &Path, layout: Layout) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    if parts.clone().any(|part| !matches!(part, Component::Normal(_))) {
        return Err(io::Error::other(format!("its entry {} is absolute or has `..` in it", path.display())));
    }
    Ok(parts.skip(usize::from(layout == Layout::Chart)).collect())
}

/// `..` is allowed only at the start: after a name, which may be a link too, it could lead anywhere.
fn stays_inside(folder: &Path, target: &Path) -> bool {
    let parts = target.components().filter(|part| *part != Component::CurDir);
    let climbs = parts.clone().take_while(|part| *part == Component::ParentDir).count();
    climbs <= folder.components().count() && parts.skip(climbs).all(|part| matches!(part, Component::Normal(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_confined() {
        assert_eq!(confine(Path::new("./web/a/b"), Layout::Chart).unwrap(), Path::new("a/b"));
        for path in ["/a", "../a", "web/../../a"] {
            assert!(confine(Path::new(path), Layout::Chart).is_err(), "{path}");
        }
    }

    #[test]
    fn links_stay_inside() {
        for (target, allowed) in [("b", true), ("../b", true), ("../../b", false), ("/b", false), ("b/..", false)] {
            assert_eq!(stays_inside(Path::new("a"), Path::new(target)), allowed, "{target}");
        }
    }
}
