//! The step function: given the plan and the saved progress, what a sync does next.

use std::collections::{HashMap, HashSet};

use super::hooks;
use super::options::{Options, Removal};
use super::plan::{Action, Task};
use super::progress::{Progress, has_failed};
use super::run_mark::{AttemptId, RunMark};
use crate::api::{HealthStatus, Phase, Reason, ResourceResult, ResultCode, SyncPhase, Wait};
use crate::base::text;
use crate::health::Health;
use crate::manifest::annotation::{HOOK_DIGEST, HOOK_FINALIZER};
use crate::manifest::hook::{self, DeletePolicy};
use crate::manifest::{Key, Object};

/// What the driver of a sync is to do now.
#[derive(Debug)]
pub enum Next {
    /// Save the progress, then take the finalizer off these hooks.
    Release(Vec<Object>),
    /// Prune, then delete what is left of earlier runs of hooks, then (if nothing was left) apply.
    Run { prunes: Vec<Task>, stale: Vec<Object>, applies: Vec<Task> },
    /// Show this message, and ask again when something changes.
    Wait(String),
    /// Save the progress, delete these hooks, and end the attempt.
    Finish { phase: Phase, message: String, cleanup: Vec<Object> },
}

/// What a step needs to know beside the plan.
pub struct Facts<'a> {
    pub options: Options<'a>,
    /// The health of live objects that have a check.
    pub health: &'a HashMap<Key, Health>,
    pub attempt: AttemptId,
    /// The prunes that ask for an approval have one.
    pub approved: bool,
    /// The last wave is too recent for its health to mean anything.
    pub settling: bool,
}

/// Brings `progress` up to date with the live objects, and says what to do next.
pub fn next(tasks: &[Task], progress: &mut Progress, facts: &Facts) -> Next {
    adopt_hooks(tasks, progress, facts);
    // The last wave is not awaited, so its health must not be looked at.
    if has_nothing_to_await(tasks, progress) && !has_failure(progress) {
        return release_hooks(tasks, progress).unwrap_or_else(|| succeed(tasks, progress, "all tasks run"));
    }
    if facts.settling {
        return Next::Wait("waiting for operators to see the last wave".into());
    }
    judge_running(tasks, progress, facts);
    if let Some(release) = release_hooks(tasks, progress) {
        return release;
    }
    if has_failure(progress) {
        return after_failure(tasks, progress, facts);
    }
    next_wave(tasks, progress, facts)
}

/// The tasks of a sync in which nothing fails: all but the SyncFail hooks.
fn regular(tasks: &[Task]) -> impl Iterator<Item = &Task> {
    tasks.iter().filter(|task| task.phase() != SyncPhase::SyncFail)
}

fn has_waves(tasks: &[Task]) -> bool {
    let last_slot = regular(tasks).map(|task| task.slot).max();
    tasks.iter().any(|task| Some(task.slot) != last_slot)
}

/// Whether every task has run, no hook still runs, and the last wave has no hook.
fn has_nothing_to_await(tasks: &[Task], progress: &Progress) -> bool {
    let last_slot = regular(tasks).map(|task| task.slot).max();
    let is_awaited = |task: &Task| task.is_hook() && (progress.is_running(task) || Some(task.slot) == last_slot);
    regular(tasks).all(|task| !progress.is_pending(task) && !is_awaited(task))
}

