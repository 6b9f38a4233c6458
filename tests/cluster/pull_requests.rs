//! Plans on pull requests and statuses on merged commits, against a real Gitea and stand-ins for GitHub and GitLab.

use std::sync::LazyLock;

use serde_json::{Value, json};
use skiff::net::forge::{Forge, RepoId, Rights};
use skiff::settings::ForgeKind;
use skiff_harness::forge_server::{Flavour, ForgeServer, Pull, TOKEN};
use skiff_harness::gitea::{Gitea, GiteaRepo};
use skiff_harness::manifests::{
    Manifest, config_map, deployment, hook, namespace, project, pvc, repository_secret, secret, service, widget,
    widget_crd,
};
use skiff_harness::{ChartRepository, Repo, Scenario};

use crate::sets::declare_set;
use crate::support::{CLAIM, alone, assert_hides, assert_says, binding, invalid_config_map, scenario, settings};

const PLAN: &str = "skiff/plan";
const DEPLOYED: &str = "skiff/deployed";

// A failed start is kept, so that every test fails with its cause.
static GITEA: LazyLock<anyhow::Result<Gitea>> = LazyLock::new(Gitea::start);

/// An automated app that is Synced from a repository on Gitea.
struct Lab {
    s: Scenario,
    remote: GiteaRepo,
    token: String,
}

impl Lab {
    fn private(manifests: &[Value]) -> Self {
        Self::start(false, manifests, |_| json!({"forge": "gitea"}))
    }

    fn public(manifests: &[Value]) -> Self {
        Self::start(true, manifests, |_| json!({"forge": "gitea"}))
    }

    /// `forge_keys` gives what the repository's Secret has besides its login.
    fn start(is_public: bool, manifests: &[Value], forge_keys: impl FnOnce(&GiteaRepo) -> Value) -> Self {
        let gitea = GITEA.as_ref().unwrap_or_else(|error| panic!("Gitea could not be started: {error:#}"));
        let (s, remote) = (polling_often(), gitea.repository(is_public));
        let token = gitea.token(&["write:repository", "write:issue", "read:user"]);
        let revision = s.commit(manifests);
        remote.push(&s.repo, "main");
        let login = json!({"url": remote.url(), "username": Gitea::BOT, "password": token});
        s.declare(&repository_secret("forge", login.merge(forge_keys(&remote))));
        s.create_automated(json!({"source": {"repoURL": remote.url()}}));
        s.wait_synced(&revision);
        Self { s, remote, token }
    }

    /// Opens a pull request, and returns its number and its head.
    fn propose(&self, branch: &str, manifests: &[Value]) -> (u64, String) {
        let head = commit_on(&self.s, branch, manifests);
        (self.remote.open_pull(&self.s.repo, branch), head)
    }

    /// Waits until the newest status of a context is in a state, and returns it.
    #[track_caller]
    fn wait_status(&self, sha: &str, context: &str, state: &str) -> Value {
        self.s.eventually(&format!("{context} of {sha} is {state}"), || {
            self.remote.statuses(sha, context).pop().filter(|status| status["status"] == state)
        })
    }

    /// Waits until a comment says `part`, and returns it. It must be the only one.
    #[track_caller]
    fn wait_comment(&self, number: u64, part: &str) -> Value {
        self.s.eventually(&format!("the comment on #{number} says {part:?}"), || {
            let mut comments = self.remote.comments(number);
            assert!(comments.len() <= 1, "there is more than one comment: {comments:#?}");
            comments.pop().filter(|comment| body(comment).contains(part))
        })
    }

    /// Opens a pull request that changes no app, and waits for it to pass. By then Skiff has seen all earlier ones.
    fn pass_a_readme_change(&self, branch: &str) -> u64 {
        self.s.repo.branch("main");
        self.s.repo.branch(branch);
        let head = self.s.repo.write("README.md", branch).commit();
        let number = self.remote.open_pull(&self.s.repo, branch);
        self.wait_status(&head, PLAN, "success");
        number
    }

