//! Work that is shared, or not done at all.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use serde_json::json;

use super::server::GitServer;
use super::{Lab, assert_says, names};
use crate::source::{Counters, Freshness, Request};

#[tokio::test]
async fn a_commit_to_one_of_many_apps_costs_one_listing_one_fetch_and_one_render() {
    let lab = Lab::new();
    let server = GitServer::start(&lab);
    let apps = ["a", "b", "c", "d", "e"];
    for app in apps {
        lab.commit(&[(format!("{app}/all.yaml").as_str(), app)]);
    }
    let poll = async || {
        let freshness = Freshness::Polled(Instant::now());
        let requests =
            apps.map(|app| Request { freshness, ..lab.request_of(app, json!({"repoURL": server.url(), "path": app})) });
        let renders = join_all(requests.iter().map(|request| lab.sources.render(request))).await;
        renders.into_iter().map(Result::unwrap).collect::<Vec<_>>()
    };
    let before = poll().await;
    assert_eq!(lab.sources.counters(), Counters { listings: 1, fetches: 1, renders: 5 });
    poll().await;
    assert_eq!(lab.sources.counters(), Counters { listings: 2, fetches: 1, renders: 5 });

    let commit = lab.commit(&[("a/all.yaml", "changed")]);
    let after = poll().await;
    assert_eq!(lab.sources.counters(), Counters { listings: 3, fetches: 2, renders: 6 });
    assert_eq!(names(&after[0]), ["changed"]);
    assert!(Arc::ptr_eq(&before[1].objects, &after[1].objects));
    assert_eq!(after[1].revisions, [commit]);
}

#[tokio::test]
async fn an_app_that_a_commit_leaves_alone_does_not_open_the_repository() {
    let lab = Lab::new();
    let render = async |app: &str, commit: &str| {
        let request = lab.request_of(app, json!({"path": format!("apps/{app}"), "targetRevision": commit}));
        lab.sources.render(&request).await.unwrap()
    };
    let first = lab.commit(&[("apps/a/all.yaml", "a"), ("apps/b/all.yaml", "b")]);
    render("a", &first).await;
    render("b", &first).await;
    let second = lab.commit(&[("apps/a/all.yaml", "changed")]);
    assert_eq!(names(&render("a", &second).await), ["changed"]);

    fs::remove_dir_all(lab.repo()).unwrap();
    let untouched = render("b", &second).await;
    assert_eq!(names(&untouched), ["b"]);
    assert_eq!(untouched.revisions, [second]);
}

#[tokio::test]
async fn files_that_stay_keep_their_place_among_those_that_change_move_break_and_go() {
    let (lab, web) = (Lab::new(), json!({"path": "web"}));
    let seen = async || names(&lab.render(web.clone()).await).join(",");
    lab.commit(&[("web/1.yaml", "a"), ("web/2.yaml", "b"), ("web/3.yaml", "c")]);
    assert_eq!(seen().await, "a,b,c");
    lab.commit(&[("web/2.yaml", "changed"), ("web/4.yaml", "a")]);
    assert_eq!(seen().await, "a,changed,c,a");

    lab.write("web/1.yaml", "kind: [");
    lab.commit(&[]);
    assert_says(&lab.error(web.clone()).await, "1.yaml");
    lab.git(&["mv", "web/3.yaml", "web/0.yaml"]);
    lab.git(&["rm", "-q", "web/1.yaml"]);
    lab.commit(&[]);
    assert_eq!(seen().await, "c,changed,a");
}

#[tokio::test]
async fn a_removal_a_swapped_parent_and_a_change_among_very_many_are_all_seen() {
    let lab = Lab::new();
    let seen = async || names(&lab.render(json!({"path": "apps/web"})).await).join(",");
    lab.commit(&[("apps/web/a.yaml", "a"), ("apps/web/b.yaml", "b"), ("other/web/c.yaml", "c")]);
    assert_eq!(seen().await, "a,b");

    lab.git(&["rm", "-q", "apps/web/b.yaml"]);
    lab.commit(&[]);
    assert_eq!(seen().await, "a");

    lab.git(&["rm", "-qr", "apps"]);
    lab.link("apps", "other");
    lab.commit(&[]);
    assert_eq!(seen().await, "c");

    for number in 0..300 {
        lab.write(&format!("other/{number}.txt"), "");
    }
    lab.commit(&[("other/web/c.yaml", "d")]);
    assert_eq!(seen().await, "d");
}

