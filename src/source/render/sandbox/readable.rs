//! The files outside its workspace that every renderer may read and run.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
const SYSTEM_FOLDERS: [&str; 7] = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share"];
const SYSTEM_FILES: &[&[&str]] = &[
    &["/dev/random", "/dev/urandom", "/dev/zero", "/nix/store", "/var/lib/ca-certificates"],
    // What runtimes read to learn the machine's size.
    &["/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage"],
    // The Jsonnet worker, even after an upgrade has replaced the file.
    &["/proc/self/exe"],
];
/// Not all of `/etc`: private keys and kubeconfigs lie there too, and Secrets are mounted there.
const IN_ETC: &[&[&str]] = &[
    // TLS.
    &["ca-certificates", "crypto-policies", "pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf"],
    &["ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf"],
    // The lookup of hosts, ports and users.
    &["gai.conf", "group", "host.conf", "hosts", "nsswitch.conf", "passwd", "protocols", "resolv.conf", "services"],
    // The system, and the tools that plugins call.
    &["ld.so.cache", "ld.so.preload", "localtime", "mime.types", "os-release", "timezone"],
    &["gitattributes", "gitconfig", "perl", "ssh/ssh_config", "ssh/ssh_config.d"],
];
/// What the programs of a `bin` folder load from beside it. Not `share`: `~/.local/share` holds keyrings.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "pyvenv.cfg", "Cellar"];
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// What Skiff's environment says about this machine.
pub struct Host {
    /// The folders of `PATH`.
    path: Vec<PathBuf>,
    certificates: Vec<PathBuf>,
    /// Free of links. The environment opens nothing that is or holds one of these.
    private: Vec<PathBuf>,
}

impl Host {
    /// A folder that holds the workspace may hold the rest of the cache too.
    pub fn current(workspace: &Path) -> Self {
        let listed = |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
        let mut private = vec![workspace.into(), env::temp_dir(), SERVICE_ACCOUNT.into(), "/proc".into()];
        private.extend(["HOME", "KUBECONFIG", "SOPS_AGE_KEY_FILE"].into_iter().flat_map(listed));
        private.extend(env::home_dir().map(|home| home.join(".kube/config")));
        Self {
            path: listed("PATH"),
            certificates: [listed("SSL_CERT_FILE"), listed("SSL_CERT_DIR")].concat(),
            private: private.iter().filter_map(|path| path.canonicalize().ok()).collect(),
        }
    }

    /// Of a folder on `PATH` only the programs are opened, since it may be `/` or somebody's home.
    pub fn readable(&self, programs: &[&Path]) -> BTreeSet<PathBuf> {
        let mut readable = system();
        let is_system = |path: &Path| path.ancestors().any(|it| readable.contains(it));
        let folders: BTreeSet<PathBuf> = self.path.iter().filter_map(|folder| real(folder)).collect();
        let mut files: Vec<PathBuf> = programs.iter().map(PathBuf::from).collect();
        for folder in &folders {
            // Of a folder that is open anyway, only links can lead elsewhere.
            let is_open = is_system(folder);
            let matters = |entry: &fs::DirEntry| !is_open || entry.file_type().is_ok_and(|it| it.is_symlink());
            files.extend(entries(folder).filter(matters).map(|entry| entry.path()));
        }
        let files: Vec<PathBuf> =
            files.iter().filter_map(|it| real(it)).filter(|it| !is_system(it) && runs(it)).collect();
        let homes: BTreeSet<&Path> =
            files.iter().filter_map(|file| file.parent()).chain(folders.iter().map(PathBuf::as_path)).collect();
        let others = homes.into_iter().flat_map(installation).chain(self.certificates.iter().cloned());
        let others: Vec<PathBuf> = others.filter_map(|path| real(&path)).collect();
        let is_harmless = |path: &PathBuf| !self.private.iter().any(|private| private.starts_with(path));
        readable.extend(files.into_iter().chain(others).filter(is_harmless));
        readable
    }
}

fn system() -> BTreeSet<PathBuf> {
    let etc = Path::new("/etc");
    let folders = SYSTEM_PREFIXES.iter().flat_map(|prefix| SYSTEM_FOLDERS.map(|name| Path::new(prefix).join(name)));
    // `/share` is no system folder, but where a NAS keeps its data.
    let folders = folders.filter(|folder| folder != Path::new("/share"));
    let files = SYSTEM_FILES.concat().into_iter().map(PathBuf::from);
    let in_etc = IN_ETC.concat().into_iter().map(|name| etc.join(name));
    let pythons = entries(etc).filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"));
    folders.chain(files).chain(in_etc).chain(pythons.map(|entry| entry.path())).collect()
}

/// What the programs in a folder need besides themselves.
fn installation(folder: &Path) -> Vec<PathBuf> {
    match (folder.parent(), folder.file_name().and_then(|name| name.to_str())) {
        (Some(prefix), Some("bin" | "sbin")) => BESIDE_BIN.map(|name| prefix.join(name)).into(),
        // A version manager, such as pyenv, keeps the real programs beside its shims.
        (Some(manager), Some("shims")) => vec![manager.into()],
        _ => Vec::new(),
    }
}

/// The path without links. `None` for a relative one, which to a renderer means a place in the workspace.
fn real(path: &Path) -> Option<PathBuf> {
    if path.is_absolute() { path.canonicalize().ok() } else { None }
}

fn runs(file: &Path) -> bool {
    file.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_opens_programs_and_their_libraries_and_nothing_beside_them() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for (name, mode) in [
            ("tool", 0o755),
            ("notes", 0o644),
            ("kubeconfig", 0o755),
            (".ssh/key", 0o600),
            ("shims/python", 0o755),
            ("venv/bin/linked", 0o755),
            ("venv/lib/module.py", 0o644),
            ("venv/share/keyring", 0o644),
            ("elsewhere/named", 0o755),
            ("elsewhere/other", 0o755),
        ] {
            let file = home.join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, "").unwrap();
            fs::set_permissions(file, fs::Permissions::from_mode(mode)).unwrap();
        }
        std::os::unix::fs::symlink("venv/bin/linked", home.join("link")).unwrap();
        let host = Host {
            path: vec![".".into(), "".into(), "/".into(), home.clone(), home.join("shims")],
            certificates: vec![home.clone()],
            private: vec![home.clone(), home.join("kubeconfig")],
        };
        let readable = host.readable(&[&home.join("elsewhere/named"), Path::new("dev/generate")]);
        let opened: Vec<_> = readable.iter().filter_map(|path| path.strip_prefix(&home).ok()?.to_str()).collect();
        assert_eq!(opened, ["elsewhere/named", "shims/python", "tool", "venv/bin/linked", "venv/lib"]);
        for closed in [home, env::current_dir().unwrap().join("dev/generate"), "/proc/1/environ".into()] {
            assert!(!readable.iter().any(|path| closed.starts_with(path)), "{}", closed.display());
        }
    }
}
