//! What a receiver is told, and what happens when it does not listen. Messages arrive in order, so a later one proves
//! that none came between.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, hook, job, namespace, object};
use skiff_harness::{Inbox, Letter, Scenario};

use crate::support::{
    alone, approve_deletions, assert_hides, assert_says, deploy_automated, invalid_config_map, push, retries, settings,
    start_by_hand,
};

const TOKEN: &str = "hunter2-token";
const STORE: &str = "skiff-notifications";
const COMPLAINT: &str = "cannot send to notifications.url";

fn set_url(s: &Scenario, url: &str) {
    let data = json!({"data": {"notifications.url": BASE64_STANDARD.encode(url)}});
    s.declare(&object("v1", "Secret", "skiff-secret").merge(data));
}

#[track_caller]
fn wait_log(s: &Scenario, part: &str) {
    s.eventually(&format!("the log says {part:?}"), || s.controller.log().contains(part));
}

/// A scenario whose controller notifies this address.
#[track_caller]
fn notifying(url: &str) -> Scenario {
    let s = alone();
    set_url(&s, url);
    wait_log(&s, "notifications are on");
    s
}

#[track_caller]
fn with_webhook() -> (Scenario, Inbox) {
    let inbox = Inbox::start().unwrap();
    (notifying(&format!("{}/{TOKEN}", inbox.url())), inbox)
}

#[track_caller]
fn wait_letter(s: &Scenario, inbox: &Inbox, index: usize) -> Letter {
    s.eventually(&format!("request {index} arrives"), || inbox.letters().get(index).cloned())
}

/// Waits for the message at `index`, checks that it tells `event` of this app, and returns it.
#[track_caller]
fn expect(s: &Scenario, inbox: &Inbox, index: usize, event: &str) -> Value {
    let message = wait_letter(s, inbox, index).json();
    assert_eq!([&message["app"], &message["event"]], [s.name.as_str(), event], "{message}");
    message
}

/// What the controller has saved of its notifications; null if there is nothing.
fn saved(s: &Scenario) -> Value {
    let stored = s.api.get("ConfigMap", &s.controller.namespace, STORE).unwrap_or_default();
    serde_json::from_str(stored["data"]["state"].as_str().unwrap_or_default()).unwrap_or_default()
}

/// Waits until it is saved that `app` has been told of, and that just `waiting` messages are undelivered.
#[track_caller]
fn wait_saved(app: &Scenario, waiting: usize) {
    let uid = app.app()["metadata"]["uid"].as_str().unwrap().to_owned();
    app.eventually("the notifications are saved", || {
        let state = saved(app);
        state["told"][&uid]["owesRecovery"] == true
            && state["outbox"]["letters"].as_array().map(Vec::len) == Some(waiting)
    });
}

/// Another app under the same controller, whose first sync fails.
#[track_caller]
fn failing_sibling(s: &Scenario) -> Scenario {
    let sibling = s.sibling();
    start_by_hand(&sibling, &[invalid_config_map("broken")]);
    assert_eq!(sibling.finish_sync(), "Failed");
    sibling
}

#[test]
fn a_failed_sync_is_told_once_with_its_cause_and_so_is_the_recovery() {
    let (s, inbox) = with_webhook();
    let revision = s.commit(&[hook("migrate", "PreSync").image("fail"), settings("1")]);
    s.create_automated(retries(1, "1s"));
    let message = expect(&s, &inbox, 0, "failed");
    assert_eq!(s.operation()["phase"], "Failed", "a wait for a retry is no news");
    assert_eq!(message["revisions"], json!([revision]));
    assert_says(&message["summary"], &["migrate"]);

    assert_eq!(s.sync(), "Failed");
    s.wait_deployed(&push(&s, &[settings("2")]));
    assert_eq!(expect(&s, &inbox, 1, "recovered")["health"], "Healthy");
}

#[test]
fn a_degraded_app_is_not_told_again_after_a_restart_but_its_recovery_is() {
    let (s, inbox) = with_webhook();
    deploy_automated(&s, &[settings("1")]);
    push(&s, &[settings("1"), job("import").image("hold")]);
    s.wait_idle();
    s.release_failing("import");
    assert_says(&expect(&s, &inbox, 0, "degraded")["summary"], &["import"]);

    wait_saved(&s, 0);
    s.controller.restart();
    s.settle();
    s.wait_deployed(&push(&s, &[settings("1")]));
    expect(&s, &inbox, 1, "recovered");
}

