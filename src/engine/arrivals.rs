//! What a cluster lacks, and the apps of a plan would bring: CRDs and namespaces.

use super::scope::Scope;
use crate::api::Application;
use crate::manifest::{Key, Object, json};
use crate::sync::options::{Options, SyncOption};

/// Whether an app of the plan declares the CRD of this object's kind.
pub fn has_crd(scope: &Scope, key: &Key) -> bool {
    any_app(scope, |instance, _| renders(scope, instance, |it| defines(it, key)))
}

/// Whether an app declares the namespace, or makes it with `CreateNamespace=true`.
pub fn has_namespace(scope: &Scope, name: &str) -> bool {
    let wanted = Key::new("", "Namespace", "", name);
    any_app(scope, |instance, app| {
        let creates = Options(&app.spec.sync_policy.sync_options).has(SyncOption::CreateNamespace);
        (creates && app.spec.destination.namespace == name)
            || renders(scope, instance, |it| it.key().with_namespace("") == wanted)
            // A plan does not render the apps that it leaves alone.
            || (scope.engine.sources.kept(instance).is_empty() && app.status.resources.iter().any(|it| it.key() == wanted))
    })
}

/// The name is looked at first, since a CRD can take megabytes to parse.
pub fn defines(crd: &Object, key: &Key) -> bool {
    crd.key().is_crd()
        && crd.key().name().split_once('.').is_some_and(|(_, group)| group == key.group())
        && json::text(&crd.value(), "/spec/names/kind") == key.kind()
}

/// Asks the scope's own app, and then the others that deploy to its cluster.
fn any_app(scope: &Scope, brings: impl Fn(&str, &Application) -> bool) -> bool {
    let is_beside = |app: &Application| {
        scope.settings.clusters.resolve(&app.spec.destination).is_ok_and(|it| it.server == scope.cluster_id.server)
    };
    brings(&scope.instance, &scope.handle.app())
        || scope.engine.apps.handles().iter().any(|it| is_beside(&it.app()) && brings(&it.instance, &it.app()))
}

fn renders(scope: &Scope, instance: &str, is_wanted: impl Fn(&Object) -> bool) -> bool {
    scope.engine.sources.kept(instance).iter().any(|it| it.objects.iter().any(&is_wanted))
}
