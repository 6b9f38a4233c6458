//! Who may do what: `argocd-rbac-cm`, the built-in roles, and the roles of projects.

mod lines;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::lines::{Line, MatchMode, Rule};
use crate::api::{AppProject, ProjectRole, StringMap};
use crate::manifest::yaml;

const ADMIN: &str = "admin";
const ADMIN_ROLE: &str = "role:admin";
const READER_ROLE: &str = "role:readonly";

/// A kind of thing that a policy grants rights on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Applications,
    ApplicationSets,
    Projects,
    Clusters,
    Repositories,
    Accounts,
    Logs,
}

impl Resource {
    fn name(self) -> &'static str {
        match self {
            Self::Applications => "applications",
            Self::ApplicationSets => "applicationsets",
            Self::Projects => "projects",
            Self::Clusters => "clusters",
            Self::Repositories => "repositories",
            Self::Accounts => "accounts",
            Self::Logs => "logs",
        }
    }
}

/// Someone, by the names that a policy knows them by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Empty for an anonymous visitor.
    pub subject: String,
    pub groups: Vec<String>,
    /// Skiff itself vouches for the subject, and no identity provider.
    pub is_local: bool,
}

/// What someone wants to do, in a policy's words.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub resource: Resource,
    pub action: &'a str,
    pub object: &'a str,
    /// The project that the object is in. Only its roles count.
    pub project: Option<&'a AppProject>,
}

/// The content of `argocd-rbac-cm`.
#[derive(Debug)]
pub struct Policy {
    rules: Vec<Rule>,
    /// The roles of each subject.
    roles: BTreeMap<String, Vec<String>>,
    default_role: String,
    scopes: Vec<String>,
    mode: MatchMode,
    problem: Option<String>,
}

impl Default for Policy {
    fn default() -> Self {
        let roles = [(ADMIN, ADMIN_ROLE), (ADMIN_ROLE, READER_ROLE)];
        Self {
            rules: Vec::new(),
            roles: roles.into_iter().map(|(subject, role)| (subject.to_owned(), vec![role.to_owned()])).collect(),
            default_role: String::new(),
            scopes: vec!["groups".into()],
            mode: MatchMode::default(),
            problem: None,
        }
    }
}

impl Policy {
    /// A broken policy grants nothing but the local admin's rights, since the line at fault may be a deny.
    pub fn parse(data: &StringMap) -> Self {
        Self::read(data).unwrap_or_else(|fault| {
            let problem =
                format!("argocd-rbac-cm: {fault}. Until that is corrected, only the account admin has rights");
            Self { problem: Some(problem), ..Self::default() }
        })
    }

    fn read(data: &StringMap) -> Result<Self, String> {
        let setting = |key: &str| data.get(key).map_or("", |it| it.trim());
        let mode = if setting("policy.matchMode") == "regex" { MatchMode::Regex } else { MatchMode::Glob };
        let mut policy = Self { mode, default_role: setting("policy.default").into(), ..Self::default() };
        if !setting("scopes").is_empty() {
            policy.scopes =
                yaml::parse_as(setting("scopes")).map_err(|_| "scopes is not a list such as [groups, email]")?;
        }
        for (key, text) in data.iter().filter(|(key, _)| key.starts_with("policy.") && key.ends_with(".csv")) {
            for (number, line) in (1_usize..).zip(text.lines()) {
                match Line::parse(line, mode) {
                    Some(Line::Rule(rule)) => policy.rules.push(rule),
                    Some(Line::Member { subject, role }) => policy.roles.entry(subject).or_default().push(role),
                    Some(Line::Blank) => {}
                    None => {
                        return Err(format!(
                            "line {number} of {key} is neither `p, SUBJECT, RESOURCE, ACTION, OBJECT, allow` (or \
                             `deny`) nor `g, SUBJECT, ROLE`"
                        ));
                    }
                }
            }
        }
        Ok(policy)
    }

    /// Why the policy was rejected, if it was.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// The claims of an ID token that hold groups.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// The default role, the user and each group are tried alone, and one that passes is enough.
    pub fn allows(&self, who: &Identity, request: Request<'_>) -> bool {
        if self.problem.is_some() {
            return who.is_local && who.subject == ADMIN;
        }
        let project_roles = Vec::from_iter(request.project.into_iter().flat_map(|project| {
            let name = project.metadata.name.as_deref().unwrap_or_default();
            project.spec.roles.iter().map(move |role| (format!("proj:{name}:{}", role.name), role))
        }));
        let has_role = |group: &&String| {
            self.roles.contains_key(*group) || project_roles.iter().any(|(_, role)| role.groups.contains(*group))
        };
        let mut subjects = [&self.default_role, &who.subject].into_iter().chain(who.groups.iter().filter(has_role));
        subjects.any(|subject| !subject.is_empty() && self.passes(subject, request, &project_roles))
    }

    /// Whether the subject and its roles have an allow and no deny.
    fn passes(&self, subject: &str, request: Request<'_>, project_roles: &[(String, &ProjectRole)]) -> bool {
        let names = self.with_roles(subject, project_roles);
        let is_get = request.action == "get";
        let mut is_allowed = names.contains(ADMIN_ROLE) || (is_get && names.contains(READER_ROLE));
        let mut of_project = Vec::new();
        for (name, role) in project_roles.iter().filter(|(name, _)| names.contains(name.as_str())) {
            is_allowed |= is_get && request.resource == Resource::Projects;
            of_project.extend(self.rules_of(name, role).unwrap_or_default());
        }
        let words = [request.resource.name(), request.action, request.object];
        for rule in self.rules.iter().chain(&of_project) {
            if names.contains(rule.subject.as_str()) && rule.covers(words) {
                if !rule.allows {
                    return false;
                }
                is_allowed = true;
            }
        }
        is_allowed
    }

    /// The subject, its roles, and theirs.
    fn with_roles<'a>(&'a self, subject: &'a str, project_roles: &'a [(String, &ProjectRole)]) -> BTreeSet<&'a str> {
        let (mut found, mut open) = (BTreeSet::new(), vec![subject]);
        while let Some(next) = open.pop() {
            if found.insert(next) {
                open.extend(self.roles.get(next).into_iter().flatten().map(String::as_str));
                let joined = project_roles.iter().filter(|(_, role)| role.groups.iter().any(|it| it == next));
                open.extend(joined.map(|(name, _)| name.as_str()));
            }
        }
        found
    }

    /// The lines that a project's role has about itself. `None` if one is malformed.
    fn rules_of(&self, name: &str, role: &ProjectRole) -> Option<Vec<Rule>> {
        let mut rules = Vec::new();
        for line in role.policies.iter().flat_map(|it| it.lines()) {
            if let Line::Rule(rule) = Line::parse(line, self.mode)?
                && rule.subject == name
            {
                rules.push(rule);
            }
        }
        Some(rules)
    }
}
