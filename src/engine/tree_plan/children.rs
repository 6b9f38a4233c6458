//! The apps and sets that one parent or set declares.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::family::{Family, Id, Member, Unchecked, deploys_home};
use crate::api::{Application, ApplicationSet, DEFAULT_PROJECT, SyncRequest};
use crate::appset::plan::{self, Ownership, Policy};
use crate::appset::update::{self, Update};
use crate::appset::{asks_forge, has_templated_forge};
use crate::diff::ignore::Selector;
use crate::engine::Engine;
use crate::engine::expansion::{Expansion, ForgeRights, Surroundings};
use crate::engine::preview::{Detached, PreviewError};
use crate::manifest::{Object, json};
use crate::source::Freshness;

const ASKS_FORGE: &str = "a plan asks no forge for a set that is new or changed, or whose forge is templated";

/// What a parent or a set declares.
#[derive(Default)]
pub struct Children {
    pub declared: Vec<(Id, Member)>,
    /// All that it keeps. `None` if it drops nothing, or it is not known what.
    pub kept: Option<BTreeSet<Id>>,
    /// Masked.
    pub error: Option<PreviewError>,
    pub unchecked: Option<Unchecked>,
}

impl Children {
    pub fn unknown(error: PreviewError) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    /// Renders the app. The engine keeps the render for the app's preview.
    pub async fn of_app(engine: &Arc<Engine>, app: &Application) -> Self {
        let _turn = engine.previews.acquire().await;
        let rendered = match Box::pin(Detached::render(engine, app, &SyncRequest::default())).await {
            Ok(detached) => detached.rendered,
            Err(error) => return Self::unknown(error.masked(&engine.masker(app, Vec::new()))),
        };
        let (mut declared, mut kept) = (Vec::new(), BTreeSet::new());
        for object in if deploys_home(engine, app) { &rendered.objects[..] } else { &[] } {
            if let Some((id, member)) = parse(engine, object, &app.spec.destination.namespace) {
                kept.insert(id.clone());
                declared.extend(member.map(|member| (id, member)));
            }
        }
        Self { declared, kept: (!rendered.is_doubtful).then_some(kept), ..Self::default() }
    }

    /// Runs the set's generators, and keeps to what the set may write.
    pub async fn of_set(
        engine: &Engine,
        set: &Arc<ApplicationSet>,
        family: &Family,
        since: Instant,
    ) -> Result<Self, PreviewError> {
        let settings = engine.settings();
        let policy = Policy::of(set, &settings)?;
        let project = |name: &str| engine.effective_project(name, &settings);
        let freshness = Freshness::Requested(since);
        let around = Surroundings { sources: &engine.sources, settings: &settings, freshness, project: &project };
        let rights = forge_rights(engine, set);
        if matches!(rights, ForgeRights::None) && asks_forge(&set.spec) {
            return Ok(Self { unchecked: Some(Unchecked::Children(ASKS_FORGE)), ..Self::default() });
        }
        let generated = Expansion::new(rights).applications(set, around).await?;
        let projects: HashSet<String> =
            engine.projects.borrow().keys().cloned().chain([DEFAULT_PROJECT.into()]).collect();
        let (valid, invalid) = plan::validate(set, &generated, &projects, &settings.clusters);

        let (mut declared, id) = (Vec::new(), |app: &Application| Id::App(app.instance(&engine.config.namespace)));
        for app in valid {
            let planned = match family.get(&id(app)).and_then(|node| node.live.as_ref()) {
                Some(Member::App(live)) => match Ownership::of(&live.metadata, set) {
                    Ownership::Foreign(_) if family.removed_with(&id(app)).is_none() => continue,
                    _ if policy.updates => updated(engine, set, app, live).await.map_err(PreviewError::of)?,
                    _ => Application::clone(live),
                },
                _ => app.clone(),
            };
            declared.push((id(app), Member::App(Arc::new(planned))));
        }
        // A deletion that already waits for its approval is not a pull request's doing.
        let live = engine.sets.borrow().get(set.name()).filter(|_| engine.sources.is_untrusted()).cloned();
        let held =
            live.iter().flat_map(|it| &it.status).flat_map(|it| &it.resources).filter(|row| row.requires_pruning);
        let held = held.map(|row| Id::App(engine.apps.instance(&row.namespace, &row.name)));
        let kept = (policy.deletes && invalid.is_none()).then(|| generated.iter().map(id).chain(held).collect());
        Ok(Self { declared, kept, error: invalid.map(PreviewError::from), unchecked: None })
    }
}

/// A plan's files may be anyone's. They must not choose a Secret, or where a request goes: only what the live set
/// asks anyway may be asked.
fn forge_rights(engine: &Engine, set: &ApplicationSet) -> ForgeRights {
    let is_live = engine.sets.borrow().get(set.name()).is_some_and(|live| live.spec == set.spec);
    if is_live && !has_templated_forge(&set.spec) {
        ForgeRights::Namespace(engine.client().clone(), engine.config.namespace.clone())
    } else {
        ForgeRights::None
    }
}

/// The generated app, with the live values of the fields that the set ignores.
async fn updated(
    engine: &Engine,
    set: &ApplicationSet,
    app: &Application,
    live: &Application,
) -> Result<Application, String> {
    let mut update = Update::new(set, app, live);
    for selector in update::ignored(set, app.name()) {
        let paths = async |side: &Value| match &selector {
            Selector::Pointer(pointer) => Ok(Vec::from_iter(json::resolve(side, pointer))),
            Selector::Jq(expression) => {
                let found = engine.scripts.jq_paths(expression, side).await;
                found.map_err(|error| format!("ignoreApplicationDifferences: {expression} on {}: {error}", app.name()))
            }
        };
        let (in_live, in_wanted) = (paths(&update.live).await?, paths(&update.wanted).await?);
        update.ignore(in_live, in_wanted);
    }
    let spec =
        serde_json::from_value(update.wanted["spec"].take()).map_err(|error| format!("{}: {error}", app.name()))?;
    Ok(Application { spec, ..app.clone() })
}

/// Which app or set of this installation the manifest is, and its content if that can be read.
/// `namespace` is for a manifest that states none.
pub fn parse(engine: &Engine, object: &Object, namespace: &str) -> Option<(Id, Option<Member>)> {
    let namespace = Some(object.key().namespace()).filter(|it| !it.is_empty()).unwrap_or(namespace);
    let id = Id::of(&object.key().with_namespace(namespace), engine)?;
    let mut value = object.value();
    json::map_at(&mut value, &["metadata"]).insert("namespace".into(), namespace.into());
    json::map_at(&mut value, &[]).remove("status");
    let member = match &id {
        Id::App(_) => serde_json::from_value::<Application>(value)
            .ok()
            .filter(|app| is_ours(engine, app))
            .map(Arc::new)
            .map(Member::App),
        Id::Set(_) => serde_json::from_value(value).ok().map(Arc::new).map(Member::Set),
    };
    Some((id, member))
}

/// An app in another namespace may be meant for another installation.
fn is_ours(engine: &Engine, app: &Application) -> bool {
    let control = &engine.config.namespace;
    let is_admitted = || {
        let project = engine.effective_project(app.spec.project_name(), &engine.settings());
        engine.config.manages(app.namespace()) && project.is_some_and(|it| it.check_user(app, control).is_ok())
    };
    app.namespace() == control || engine.apps.at(app.namespace(), app.name()).is_some() || is_admitted()
}