    /// Fails if a restart changes what `posted` returns.
    fn assert_restart_keeps(&self, posted: impl Fn() -> Vec<Vec<Value>>) {
        let before = posted();
        self.s.controller.restart();
        self.pass_a_readme_change("after-restart");
        wait_polls(&self.s);
        assert_eq!(posted(), before);
    }
}

fn polling_often() -> Scenario {
    let s = alone();
    s.controller.configure(json!({"timeout.reconciliation": "1s"}));
    s
}

/// Commits the manifests on a branch, which starts at `main` if it is new.
fn commit_on(s: &Scenario, branch: &str, manifests: &[Value]) -> String {
    s.repo.branch("main");
    s.repo.branch(branch);
    s.commit(manifests)
}

/// Waits until a whole poll has passed.
fn wait_polls(s: &Scenario) {
    let before = listings(s);
    s.eventually("the repository is polled twice", || listings(s) >= before + 2.0);
}

fn listings(s: &Scenario) -> f64 {
    s.controller.metric(&["skiff_git_listings_total"]).unwrap()
}

fn renders(s: &Scenario) -> f64 {
    s.controller.metric(&["skiff_renders_total"]).unwrap()
}

fn web(image: &str) -> Value {
    deployment("web").image(image)
}

fn body(comment: &Value) -> &str {
    comment["body"].as_str().unwrap()
}

#[test]
fn a_plan_tells_a_safe_bump_from_a_refusal_and_a_loss_and_writes_nothing() {
    let (old_login, new_login) = (secret("login", "the-old-password"), secret("login", "the-new-password"));
    let lab = Lab::private(&[web("ok:1"), pvc("data"), old_login.clone()]);
    lab.s.settle();
    let writes = lab.s.writes();

    let (bump, bump_head) = lab.propose("bump", &[web("ok:2"), pvc("data"), new_login]);
    let (refused, refused_head) =
        lab.propose("refused", &[web("ok:1"), pvc("data"), old_login.clone(), invalid_config_map("broken")]);
    let (loss, loss_head) = lab.propose("loss", &[web("ok:1"), old_login.clone()]);
    let readme = lab.pass_a_readme_change("readme");

    lab.wait_status(&bump_head, PLAN, "success");
    let comment = lab.wait_comment(bump, "No problem found");
    assert_says(body(&comment), &["`ok:1` → `ok:2`", "Secret", "login"]);
    assert_eq!(comment["user"]["login"], Gitea::BOT);

    assert_says(&lab.wait_status(&refused_head, PLAN, "failure")["description"], &["refused"]);
    let refusal = lab.wait_comment(refused, "**Refused**");
    assert_says(body(&refusal), &["broken", "no spaces allowed"]);

    assert_says(&lab.wait_status(&loss_head, PLAN, "failure")["description"], &["lost"]);
    assert_says(body(&lab.wait_comment(loss, "**Lost**")), &[CLAIM, "data"]);

    let mended_head = commit_on(&lab.s, "refused", &[web("ok:1"), pvc("data"), old_login, config_map("mended")]);
    lab.remote.push(&lab.s.repo, "refused");
    lab.wait_status(&mended_head, PLAN, "success");
    let mended = lab.wait_comment(refused, "No problem found");
    assert_eq!(mended["id"], refusal["id"]);
    assert!(!body(&mended).contains("broken"), "{mended}");

    let comments = || Vec::from([bump, refused, loss, readme].map(|number| lab.remote.comments(number)));
    let statuses = || [&bump_head, &mended_head, &loss_head].map(|head| lab.remote.statuses(head, PLAN));
    lab.assert_restart_keeps(|| comments().into_iter().chain(statuses()).collect());

    assert!(lab.remote.comments(readme).is_empty());
    assert_eq!(lab.s.writes(), writes);
    assert!(lab.s.requests().iter().any(|request| request.name == "mended" && request.is_dry_run()));
    let shown = json!([comments(), statuses(), lab.s.controller.log()]).to_string();
    for hidden in ["the-old-password", "the-new-password", &lab.token] {
        assert_hides(&shown, hidden);
    }
}

