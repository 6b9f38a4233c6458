//! The gate against a model of Kubernetes, on random clusters, and on the cases that a random one does not reach.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::manifest::sample::{object, patched};
use crate::settings::Tracking;
use crate::sync::options::Propagation::{Background, Orphan};
use crate::sync::sample::tracked;

const KINDS: [(&str, &str); 8] = [
    ("v1", "Namespace"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "ConfigMap"),
    ("v1", "ConfigMap"),
    ("toys.io/v1", "Widget"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("argoproj.io/v1alpha1", "Application"),
    ("argoproj.io/v1alpha1", "ApplicationSet"),
];

/// An object of the model, which names others by their number.
#[derive(Clone, Debug)]
struct Thing {
    kind: usize,
    namespace: Option<usize>,
    owners: Vec<usize>,
    app: Option<usize>,
    heirs: Vec<usize>,
    is_kept: bool,
    cascades: bool,
}

#[derive(Clone, Debug)]
struct World(Vec<Thing>);

impl Thing {
    fn is(&self, kind: &str) -> bool {
        KINDS[self.kind].1 == kind
    }

    fn is_data(&self) -> bool {
        ["Namespace", "PersistentVolumeClaim", "CustomResourceDefinition"].iter().any(|kind| self.is(kind))
    }
}

fn worlds() -> impl Strategy<Value = World> {
    let some = |most| prop::collection::vec(any::<Index>(), 0..=most);
    let thing =
        (0..KINDS.len(), some(1), some(2), some(1), some(2), prop::bool::weighted(0.2), prop::bool::weighted(0.8));
    prop::collection::vec(thing, 1..30).prop_map(|drawn| {
        let pick = |kind: &str, indexes: &[Index]| -> Vec<usize> {
            let fitting =
                Vec::from_iter((0..drawn.len()).filter(|at| kind.is_empty() || KINDS[drawn[*at].0].1 == kind));
            indexes.iter().filter(|_| !fitting.is_empty()).map(|it| *it.get(&fitting)).collect()
        };
        World(Vec::from_iter(drawn.iter().map(|(kind, namespace, owners, app, heirs, is_kept, cascades)| {
            let (owners, is_global) =
                (pick("", owners), matches!(KINDS[*kind].1, "Namespace" | "CustomResourceDefinition"));
            Thing {
                kind: *kind,
                namespace: pick("Namespace", namespace).pop().filter(|_| !is_global),
                app: pick("Application", app).pop().filter(|_| owners.is_empty()),
                owners,
                heirs: pick("Application", heirs),
                is_kept: *is_kept,
                cascades: *cascades,
            }
        })))
    })
}

impl World {
    fn object(&self, at: usize) -> Object {
        let thing = &self.0[at];
        let owners = Vec::from_iter(thing.owners.iter().map(|it| json!({"uid": it.to_string()})));
        let namespace = thing.namespace.map(|it| it.to_string());
        let metadata =
            json!({"name": at.to_string(), "uid": at.to_string(), "namespace": namespace, "ownerReferences": owners});
        Object::new(&json!({"apiVersion": KINDS[thing.kind].0, "kind": KINDS[thing.kind].1, "metadata": metadata}))
            .unwrap()
    }

    fn facts(&self) -> Facts {
        let mut facts = Facts::default();
        facts.add(self.0.iter().enumerate().map(|(at, thing)| Fact {
            app: thing.app.map(|it| it.to_string()),
            heirs: thing.heirs.iter().map(usize::to_string).collect(),
            is_kept: Some(thing.is_kept),
            takes: match KINDS[thing.kind].1 {
                "Application" => Takes::App {
                    instance: at.to_string(),
                    cascade: thing.cascades.then(|| "".into()),
                    keeps_by_default: false,
                },
                "CustomResourceDefinition" => Takes::Kind { group: "toys.io".into(), kind: "Widget".into() },
                _ => Takes::Nothing,
            },
            ..Fact::of(&self.object(at), &"".into(), &Tracking::default())
        }));
        facts
    }

    /// What is gone once the garbage collector and the controllers have come to rest.
    fn after(&self, doomed: &[Object], permit: &Permit) -> BTreeSet<usize> {
        let mut gone: BTreeSet<usize> =
            doomed.iter().filter(|it| permit.covers(it)).map(|it| it.uid().parse().unwrap()).collect();
        let orphaning = if permit.propagation == Orphan { gone.clone() } else { BTreeSet::new() };
        loop {
            let falls = |it: &Thing| {
                let owners = Vec::from_iter(it.owners.iter().filter(|it| !orphaning.contains(it)));
                let is_cascaded = it.app.is_some_and(|app| gone.contains(&app) && self.0[app].cascades);
                (!owners.is_empty() && owners.iter().all(|it| gone.contains(it)))
                    || it.namespace.is_some_and(|it| gone.contains(&it))
                    || (it.is("Widget") && gone.iter().any(|it| self.0[*it].is("CustomResourceDefinition")))
                    || (is_cascaded && !it.is_kept && it.heirs.iter().all(|it| gone.contains(it)))
            };
            match (0..self.0.len()).find(|at| !gone.contains(at) && falls(&self.0[*at])) {
                Some(next) => gone.insert(next),
                None => return gone,
            };
        }
    }

    fn doomed(&self, picks: &[Index]) -> Vec<Object> {
        BTreeSet::from_iter(picks.iter().map(|it| it.index(self.0.len())))
            .into_iter()
            .map(|at| self.object(at))
            .collect()
    }
}

fn numbers(losses: &[Loss]) -> BTreeSet<usize> {
    losses.iter().map(|it| it.name.parse().unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    #[test]
    fn no_automated_delete_takes_data_that_was_not_approved(
        world in worlds(),
        picks in prop::collection::vec(any::<Index>(), 1..5),
        approved in prop::collection::btree_set(0..30_usize, 0..40),
        (orphans, adopts) in any::<(bool, bool)>(),
    ) {
        let (doomed, propagation) = (world.doomed(&picks), if orphans { Orphan } else { Background });
        let approves = |loss: &Loss| approved.contains(&loss.name.parse().unwrap());
        let causes = [
            (Cause::Prune { is_sweeping: false, approves: &approves }, true),
            (Cause::Surplus { is_sweeping: &|_| false, approves: &approves }, true),
            (Cause::Recreate { by_hand: false, adopts }, false),
            (Cause::Hook { origin: Some("now") }, false),
        ];
        // The controller keeps only the facts that the deletes reach.
        for facts in [world.facts(), world.facts().reached(&doomed, propagation)] {
            for (cause, can_be_approved) in causes {
                let gone = world.after(&doomed, &verdict(&doomed, propagation, cause, &facts).permit);
                let lost = gone.iter().find(|at| world.0[**at].is_data() && !(can_be_approved && approved.contains(at)));
                prop_assert_eq!(lost, None);
            }
        }
    }

    #[test]
    fn a_question_lists_exactly_what_goes_and_its_approval_lets_that_go(
        world in worlds(),
        picks in prop::collection::vec(any::<Index>(), 1..5),
        orphans: bool,
    ) {
        let (doomed, propagation) = (world.doomed(&picks), if orphans { Orphan } else { Background });
        let facts = world.facts().reached(&doomed, propagation);
        let ask = |approves: Approves| verdict(&doomed, propagation, Cause::Prune { is_sweeping: true, approves }, &facts);
        let question = ask(&|_| false);
        prop_assert!(world.after(&doomed, &question.permit).is_empty());
        prop_assert!(question.spared.is_sorted_by_key(|it| it.data.is_none()));

        let gone = world.after(&doomed, &ask(&|loss| question.spared.contains(loss)).permit);
        let is_a_mere_part = |at: &usize| {
            let thing = &world.0[*at];
            let stands_alone = thing.is_data() || thing.is("Application") || doomed.iter().any(|it| it.uid() == at.to_string());
            !stands_alone && !thing.owners.is_empty() && thing.owners.iter().all(|it| gone.contains(it))
        };
        prop_assert_eq!(numbers(&question.spared), gone.iter().copied().filter(|at| !is_a_mere_part(at)).collect());
    }
}

fn live(kind: &str, name: &str, patch: Value) -> Object {
    patched(&tracked(&object(kind, name, &[])), patch)
}

fn owned_by(owner: &Object) -> Value {
    let reference = json!({"kind": owner.key().kind(), "name": owner.key().name(), "uid": owner.uid()});
    json!({"metadata": {"ownerReferences": [reference]}})
}

fn fact(object: &Object) -> Fact {
    Fact::of(object, &"".into(), &Tracking::default())
}

/// How the first object may be deleted.
fn permitted(objects: &[&Object], cause: Cause) -> Option<Propagation> {
    let mut facts = Facts::default();
    facts.add(objects.iter().map(|it| fact(it)));
    verdict(&[objects[0].clone()], Background, cause, &facts).permit.propagation_for(objects[0].uid())
}

#[test]
fn a_recreate_orphans_what_is_adopted_again_and_else_spares_the_owner_of_data() {
    let owner = live("StatefulSet", "db", json!({}));
    let claim = live("PersistentVolumeClaim", "data", owned_by(&owner));
    for by_hand in [false, true] {
        assert_eq!(permitted(&[&owner], Cause::Recreate { by_hand, adopts: true }), Some(Background));
        assert_eq!(permitted(&[&owner, &claim], Cause::Recreate { by_hand, adopts: true }), Some(Orphan));
        assert_eq!(permitted(&[&owner, &claim], Cause::Recreate { by_hand, adopts: false }), None);
        assert_eq!(permitted(&[&claim], Cause::Recreate { by_hand, adopts: false }).is_some(), by_hand);
    }
}

#[test]
fn a_named_object_may_be_data_but_takes_none_along() {
    let owner = live("StatefulSet", "db", json!({}));
    let claim = live("PersistentVolumeClaim", "data", owned_by(&owner));
    assert_eq!(permitted(&[&claim], Cause::Named), Some(Background));
    assert_eq!(permitted(&[&owner], Cause::Named), Some(Background));
    assert_eq!(permitted(&[&owner, &claim], Cause::Named), None);
}

#[test]
fn a_hook_with_data_goes_only_with_the_sync_that_made_it() {
    let hook = live("PersistentVolumeClaim", "scratch", json!({"metadata": {"annotations": {HOOK_ORIGIN: "7"}}}));
    let goes = |origin| permitted(&[&hook], Cause::Hook { origin }).is_some();
    assert_eq!([goes(Some("7")), goes(Some("8")), goes(None)], [true, false, false]);
}

#[test]
fn an_object_that_the_facts_lack_is_not_pruned() {
    let (doomed, cause) =
        ([live("ConfigMap", "a", json!({}))], Cause::Prune { is_sweeping: false, approves: &|_| false });
    assert!(!verdict(&doomed, Background, cause, &Facts::default()).permit.covers(&doomed[0]));
}

#[test]
fn a_secret_is_data_if_it_has_a_key_that_no_sync_wrote() {
    let written = |manager: &str, key: &str| json!({"manager": manager, "fieldsV1": {"f:data": {".": {}, format!("f:{key}"): {}}}});
    let data = |metadata: Value| fact(&live("Secret", "db", json!({"metadata": metadata}))).data;
    let (ours, theirs) = (written("argocd-controller", "a"), written("operator", "b"));
    assert_eq!(data(json!({"managedFields": [ours, written("helm", "a")]})), None);
    assert_eq!(data(json!({"managedFields": [ours, theirs]})), Some(Data::Keys));
    let applied = json!({crate::manifest::annotation::LAST_APPLIED: r#"{"stringData": {"b": "x"}}"#});
    assert_eq!(data(json!({"managedFields": [theirs], "annotations": applied})), None);
    assert_eq!(
        data(json!({"managedFields": [theirs], "annotations": {"kubernetes.io/service-account.name": "a"}})),
        None
    );
    assert_eq!(data(json!({"managedFields": [theirs], "ownerReferences": [{"kind": "SealedSecret"}]})), None);
    assert_eq!(fact(&live("Secret", "db", json!({"data": {"a": ""}}))).data, Some(Data::Keys));
}

#[test]
fn the_claim_of_an_ephemeral_volume_is_no_data() {
    let pod = live("Pod", "web", json!({}));
    assert_eq!(fact(&live("PersistentVolumeClaim", "web-cache", owned_by(&pod))).data, None);
    assert_eq!(fact(&live("PersistentVolumeClaim", "photos", owned_by(&pod))).data, Some(Data::Storage));
}

#[test]
fn an_object_s_own_option_counts_above_its_app_s() {
    let kept = |annotations: &[(&str, &str)]| fact(&object("ConfigMap", "a", annotations)).is_kept;
    assert_eq!(kept(&[]), None);
    assert_eq!(kept(&[("sync-options", "Delete=false")]), Some(true));
    assert_eq!(kept(&[("sync-options", "Delete=confirm")]), Some(false));
    assert_eq!(kept(&[("helm.sh/resource-policy", "keep")]), Some(true));
}
