//! The sentences that Skiff writes into a status and reads back.
//!
//! Argo CD's schema has no field for these facts, so only a message holds them. Each sentence has one template, which
//! both writes and parses it. Statuses outlive the version that wrote them, so a template's words must not change.

use std::fmt;

use self::Position::{Anywhere, Start, Whole};

macro_rules! reasons {
    ($( $name:ident $({ $($field:ident),* })?: $position:ident $template:literal, )*) => {
        /// A sentence of a status, with the parts that vary. Fields are listed in the order of their template.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Reason<'a> {
            $( #[doc = concat!("`", $template, "`")] $name $({ $($field: reasons!(@type $field 'a)),* })?, )*
        }

        impl fmt::Display for Reason<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $( Self::$name $({ $($field),* })? => write!(f, $template $($(, $field = $field)*)?), )* }
            }
        }

        const FORMS: &[(Position, &str, Build)] = &[$(
            ($position, $template, |_scanner| Some(Reason::$name $({ $($field: _scanner.field()?),* })?)),
        )*];
    };
    (@type wait $text:lifetime) => { Wait };
    (@type $field:ident $text:lifetime) => { &$text str };
}

// Where a message holds several of these, the earlier one is the more telling.
reasons! {
    // The message about one object.
    HookTerminated: Whole "Terminated",
    PendingDeletion: Whole "Pending deletion",
    RequiresPruning: Whole "ignored (requires pruning)",
    HeldBack: Whole "ignored (held back by the prune guard)",
    Claimed { app, unable_to }: Start "ignored (the application {app} declares it, or cannot {unable_to} and may)",

    // The message of a sync.
    Waiting { wait, group, kind, names }: Start "waiting for {wait} {group}/{kind}/{names}",
    WindowClosed { problems }: Start "Sync operation blocked by sync window{problems}",
    Terminated { cause }: Start "Operation terminated{cause}",
    TerminationFailed { cause, error }: Start "Operation termination had errors{cause}: {error}",

    // Conditions.
    NoLiveState { error }: Start "Failed to load live state: {error}",
    FailedLastSync { revisions, error }: Start "Failed last sync attempt to [{revisions}]: {error}",
    SyncSkipped { sync, why }: Start "Skipping {sync}: {why}",
    NotRolledBack { why }: Start "Not rolled back: {why}",
    AwaitsDependencies { obstacles }: Start "The automated sync waits (skiff/depends-on) for {obstacles}",
    AwaitsApproval { objects }: Start "waiting for approval to delete {objects}. Give it by setting the annotation \
        argocd.argoproj.io/deletion-approved to the present time",

    // Why the prune guard holds prunes back.
    PrunesData { object }: Start "Pruning would delete {object}, which may hold data",
    PrunesMost { count, all }: Start "Pruning would remove {count} of the app's {all} objects",
    PrunesApps { count, set }: Start "Pruning would empty {count} Applications, with {set}",
    SourceReplaced: Start "The source has changed, and the new one keeps none of the app's objects",
    NamespaceMoved { from, to, left }: Start
        "The app has moved from the namespace {from} to {to}, and keeps nothing in {left}",

    // Why an app cannot be compared. Other errors quote these.
    RepoDenied { url, project }: Anywhere "application repo {url} is not permitted in project '{project}'",
    DestinationDenied { server, detail }: Anywhere "application destination server '{server}' and namespace {detail}",
    AppNamespaceDenied { app, project }: Start "{app} is not permitted to use project {project}",
    SignatureRequired { project, detail }: Start "{project} requires signed commits {detail}",
    NoTargetState { error }: Anywhere "Failed to load target state: {error}",
    ProjectMissing { project }: Anywhere "Application referencing project {project} which does not exist",
    UnknownServer { server, remedy }: Anywhere "no cluster has the server {server}; {remedy}",
    UnknownCluster { name, remedy }: Anywhere "no cluster is named {name}; {remedy}",
    AmbiguousCluster { count, name, remedy }: Start "{count} clusters are named {name}; {remedy}",
    ServerUnusable { detail }: Anywhere "the API server at {detail}",
    ClusterSecretUnusable { detail }: Anywhere "the cluster Secret {detail}",
    CredentialsExpired { server }: Anywhere "the credentials for {server} cannot be renewed",

    // Why an object is not written.
    ObjectDenied { object, project }: Start "{object} is not permitted in project {project}",
    KindUnserved { kind, version }: Anywhere
        "the cluster does not serve the kind {kind} in {version}. Install its CRD, or check the spelling",
    ServedElsewhere { kind, served, declared }: Anywhere
        "the cluster serves the kind {kind} in {served}, and not in {declared}. Change its apiVersion",
    Vanished { object }: Anywhere "Resource {object} is missing, it might have been deleted",
    WouldRefuse { object, error }: Start "{object}: the API server would refuse it: {error}",

    // One of the obstacles in `AwaitsDependencies`.
    DependencyMissing { app }: Whole "{app}, which does not exist",
    DependencyCycle { app }: Whole "{app}, which in turn waits for this app (a cycle)",
    DependencySyncing { app }: Whole "{app}, which is syncing",
    DependencyUnready { app, sync, health }: Whole "{app}, which is {sync} and {health}",

    // These follow other words.
    ByTimeout: Anywhere ", triggered by controller sync timeout",
    ByPause: Anywhere ": the app was paused",
    Retrying { failure, attempt, due }: Start "{failure}. Retrying attempt #{attempt} at {due}.",
    Held { reason, detail }: Start "{reason}. Held back: {detail}",
    DeleteHooksFailed { hook_type, names }: Start "{hook_type} hook(s) failed: {names}",
    Fight { what, rule }: Start "{what}. To leave the field alone, add to ignoreDifferences: {rule}",
}