#[test]
fn a_secret_that_would_be_refused_fails_the_plan_and_shows_no_value() {
    let lab = Lab::private(&[secret("login", "the-old-password")]);
    let slips = [json!({"stringData": {"p": 12345678.5}}), json!({"data": {"p": "not-base64!"}})];
    for (at, slip) in slips.into_iter().enumerate() {
        let (number, head) = lab.propose(&format!("slip-{at}"), &[secret("login", "the-old-password").merge(slip)]);
        lab.wait_status(&head, PLAN, "failure");
        let comment = lab.wait_comment(number, "**Refused**");
        assert!(!body(&comment).contains("2345678") && !body(&comment).contains("not-base64"), "{comment}");
    }
}

#[test]
fn the_scopes_that_a_gitea_token_lacks_are_known_before_any_write() {
    let gitea = GITEA.as_ref().unwrap();
    let remote = gitea.repository(false);
    let (s, repo) = (scenario(), RepoId(remote.full_name()));
    s.commit(&[settings("1")]);
    remote.push(&s.repo, "main");
    let api = remote.url().split(&repo.0).next().unwrap().to_owned() + "api/v1";
    for (scopes, missing) in [
        (["write:repository", "write:issue", "read:user"], vec![]),
        (["write:repository", "read:issue", "read:user"], vec!["write:issue"]),
        (["read:repository", "write:issue", "read:user"], vec!["write:repository"]),
    ] {
        let forge = Forge::new(ForgeKind::Gitea, &api, Some(gitea.token(&scopes).into()), Default::default()).unwrap();
        let rights = s.eventually("Gitea has noticed the first push", || forge.rights(&repo).ok());
        assert_eq!(rights, Rights { missing, unknown: Vec::new() });
    }
}

#[test]
fn a_public_plan_follows_its_base_and_shows_neither_a_fork_nor_a_live_value() {
    let lab = Lab::public(&[settings("first")]);
    let s = &lab.s;
    s.edit(json!({"spec": {"syncPolicy": null}}));
    s.settle();
    s.patch("ConfigMap", "settings", json!({"data": {"version": "edited-by-hand"}}));
    s.wait_sync_status("OutOfSync");

    let before = renders(s);
    let fork_head = commit_on(s, "fork", &[settings("first"), config_map("from-fork")]);
    let fork = lab.remote.open_pull_from_fork(&s.repo, "fork");
    wait_polls(s);
    assert_eq!(renders(s), before);

    let (number, head) = lab.propose("change", &[settings("second")]);
    lab.wait_status(&head, PLAN, "success");
    let first = lab.wait_comment(number, "second");

    s.repo.branch("main");
    s.repo.write_manifests("app/more.yaml", &[config_map("from-base")]).commit();
    lab.remote.push(&s.repo, "main");
    let second = lab.wait_comment(number, "from-base");
    assert_eq!(second["id"], first["id"]);
    assert_says(body(&second), &["second"]);
    assert_hides(&json!([first, second, lab.remote.statuses(&head, PLAN)]).to_string(), "edited-by-hand");

    assert!(lab.remote.comments(fork).is_empty());
    assert!(lab.remote.statuses(&fork_head, PLAN).iter().all(|status| status["status"] != "success"));
    assert!(s.requests().iter().all(|request| request.name != "from-fork"));
}

