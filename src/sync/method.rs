//! How a manifest is written over the live object. The sync and its preview both ask here.

use super::options::{self, Options, SyncOption};
use crate::api::SyncRequest;
use crate::manifest::{Object, hook};

/// How a manifest is written over its live object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Apply,
    /// An apply and, if the server refuses that as invalid, a delete and a create.
    ApplyOrRecreate,
    Replace,
    /// A delete and a create, even if nothing differs.
    Recreate,
}

impl Method {
    /// A binding cannot change its role in place, and a hook of an earlier sync must not block this one.
    pub fn of(request: &SyncRequest, target: &Object, live: &Object, changes_role: bool) -> Self {
        let is_marked = |option| [target, live].iter().any(|it| options::object_has(it, option));
        let is_forced = request.forces() || is_marked(SyncOption::Force);
        if !Options(&request.sync_options).has(SyncOption::Replace) && !is_marked(SyncOption::Replace) {
            let may_recreate = is_forced || changes_role || hook::is_hook(target);
            return if may_recreate { Self::ApplyOrRecreate } else { Self::Apply };
        }
        let key = target.key();
        if is_forced && !key.is_namespace() && !key.is_crd() { Self::Recreate } else { Self::Replace }
    }
}

/// Whether the object that is made from `target` would adopt what `live` leaves behind.
pub fn adopts_orphans(target: &Object, live: &Object) -> bool {
    if !live.key().is("apps", "StatefulSet") {
        return false;
    }
    let (target, live) = (target.value(), live.value());
    let (selector, labels) = (&target["spec"]["selector"], &live["spec"]["template"]["metadata"]["labels"]);
    let matches = selector["matchLabels"].as_object().into_iter().flatten().all(|(name, value)| labels[name] == *value);
    matches && selector["matchExpressions"] == live["spec"]["selector"]["matchExpressions"]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::sample::object;

    #[test]
    fn only_force_or_a_new_role_can_cost_the_live_object() {
        let method = |kind, wanted: &str, live: &str, changes_role| {
            let marked = |options| object(kind, "x", &[("sync-options", options)]);
            Method::of(&SyncRequest::default(), &marked(wanted), &marked(live), changes_role)
        };
        assert_eq!(method("ConfigMap", "", "", false), Method::Apply);
        assert_eq!(method("RoleBinding", "", "", true), Method::ApplyOrRecreate);
        assert_eq!(method("ConfigMap", "Force=true", "", false), Method::ApplyOrRecreate);
        assert_eq!(method("ConfigMap", "Replace=true", "", false), Method::Replace);
        assert_eq!(method("ConfigMap", "Replace=true", "Force=true", false), Method::Recreate);
        assert_eq!(method("Namespace", "Replace=true,Force=true", "", false), Method::Replace);
    }
}
