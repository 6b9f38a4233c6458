//! An app whose repository is on a forge, and a pull request to it.

use serde_json::{Value, json};
use skiff_harness::forge_server::{Flavour, Pull, TOKEN};
use skiff_harness::manifests::{pvc, repository_secret};
use skiff_harness::{ForgeServer, GitAccess, GitServer, Scenario};

use crate::support::{invalid_config_map, web_with};

/// It has markup, which must stay text.
pub const TITLE: &str = "Update <b>web</b> to the next release";
const BRANCH: &str = "renovate/web";

pub struct Proposal {
    /// The commit that is deployed.
    pub base: String,
    forge: ForgeServer,
    /// The repository's `owner/name`.
    name: String,
    _git: GitServer,
}

impl Proposal {
    /// Deploys the Deployment `web` and the claim `library`, and makes the controller poll often.
    pub fn deploy(s: &Scenario) -> Self {
        let base = s.commit(&[web_with(json!({})), pvc("library")]);
        let git = GitServer::start_under("/lab", &s.repo, GitAccess::default());
        let (forge, url) = (ForgeServer::start(Flavour::GitHub).unwrap(), git.url());
        let name = url.splitn(4, '/').last().unwrap().trim_end_matches(".git").to_owned();
        forge.edit(&name, |repo| repo.branches.insert("main".into(), base.clone()));
        s.controller.configure(json!({"timeout.reconciliation": "1s"}));
        let login = json!({"url": url, "forge": "github", "forgeToken": TOKEN, "forgeApiUrl": forge.api_url()});
        s.declare(&repository_secret(&s.name, login));
        s.create_automated(json!({"source": {"repoURL": url}}));
        s.wait_synced(&base);
        s.wait_phase("Succeeded");
        Self { base, forge, name, _git: git }
    }

    /// Opens the pull request, or moves its head.
    pub fn push(&self, s: &Scenario, manifests: &[Value]) {
        s.repo.branch(BRANCH);
        let head = s.commit(manifests);
        s.repo.branch("main");
        let pull = Pull { title: TITLE.into(), ..Pull::new(1, BRANCH, &head) };
        self.forge.edit(&self.name, |repo| repo.pulls = vec![pull]);
    }

    /// Proposes a new image, an object that is refused, and the loss of the claim.
    pub fn push_harmful(&self, s: &Scenario) {
        self.push(s, &[web_with(json!({"image": "ok:2"})), invalid_config_map("broken")]);
    }
}