#[test]
fn a_public_plan_shows_nothing_of_a_private_base() {
    let lab = Lab::public(&[settings("first")]);
    let (s, private) = (&lab.s, GITEA.as_ref().unwrap().repository(false));
    s.repo.branch("private");
    s.repo.write("base/kustomization.yaml", "resources: [all.yaml]\n");
    s.repo.write_manifests("base/all.yaml", &[settings("for-us-alone")]).commit();
    private.push(&s.repo, "private");

    s.repo.branch("main");
    s.repo.branch("borrow");
    let base = format!("resources: ['{}//base?ref=private']\n", private.url());
    let head = s.repo.write("app/kustomization.yaml", &base).commit();
    let number = lab.remote.open_pull(&s.repo, "borrow");
    lab.wait_status(&head, PLAN, "success");
    assert_hides(body(&lab.wait_comment(number, "settings")), "for-us-alone");
}

/// A chart whose ConfigMap holds its version and a value of its own.
fn chart() -> Repo {
    let chart = Repo::init().unwrap();
    let template = config_map("site").data("version", "{{ .Chart.Version }}").data("motto", "from-the-chart");
    chart.write("Chart.yaml", "apiVersion: v2\nname: site\nversion: 0.0.0\n");
    chart.write("templates/all.yaml", template.to_string()).write(".helmignore", ".git\n");
    chart
}

/// An Application that deploys that chart, for the lab's app to declare.
fn chart_app(s: &Scenario, url: &str, version: &str) -> Value {
    let source = json!({"repoURL": url, "chart": "site", "targetRevision": version, "path": null});
    let metadata = json!({"name": format!("{}-site", s.name), "namespace": s.controller.namespace});
    s.application()
        .merge(json!({"metadata": metadata}))
        .spec(json!({"source": source, "syncPolicy": {"automated": {}}}))
}

#[test]
fn a_childs_chart_bump_fails_until_the_version_is_published_and_then_passes_with_no_push() {
    let (lab, chart, charts) = (Lab::private(&[settings("1")]), chart(), ChartRepository::start().unwrap());
    let with_version = |version| [settings("1"), chart_app(&lab.s, &charts.url(), version)];
    charts.publish(chart.path(), "1.0.0");
    lab.s.commit(&with_version("1.0.0"));
    lab.remote.push(&lab.s.repo, "main");
    lab.s.wait_object("ConfigMap", "site");

    let (number, head) = lab.propose("bump", &with_version("2.0.0"));
    lab.wait_status(&head, PLAN, "failure");
    lab.wait_comment(number, "no published version");
    lab.assert_restart_keeps(|| vec![lab.remote.statuses(&head, PLAN), lab.remote.comments(number)]);

    charts.publish(chart.path(), "2.0.0");
    lab.wait_status(&head, PLAN, "success");
    assert_says(body(&lab.wait_comment(number, "No problem found")), &["`site` `1.0.0` → `2.0.0`"]);
}

#[test]
fn a_public_plan_shows_nothing_of_a_chart_from_a_private_network() {
    let (lab, chart, charts) = (Lab::public(&[settings("1")]), chart(), ChartRepository::start().unwrap());
    charts.publish(chart.path(), "1.0.0");
    // Those who can read the repository can reach its host, but not another one on that network.
    let (beside, elsewhere) = (charts.url(), charts.url().replace("127.0.0.1", "localhost"));
    for (branch, url, is_shown) in [("beside", beside, true), ("elsewhere", elsewhere, false)] {
        let (number, head) = lab.propose(branch, &[settings("1"), chart_app(&lab.s, &url, "1.0.0")]);
        lab.wait_status(&head, PLAN, "success");
        let comment = lab.wait_comment(number, "1 new");
        assert_eq!(body(&comment).contains("from-the-chart"), is_shown, "{comment}");
    }
}

