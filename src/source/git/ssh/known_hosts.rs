//! The host keys to trust: those in `argocd-ssh-known-hosts-cm`, else those that the host's owner publishes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

use crate::base::glob;

const PUBLISHED: &str = include_str!("published_keys");

/// The `known_hosts` file for a connection. An entry in `configured` shuts out the published keys of its host, so that
/// a key that was withdrawn can be replaced without a new release.
pub fn for_host(configured: &str, host: &str, port: u16) -> String {
    let host = host.to_ascii_lowercase();
    let name = if port == 22 { host.clone() } else { format!("[{host}]:{port}") };
    let mut lines: Vec<&str> = configured.lines().collect();
    // `ssh` also takes an entry without a port for any other port.
    if !lines.iter().any(|line| vouches_for(line, &name) || vouches_for(line, &host)) {
        lines.extend(PUBLISHED.lines().filter(|line| vouches_for(line, &name)));
    }
    lines.join("\n")
}

/// Whether the line gives a key or an authority for this host.
fn vouches_for(line: &str, name: &str) -> bool {
    let Some(hosts) = line.split_whitespace().find(|word| *word != "@cert-authority") else { return false };
    if hosts.starts_with(['#', '@']) {
        return false;
    }
    if let Some(hashed) = hosts.strip_prefix("|1|") {
        return is_hash_of(hashed, name);
    }
    // Only `*` and `?` are wildcards here.
    let hosts = hosts.to_ascii_lowercase().replace('\\', r"\\").replace('[', r"\[").replace('{', r"\{");
    let is_excluded = hosts.split(',').filter_map(|it| it.strip_prefix('!')).any(|it| glob::matches(it, name));
    !is_excluded && hosts.split(',').any(|pattern| glob::matches(pattern, name))
}

fn is_hash_of(hashed: &str, name: &str) -> bool {
    let Some((salt, hash)) = hashed.split_once('|') else { return false };
    let (Ok(salt), Ok(hash)) = (STANDARD.decode(salt), STANDARD.decode(hash)) else { return false };
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt), name.as_bytes(), &hash).is_ok()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const GITHUB: &[&str] = &[
        "SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU",
        "SHA256:p2QAMXNIC1TJYWeIOttrVc98/R1BUFWu3/LiyKgUfQM",
        "SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s",
    ];
    const GITLAB: &[&str] = &[
        "SHA256:eUXGGm1YGsMAS7vkcx6JOJdOGHPem5gQp4taiCfCLB8",
        "SHA256:HbW3g8zUjNSksFbqTiUWPWg2Bq1x8xdGUrliXFzSnUw",
        "SHA256:ROQFvPThGrW4RuWLoL9tq9I9zJ42fK4XywyRtbOz/EQ",
    ];
    const BITBUCKET: &[&str] = &[
        "SHA256:ybgmFkzwOSotHTHLJgHO0QN8L0xErw6vd0VhFA9m3SM",
        "SHA256:FC73VB6C4OQLSCrjEayhMp9UMxS97caD/Yyi2bhW/J0",
        "SHA256:46OSHA1Rmj8E8ERTC6xkNcmGOw9oFxYr0WF6zWW8l1E",
    ];
    const CODEBERG: &[&str] = &[
        "SHA256:mIlxA9k46MmM6qdJOdMnAQpzGxF4WIVVL+fj+wZbw0g",
        "SHA256:T9FYDEHELhVkulEKKwge5aVhVTbqCW0MIRwAfpARs/E",
        "SHA256:6QQmYi4ppFS4/+zSZ5S4IU+4sa6rwvQ4PbhCtPEBekQ",
    ];
    const AZURE: &[&str] = &["SHA256:ohD8VZEXGWo6Ez8GSEJQ9WpafgLFsOfLOtGGQCQo6Og"];
    /// `github.com`, as `ssh-keygen -H` wrote it.
    const HASHED: &str = "|1|bBtdjPqzXQevXTeaEzCaMhI96HA=|9MYVQJX4xEs03znjpg9VUEax3TU=";

    #[test]
    fn each_service_gets_the_keys_with_its_published_fingerprints() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (host, port, wanted) in [
            ("GitHub.com", 22, GITHUB),
            ("ssh.github.com", 443, GITHUB),
            ("gitlab.com", 22, GITLAB),
            ("bitbucket.org", 22, BITBUCKET),
            ("codeberg.org", 22, CODEBERG),
            ("ssh.dev.azure.com", 22, AZURE),
            ("vs-ssh.visualstudio.com", 22, AZURE),
        ] {
            std::fs::write(file.path(), for_host("", host, port)).unwrap();
            let output = Command::new("ssh-keygen").arg("-lf").arg(file.path()).output().unwrap();
            let text = String::from_utf8(output.stdout).unwrap();
            assert_eq!(text.lines().filter_map(|line| line.split(' ').nth(1)).collect::<Vec<_>>(), wanted, "{host}");
        }
        assert_eq!(for_host("", "github.com.example", 22), "");
    }

    #[test]
    fn an_entry_for_the_host_shuts_out_its_published_keys() {
        for (hosts, host, port, wins) in [
            ("github.com", "github.com", 22, true),
            ("git.example,GitHub.com", "github.com", 22, true),
            ("*.com", "github.com", 22, true),
            ("@cert-authority github.com", "github.com", 22, true),
            (HASHED, "github.com", 22, true),
            ("[ssh.github.com]:443", "ssh.github.com", 443, true),
            ("ssh.github.com", "ssh.github.com", 443, true),
            (HASHED, "gitlab.com", 22, false),
            ("github.com", "ssh.github.com", 443, false),
            ("*.com,!github.com", "github.com", 22, false),
            ("# github.com", "github.com", 22, false),
            ("@revoked github.com", "github.com", 22, false),
        ] {
            let entry = format!("{hosts} ssh-ed25519 AAAA");
            let file = for_host(&entry, host, port);
            assert!(file.starts_with(&entry));
            assert_eq!(file == entry, wins, "{hosts} for {host}");
        }
    }
}
