//! What someone may do with an app, so that they are offered nothing else.

use serde::Serialize;

use super::objects::workloads;
use super::rights::{Principal, Right, Verb};
use crate::api::Application;
use crate::engine::Engine;
use crate::explain::sets::PREFIX;
use crate::explain::why::{self, Advice, Why};

/// What someone may do with one app.
#[derive(Clone, Copy, Debug, Hash, Serialize)]
pub struct Abilities {
    refresh: bool,
    /// Also pause, resume, approve, roll back and terminate.
    sync: bool,
    logs: bool,
    /// All its workloads at once.
    restart: bool,
}

impl Abilities {
    pub(super) fn of(engine: &Engine, who: &Principal, app: &Application) -> Self {
        Self {
            refresh: !who.is_read_only() && who.may(engine, Right::App(Verb::Get, app)),
            sync: who.may(engine, Right::App(Verb::Sync, app)),
            logs: who.may(engine, Right::Logs(app)),
            restart: !who.is_read_only() && is_granted_restart(engine, who, app),
        }
    }
}

fn is_granted_restart(engine: &Engine, who: &Principal, app: &Application) -> bool {
    workloads(app).iter().all(|it| who.is_granted(engine, Right::App(Verb::Action(it, "restart"), app)))
}

pub(super) fn drop_quoted_logs(why: &mut Why) {
    why.evidence.retain(|it| !it.text.starts_with(why::QUOTED_LOG));
}

/// Someone who is merely read-only keeps the advice, since they may follow it on the command line.
pub(super) fn drop_refused_advice(engine: &Engine, who: &Principal, why: &mut Why) {
    if !who.is_unrestricted() {
        why.next.retain(|step| step.action.as_ref().is_none_or(|advice| may_follow(engine, who, advice)));
    }
}

fn may_follow(engine: &Engine, who: &Principal, advice: &Advice) -> bool {
    use why::Verb as Step;
    if let Some(name) = advice.app.strip_prefix(PREFIX) {
        let verb = if advice.verb == Step::Approve { Verb::Update } else { Verb::Get };
        let set = engine.sets.borrow().get(name).cloned();
        return set.is_some_and(|set| who.is_granted(engine, Right::Set(verb, &set)));
    }
    let Some(app) = engine.application(&advice.namespace, &advice.app) else { return false };
    who.is_granted(engine, Right::App(Verb::Get, &app))
        && match advice.verb {
            Step::Refresh | Step::HardRefresh | Step::Journal | Step::Diff | Step::Why => true,
            Step::Logs => who.is_granted(engine, Right::Logs(&app)),
            Step::Restart => is_granted_restart(engine, who, &app),
            Step::Sync | Step::SyncPrune | Step::Approve | Step::Terminate | Step::Resume | Step::Rollback => {
                who.is_granted(engine, Right::App(Verb::Sync, &app))
            }
        }
}
