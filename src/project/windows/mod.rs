//! When a project's apps may sync.

mod schedule;

use jiff::tz::TimeZone;

use super::{ClusterId, Project};
use crate::api::{Application, SyncWindow};
use crate::base::{Time, glob};
use schedule::{Phase, Schedule, WindowError};

/// The sync that asks to pass. The default is an automated one that has not begun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SyncKind {
    /// Someone asked for it.
    pub manual: bool,
    /// When it began, if it is under way.
    pub started_at: Option<Time>,
}

/// What the sync windows say to one sync.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WindowState {
    /// The sync may go ahead.
    pub open: bool,
    /// When to ask again: the answer holds at least until then.
    pub changes_at: Option<Time>,
    /// What is wrong with the app's windows, with the likely fix.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Allow,
    Deny,
}

/// A window that applies to the app, as it stands now.
struct Window<'a> {
    declared: &'a SyncWindow,
    effect: Effect,
    now: Phase,
    /// Whether it was active when the sync began.
    active_at_start: Option<bool>,
}

/// What those of a project's windows that apply to the app say to this sync.
pub fn state(project: &Project, app: &Application, cluster: &ClusterId, kind: SyncKind, now: Time) -> WindowState {
    let Project { name, spec, .. } = project;
    let (mut windows, mut problems, mut all_readable) = (Vec::new(), Vec::new(), true);
    for (number, declared) in (1..).zip(&spec.sync_windows).filter(|(_, it)| applies(it, app, cluster)) {
        let mut report = |fault: String| problems.push(format!("sync window {number} of project '{name}' {fault}"));
        let zone = zone_named(&declared.time_zone).unwrap_or_else(|| {
            report(format!("uses UTC: write a timeZone such as Europe/Paris, not {:?}", declared.time_zone));
            TimeZone::UTC
        });
        match Window::read(declared, zone, kind, now) {
            Ok(window) => windows.push(window),
            Err(fault) => {
                report(format!("blocks all syncs: {fault}"));
                all_readable = false;
            }
        }
    }
    let changes_at = windows.iter().map(|window| window.now.until).min();
    WindowState { open: all_readable && is_open(&windows, kind), changes_at, problems }
}

impl<'a> Window<'a> {
    fn read(declared: &'a SyncWindow, zone: TimeZone, kind: SyncKind, now: Time) -> Result<Self, WindowError> {
        let effect = match declared.kind.as_str() {
            "allow" => Effect::Allow,
            "deny" => Effect::Deny,
            other => return Err(WindowError::Kind(other.into())),
        };
        let schedule = Schedule::new(&declared.schedule, &declared.duration, zone)?;
        let at_start = kind.started_at.map(|start| schedule.at(start)).transpose()?;
        Ok(Self { declared, effect, now: schedule.at(now)?, active_at_start: at_start.map(|phase| phase.active) })
    }
}

fn zone_named(name: &str) -> Option<TimeZone> {
    if name.is_empty() { Some(TimeZone::UTC) } else { TimeZone::get(name).ok() }
}

fn applies(window: &SyncWindow, app: &Application, cluster: &ClusterId) -> bool {
    let lists: [(&[String], &[&str]); 3] = [
        (&window.applications, &[app.name()]),
        (&window.namespaces, &[app.spec.destination.namespace.as_str()]),
        // Both names count, or an app could dodge a window by using the other.
        (&window.clusters, &[cluster.server.as_str(), cluster.name.as_str()]),
    ];
    let given = lists.into_iter().filter(|(patterns, _)| !patterns.is_empty());
    let covers = |pattern: &str, names: &[&str]| names.iter().any(|name| glob::matches(pattern, name));
    let verdicts: Vec<bool> = given.map(|(patterns, names)| patterns.iter().any(|it| covers(it, names))).collect();
    verdicts.contains(&true) && !(window.and_operator && verdicts.contains(&false))
}

fn is_open(windows: &[Window], kind: SyncKind) -> bool {
    let lets_pass = |blockers: &[&SyncWindow]| blockers.iter().all(|window| kind.manual && window.manual_sync);
    let blocking_now = blockers(windows, |window| window.now.active);
    let may_finish = kind.started_at.is_some()
        && blocking_now.iter().all(|window| window.sync_overrun)
        && lets_pass(&blockers(windows, |window| window.active_at_start == Some(true)));
    lets_pass(&blocking_now) || may_finish
}

/// The active deny windows. Failing those, all allow windows, unless one of them is active.
fn blockers<'a>(windows: &[Window<'a>], is_active: impl Fn(&Window) -> bool) -> Vec<&'a SyncWindow> {
    let select = |effect: Effect, active: bool| -> Vec<&'a SyncWindow> {
        let selected = windows.iter().filter(|window| window.effect == effect && is_active(window) == active);
        selected.map(|window| window.declared).collect()
    };
    let denying = select(Effect::Deny, true);
    if denying.is_empty() && select(Effect::Allow, true).is_empty() { select(Effect::Allow, false) } else { denying }
}

#[cfg(test)]
mod tests;