/// Starts the first wave that has tasks left, once the earlier ones are done.
fn next_wave(tasks: &[Task], progress: &Progress, facts: &Facts) -> Next {
    let slot = regular(tasks).find(|task| progress.is_pending(task)).map(|task| task.slot);
    let in_slot = || regular(tasks).filter(|task| Some(task.slot) == slot);
    let mut wave: Vec<&Task> = in_slot().filter(|task| progress.is_pending(task)).collect();
    // An app that this wave makes may take over what the wave would prune, so it comes first.
    if wave.iter().any(|task| task.makes_heir()) {
        wave.retain(|task| !task.is_prune());
    }
    // A wave that a restart or a leftover hook cut short goes on without waiting for its own first half.
    let skips_own_half = in_slot().any(Task::makes_heir) || wave.iter().any(|task| !task.is_prune());
    let others: Vec<&Task> = tasks.iter().filter(|task| !skips_own_half || Some(task.slot) != slot).collect();
    if let Some(message) = awaited(&others, progress, has_waves(tasks)) {
        return Next::Wait(message);
    }
    if wave.is_empty() {
        return succeed(tasks, progress, "no more tasks");
    }
    start(&wave, facts)
}

/// Finishes the wave that failed, runs the SyncFail hooks, and ends the attempt.
fn after_failure(tasks: &[Task], progress: &Progress, facts: &Facts) -> Next {
    let rest = rest_of_refused_wave(tasks, progress);
    if !rest.is_empty() {
        return start(&rest, facts);
    }
    let wait = awaited(&Vec::from_iter(tasks), progress, has_waves(tasks));
    let was_refused = progress.rows().iter().any(|row| row.status == Some(ResultCode::SyncFailed));
    let fail_hooks: Vec<&Task> =
        tasks.iter().filter(|task| task.phase() == SyncPhase::SyncFail && progress.is_pending(task)).collect();
    // After a refused write, the SyncFail hooks do not wait for what still runs.
    if !fail_hooks.is_empty() && (was_refused || wait.is_none()) {
        return start(&fail_hooks, facts);
    }
    wait.map_or_else(|| fail(tasks, progress), Next::Wait)
}

/// The other applies of a wave with a refused one still run. One may be an object that was deleted to be created anew.
fn rest_of_refused_wave<'a>(tasks: &'a [Task], progress: &Progress) -> Vec<&'a Task> {
    let applies = || regular(tasks).filter(|task| !task.is_prune());
    let slot = applies().find(|task| progress.code(task) == Some(ResultCode::SyncFailed)).map(|task| task.slot);
    applies().filter(|task| Some(task.slot) == slot && progress.is_pending(task)).collect()
}

fn has_failure(progress: &Progress) -> bool {
    progress.rows().iter().any(|row| has_failed(row) && row.sync_phase != Some(SyncPhase::SyncFail))
}

/// A hook that this attempt created just before a crash has no row yet.
fn adopt_hooks(tasks: &[Task], progress: &mut Progress, facts: &Facts) {
    for task in tasks.iter().filter(|task| task.is_hook()) {
        let mark = facts.attempt.mark(task.phase());
        let is_ours = |live: &Object| RunMark::of(live) == Some(mark) && live.has_finalizer(HOOK_FINALIZER);
        if progress.is_pending(task) && task.live.as_ref().is_some_and(is_ours) {
            progress.record(task, ResultCode::Synced, format!("{} created", task.key().name()));
        }
    }
}

fn judge_running(tasks: &[Task], progress: &mut Progress, facts: &Facts) {
    let has_waves = has_waves(tasks);
    for task in tasks {
        if !progress.is_running(task) || task.is_prune() {
            continue;
        }
        let key = task.key();
        if task.action == Action::CreateNamespace {
            progress.update(task, Phase::Succeeded, "");
        } else if task.live.is_some() {
            let health = facts.health.get(key);
            progress.update(task, verdict(task, health), health.map_or("", |it| &it.message));
        } else if has_waves || task.is_hook() {
            let object = &format!("{}/{}/{}", key.group(), key.kind(), key.name());
            progress.record(task, ResultCode::SyncFailed, Reason::Vanished { object });
            progress.update(task, Phase::Error, "");
        }
    }
}

fn verdict(task: &Task, health: Option<&Health>) -> Phase {
    match health.map(|it| it.status) {
        None | Some(HealthStatus::Healthy) => Phase::Succeeded,
        Some(HealthStatus::Degraded) => Phase::Failed,
        Some(HealthStatus::Unknown) if task.is_hook() => Phase::Failed,
        Some(_) => Phase::Running,
    }
}

