//! The forge clients, against loopback servers that answer as GitHub and GitLab do.

use skiff::net::forge::{CommitStatus, Forge, ForgeError, RepoId, StatusState};
use skiff::settings::{ForgeKind, RepoAccess};
use skiff_harness::forge_server::{Comment, Flavour, ForgeServer, Pull, TOKEN};

const REPO: &str = "team/lab";

fn client(server: &ForgeServer, kind: ForgeKind) -> Forge {
    Forge::new(kind, &server.api_url(), Some(TOKEN.into()), RepoAccess::default()).unwrap()
}

fn on_both(test: impl Fn(&ForgeServer, Forge, RepoId)) {
    for (flavour, kind) in [(Flavour::GitHub, ForgeKind::GitHub), (Flavour::GitLab, ForgeKind::GitLab)] {
        let server = ForgeServer::start(flavour).unwrap();
        let pull = |number| Pull { is_fork: number == 7, ..Pull::new(number, "bump", "ab12") };
        server.edit(REPO, |repo| repo.pulls = (1..=30).map(pull).collect());
        test(&server, client(&server, kind), RepoId(REPO.into()));
    }
}

#[test]
fn a_list_is_whole_or_an_error_and_an_idle_poll_is_one_conditional_request() {
    on_both(|server, forge, repo| {
        let pulls = forge.open_pulls(&repo).unwrap();
        assert_eq!(pulls.iter().filter(|it| it.is_fork).map(|it| it.number).collect::<Vec<_>>(), [7]);
        assert_eq!(forge.open_pulls(&repo).unwrap(), pulls);
        assert_eq!(server.take_requests().iter().map(|it| it.status).collect::<Vec<_>>(), [200, 304]);

        server.state().page_size = 8;
        assert_eq!(forge.open_pulls(&repo).unwrap(), pulls);
        server.fail("&page=3", 500, &[]);
        assert!(matches!(forge.open_pulls(&repo), Err(ForgeError::Status(500))));
        server.mend();
        server.fail("&page=2", 200, &[]);
        assert!(matches!(forge.open_pulls(&repo), Err(ForgeError::Malformed)));
        server.mend();
        server.edit(REPO, |repo| repo.pulls[20].number = 1);
        assert!(matches!(forge.open_pulls(&repo), Err(ForgeError::Incomplete)));
    });
}

#[test]
fn statuses_and_the_own_comment_are_written_and_found_again() {
    on_both(|server, forge, repo| {
        let status =
            |state| CommitStatus { context: "c".into(), state, description: "é🔥".repeat(300), target_url: None };
        for state in [StatusState::Pending, StatusState::Pending, StatusState::Error] {
            forge.set_status(&repo, "ab12", None, &status(state)).unwrap();
        }
        assert_eq!(forge.statuses(&repo, "ab12").unwrap(), [forge.as_stored(&status(StatusState::Error))]);

        server.edit(REPO, |it| it.comments.push(Comment { id: 1, number: 3, body: "mark 0".into(), is_own: false }));
        assert_eq!(forge.own_comment(&repo, 3, "mark").unwrap(), None);
        let id = forge.put_comment(&repo, 3, None, "mark 1").unwrap().id;
        forge.put_comment(&repo, 3, Some(id), "mark 2").unwrap();
        assert_eq!(client(server, forge.kind()).own_comment(&repo, 3, "mark").unwrap().unwrap().body, "mark 2");
        assert_eq!(server.edit(REPO, |it| it.comments.len()), 2);
    });
}

#[test]
fn gitlab_is_told_the_pipeline_and_its_hidden_notes_and_disabled_repositories_are_no_errors() {
    let server = ForgeServer::start(Flavour::GitLab).unwrap();
    let (forge, repo) = (client(&server, ForgeKind::GitLab), RepoId(REPO.into()));
    let pulls = vec![Pull { pipeline: Some(9), ..Pull::new(1, "built", "ab12") }, Pull::new(2, "bare", "cd34")];
    server.edit(REPO, |it| (it.pulls, it.hidden_notes, it.is_disabled) = (pulls, 2, true));

    let status =
        CommitStatus { context: "c".into(), state: StatusState::Success, description: "d".into(), target_url: None };
    forge.set_status(&repo, "ab12", Some(1), &status).unwrap();
    forge.set_status(&repo, "cd34", Some(2), &status).unwrap();
    let places = server.edit(REPO, |it| Vec::from_iter(it.statuses.iter().filter_map(|it| it.place.clone())));
    assert_eq!(places, ["pipeline_id 9", "ref \"bare\""]);

    forge.put_comment(&repo, 1, None, "mark").unwrap();
    assert_eq!(forge.own_comment(&repo, 1, "mark").unwrap().unwrap().body, "mark");
    assert!(forge.branches(&repo).unwrap().is_empty());
    assert!(matches!(forge.branches(&RepoId("team/gone".into())), Err(ForgeError::NotFound)));
}

#[test]
fn repositories_branches_and_paths_are_read() {
    on_both(|server, forge, repo| {
        server.edit(REPO, |it| it.branches.insert("main".into(), "cd34".into()));
        server.edit(REPO, |it| it.files.push("apps/web.yaml".into()));
        let found = forge.repository(&repo).unwrap();
        assert!(!found.is_public && found.name == "lab");
        assert_eq!(forge.repositories("team", false).unwrap(), [found]);
        assert_eq!(forge.branches(&repo).unwrap()[0].sha, "cd34");
        let has = ["apps", "apps/web.yaml", "other"].map(|path| forge.has_path(&repo, "main", path).unwrap());
        assert_eq!(has, [true, true, false]);
    });
}

#[test]
fn a_right_is_named_a_limit_is_obeyed_and_the_token_stays_at_its_origin() {
    on_both(|server, forge, repo| {
        let is_github = forge.kind() == ForgeKind::GitHub;
        assert!(forge.rights(&repo).unwrap().missing.is_empty());
        server.state().scope = "read_api".into();
        assert_eq!(forge.rights(&repo).unwrap().missing, [if is_github { "repo" } else { "api" }]);
        server.fail("/3/", if is_github { 404 } else { 403 }, &[]);
        let error = forge.put_comment(&repo, 3, None, "text").unwrap_err().to_string();
        assert!(error.contains(if is_github { "`Pull requests: write`" } else { "`api`" }), "{error}");

        let other = ForgeServer::start(Flavour::GitHub).unwrap();
        server.fail("branches", 301, &[&format!("Location: {}", other.api_url())]);
        assert!(matches!(forge.branches(&repo), Err(ForgeError::Redirected)));
        assert!(other.take_requests().is_empty());

        let spent = ["X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 99999999999"];
        for (status, headers) in [(429, &["Retry-After: 600"][..]), (403, &spent[..])] {
            let forge = client(server, forge.kind());
            server.mend();
            server.fail("state=", status, headers);
            server.take_requests();
            assert!(matches!(forge.open_pulls(&repo), Err(ForgeError::RateLimited { .. })));
            assert!(matches!(forge.repository(&repo), Err(ForgeError::RateLimited { .. })));
            assert_eq!(server.take_requests().len(), 1);
        }
    });
}
