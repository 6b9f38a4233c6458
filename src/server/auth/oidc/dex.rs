//! What Dex would do with its one `oidc` connector, so that users keep their names and groups without it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::Failure;
use super::fields::Fields;

/// The name and the `config` of the only connector. `None` if there is no connector.
pub fn connector<'a>(dex: &Fields<'a>) -> Result<Option<(Option<String>, Fields<'a>)>, String> {
    let remedy = "Skiff has no Dex, and stands in for one connector of type oidc; keep one, or set oidc.config";
    let only = match dex.get("connectors") {
        Value::Null => return Ok(None),
        Value::Array(all) if all.is_empty() => return Ok(None),
        Value::Array(all) if all.len() == 1 && all[0]["type"] == "oidc" => dex.within(&all[0]),
        _ => return Err(dex.fault("connectors", &format!("cannot be used: {remedy}"))),
    };
    Ok(Some((only.text("name")?, only.within(only.get("config")))))
}

/// The certificates among `rootCAs`, plain or in base64. The other entries are files in Dex's pod.
pub fn root_ca(connector: &Fields) -> Result<Option<String>, String> {
    let decoded = |entry: String| {
        BASE64_STANDARD.decode(&entry).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(entry)
    };
    let entries = connector.list("rootCAs")?.into_iter().map(decoded);
    let certificates: Vec<_> = entries.filter(|entry| entry.contains("-----BEGIN")).collect();
    Ok((!certificates.is_empty()).then(|| certificates.join("\n")))
}

/// A claim's text, or the texts in its list.
pub fn texts(claim: Option<&Value>) -> Vec<String> {
    match claim {
        Some(Value::String(one)) => vec![one.clone()],
        Some(Value::Array(many)) => many.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// How a connector turns the provider's claims into those that the policy was written for.
#[derive(Clone, PartialEq)]
pub struct Mapping {
    user_id: String,
    user_name: String,
    /// Pairs of a standard claim and the provider's name for it.
    renamed: Vec<(&'static str, String)>,
    overrides: bool,
    has_groups: bool,
    allowed_groups: Vec<String>,
}

impl Mapping {
    pub fn read(connector: &Fields) -> Result<Self, String> {
        if connector.get("claimModifications").as_object().is_some_and(|changes| !changes.is_empty()) {
            let problem = "is not supported; remove it, and name the provider's own groups in argocd-rbac-cm";
            return Err(connector.fault("claimModifications", problem));
        }
        let (names, mut renamed) = (connector.within(connector.get("claimMapping")), Vec::new());
        for claim in ["preferred_username", "email", "groups"] {
            renamed.extend(names.text(claim)?.map(|name| (claim, name)));
        }
        Ok(Self {
            user_id: connector.text("userIDKey")?.unwrap_or_else(|| "sub".into()),
            user_name: connector.text("userNameKey")?.unwrap_or_else(|| "name".into()),
            renamed,
            overrides: connector.flag("overrideClaimMapping")?,
            has_groups: connector.flag("insecureEnableGroups")?,
            allowed_groups: connector.list("allowedGroups")?,
        })
    }

    /// Dex passes on only these few claims, so no other may come to grant a role.
    pub fn apply(&self, given: &Map<String, Value>) -> Result<Map<String, Value>, Failure> {
        let claim = |name: &str| {
            let standard = given.get(name).filter(|value| !value.is_null());
            match self.renamed.iter().find(|(claim, _)| *claim == name) {
                Some((_, other)) if self.overrides || standard.is_none() => given.get(other),
                _ => standard,
            }
        };
        let mut groups = if self.has_groups { texts(claim("groups")) } else { Vec::new() };
        if self.has_groups && !self.allowed_groups.is_empty() {
            groups.retain(|group| self.allowed_groups.contains(group));
            if groups.is_empty() {
                return Err(Failure::refused("you are in none of the allowedGroups of dex.config"));
            }
        }
        let passed = [
            ("sub", json!(given.get(&self.user_id))),
            ("name", json!(given.get(&self.user_name))),
            ("email", json!(claim("email"))),
            ("preferred_username", json!(claim("preferred_username"))),
            ("groups", json!(groups)),
        ];
        Ok(passed.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}