#[tokio::test]
async fn a_link_that_is_turned_or_becomes_a_file_is_seen_and_a_files_mode_is_no_change() {
    let lab = Lab::new();
    let seen = async || names(&lab.render(json!({})).await).join(",");
    lab.link("app/a.yaml", "../alias/a.yaml");
    lab.link("alias", "one");
    lab.commit(&[("one/a.yaml", "one"), ("two/a.yaml", "two")]);
    assert_eq!(seen().await, "one");

    lab.git(&["rm", "-q", "alias"]);
    lab.link("alias", "two");
    lab.commit(&[]);
    assert_eq!(seen().await, "two");

    lab.git(&["rm", "-q", "app/a.yaml"]);
    lab.commit(&[("app/a.yaml", "own")]);
    assert_eq!(seen().await, "own");

    lab.git(&["update-index", "--chmod=+x", "app/a.yaml"]);
    lab.git(&["commit", "-qm", "mode"]);
    assert_eq!(seen().await, "own");
    assert_eq!(lab.sources.counters().renders, 3);
}

#[tokio::test]
async fn a_render_that_is_wanted_several_times_at_once_is_made_once() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    let request = lab.request(json!({}));
    for rendered in join_all([&request; 3].map(|request| lab.sources.render(request))).await {
        assert_eq!(names(&rendered.unwrap()), ["a"]);
    }
    assert_eq!(lab.sources.counters().renders, 1);
}

#[tokio::test]
async fn a_render_depends_on_what_it_read_and_on_what_it_did_not_find() {
    let lab = Lab::new();
    lab.link("app/linked.yaml", "../common/a.yaml");
    lab.link("app/waiting.yaml", "../common/later.yaml");
    lab.commit(&[("common/a.yaml", "a"), ("app/README.md", "one"), ("app/sub/x.yaml", "x")]);
    lab.render(json!({})).await;
    for (path, name, renders, wanted) in [
        ("app/README.md", "two", 1, vec!["a"]),
        ("app/sub/y.yaml", "y", 1, vec!["a"]),
        ("common/unread.yaml", "unread", 1, vec!["a"]),
        ("common/a.yaml", "b", 2, vec!["b"]),
        ("common/later.yaml", "later", 3, vec!["b", "later"]),
        ("app/new.yaml", "new", 4, vec!["b", "new", "later"]),
    ] {
        lab.commit(&[(path, name)]);
        assert_eq!(names(&lab.render(json!({})).await), wanted, "{path}");
        assert_eq!(lab.sources.counters().renders, renders, "{path}");
    }
}

#[tokio::test]
async fn two_renders_are_kept_until_a_hard_refresh_or_the_app_is_forgotten() {
    let lab = Lab::new();
    let [first, second, third] = ["a", "b", "c"].map(|name| lab.commit(&[("app/a.yaml", name)]));
    for (commit, renders) in [(&first, 1), (&second, 2), (&first, 2), (&third, 3), (&second, 3), (&first, 4)] {
        lab.render(json!({"targetRevision": commit})).await;
        assert_eq!(lab.sources.counters().renders, renders);
    }
    let request = lab.request(json!({"targetRevision": first}));
    lab.sources.render(&Request { freshness: Freshness::Hard(Instant::now()), ..request.clone() }).await.unwrap();
    lab.sources.forget("web");
    lab.sources.render(&request).await.unwrap();
    assert_eq!(lab.sources.counters().renders, 6);
}

#[tokio::test]
async fn a_known_listing_is_not_repeated() {
    let lab = Lab::new();
    let seen = vec![lab.commit(&[])];
    let request = Request { freshness: Freshness::Known, ..lab.request(json!({})) };
    assert_eq!(lab.sources.resolve(&request).await.unwrap(), seen);
    lab.commit(&[]);
    assert_eq!(lab.sources.resolve(&request).await.unwrap(), seen);
}