#[test]
fn the_public_is_not_told_the_names_that_a_set_finds_with_its_token() {
    let (lab, forge) = (Lab::public(&[settings("1")]), ForgeServer::start(Flavour::GitHub).unwrap());
    let s = &lab.s;
    let commit = |name: &str| s.repo.write_manifests("each/all.yaml", &[config_map(name)]).commit();
    commit("first");
    lab.remote.push(&s.repo, "main");
    forge.edit("home/surprise", |repo| repo.branches.insert("main".into(), "ab12".into()));
    s.declare(&secret("finder", TOKEN));
    let github = json!({"organization": "home", "api": forge.api_url(), "tokenRef": {"secretName": "finder", "key": "password"}});
    let spec =
        json!({"source": {"repoURL": lab.remote.url(), "path": "each"}, "syncPolicy": {"automated": {"prune": true}}});
    declare_set(s, json!({"scmProvider": {"github": github}}), "{{repository}}", json!({"template": {"spec": spec}}));
    s.wait_object("ConfigMap", "first");

    s.repo.branch("rename");
    let head = commit("second");
    let number = lab.remote.open_pull(&s.repo, "rename");
    lab.wait_status(&head, PLAN, "success");
    let comment = lab.wait_comment(number, "generated app");
    let merged = lab.remote.merge(&s.repo, number);
    assert_says(&lab.wait_status(&merged, DEPLOYED, "success")["description"], &["an app of"]);
    assert_hides(&json!([comment, lab.remote.statuses(&merged, DEPLOYED)]).to_string(), "surprise");
}

#[test]
fn a_kind_passes_only_if_some_app_of_the_plan_brings_its_crd() {
    let lab = Lab::private(&[settings("1")]);
    let (s, group) = (&lab.s, format!("{}.example.com", lab.s.name));
    let (number, alone) = lab.propose("alone", &[settings("1"), widget(&group, "first")]);
    assert_says(&lab.wait_status(&alone, PLAN, "error")["description"], &["could not be checked"]);
    lab.wait_comment(number, "**Not checked**");
    lab.assert_restart_keeps(|| vec![lab.remote.statuses(&alone, PLAN), lab.remote.comments(number)]);

    let metadata = json!({"name": format!("{}-crds", s.name), "namespace": s.controller.namespace});
    let crds = s.application().merge(json!({"metadata": metadata}));
    let crds = crds.spec(json!({"source": {"repoURL": lab.remote.url(), "path": "crds"}}));
    s.repo.branch("main");
    s.repo.branch("both");
    s.repo.write_manifests("crds/all.yaml", &[widget_crd(&group)]);
    let both = s.commit(&[settings("1"), widget(&group, "first"), crds]);
    let number = lab.remote.open_pull(&s.repo, "both");
    assert_says(&lab.wait_status(&both, PLAN, "success")["description"], &["See the warnings"]);
    lab.wait_comment(number, "Widget are not validated");
}

#[test]
fn what_a_sync_writes_by_other_means_than_a_merge_is_validated_too() {
    let port = |port: Value| service("web").spec(json!({"ports": [port]}));
    let role = |reference: Value| binding("view", "lab", "web").merge(json!({"roleRef": reference}));
    let fixed = |key: &str| {
        let forced = config_map("fixed").annotate("argocd.argoproj.io/sync-options", "Force=true");
        forced.data(key, "1").merge(json!({"immutable": true}))
    };
    let base = [port(json!({"port": 80})), role(json!({})), fixed("a")];
    let lab = Lab::private(&base);
    for (branch, at, manifest, state, words) in [
        ("far", 0, port(json!({"port": 80000})), "failure", "between 1 and 65535"),
        ("lower", 0, port(json!({"port": 80, "protocol": "tcp"})), "failure", "Unsupported value"),
        ("near", 0, port(json!({"port": 81})), "success", "+    targetPort: 81"),
        ("miscased", 1, role(json!({"kind": "Clusterrole"})), "error", "unsupported role reference kind"),
        ("group", 1, role(json!({"name": "edit", "apiGroup": "rbac"})), "failure", "Unsupported value"),
        ("other-role", 1, role(json!({"name": "edit"})), "success", "**Recreated**"),
        ("bad-key", 2, fixed("a b"), "failure", "a valid config key"),
        ("good-key", 2, fixed("b"), "success", "**Recreated**"),
    ] {
        let mut manifests = base.clone();
        manifests[at] = manifest;
        let (number, head) = lab.propose(branch, &manifests);
        assert_says(body(&lab.wait_comment(number, "Apps: 1 changed")), &[words]);
        lab.wait_status(&head, PLAN, state);
    }
}

