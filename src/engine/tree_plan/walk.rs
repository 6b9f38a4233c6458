//! From the top down: finds what the folder touches, and gives each child the spec that its parent would give it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};

use super::caution;
use super::children::{self, Children};
use super::family::{Family, Id, Member, Node, Unchecked};
use super::repositories::{compared, generator_sources, is_templated, known_revisions};
use super::{MAX_NEW, PlanError};
use crate::api::{Application, SyncStatus};
use crate::engine::preview::PreviewError;
use crate::engine::{Engine, PREVIEWS};
use crate::source::{Freshness, Request, StandIn};

/// How often one app may get a new spec. Parents that declare each other can go on for ever.
const MAX_VISITS: usize = 8;

/// One pass over the family.
pub struct Walk<'a> {
    pub engine: &'a Arc<Engine>,
    pub stand_in: &'a StandIn,
    pub named: &'a BTreeSet<Id>,
}

/// An app or a set that a file spells out.
struct InFile {
    member: Member,
    is_fresh: bool,
}

impl Walk<'_> {
    pub async fn run(&self, family: &mut Family) -> Result<(), PlanError> {
        let (files, since) = (self.files().await?, Instant::now());
        for (id, file) in &files {
            if family.get(id).is_some_and(|node| node.parent.is_none()) {
                family.declare(id.clone(), file.member.clone(), None);
            }
        }
        self.descend(family, since).await?;
        // Only now is it known which of the new files a parent declares.
        for (id, file) in files {
            if family.get(&id).is_none() && (file.is_fresh || self.named.contains(&id)) {
                family.declare(id, file.member, None);
            }
        }
        self.descend(family, since).await
    }

    /// What the folder's files declare, less the names that they give to different specs.
    async fn files(&self) -> Result<BTreeMap<Id, InFile>, PlanError> {
        let (engine, apps) = (self.engine, self.engine.apps.all());
        let deployed =
            apps.iter().flat_map(|app| compared(app)).filter(|(source, _)| self.stand_in.replaces(source, ""));
        let (mut files, mut ambiguous) = (BTreeMap::<Id, InFile>::new(), BTreeSet::new());
        for found in engine.sources.declarations(deployed.map(|(_, sha)| sha.clone()).collect()).await? {
            let key = found.object.key();
            let namesakes: Vec<_> =
                apps.iter().filter(|app| key.is_application() && app.name() == key.name()).collect();
            let namespace = if let [only] = namesakes[..] { only.namespace() } else { &engine.config.namespace };
            let Some((id, Some(member))) = children::parse(engine, &found.object, namespace) else { continue };
            if matches!(&member, Member::App(app) if is_fragment(app)) {
                continue;
            }
            let file = files.entry(id.clone()).or_insert(InFile { member: member.clone(), is_fresh: false });
            file.is_fresh |= found.is_fresh;
            ambiguous.extend((!file.member.is_like(&member)).then_some(id));
        }
        files.retain(|id, _| !ambiguous.contains(id));
        Ok(files)
    }

    /// Visits one generation at a time, so that no child is rendered with a spec that its parent is about to replace.
    async fn descend(&self, family: &mut Family, since: Instant) -> Result<(), PlanError> {
        loop {
            if family.nodes().filter(|(_, node)| node.live.is_none()).count() > MAX_NEW {
                return Err(PlanError::Endless);
            }
            let mut visits = Vec::new();
            for (id, node) in self.next_generation(family) {
                let family = &*family;
                visits.push(async move { (id.clone(), self.visit(id, node, family, since).await) });
            }
            let found: Vec<_> = stream::iter(visits).buffered(PREVIEWS).collect().await;
            if found.is_empty() {
                return Ok(());
            }
            for (id, children) in &found {
                let Some(node) = family.get_mut(id) else { continue };
                (node.is_due, node.is_touched, node.visits) = (false, children.is_some(), node.visits + 1);
                node.error = children.as_ref().and_then(|it| it.error.clone());
                node.unchecked = children.as_ref().and_then(|it| it.unchecked);
            }
            for (id, children) in found {
                let Some(Children { declared, kept, .. }) = children else { continue };
                declared.into_iter().for_each(|(child, member)| family.declare(child, member, Some(&id)));
                kept.inspect(|kept| family.keep_only(&id, kept));
            }
        }
    }

    fn next_generation<'a>(&self, family: &'a Family) -> Vec<(&'a Id, &'a Node)> {
        let parents: BTreeSet<&Id> = family.nodes().filter_map(|(_, node)| node.parent.as_ref()).collect();
        // Any parent or set may come to declare a named app. Other apps matter only if they are to be shown.
        let matters = |id: &Id| {
            self.named.is_empty()
                || matches!(id, Id::Set(_))
                || parents.contains(id)
                || family.is_within(id, self.named)
        };
        let is_due = |(id, node): &(&Id, &Node)| node.is_due && matters(id) && family.removed_with(id).is_none();
        let mut due: Vec<_> = family.nodes().filter(is_due).collect();
        let top = due.iter().map(|(id, _)| family.lineage(id).len()).min();
        due.retain(|(id, _)| Some(family.lineage(id).len()) == top);
        due
    }

    /// `None` for what the folder leaves alone, which costs no render.
    async fn visit(&self, id: &Id, node: &Node, family: &Family, since: Instant) -> Option<Children> {
        if node.visits >= MAX_VISITS {
            return Some(Children::unknown(PreviewError::of(
                "its spec never settles; look for parents that declare each other",
            )));
        }
        let is_wanted = node.has_new_spec() || node.is_touched || self.named.contains(id);
        match &node.planned {
            Member::Set(set) => {
                let reads_folder =
                    generator_sources(set).iter().any(|it| is_templated(it) || self.stand_in.replaces(it, ""));
                if !is_wanted && !reads_folder {
                    return None;
                }
                if let Some(skipped) = self.skipped(id, node) {
                    return Some(skipped);
                }
                Some(Children::of_set(self.engine, set, family, since).await.unwrap_or_else(Children::unknown))
            }
            Member::App(app) => {
                // A parent that is yet to be synced has specs for its children that the cluster has not.
                let is_ahead = app.status.sync.as_ref().is_some_and(|it| it.status == SyncStatus::OutOfSync)
                    && self.named.iter().any(|named| family.lineage(named).iter().any(|(above, _)| *above == id));
                if !is_wanted && !is_ahead && self.is_untouched(app).await {
                    return None;
                }
                if let Some(skipped) = self.skipped(id, node) {
                    return Some(skipped);
                }
                Some(self.confined(id, family, Children::of_app(self.engine, app).await))
            }
        }
    }

    /// For what the plan of a pull request does not render.
    fn skipped(&self, id: &Id, node: &Node) -> Option<Children> {
        let why = self.stand_in.is_untrusted().then(|| caution::reason_to_skip(self.engine, node))??;
        if let Id::App(instance) = id {
            self.engine.sources.bar(instance);
        }
        Some(Children { unchecked: Some(Unchecked::Itself(why)), ..Children::default() })
    }

    /// A pull request could copy a decrypted value into a child's name or address, so only known ones are followed.
    fn confined(&self, id: &Id, family: &Family, mut children: Children) -> Children {
        let decrypts = |id: &Id| matches!(id, Id::App(name) if self.engine.sources.ingredients(name).has_decrypted);
        if self.stand_in.is_untrusted() && family.lineage(id).iter().any(|(id, _)| decrypts(id)) {
            let all = children.declared.len();
            children.declared.retain(|(child, member)| {
                caution::names_known_addresses(member, family.get(child).and_then(|it| it.live.as_ref()))
            });
            children.unchecked =
                (children.declared.len() < all).then_some(Unchecked::Children(caution::DECRYPTED_SPEC));
        }
        children
    }

    async fn is_untouched(&self, app: &Application) -> bool {
        let (engine, instance) = (self.engine, app.instance(&self.engine.config.namespace));
        if !app.spec.all_sources().iter().any(|source| self.stand_in.replaces(source, &instance)) {
            return true;
        }
        // A merge is compared with its base, so it is not blamed for an app that is behind or broken.
        let Some(revisions) = known_revisions(app).or(self.stand_in.is_untrusted().then_some(&[][..])) else {
            return false;
        };
        let (settings, name) = (engine.settings(), app.spec.project_name());
        let request = Request {
            project: engine.effective_project(name, &settings),
            ..Request::of(app, instance, &settings, Freshness::Known)
        };
        engine.sources.is_unchanged(&request, revisions).await
    }
}

/// A patch for Kustomize has the kind and the name of an Application, and only some of its spec.
fn is_fragment(app: &Application) -> bool {
    let (sources, destination) = (app.spec.all_sources(), &app.spec.destination);
    sources.is_empty()
        || sources.iter().any(|it| it.repo_url.is_empty() || is_templated(it))
        || (destination.server.is_empty() && destination.name.is_empty())
}