/// Releases the finished hooks that still carry the finalizer. One object can be a hook of two phases.
fn release_hooks(tasks: &[Task], progress: &Progress) -> Option<Next> {
    let hooks = || tasks.iter().filter(|task| task.is_hook());
    let running: HashSet<&Key> = hooks().filter(|task| progress.is_running(task)).map(Task::key).collect();
    let finished = hooks().filter(|task| progress.row(task).is_some() && !running.contains(task.key()));
    let held = distinct(finished.filter_map(|task| task.live.as_ref()).filter(|it| it.has_finalizer(HOOK_FINALIZER)));
    (!held.is_empty()).then_some(Next::Release(held))
}

fn distinct<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<Object> {
    let mut seen = HashSet::new();
    objects.filter(|it| seen.insert(it.key())).cloned().collect()
}

fn awaited(tasks: &[&Task], progress: &Progress, has_waves: bool) -> Option<String> {
    let those = |test: &dyn Fn(&Task) -> bool| tasks.iter().copied().filter(|task| test(task)).collect::<Vec<_>>();
    let running = those(&|task| !task.is_prune() && progress.is_running(task) && (has_waves || task.is_hook()));
    let reason = if running.iter().any(|task| task.is_hook()) { Wait::HookCompletion } else { Wait::HealthyState };
    let was_pruned = |task: &Task| progress.code(task) == Some(ResultCode::Pruned);
    waiting(reason, &running)
        .or_else(|| waiting(Wait::Deletion, &those(&|it| was_pruned(it) && it.object.is_deleting())))
}

/// The message of a sync that waits for these tasks. `None` if there are none.
pub fn waiting(wait: Wait, tasks: &[&Task]) -> Option<String> {
    let first = tasks.iter().find(|task| task.is_hook()).or(tasks.first())?;
    let others = match tasks.len() - 1 {
        0 => String::new(),
        more if tasks.iter().all(|task| task.is_hook()) => format!(" and {more} more hooks"),
        more => format!(" and {more} more resources"),
    };
    let key = first.key();
    let names = &format!("{}{others}", key.name());
    Some(Reason::Waiting { wait, group: key.group(), kind: key.kind(), names }.into())
}

fn start(wave: &[&Task], facts: &Facts) -> Next {
    let those = |test: &dyn Fn(&Task) -> bool| wave.iter().copied().filter(|task| test(task)).collect::<Vec<_>>();
    let unconfirmed =
        those(&|it| it.is_prune() && !facts.approved && facts.options.prune(&it.object) == Removal::OnApproval);
    if let Some(message) = waiting(Wait::PruneConfirmation, &unconfirmed) {
        return Next::Wait(message);
    }
    let leaving = those(&|task| task.is_hook() && task.live.as_ref().is_some_and(Object::is_deleting));
    let held = distinct(leaving.iter().filter_map(|it| it.live.as_ref()).filter(|it| it.has_finalizer(HOOK_FINALIZER)));
    match waiting(Wait::HookDeletion, &leaving) {
        Some(_) if !held.is_empty() => Next::Release(held),
        Some(message) => Next::Wait(message),
        None => {
            let (prunes, applies): (Vec<Task>, Vec<Task>) = wave.iter().copied().cloned().partition(Task::is_prune);
            let mut stale = hooks_with(applies.iter(), DeletePolicy::BeforeHookCreation);
            stale.extend(applies.iter().filter(|task| is_superseded(task, facts)).filter_map(|task| task.live.clone()));
            Next::Run { prunes, stale: distinct(stale.iter()), applies }
        }
    }
}