#[test]
fn a_second_manifest_that_has_no_effect_gets_its_warning_once() {
    let lab = Lab::private(&[settings("1")]);
    let (number, head) = lab.propose("twice", &[settings("2"), settings("1")]);
    assert_says(&lab.wait_status(&head, PLAN, "success")["description"], &["See the warnings"]);
    lab.wait_comment(number, "appeared 2 times");

    lab.remote.merge(&lab.s.repo, number);
    lab.s.wait_condition("RepeatedResourceWarning");
    let (_, head) = lab.propose("still-twice", &[settings("3"), settings("1")]);
    assert_says(&lab.wait_status(&head, PLAN, "success")["description"], &["No app changes"]);
}

#[test]
fn a_project_that_a_pull_request_brings_grants_nothing_and_the_plan_says_to_merge_it_first() {
    let lab = Lab::private(&[settings("1")]);
    let s = &lab.s;
    let metadata = json!({"metadata": {"name": format!("{}-new", s.name), "namespace": s.controller.namespace}});
    let spec = json!({"project": metadata["metadata"]["name"], "source": {"repoURL": lab.remote.url()}});
    let (project, app) = (project("new").merge(metadata.clone()), s.application().merge(metadata).spec(spec));
    let (number, head) = lab.propose("project", &[settings("1"), project, app]);
    lab.wait_status(&head, PLAN, "failure");
    lab.wait_comment(number, "merge a new project before");
}

#[test]
fn a_new_object_is_validated_though_its_namespace_is_new_and_refused_if_nothing_makes_that() {
    let lab = Lab::private(&[settings("1")]);
    let name = format!("{}-new", lab.s.name);
    let (made, inside) = (namespace(&name), |it: Value| it.merge(json!({"metadata": {"namespace": name}})));
    let typo = inside(config_map("fine")).merge(json!({"date": {"a": "b"}}));
    for (branch, manifests, state, words) in [
        ("absent", vec![inside(config_map("fine"))], "failure", "not found"),
        ("invalid", vec![made.clone(), inside(invalid_config_map("broken"))], "failure", "no spaces allowed"),
        ("misspelt", vec![made.clone(), typo], "success", "**Warnings**"),
        ("valid", vec![made, inside(config_map("fine"))], "success", "No problem found"),
    ] {
        let (number, head) = lab.propose(branch, &[vec![settings("1")], manifests].concat());
        lab.wait_status(&head, PLAN, state);
        lab.wait_comment(number, words);
    }
}

#[test]
fn a_deletion_that_a_set_already_holds_does_not_fail_a_pull_request() {
    let lab = Lab::private(&[settings("1")]);
    let s = &lab.s;
    s.repo
        .write_manifests("sets/old/all.yaml", &[pvc("data")])
        .write_manifests("sets/new/all.yaml", &[config_map("a")])
        .commit();
    lab.remote.push(&s.repo, "main");
    let git = json!({"repoURL": lab.remote.url(), "revision": "main", "directories": [{"path": "sets/*"}]});
    let spec = json!({"source": {"repoURL": lab.remote.url(), "path": "{{path}}"}, "syncPolicy": {"automated": {}}});
    declare_set(s, json!({"git": git}), "held-{{path.basename}}", json!({"template": {"spec": spec}}));
    s.wait_object(CLAIM, "data");

    s.repo.branch("drop");
    s.repo.git(&["rm", "-rq", "sets/old"]);
    let head = s.repo.commit();
    let number = lab.remote.open_pull(&s.repo, "drop");
    lab.wait_status(&head, PLAN, "failure");
    lab.remote.merge(&s.repo, number);
    s.eventually("the set holds the deletion", || {
        let set = s.api.get("ApplicationSet", &s.controller.namespace, &s.name);
        set.is_some_and(|it| it["status"]["resources"].to_string().contains("requiresPruning"))
    });
    let (_, head) = lab.propose("other", &[settings("2")]);
    lab.wait_status(&head, PLAN, "success");
}