#[test]
fn a_dead_address_delays_no_other_and_a_restart_loses_nothing() {
    let (dead, live) = (Inbox::start().unwrap(), Inbox::start().unwrap());
    dead.answer(503);
    let s = notifying(&format!("# mine\r\n{}/{TOKEN}\r\nnot-{TOKEN}\r\n{}/{TOKEN}\r\n", dead.url(), live.url()));
    deploy_automated(&s, &[settings("1")]);
    assert_says(&s.wait_condition("ConfigurationWarning"), &["notifications.url (line 3)"]);
    let failed = failing_sibling(&s);
    expect(&failed, &live, 0, "failed");
    wait_log(&s, &format!("{COMPLAINT} (line 2)"));
    // One letter is left for both addresses together, so its list of addresses shows who has it.
    wait_saved(&failed, 1);
    s.eventually("one address is left", || saved(&s)["outbox"]["letters"][0]["to"].as_array().map(Vec::len) == Some(1));
    assert_hides(&format!("{}{}", saved(&s), s.controller.log()), TOKEN);

    s.controller.kill();
    s.commit(&[settings("1"), invalid_config_map("broken")]);
    s.edit(json!({"spec": retries(1, "1s")}));
    let refused = dead.letters().len();
    dead.answer(200);
    s.controller.restart();
    expect(&s, &live, 1, "failed");
    expect(&failed, &dead, refused, "failed");
    s.eventually("the queue is delivered", || {
        dead.letters().last().is_some_and(|it| it.json()["app"] == s.name.as_str())
    });
}

#[test]
fn a_damaged_store_that_cannot_be_replaced_costs_one_warning() {
    let (s, inbox) = (alone(), Inbox::start().unwrap());
    s.declare(&object("v1", "ConfigMap", STORE).data("state", "{oops").merge(json!({"immutable": true})));
    let old = failing_sibling(&s);
    old.settle();
    set_url(&s, &inbox.url());
    wait_log(&s, "notifications are on");
    for index in 0..2 {
        expect(&failing_sibling(&s), &inbox, index, "failed");
    }
    let log = s.controller.log();
    assert_eq!(log.matches(&format!("the ConfigMap {STORE}")).count(), 1, "{log}");
}

#[test]
fn a_held_prune_names_what_is_held_and_an_approval_recovers() {
    let (s, inbox) = with_webhook();
    let extra = format!("{}-extra", s.name);
    deploy_automated(&s, &[config_map("kept"), namespace(&extra)]);
    push(&s, &[config_map("kept")]);
    assert_says(&expect(&s, &inbox, 0, "prune-held"), &[&format!("Namespace {extra}")]);

    approve_deletions(&s);
    expect(&s, &inbox, 1, "recovered");
}

#[test]
fn a_dry_run_and_a_terminated_sync_are_no_news() {
    let (s, inbox) = with_webhook();
    start_by_hand(&s, &[hook("migrate", "PreSync").image("hold"), settings("1")]);
    s.wait_object("Job", "migrate");
    s.terminate_sync();
    assert_eq!(s.finish_sync(), "Failed");
    expect(&failing_sibling(&s), &inbox, 0, "failed");

    assert_eq!(s.sync_with(json!({"dryRun": true, "revision": "no-such-branch"})), "Error");
    expect(&failing_sibling(&s), &inbox, 1, "failed");
}

#[test]
fn an_error_is_told_when_it_has_stood_for_a_minute() {
    let (s, inbox) = with_webhook();
    s.commit(&[settings("1")]);
    s.create(json!({"source": {"path": "no-such-folder"}}));
    s.wait_condition("ComparisonError");
    expect(&failing_sibling(&s), &inbox, 0, "failed");
    assert_says(&expect(&s, &inbox, 1, "failed"), &["no-such-folder"]);
}