/// Whatever its policy, a hook runs again if its live run is from an earlier try of this sync, has failed, or is of
/// another manifest.
fn is_superseded(task: &Task, facts: &Facts) -> bool {
    let Some(live) = task.live.as_ref().filter(|live| task.is_hook() && hook::runs_to_an_end(live)) else {
        return false;
    };
    let is_earlier_try =
        RunMark::of(live).is_some_and(|it| it.attempt.started == facts.attempt.started && it.attempt != facts.attempt);
    let has_failed = verdict(task, facts.health.get(task.key())) == Phase::Failed;
    let has_changed = live.annotation(HOOK_DIGEST).is_some_and(|it| it != hooks::digest(&task.object));
    is_earlier_try || has_failed || has_changed
}

/// Hooks that this sync did not run are cleaned up too, or their old outcome would count for their next run.
fn cleanup(tasks: &[Task], progress: &Progress, policy: DeletePolicy) -> Vec<Object> {
    let is_over = |task: &&Task| match progress.phase(task) {
        Some(phase) => phase != Phase::Running,
        None => task.live.as_ref().is_some_and(hook::is_hook),
    };
    hooks_with(tasks.iter().filter(is_over), policy)
}

/// The live hooks that a policy would delete, if the gate lets it.
fn hooks_with<'a>(tasks: impl Iterator<Item = &'a Task>, policy: DeletePolicy) -> Vec<Object> {
    let chosen = tasks.filter(|task| task.is_hook() && hook::has_policy(&task.object, policy));
    distinct(chosen.filter_map(|task| task.live.as_ref()).filter(|live| !live.is_deleting()))
}

fn succeed(tasks: &[Task], progress: &Progress, how: &str) -> Next {
    let cleanup = cleanup(tasks, progress, DeletePolicy::HookSucceeded);
    Next::Finish { phase: Phase::Succeeded, message: format!("successfully synced ({how})"), cleanup }
}

fn fail(tasks: &[Task], progress: &Progress) -> Next {
    let (alerts, others): (Vec<_>, Vec<_>) =
        progress.rows().iter().partition(|row| row.sync_phase == Some(SyncPhase::SyncFail));
    let slot = tasks.iter().find(|task| progress.row(task).is_some_and(has_failed)).map(|task| task.slot);
    let was_applied = |task: &Task| progress.code(task) == Some(ResultCode::Synced);
    let what = match alerts.is_empty() && !tasks.iter().any(|task| Some(task.slot) == slot && was_applied(task)) {
        true => "objects failed to apply",
        false => "synchronization tasks completed unsuccessfully",
    };
    let mut message = format!("one or more {what}, reason: {}", reasons(&others));
    if alerts.iter().any(|row| has_failed(row)) {
        message += &format!("\none or more SyncFail hooks failed, reason: {}", reasons(&alerts));
    }
    let cleanup = cleanup(tasks, progress, DeletePolicy::HookFailed);
    Next::Finish { phase: Phase::Failed, message, cleanup }
}

fn reasons(rows: &[&ResourceResult]) -> String {
    let reason = |row: &&ResourceResult| match row.status {
        Some(ResultCode::SyncFailed) => row.message.clone(),
        _ => format!("{} {} failed: {}", row.kind, row.name, row.message),
    };
    let mut seen = HashSet::new();
    text::list(rows.iter().filter(|row| has_failed(row)).map(reason).filter(|it| seen.insert(it.clone())), 5)
}

