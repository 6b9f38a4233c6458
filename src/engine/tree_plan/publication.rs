//! Decides how much of each app's plan may be posted on a pull request.

use super::caution;
use super::family::{Family, Id, Member};
use super::provenance::{self, Provenance};
use crate::api::Application;
use crate::engine::Engine;
use crate::explain::preview::{AppPlan, Disclosure, GitSides};
use crate::source::Rendered;

/// A walked family, with the engine of the controller and that of the plan.
pub struct Publication<'a> {
    pub live: &'a Engine,
    pub planned: &'a Engine,
    pub family: &'a Family,
    /// `None` for a private repository.
    pub public: Option<Provenance<'a>>,
}

impl Publication<'_> {
    /// `number` stands for the app if its name is withheld.
    pub fn screen(&self, id: &Id, number: usize, plan: &mut AppPlan) {
        let (Id::App(instance) | Id::Set(instance)) = id;
        let line = self.family.lineage(id);
        let node = self.family.get(id);
        let live = if let Some(Member::App(app)) = node.and_then(|it| it.live.as_ref()) { Some(&**app) } else { None };
        // A parent passes on what it decrypts in its children's specs.
        let decrypts = line.iter().any(|(id, _)| match id {
            Id::App(name) => {
                self.planned.sources.ingredients(name).has_decrypted
                    || (name != instance && self.live.sources.ingredients(name).has_decrypted)
            }
            Id::Set(_) => false,
        });
        let is_public = self.public.is_some();
        if is_public && provenance::is_named_by_forge(&line) {
            plan.withhold_name(number);
            plan.withhold_undeclared(&|_| false);
            return plan.disclose(&Disclosure::Names(&|_| false));
        }
        let is_opaque = decrypts || self.public.as_ref().is_some_and(|it| it.is_private(&line));
        let deployed = self.live.sources.kept(instance).into_iter().next();
        let holds_plaintext = live.is_some_and(|app| {
            deployed.is_none()
                || self.live.sources.ingredients(instance).has_decrypted
                || caution::reads_cluster(self.live, app)
        });
        if is_public {
            plan.withhold_undeclared(&|key| {
                let is_itself = key.is_application() && live.is_some_and(|app| app.name() == key.name());
                is_itself
                    || live.is_some_and(|app| {
                        app.status.resources.iter().any(|it| !it.requires_pruning && it.key() == *key)
                    })
            });
        }
        match node.map(|it| &it.planned) {
            _ if is_opaque => plan.disclose(&Disclosure::Names(&|key| {
                live.is_some_and(|app| app.status.resources.iter().any(|it| it.key() == *key))
            })),
            Some(Member::App(app)) if is_public || holds_plaintext => {
                self.show_git(app, instance, deployed.filter(|_| !holds_plaintext), plan);
            }
            _ => plan.disclose(&Disclosure::All),
        }
    }

    fn show_git(&self, app: &Application, instance: &str, deployed: Option<Rendered>, plan: &mut AppPlan) {
        let masker = self.planned.masker(app, self.live.sources.kept(instance));
        let (old, new) =
            (deployed.unwrap_or_default(), self.planned.sources.kept(instance).into_iter().next().unwrap_or_default());
        let sides =
            GitSides { old: &old.objects, new: &new.objects, shows_old: old.generated.is_empty(), masker: &masker };
        plan.disclose(&Disclosure::Git(sides));
    }
}
