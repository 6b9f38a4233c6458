//! `--resource`: from what a person types to an object of the app.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::tidy;
use crate::api::Application;
use crate::base::text;
use crate::cli::session::Session;
use crate::explain::preview::{PlannedAction, SyncIntent};
use crate::explain::report::ObjectRef;

/// `[GROUP:]KIND:[NAMESPACE/]NAME`. What is left out may be anything.
#[derive(Clone, Debug)]
pub struct Selector {
    group: Option<String>,
    kind: String,
    namespace: Option<String>,
    name: String,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write [GROUP:]KIND:[NAMESPACE/]NAME, such as Deployment:web";
        let (first, rest) = text.split_once(':').ok_or(FORM)?;
        // A name may hold colons too, as those of roles do. A group has no capitals.
        let (group, kind, rest) = match rest.split_once(':').filter(|_| !first.contains(char::is_uppercase)) {
            Some((kind, rest)) => (Some(first.to_owned()), kind, rest),
            None => (None, first, rest),
        };
        let (namespace, name) = rest.split_once('/').map_or((None, rest), |(space, name)| (Some(space.into()), name));
        if kind.is_empty() || name.is_empty() {
            return Err(FORM);
        }
        Ok(Self { group, kind: kind.into(), namespace, name: name.into() })
    }
}

impl Selector {
    fn matches(&self, object: &ObjectRef) -> bool {
        self.name == object.name
            && self.kind.eq_ignore_ascii_case(&object.kind)
            && self.group.as_ref().is_none_or(|group| *group == object.group)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == object.namespace)
    }

    fn pick(&self, objects: &BTreeSet<ObjectRef>) -> Result<ObjectRef> {
        let (kind, name) = (&self.kind, &self.name);
        match objects.iter().filter(|it| self.matches(it)).collect::<Vec<_>>().as_slice() {
            [one] => Ok((*one).clone()),
            [] => {
                let known: Vec<String> = objects.iter().map(spelled).collect();
                let nearest = text::nearest(name, objects.iter().map(|it| it.name.as_str()));
                let alike = objects.iter().zip(&known).filter(|(it, _)| Some(it.name.as_str()) == nearest);
                let hint = match text::list(alike.map(|(_, spelled)| spelled), 5) {
                    alike if alike.is_empty() => format!("it has {}", text::list(&known, 10)),
                    alike => format!("did you mean {alike}?"),
                };
                bail!("the app has no such {kind} {name}; {hint}")
            }
            many => {
                bail!("{kind}:{name} is ambiguous; write one of {}", text::list(many.iter().map(|it| spelled(it)), 10))
            }
        }
    }
}

/// The objects that are meant. One that matches nothing is an error, or its sync would succeed without it.
pub async fn resolve(
    session: &Session,
    app: &Application,
    intent: &SyncIntent,
    selectors: &[Selector],
) -> Result<Vec<ObjectRef>> {
    let rows = app.status.resources.iter().filter(|row| !row.hook);
    let mut objects: BTreeSet<ObjectRef> = rows.map(|row| ObjectRef::from(&row.key())).collect();
    // It may be in a commit that the controller has not compared.
    if !selectors.iter().all(|selector| objects.iter().any(|it| selector.matches(it)))
        && let Ok(preview) = session.preview(app, intent).await
    {
        objects.extend(preview.steps.into_iter().filter(|it| it.action != PlannedAction::Hook).map(|it| it.object));
    }
    selectors.iter().map(|selector| selector.pick(&objects).map_err(tidy)).collect()
}

fn spelled(ObjectRef { group, kind, namespace, name }: &ObjectRef) -> String {
    format!("{group}:{kind}:{namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Key;

    fn picked(text: &str) -> String {
        let keys = [
            Key::new("apps", "Deployment", "prod", "web"),
            Key::new("", "Service", "prod", "web"),
            Key::new("", "Service", "test", "web"),
            Key::new("rbac.authorization.k8s.io", "ClusterRole", "", "system:web"),
        ];
        let picked = text.parse::<Selector>().unwrap().pick(&keys.iter().map(ObjectRef::from).collect());
        picked.map_or_else(|error| error.to_string(), |it| spelled(&it))
    }

    #[test]
    fn what_is_left_out_is_taken_from_the_app() {
        for (text, wanted) in [
            ("deployment:web", "apps:Deployment:prod/web"),
            ("apps:Deployment:prod/web", "apps:Deployment:prod/web"),
            (":Service:test/web", ":Service:test/web"),
            ("ClusterRole:system:web", "rbac.authorization.k8s.io:ClusterRole:system:web"),
        ] {
            assert_eq!(picked(text), wanted);
        }
    }

    #[test]
    fn no_match_and_several_matches_name_the_choices() {
        assert!(picked("Service:web").ends_with("write one of :Service:prod/web, :Service:test/web"));
        assert!(picked("Deployment:wbe").contains("did you mean :Service:prod/web"));
    }

    #[test]
    fn a_kind_and_a_name_are_needed() {
        for text in ["web", "Deployment/web", "Deployment:", ":web", "apps::web", "Service:prod/"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
