//! The methods that tell clients what they are talking to.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::call::{Call, Reply};
use super::catalog::without_empty;
use super::status::Status;
use crate::settings::{IgnoreRule, IgnoreStatus, Settings, TrackingMethod};

/// The release of Argo CD whose API this is. Skiff's own version is the build metadata, which comparisons ignore.
const VERSION: &str = concat!("v3.5.1+skiff.", env!("CARGO_PKG_VERSION"));

pub async fn version(_: Call) -> Result<Reply, Status> {
    Ok(Reply::One(json!({"Version": VERSION})))
}

/// What a client needs to sign in; and for a caller, what `argocd app diff` compares by.
pub async fn get(call: Call) -> Result<Reply, Status> {
    let (auth, settings) = (&call.api.auth, call.api.auth.engine.settings());
    let text = |key: &str| settings.raw(key).unwrap_or_default().trim();
    let tracking_method = match settings.tracking.method {
        TrackingMethod::Annotation => "annotation",
        TrackingMethod::Label => "label",
        TrackingMethod::AnnotationAndLabel => "annotation+label",
    };
    // Broken sign-on settings must not stop the commands of local accounts, which all ask for this.
    let sign_on = auth.sign_on_config().await.ok().flatten();
    let mut shown = json!({
        "url": text("url").trim_end_matches('/'),
        "appLabelKey": settings.tracking.label_key,
        "trackingMethod": tracking_method,
        "installationID": settings.tracking.installation_id,
        "kustomizeOptions": {"BuildOptions": text("kustomize.buildOptions"), "BinaryPath": ""},
        "oidcConfig": sign_on.map(|config| config.public()),
        "userLoginsDisabled": !has_password_logins(&settings),
        "statusBadgeEnabled": text("statusbadge.enabled") == "true",
    });
    if call.caller.is_some() {
        shown["controllerNamespace"] = call.api.service.namespace().into();
        shown["appsInAnyNamespaceEnabled"] = (!auth.engine.config.application_namespaces.is_empty()).into();
        shown["resourceOverrides"] = overrides(&settings).into();
    }
    Ok(Reply::One(without_empty(shown)))
}

fn has_password_logins(settings: &Settings) -> bool {
    let is_on = |key: &str| !settings.raw(key).is_some_and(crate::base::text::is_false);
    let signs_in = |(key, capabilities): (&str, &str)| {
        let can_log_in = capabilities.split(',').any(|it| it.trim() == "login");
        can_log_in && key != "accounts.admin" && is_on(&format!("{key}.enabled"))
    };
    is_on("admin.enabled") || settings.keys_with_prefix("accounts.").any(signs_in)
}

/// What comparisons ignore, by kind. Health scripts are left out: no client runs them.
fn overrides(settings: &Settings) -> Map<String, Value> {
    let mut rules: BTreeMap<&str, IgnoreRule> = settings.all_ignore_rules().map(|(at, it)| (at, it.clone())).collect();
    let without_status = match settings.compare.ignore_status {
        IgnoreStatus::All => Some("*/*"),
        IgnoreStatus::Crd => Some("apiextensions.k8s.io/CustomResourceDefinition"),
        IgnoreStatus::None => None,
    };
    if let Some(target) = without_status {
        rules.entry(target).or_default().json_pointers.push("/status".into());
    }
    // The rule travels as YAML text, of which JSON is one form.
    let shown = |rule: IgnoreRule| {
        let rule = json!({
            "jsonPointers": rule.json_pointers,
            "jqPathExpressions": rule.jq_path_expressions,
            "managedFieldsManagers": rule.managed_fields_managers,
        });
        json!({"ignoreDifferences": rule.to_string()})
    };
    rules.into_iter().map(|(target, rule)| (target.to_owned(), shown(rule))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_compares_as_argo_cds() {
        let version = semver::Version::parse(&VERSION[1..]).unwrap();
        assert!(semver::VersionReq::parse("~3.5").unwrap().matches(&version));
    }

    #[test]
    fn a_client_ignores_what_skiff_ignores() {
        let key = "resource.customizations.ignoreDifferences.apps_Deployment";
        let shown = overrides(&Settings::of(&[(key, "jsonPointers: [/spec/replicas]")]));
        let rule = |target: &str| shown[target]["ignoreDifferences"].as_str().unwrap().parse::<Value>().unwrap();
        assert_eq!(rule("apps/Deployment")["jsonPointers"], json!(["/spec/replicas"]));
        assert_eq!(rule("*/*")["jsonPointers"], json!(["/status"]));
    }

    #[test]
    fn passwords_are_offered_while_one_account_can_use_them() {
        let (no_admin, ann) = (("admin.enabled", "false"), ("accounts.ann", "apiKey, login"));
        assert!(has_password_logins(&Settings::default()) && has_password_logins(&Settings::of(&[no_admin, ann])));
        assert!(!has_password_logins(&Settings::of(&[no_admin, ann, ("accounts.ann.enabled", "false")])));
        assert!(!has_password_logins(&Settings::of(&[no_admin, ("accounts.ci", "apiKey")])));
    }
}