#[test]
fn a_commit_that_waits_for_an_earlier_ones_app_still_does_after_a_restart() {
    let lab = Lab::private(&[web("ok:1")]);
    let s = &lab.s;
    let slow = s.commit(&[web("hold:2")]);
    lab.remote.push(&s.repo, "main");
    s.wait_synced(&slow);
    lab.wait_status(&slow, DEPLOYED, "pending");
    let tip = s.repo.write("README.md", "news").commit();
    lab.remote.push(&s.repo, "main");
    lab.wait_status(&slow, DEPLOYED, "error");

    s.controller.restart();
    lab.pass_a_readme_change("after-restart");
    wait_polls(s);
    s.release("web");
    assert_says(&lab.wait_status(&tip, DEPLOYED, "success")["description"], &["Synced and Healthy", &s.name]);
}

#[test]
fn pull_requests_that_share_a_head_share_the_worse_verdict() {
    let lab = Lab::private(&[settings("1")]);
    let (s, other) = (&lab.s, lab.s.sibling());
    s.repo.branch("staging");
    let staged = s.commit(&[settings("staged")]);
    lab.remote.push(&s.repo, "staging");
    other.create_automated(json!({"source": {"repoURL": lab.remote.url(), "targetRevision": "staging"}}));
    other.wait_synced(&staged);

    let head = commit_on(s, "change", &[settings("2")]);
    let clash = lab.remote.open_pull_into(&s.repo, "change", "staging");
    lab.wait_comment(clash, "conflicts");
    let clean = lab.remote.open_pull(&s.repo, "change");
    lab.wait_comment(clean, "No problem found");
    lab.pass_a_readme_change("later");
    assert_says(&lab.remote.statuses(&head, PLAN).pop().unwrap()["description"], &["conflicts"]);

    lab.remote.close(clash);
    lab.wait_status(&head, PLAN, "success");
}

#[test]
fn an_automatic_rollback_is_told_on_the_commit() {
    let lab = Lab::private(&[settings("1")]);
    lab.s.edit(json!({"spec": {"syncPolicy": {"syncOptions": ["AutoRollback=true"], "retry": {"limit": 0}}}}));
    let bad = lab.s.commit(&[settings("2"), hook("fail-check", "PostSync")]);
    lab.remote.push(&lab.s.repo, "main");
    lab.s.eventually("the status tells of the rollback", || {
        let newest = lab.remote.statuses(&bad, DEPLOYED).pop();
        newest.is_some_and(|it| {
            it["status"] == "failure" && it["description"].to_string().contains("rolled back automatically")
        })
    });
}

#[test]
fn a_merged_commit_is_followed_until_it_is_healthy_or_has_failed() {
    let lab = Lab::private(&[web("ok:1")]);
    let s = &lab.s;
    s.edit(json!({"spec": {"syncPolicy": {"retry": {"limit": 0}}}}));

    let (number, head) = lab.propose("slow", &[web("hold:2")]);
    lab.wait_status(&head, PLAN, "success");
    let good = lab.remote.merge(&s.repo, number);
    s.wait_synced(&good);
    lab.wait_status(&good, DEPLOYED, "pending");
    s.release("web");
    lab.wait_status(&good, DEPLOYED, "success");

    let (number, _) = lab.propose("bad", &[web("hold:2"), settings("1"), hook("fail-check", "PostSync")]);
    let bad = lab.remote.merge(&s.repo, number);
    assert_says(&lab.wait_status(&bad, DEPLOYED, "failure")["description"], &[&s.name, "HookFailed", "fail-check"]);
    s.settle();
    wait_polls(s);

    lab.assert_restart_keeps(|| vec![lab.remote.statuses(&good, DEPLOYED), lab.remote.statuses(&bad, DEPLOYED)]);
}

