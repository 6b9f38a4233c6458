//! What a plan says of each app.

use std::sync::Arc;
use std::time::Instant;

use super::family::{Family, Id, Member, Node, Unchecked};
use crate::api::{Application, Source};
use crate::base::repo_url;
use crate::cluster::ApiError;
use crate::cluster::known::applications;
use crate::engine::heirs::{self, Inquiry};
use crate::engine::preview::PreviewError;
use crate::engine::{Engine, consequences};
use crate::explain::preview::{AppChange, AppPlan, SyncIntent, VersionChange};
use crate::source::StandIn;
use crate::sync::options::{Options, Removal};

/// A family that has been walked, and the engine that has its apps.
pub struct Report<'a> {
    pub engine: &'a Arc<Engine>,
    pub stand_in: &'a StandIn,
    pub family: &'a Family,
    pub prune: bool,
}

impl Report<'_> {
    /// `None` if there is nothing to say.
    pub async fn of(&self, id: &Id, is_named: bool) -> Option<AppPlan> {
        let (node, control) = (self.family.get(id)?, &self.engine.config.namespace);
        let mut plan = match (&node.planned, self.family.removed_with(id)) {
            (Member::Set(set), None) if node.unchecked.is_some() => AppPlan::of_set(control, set.name()),
            (Member::Set(set), None) => failed(AppPlan::of_set(control, set.name()), node.error.clone()?),
            (Member::Set(_), Some(_)) => return None,
            (Member::App(app), Some(dropped)) => {
                node.live.as_ref()?;
                let plan = AppPlan::new(app.namespace(), app.name(), control);
                let removal = self.removal(app, dropped, plan.clone()).await;
                removal.unwrap_or_else(|error| AppPlan {
                    may_pass: true,
                    ..plan.failed(format!("finding what its removal would delete: {error}"))
                })
            }
            (Member::App(app), None) => match &node.error {
                Some(error) => failed(AppPlan::new(app.namespace(), app.name(), control), error.clone()),
                None if node.is_touched => self.change(app, node).await,
                None => return None,
            },
        };
        plan.parent = node.parent.as_ref().map(|(Id::App(name) | Id::Set(name))| name.clone());
        if is_named {
            plan.preview.warnings.extend(self.caveats(id));
        }
        let has_remarks =
            !plan.preview.warnings.is_empty() || !plan.preview.effects.unchecked.is_empty() || node.unchecked.is_some();
        (is_named || has_remarks || plan.change != AppChange::Unchanged).then_some(plan)
    }

    async fn change(&self, app: &Application, node: &Node) -> AppPlan {
        let mut plan = match node.unchecked {
            Some(Unchecked::Itself(_)) => AppPlan::new(app.namespace(), app.name(), &self.engine.config.namespace),
            _ => of_app(self.engine, app, Vec::new(), self.prune).await,
        };
        match &node.live {
            _ if plan.error.is_some() => {}
            Some(Member::App(live)) if node.has_new_spec() => {
                (plan.change, plan.versions) = (AppChange::Changed, versions(live, app));
            }
            // A second manifest of one object can leave the cluster as it is, and still be the mistake to tell of.
            Some(Member::App(live)) if self.stand_in.is_untrusted() && has_new_warning(live, &plan) => {
                plan.change = AppChange::Changed;
            }
            Some(_) => {}
            None => plan.change = AppChange::New,
        }
        plan
    }

    /// `dropped` is the app itself, or what it goes with.
    async fn removal(&self, app: &Application, dropped: &Node, mut plan: AppPlan) -> Result<AppPlan, ApiError> {
        let (engine, kind, options) = (&**self.engine, applications(), Options(&[]));
        plan.change = AppChange::Removed;
        let Some(live) = engine.home().objects().get(&kind, &kind.key(app.namespace(), app.name())).await? else {
            return Ok(plan);
        };
        if let Some(Member::App(parent)) =
            dropped.parent.as_ref().and_then(|it| self.family.get(it)).map(|it| &it.planned)
        {
            let prunes = self.prune || parent.spec.automated().is_some_and(|policy| policy.prune);
            let is_direct = matches!(&dropped.planned, Member::App(it) if it.metadata.uid == app.metadata.uid);
            let is_spared = Options(&parent.spec.sync_policy.sync_options).prune(&live) == Removal::Forbidden;
            plan.stays = !prunes || (is_direct && is_spared);
        }
        let (connection, since, patience) = (&engine.connections.home, Instant::now(), heirs::PATIENCE);
        let (inquiry, doomed) = (Inquiry { engine, connection, asker: None, expected: &[], since, patience }, [live]);
        let facts = Box::pin(consequences::gather(inquiry, &doomed, options.propagation())).await?;
        plan.preview.deletions = facts.losses(&doomed, options.propagation());
        Ok(plan)
    }

    /// Why the answer for a named app may not be about the folder.
    fn caveats(&self, id: &Id) -> Vec<String> {
        let (line, mut caveats) = (self.family.lineage(id), Vec::new());
        for (Id::App(name) | Id::Set(name), node) in line.iter().skip(1) {
            let caveat = |error| format!("{name} fails, so what it declares is taken from the cluster: {error}");
            caveats.extend(node.error.as_ref().map(caveat));
        }
        let reads_folder = |(Id::App(name) | Id::Set(name), node): &(&Id, &Node)| match &node.planned {
            Member::App(app) => app.spec.all_sources().iter().any(|source| self.stand_in.replaces(source, name)),
            Member::Set(_) => node.is_touched,
        };
        if !line.iter().any(|it| it.1.has_new_spec() || reads_folder(it)) {
            caveats.push("the folder stands in for none of this app's sources".into());
        }
        caveats
    }
}

fn has_new_warning(live: &Application, plan: &AppPlan) -> bool {
    plan.preview.warnings.iter().any(|warning| live.status.conditions.iter().all(|it| it.message != *warning))
}

fn failed(plan: AppPlan, error: PreviewError) -> AppPlan {
    AppPlan { may_pass: error.may_pass, ..plan.failed(error.message) }
}

/// The sources that stay, and ask for another revision.
fn versions(live: &Application, planned: &Application) -> Vec<VersionChange> {
    let change = |new: &Source| {
        let is_kin = |old: &&Source| match new.chart.is_empty() {
            true => old.repo_url == new.repo_url && old.path == new.path,
            false => old.chart == new.chart,
        };
        let old = live.spec.all_sources().iter().find(is_kin).filter(|it| it.target_revision != new.target_revision)?;
        let source = if new.chart.is_empty() { repo_url::shown(&new.repo_url) } else { new.chart.clone() };
        Some(VersionChange { source, from: old.target_revision.clone(), to: new.target_revision.clone() })
    };
    planned.spec.all_sources().iter().filter_map(change).collect()
}

/// One app by the spec that it is given with, at its target revisions or at these.
pub async fn of_app(engine: &Arc<Engine>, app: &Application, revisions: Vec<String>, prune: bool) -> AppPlan {
    let intent = SyncIntent { revisions, ..SyncIntent::next(app, prune) };
    let plan = AppPlan::new(app.namespace(), app.name(), &engine.config.namespace);
    match engine.preview(app, &intent).await {
        Ok(preview) if preview.has_difference() || !preview.effects.refusals.is_empty() => {
            AppPlan { change: AppChange::Changed, preview, ..plan }
        }
        Ok(preview) => AppPlan { preview, ..plan },
        Err(error) => failed(plan, error),
    }
}