/// Ends an operation early. Hooks that have finished keep their outcome. Returns the hooks to delete.
///
/// If another sync replaces this one, hooks that its success would have deleted go too. Left in place, their
/// outcome would count for the next run.
pub fn terminate(
    hooks: &[Task],
    progress: &mut Progress,
    health: &HashMap<Key, Health>,
    is_replaced: bool,
) -> Vec<Object> {
    let mut doomed = Vec::new();
    for task in hooks {
        let (was_running, health) = (progress.is_running(task), health.get(task.key()));
        match (&task.live, verdict(task, health)) {
            _ if !was_running => {}
            (None, _) => progress.update(task, Phase::Succeeded, &Reason::HookTerminated.to_string()),
            (Some(live), Phase::Running) => {
                progress.update(task, Phase::Failed, &Reason::HookTerminated.to_string());
                doomed.push(live.clone());
            }
            (Some(_), phase) => progress.update(task, phase, health.map_or("", |it| &it.message)),
        }
        if was_running || is_replaced {
            doomed.extend(hooks_with([task].into_iter(), DeletePolicy::HookFailed));
        }
        if is_replaced {
            doomed.extend(hooks_with([task].into_iter(), DeletePolicy::HookSucceeded));
        }
    }
    distinct(doomed.iter())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::SyncRequest;
    use crate::manifest::annotation::HOOK_RUN;
    use crate::manifest::sample::{object, patched};
    use crate::sync::plan::tests::plan;

    /// Plays the driver, with a cluster in which every write lands at once.
    struct Play {
        manifests: Vec<Object>,
        live: Vec<Object>,
        health: HashMap<Key, Health>,
        progress: Progress,
        approved: bool,
    }

    impl Play {
        fn new(manifests: &[Object], live: &[Object]) -> Self {
            let progress = Progress::new(&[], "prod");
            Self {
                manifests: manifests.to_vec(),
                live: live.to_vec(),
                health: HashMap::new(),
                progress,
                approved: false,
            }
        }

        fn set(&mut self, object: &Object, status: HealthStatus) {
            self.health.insert(object.key().clone(), Health::new(status, "so it is"));
        }

        /// Runs until the sync waits or ends, and returns what it did. An object named `bad` is refused.
        fn run(&mut self) -> Vec<String> {
            let mut log = Vec::new();
            loop {
                let tasks = plan(&SyncRequest::default(), &self.manifests, &self.live);
                let (options, health) = (Options(&[]), &self.health);
                let facts = Facts {
                    options,
                    health,
                    attempt: AttemptId { started: 1, retry: 0 },
                    approved: self.approved,
                    settling: false,
                };
                let (gone, applies, end) = match next(&tasks, &mut self.progress, &facts) {
                    Next::Release(hooks) => {
                        let released = hooks.iter().map(|it| patched(it, json!({"metadata": {"finalizers": null}})));
                        self.live.extend(released);
                        continue;
                    }
                    Next::Wait(message) => (vec![], vec![], Some(message)),
                    Next::Finish { phase, message, cleanup } => (cleanup, vec![], Some(format!("{phase}: {message}"))),
                    Next::Run { prunes, stale, applies } => {
                        prunes.iter().for_each(|task| self.progress.record(task, ResultCode::Pruned, "pruned"));
                        let applies = if stale.is_empty() { applies } else { vec![] };
                        (prunes.into_iter().map(|task| task.object).chain(stale).collect(), applies, None)
                    }
                };
                log.extend(gone.iter().map(|it| format!("-{}", it.key().name())));
                self.live.retain(|live| gone.iter().all(|it| it.key() != live.key()));
                for task in applies {
                    log.push(format!("+{}", task.key().name()));
                    let code = if task.key().name() == "bad" { ResultCode::SyncFailed } else { ResultCode::Synced };
                    self.progress.record(&task, code, "the answer");
                    self.live.extend((code == ResultCode::Synced).then_some(task.object));
                }
                if let Some(end) = end {
                    log.push(end);
                    return log;
                }
            }
        }
    }

    fn job(name: &str, annotations: &[(&str, &str)]) -> Object {
        object("Job", name, annotations)
    }

    #[test]
    fn a_wave_waits_for_the_one_before_and_the_last_is_not_awaited() {
        let (first, last) = (job("first", &[]), job("last", &[("sync-wave", "1")]));
        let mut play = Play::new(&[first.clone(), last.clone()], &[job("old", &[])]);
        play.set(&first, HealthStatus::Progressing);
        play.set(&last, HealthStatus::Degraded);
        assert_eq!(play.run(), ["-old", "+first", "waiting for healthy state of /Job/first"]);
        play.set(&first, HealthStatus::Healthy);
        assert_eq!(play.run(), ["+last", "Succeeded: successfully synced (all tasks run)"]);
    }

    #[test]
    fn a_failed_hook_starts_only_the_sync_fail_hooks_and_prunes_nothing() {
        let check = job("check", &[("hook", "PreSync"), ("hook-delete-policy", "HookFailed")]);
        let manifests = [check.clone(), job("new", &[]), job("alert", &[("hook", "SyncFail")])];
        let mut play = Play::new(&manifests, &[job("old", &[])]);
        play.set(&check, HealthStatus::Degraded);
        let end =
            "Failed: one or more synchronization tasks completed unsuccessfully, reason: Job check failed: so it is";
        assert_eq!(play.run(), ["+check", "+alert", "-check", end]);
    }

    #[test]
    fn a_refused_object_stops_the_next_wave_but_not_its_own() {
        let mut play = Play::new(&[job("bad", &[]), job("good", &[]), job("later", &[("sync-wave", "1")])], &[]);
        assert_eq!(
            play.run(),
            ["+bad", "+good", "Failed: one or more synchronization tasks completed unsuccessfully, reason: the answer"]
        );
    }

    #[test]
    fn an_old_hook_is_replaced_but_this_attempts_is_adopted() {
        let hook = job("migrate", &[("hook", "PreSync")]);
        let marked = |mark| json!({"metadata": {"annotations": {HOOK_RUN: mark}, "finalizers": [HOOK_FINALIZER]}});
        let end = "Succeeded: successfully synced (no more tasks)";
        let run = |mark| Play::new(std::slice::from_ref(&hook), &[patched(&hook, marked(mark))]).run();
        assert_eq!(run("0-0-PreSync"), ["-migrate", "+migrate", end]);
        assert_eq!(run("1-0-PreSync"), [end]);
    }

    #[test]
    fn a_retry_replaces_a_job_of_the_try_before_whatever_its_policy() {
        let hook = job("migrate", &[("hook", "PreSync"), ("hook-delete-policy", "HookFailed")]);
        let first = |mark| {
            let live = patched(&hook, json!({"metadata": {"annotations": {HOOK_RUN: mark}}}));
            Play::new(std::slice::from_ref(&hook), &[live]).run().remove(0)
        };
        assert_eq!([first("1-7-PreSync"), first("0-7-PreSync")], ["-migrate", "+migrate"]);
    }

    #[test]
    fn success_also_cleans_up_a_hook_that_an_earlier_sync_ran() {
        let alert = [job("alert", &[("hook", "SyncFail"), ("hook-delete-policy", "HookSucceeded")])];
        assert_eq!(Play::new(&alert, &alert).run()[0], "-alert");
    }

    #[test]
    fn prunes_wait_for_the_apps_that_may_take_over_in_whatever_wave() {
        for wave in ["0", "3"] {
            let targets = [object("Application", "new", &[("sync-wave", wave)])];
            assert_eq!(Play::new(&targets, &[job("old", &[])]).run()[..2], ["+new", "-old"]);
        }
    }

    #[test]
    fn an_unconfirmed_prune_holds_its_whole_wave() {
        let mut play = Play::new(&[job("new", &[])], &[job("old", &[("sync-options", "Prune=confirm")])]);
        assert_eq!(play.run(), ["waiting for pruning confirmation of /Job/old"]);
        play.approved = true;
        assert_eq!(play.run()[..2], ["-old", "+new"]);
    }

    #[test]
    fn an_awaited_object_that_vanishes_fails_the_sync() {
        let first = job("first", &[]);
        let mut play = Play::new(&[first.clone(), job("last", &[("sync-wave", "1")])], &[]);
        play.set(&first, HealthStatus::Progressing);
        play.run();
        play.live.clear();
        assert!(play.run()[0].ends_with("Resource /Job/first is missing, it might have been deleted"));
    }
}
