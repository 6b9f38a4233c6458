//! What an app's renders drew on besides its own files. It decides who may be shown them.

use std::collections::BTreeSet;

/// Failed renders count too, since an error may quote what was read.
#[derive(Clone, Debug, Default)]
pub struct Ingredients {
    /// The age keys were used, or a plugin, which may have its own.
    pub has_decrypted: bool,
    /// A remote or a submodule was read with a login.
    pub has_logged_in: bool,
    /// The hosts of the remotes and submodules.
    pub hosts: BTreeSet<String>,
}

impl Ingredients {
    pub fn add(&mut self, other: Self) {
        self.has_decrypted |= other.has_decrypted;
        self.has_logged_in |= other.has_logged_in;
        self.hosts.extend(other.hosts);
    }
}