/// `find_reason!(message, Variant { field, .. } => field)` looks for one sentence, whatever else the message holds.
macro_rules! find_reason {
    ($message:expr, $name:ident { $($fields:tt)* } => $value:expr) => {
        $crate::api::Reason::all($message).find_map(|reason| match reason {
            $crate::api::Reason::$name { $($fields)* } => Some($value),
            _ => None,
        })
    };
}
pub(crate) use find_reason;

impl<'a> Reason<'a> {
    /// The most telling sentence of a message. `None` if it has none of Skiff's.
    pub fn parse(message: &'a str) -> Option<Self> {
        Self::all(message).next()
    }

    /// Every sentence that a message holds, the most telling first. A retry, for one, quotes the failure before it.
    pub fn all(message: &'a str) -> impl Iterator<Item = Self> {
        FORMS.iter().filter_map(move |&(position, template, build)| {
            let (opening, template) = split_at_field(template);
            let rest = match position {
                Anywhere => message.split_once(opening)?.1,
                Whole | Start => message.strip_prefix(opening)?,
            };
            let mut scanner = Scanner { template, rest };
            build(&mut scanner).filter(|_| position != Whole || scanner.rest.is_empty())
        })
    }
}

impl From<Reason<'_>> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}

spelled! {
    /// What a sync waits for.
    enum Wait {
        HealthyState = "healthy state of",
        MissingCrd = "the CRD of",
        HookCompletion = "completion of hook",
        // These words begin with those of `Deletion`, so they must be tried first.
        HookDeletion = "deletion of hook",
        Deletion = "deletion of",
        PruneConfirmation = "pruning confirmation of",
    }
}

impl Wait {
    /// What a sync with this message waits for, if anything.
    pub fn of(message: &str) -> Option<Self> {
        find_reason!(message, Waiting { wait, .. } => wait)
    }
}

/// Where in a message a sentence may stand.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Whole,
    Start,
    Anywhere,
}

type Build = for<'a> fn(&mut Scanner<'a>) -> Option<Reason<'a>>;

/// Walks a template and a message side by side. Both stand at the start of a field.
struct Scanner<'a> {
    template: &'static str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn field<T: Field<'a>>(&mut self) -> Option<T> {
        let (mut until, template) = split_at_field(self.template.split_once('}')?.1);
        // A closing sentence is only advice, and a shortened message may have lost it.
        if template.is_empty() && until.starts_with(". ") && !self.rest.contains(until) {
            until = "";
        }
        let (value, rest) = T::take(self.rest, until)?;
        *self = Self { template, rest };
        Some(value)
    }
}

fn split_at_field(template: &str) -> (&str, &str) {
    template.split_at(template.find('{').unwrap_or(template.len()))
}

trait Field<'a>: Sized {
    /// The value that `text` begins with, and what is left after the words `until`, which must follow the value.
    fn take(text: &'a str, until: &str) -> Option<(Self, &'a str)>;
}

impl<'a> Field<'a> for &'a str {
    fn take(text: &'a str, until: &str) -> Option<(Self, &'a str)> {
        if until.is_empty() { Some((text, "")) } else { text.split_once(until) }
    }
}

impl<'a> Field<'a> for Wait {
    fn take(text: &'a str, until: &str) -> Option<(Self, &'a str)> {
        Self::ALL.iter().find_map(|&wait| Some((wait, text.strip_prefix(wait.as_str())?.strip_prefix(until)?)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::manifest::annotation::{DELETION_APPROVED, DEPENDS_ON};

    fn filled(template: &str, wait: Wait, words: &[String]) -> String {
        let mut text = template.replace("{wait}", wait.as_str());
        for word in words {
            if let Some((start, end)) = text.find('{').zip(text.find('}')) {
                text.replace_range(start..=end, word);
            }
        }
        text
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn every_reason_is_read_as_it_was_written(
            wait in prop::sample::select(Wait::ALL.to_vec()),
            words in prop::collection::vec("[a-z0-9é-]{1,12}", 4),
        ) {
            let texts: Vec<String> = FORMS.iter().map(|(_, template, _)| filled(template, wait, &words)).collect();
            let mut variants = HashSet::new();
            for text in &texts {
                let reason = Reason::parse(text).expect(text);
                prop_assert_eq!(&reason.to_string(), text);
                prop_assert!(Wait::of(text).is_none_or(|read| read == wait));
                variants.insert(std::mem::discriminant(&reason));
            }
            prop_assert_eq!(variants.len(), FORMS.len());
        }
    }

    #[test]
    fn a_quoted_reason_is_found_too() {
        let failure = Reason::NoTargetState { error: "no such path" }.to_string();
        let message = Reason::Retrying { failure: &failure, attempt: "2", due: "noon" }.to_string();
        assert!(matches!(Reason::parse(&message), Some(Reason::NoTargetState { .. })));
        assert_eq!(find_reason!(&message, Retrying { failure, .. } => failure), Some(failure.as_str()));
        assert_eq!(Reason::parse("Terminated by the node"), None);
    }

    #[test]
    fn the_annotations_in_templates_are_the_real_ones() {
        assert!(Reason::AwaitsApproval { objects: "" }.to_string().contains(DELETION_APPROVED));
        assert!(Reason::AwaitsDependencies { obstacles: "" }.to_string().contains(DEPENDS_ON));
    }
}