#[test]
fn each_service_gets_its_own_form_and_a_new_address_counts_at_once() {
    let (s, inbox) = with_webhook();
    let mut index = 0;
    let mut told_through = |prefix: &str, path: &str| {
        let place = inbox.url().replace("://", &format!("://me:{TOKEN}@"));
        set_url(&s, &format!("{prefix}+{place}{path}\n"));
        let app = failing_sibling(&s);
        index += 1;
        (format!("{}: failed", app.name), wait_letter(&s, &inbox, index - 1))
    };
    let (title, ntfy) = told_through("ntfy", "/topic?a=b");
    assert_eq!([ntfy.target().as_str(), ntfy.header("title")], ["POST /topic?a=b", title.as_str()]);
    assert_eq!(ntfy.header("authorization"), format!("Basic {}", BASE64_STANDARD.encode(format!("me:{TOKEN}"))));
    assert_says(&ntfy.text(), &["broken"]);

    let (title, slack) = told_through("slack", "/a");
    assert_says(&slack.json()["text"], &[&title, "broken"]);
    let (title, discord) = told_through("discord", "/a");
    assert_says(&discord.json()["content"], &[&title, "broken"]);

    let (title, telegram) = told_through("telegram", "/bot1:a?chat_id=-5");
    assert_eq!(telegram.target(), "POST /bot1:a/sendMessage?");
    assert_eq!(telegram.json()["chat_id"], "-5");
    assert_says(&telegram.json()["text"], &[&title, "broken"]);
    let (title, pushover) = told_through("pushover", "?token=a&user=b");
    assert_eq!(pushover.target(), "POST /1/messages.json?");
    assert_eq!(["token", "user", "title"].map(|field| pushover.json()[field].clone()), ["a", "b", title.as_str()]);
    let (title, gotify) = told_through("gotify", "?token=a");
    assert_eq!(gotify.target(), "POST /message?token=a");
    assert_eq!(gotify.json()["title"], title);
    assert_says(&gotify.json()["message"], &["broken"]);
    assert_hides(&s.controller.log(), TOKEN);
}

#[test]
fn a_silent_receiver_delays_no_sync_and_is_asked_again_with_one_warning() {
    let (s, inbox) = with_webhook();
    inbox.stall();
    let failed = failing_sibling(&s);
    expect(&failed, &inbox, 0, "failed");
    deploy_automated(&s, &[settings("1")]);

    inbox.answer(503);
    expect(&failed, &inbox, 1, "failed");
    inbox.answer(200);
    wait_log(&s, "notifications are delivered again");
    let log = s.controller.log();
    assert_eq!(log.matches(COMPLAINT).count(), 1, "{log}");
    assert_hides(&log, TOKEN);
    assert_hides(&log, &inbox.url());
}

#[test]
fn a_redirect_is_neither_followed_nor_retried() {
    let (s, inbox) = with_webhook();
    inbox.answer(302);
    for index in 0..2 {
        expect(&failing_sibling(&s), &inbox, index, "failed");
    }
    wait_log(&s, "redirects are not followed");
    assert!(inbox.letters().iter().all(|letter| letter.target().contains(TOKEN)));
}

#[test]
fn a_private_ca_is_trusted_once_it_is_listed() {
    let inbox = Inbox::start_with_tls().unwrap();
    let s = notifying(&inbox.url());
    let _unheard = failing_sibling(&s);
    wait_log(&s, "add a private CA to argocd-tls-certs-cm");

    s.declare(&object("v1", "ConfigMap", "argocd-tls-certs-cm").data("127.0.0.1", inbox.authority()));
    expect(&failing_sibling(&s), &inbox, 0, "failed");
}

#[test]
fn a_bad_address_turns_them_off_with_a_warning_that_does_not_quote_it() {
    let (s, inbox) = with_webhook();
    set_url(&s, &format!("pigeon+{}/{TOKEN}", inbox.url()));
    wait_log(&s, "notifications are off");
    deploy_automated(&s, &[settings("1")]);
    assert_says(&s.wait_condition("ConfigurationWarning"), &["skiff-secret", "notifications.url", "https://"]);
    assert_hides(&format!("{}{}", s.app(), s.controller.log()), TOKEN);
}
