use serde_json::{Value, json};

use super::*;
use crate::project::sample::{cluster, project};

const AUTOMATED: SyncKind = SyncKind { manual: false, started_at: None };
const MANUAL: SyncKind = SyncKind { manual: true, started_at: None };

fn at(clock: &str) -> Time {
    format!("2026-01-05T{clock}:00Z").parse().unwrap()
}

/// A daily window of one hour for every app, with `changes` merged in.
fn window(kind: &str, hour: u8, changes: Value) -> Value {
    let mut window =
        json!({"kind": kind, "schedule": format!("0 {hour} * * *"), "duration": "1h", "applications": ["*"]});
    json_patch::merge(&mut window, &changes);
    window
}

fn allow(hour: u8) -> Value {
    window("allow", hour, json!({}))
}

fn deny(hour: u8) -> Value {
    window("deny", hour, json!({}))
}

/// The state at 12:30 for the app `shop`, which deploys to the namespace `web`.
fn state(windows: &[Value], kind: SyncKind) -> WindowState {
    let mut app = Application::default();
    app.metadata.name = Some("shop".into());
    app.spec.destination.namespace = "web".into();
    project(json!({"syncWindows": windows})).window(&app, &cluster(), kind, at("12:30"))
}

#[test]
fn without_windows_syncs_always_pass() {
    assert_eq!(state(&[], AUTOMATED), WindowState { open: true, changes_at: None, problems: Vec::new() });
}

#[test]
fn an_active_deny_beats_an_active_allow_which_beats_an_inactive_one() {
    for (windows, open, changes_at) in [
        (vec![allow(12)], true, "13:00"),
        (vec![allow(18)], false, "18:00"),
        (vec![deny(18)], true, "18:00"),
        (vec![allow(18), allow(12)], true, "13:00"),
        (vec![allow(12), deny(12)], false, "13:00"),
    ] {
        let state = state(&windows, AUTOMATED);
        assert_eq!((state.open, state.changes_at), (open, Some(at(changes_at))), "{windows:?}");
    }
}

#[test]
fn a_window_applies_by_any_of_its_lists_or_by_all() {
    for (scope, applies) in [
        (json!({"applications": ["sh*"]}), true),
        (json!({"applications": []}), false),
        (json!({"applications": [], "andOperator": true}), false),
        (json!({"applications": ["other"], "namespaces": ["w*"]}), true),
        (json!({"applications": ["other"], "clusters": ["prod"]}), true),
        (json!({"applications": ["other"], "clusters": ["prod"], "andOperator": true}), false),
        (json!({"clusters": ["https://prod.*"], "andOperator": true}), true),
    ] {
        assert_eq!(state(&[window("deny", 12, scope.clone())], AUTOMATED).open, !applies, "{scope}");
    }
}

#[test]
fn a_manual_sync_passes_if_every_blocking_window_lets_it() {
    for (kind, hour) in [("deny", 12), ("allow", 18)] {
        let windows = [window(kind, hour, json!({"manualSync": true})), window(kind, hour, json!({}))];
        assert!(state(&windows[..1], MANUAL).open);
        assert!(!state(&windows[..1], AUTOMATED).open && !state(&windows, MANUAL).open);
    }
}

#[test]
fn a_sync_overruns_only_if_it_began_in_time_and_the_window_lets_it() {
    let since = |clock| SyncKind { manual: false, started_at: Some(at(clock)) };
    for (kind, hour) in [("deny", 12), ("allow", 11)] {
        let windows = [window(kind, hour, json!({"syncOverrun": true})), window(kind, hour, json!({}))];
        assert!(state(&windows[..1], since("11:50")).open);
        assert!(!state(&windows[..1], since("12:10")).open && !state(&windows[..1], AUTOMATED).open);
        assert!(!state(&windows, since("11:50")).open);
    }
}

#[test]
fn an_unreadable_window_blocks_every_sync_of_its_own_apps() {
    for (mut fault, fix) in [
        (json!({"schedule": "at noon"}), "five cron fields"),
        (json!({"schedule": "0 0 12 * * *"}), "five cron fields"),
        (json!({"schedule": "0 0 30 2 *"}), "never comes round"),
        (json!({"duration": "1d"}), "1h30m"),
        (json!({"duration": "8"}), "1h30m"),
        (json!({"kind": "Deny"}), "allow or deny"),
    ] {
        fault["manualSync"] = json!(true);
        let WindowState { open, problems, .. } = state(&[allow(12), window("deny", 18, fault.clone())], MANUAL);
        assert!(!open, "{fault}");
        assert!(
            problems[0].starts_with("sync window 2 of project 'team'") && problems[0].contains(fix),
            "{problems:?}"
        );
        fault["applications"] = json!(["other"]);
        assert!(state(&[window("deny", 18, fault)], AUTOMATED).open);
    }
}

#[test]
fn a_time_zone_shifts_the_window_and_an_unknown_one_means_utc() {
    assert!(state(&[window("allow", 21, json!({"timeZone": "Asia/Tokyo"}))], AUTOMATED).open);
    let unknown = state(&[window("allow", 12, json!({"timeZone": "Asia/Atlantis"}))], AUTOMATED);
    assert!(unknown.open && unknown.problems[0].contains("Asia/Atlantis"));
}
