//! The controller's cache folder, and the identity that goes with it.
//!
//! One process at a time locks the folder. Whoever gets the lock knows that the last holder is dead, and so may go
//! on under its name: a restart after a crash does not wait for the old Lease to run out.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::base::fingerprint;

/// The cache folder that this process has locked, and its name in the Lease.
pub struct Home {
    pub cache_dir: PathBuf,
    pub identity: String,
    _lock: File,
    _temporary: Option<TempDir>,
}

impl Home {
    /// If the folder is in use, a temporary one stands in.
    pub fn open(stated: Option<&Path>, namespace: &str) -> Result<Self> {
        let user = rustix::process::getuid().as_raw();
        let folder =
            stated.map_or_else(|| std::env::temp_dir().join(format!("skiff-{user}-{namespace}")), Path::to_owned);
        let open = || -> Result<Self> {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            // Anyone can make a folder of the default name, and fill it with clones of their own.
            ensure!(stated.is_some() || folder.symlink_metadata()?.uid() == user, "it belongs to another user");
            if let Some(home) = Self::lock(&folder)? {
                return Ok(home);
            }
            let temporary = tempfile::tempdir()?;
            let home = Self::lock(temporary.path())?.context("a new folder is locked")?;
            tracing::info!("{} is in use, so the cache is in {}", folder.display(), temporary.path().display());
            Ok(Self { _temporary: Some(temporary), ..home })
        };
        open().with_context(|| format!("cannot use {} for the cache; set --cache-dir", folder.display()))
    }

    fn lock(folder: &Path) -> Result<Option<Self>> {
        let mut file = File::options().read(true).append(true).create(true).open(folder.join("identity"))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        let mut token = Vec::new();
        if file.read_to_end(&mut token)? == 0 {
            token = format!("{:016x}", fingerprint(&jiff::Timestamp::now())).into_bytes();
            file.write_all(&token)?;
        }
        let identity =
            format!("{}_{}", rustix::system::uname().nodename().to_string_lossy(), String::from_utf8_lossy(&token));
        Ok(Some(Self { cache_dir: folder.into(), identity, _lock: file, _temporary: None }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_processes_never_share_an_identity() {
        let folder = tempfile::tempdir().unwrap();
        let first = Home::open(Some(folder.path()), "argocd").unwrap();
        let second = Home::open(Some(folder.path()), "argocd").unwrap();
        assert_eq!(first.cache_dir, folder.path());
        assert!(second.cache_dir != first.cache_dir && second.identity != first.identity);
    }
}
