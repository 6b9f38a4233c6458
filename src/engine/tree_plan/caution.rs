//! What the plan of a pull request does not render, because a spec that nobody has reviewed could misuse it.

use serde_json::Value;

use super::family::{Member, Node};
use crate::api::{Application, ApplicationSet, Source};
use crate::engine::Engine;
use crate::engine::cluster_data::Reader;

pub const DECRYPTED_SPEC: &str =
    "it declares new apps, sets or repositories from a render that may hold decrypted values";

/// Why the app or set is not rendered, if it is not.
pub fn reason_to_skip(engine: &Engine, node: &Node) -> Option<&'static str> {
    match (&node.planned, &node.live) {
        (Member::App(app), _) if reads_cluster(engine, app) => {
            Some("it uses lookup or skiff/values-from, and a pull request may not read the cluster")
        }
        (Member::App(app), live) => {
            let known = if let Some(Member::App(live)) = live { live.spec.all_sources() } else { &[] };
            let passes = |it: &&Source| it.helm.as_ref().is_some_and(|helm| helm.pass_credentials);
            let is_new = |new: &Source| !known.iter().filter(passes).any(|it| it.repo_url == new.repo_url);
            let turns_on = app.spec.all_sources().iter().filter(passes).any(is_new);
            turns_on.then_some("it turns on passCredentials, which may send a login to another host")
        }
        (Member::Set(set), live) => {
            let known = if let Some(Member::Set(live)) = live { forge_generators(live) } else { Vec::new() };
            let may_differ = |it: &&Value| {
                !known.contains(it)
                    || it
                        .as_object()
                        .into_iter()
                        .flatten()
                        .any(|(name, value)| name != "template" && has_templated_api(value))
            };
            forge_generators(set).iter().any(may_differ).then_some("it may send a forge's token to another address")
        }
    }
}

fn has_templated_api(provider: &Value) -> bool {
    ["api", "tokenRef", "appSecretName"].iter().any(|name| provider[*name].to_string().contains("{{"))
}

pub fn reads_cluster(engine: &Engine, app: &Application) -> bool {
    Reader::of(app, &engine.settings(), || Err(String::new())).is_some()
}

/// Whether a declared spec can lead to no request to an address that the live one does not name.
pub fn names_known_addresses(declared: &Member, live: Option<&Member>) -> bool {
    match (declared, live) {
        (Member::App(app), Some(Member::App(live))) => {
            let is_known = |new: &Source| live.spec.all_sources().iter().any(|it| it.repo_url == new.repo_url);
            app.spec.all_sources().iter().all(is_known)
        }
        (_, live) => live.is_some_and(|it| it.is_like(declared)),
    }
}

fn forge_generators(set: &ApplicationSet) -> Vec<&Value> {
    generators(set, &["pullRequest", "scmProvider"])
}

/// The set's generators of these kinds, however deep they are nested.
pub fn generators<'a>(set: &'a ApplicationSet, kinds: &[&str]) -> Vec<&'a Value> {
    let (mut ahead, mut found): (Vec<&Value>, _) = (set.spec.generators.iter().collect(), Vec::new());
    while let Some(generator) = ahead.pop() {
        found.extend(kinds.iter().filter_map(|kind| generator.get(*kind)).filter(|it| !it.is_null()));
        ahead.extend(["matrix", "merge"].iter().filter_map(|it| generator[it]["generators"].as_array()).flatten());
    }
    found
}
