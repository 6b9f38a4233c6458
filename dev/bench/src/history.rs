//! Gives a repository a heavy past.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use skiff_harness::Repo;

const BLOB_BYTES: u64 = 1_000_000;

/// Fills a new repository with commits that each replace one megabyte of random bytes, and a last that removes it.
pub fn bury(repo: &Repo, megabytes: u32) -> Result<()> {
    // Git would look in vain for ways to shrink the blobs, both now and when it serves them.
    repo.git(&["config", "core.compression", "0"]);
    repo.git(&["config", "core.bigFileThreshold", "512k"]);
    let mut git = repo.git_command();
    let mut git = git.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().context("starting git")?;
    let written = write_commits(git.stdin.take().context("git has no input")?, megabytes);
    ensure!(git.wait()?.success(), "git fast-import failed");
    written.context("feeding git fast-import")
}

fn write_commits(mut stream: impl Write, megabytes: u32) -> io::Result<()> {
    const COMMIT: &str = "commit refs/heads/main\ncommitter Skiff <skiff@example.com> 1700000000 +0000\ndata 4\nPast";
    let random = File::open("/dev/urandom")?;
    for _ in 0..megabytes {
        writeln!(stream, "{COMMIT}\nM 100644 inline ballast\ndata {BLOB_BYTES}")?;
        io::copy(&mut (&random).take(BLOB_BYTES), &mut stream)?;
        writeln!(stream)?;
    }
    writeln!(stream, "{COMMIT}\nD ballast")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::usage::folder_bytes;

    #[test]
    fn the_weight_is_in_the_history_and_not_in_the_tree() {
        let repo = Repo::init().unwrap();
        bury(&repo, 3).unwrap();
        repo.write("app.yaml", "").commit();
        assert_eq!(repo.git(&["rev-list", "--count", "main"]), "5");
        assert_eq!(repo.git(&["ls-tree", "--name-only", "main"]), "app.yaml");
        assert!(folder_bytes(&repo.path().join(".git/objects")) > 3 * BLOB_BYTES);
    }
}