#[test]
fn github_gets_plans_cheap_polls_and_one_warning_for_a_missing_right() {
    report_to(Flavour::GitHub, "github", "Commit statuses: write");
}

#[test]
fn gitlab_gets_plans_cheap_polls_and_one_warning_for_a_missing_right() {
    report_to(Flavour::GitLab, "gitlab", "api");
}

/// Gitea serves only Git here. `right` is the forge's name for the right to set a status.
fn report_to(flavour: Flavour, kind: &str, right: &str) {
    let server = ForgeServer::start(flavour).unwrap();
    let lab = Lab::start(false, &[web("ok:1")], |remote| {
        server.edit(&remote.full_name(), |_| ());
        json!({"forge": kind, "forgeApiUrl": server.api_url(), "forgeToken": TOKEN})
    });
    let (s, name) = (&lab.s, lab.remote.full_name());
    let has_passed = |sha: &str, context: &str| {
        let newest = server.edit(&name, |it| {
            it.statuses.iter().rfind(|status| status.sha == sha && status.context == context).cloned()
        });
        newest.is_some_and(|status| status.state == "success")
    };
    let comments = || server.edit(&name, |it| it.comments.clone());
    let bump = |number: u64| {
        let branch = format!("bump-{number}");
        Pull::new(number, &branch, &commit_on(s, &branch, &[web(&format!("ok:2.{number}"))]))
    };
    let open = |pulls: &[Pull]| {
        lab.remote.push(&s.repo, "refs/heads/*:refs/heads/*");
        server.edit(&name, |it| it.pulls.extend_from_slice(pulls));
    };

    let main = s.repo.git(&["rev-parse", "main"]);
    let mut pulls = vec![bump(1)];
    for number in 2..=30 {
        let branch = format!("readme-{number}");
        s.repo.git(&["switch", "--quiet", "--create", &branch, "main"]);
        pulls.push(Pull::new(number, &branch, &s.repo.write("README.md", &branch).commit()));
    }
    open(&pulls);
    s.eventually("all plans have passed", || pulls.iter().all(|pull| has_passed(&pull.sha, PLAN)));
    s.eventually("main is deployed", || has_passed(&main, DEPLOYED));
    let posted = comments();
    assert_eq!(Vec::from_iter(posted.iter().map(|comment| comment.number)), [1]);
    assert_says(&posted[0].body, &["No problem found", "`ok:1` → `ok:2.1`"]);

    let (renders_before, listings_before) = (renders(s), listings(s));
    server.take_requests();
    s.eventually("the forge is polled three times", || server.state().requests.len() >= 3);
    let requests = server.take_requests();
    let lists = |target: &str| target.contains("/pulls?") || target.contains("/merge_requests?");
    assert!(requests.iter().all(|request| request.status == 304 && lists(&request.target)), "{requests:#?}");
    // The first request can belong to a poll whose listing was counted before.
    assert!(requests.len() as f64 <= listings(s) - listings_before + 1.0, "{requests:#?}");
    assert_eq!(renders(s), renders_before);

    server.fail("/statuses/", 403, &[]);
    open(&[bump(31), bump(32)]);
    s.eventually("both have their comment", || comments().len() == 3);
    wait_polls(s);
    let log = s.controller.log();
    let warnings = Vec::from_iter(log.lines().filter(|line| line.contains("lacks the right")));
    assert_eq!(warnings.len(), 1, "{log}");
    assert_says(warnings[0], &[&name, &format!("the right {right}")]);
    assert_hides(&log, TOKEN);
}
