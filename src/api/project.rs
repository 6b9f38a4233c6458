//! The AppProject resource.

use std::collections::BTreeMap;

use kube::CustomResource;

use super::Destination;

record! {
    /// What the project's Applications may deploy, from where, where to, and when.
    #[derive(CustomResource)]
    #[kube(group = "argoproj.io", version = "v1alpha1", kind = "AppProject", namespaced, derive = "PartialEq")]
    #[kube(shortname = "appproj", shortname = "appprojs", doc = "The limits of a group of Applications.")]
    struct AppProjectSpec {
        description: String,
        /// Globs of permitted repository URLs. A leading ! forbids.
        source_repos: Vec<String>,
        /// Globs of permitted clusters and namespaces. A leading ! forbids.
        destinations: Vec<Destination>,
        /// Permitted cluster-scoped kinds. Absent means none.
        cluster_resource_whitelist: Vec<ResourcePattern>,
        cluster_resource_blacklist: Vec<ResourcePattern>,
        /// Permitted namespaced kinds. Absent means all; an empty list means none.
        namespace_resource_whitelist: Option<Vec<KindPattern>>,
        namespace_resource_blacklist: Vec<KindPattern>,
        /// Other namespaces whose Applications may use this project.
        source_namespaces: Vec<String>,
        /// Permit only clusters whose Secret names this project.
        permit_only_project_scoped_clusters: bool,
        /// The service accounts that syncs impersonate.
        destination_service_accounts: Vec<DestinationServiceAccount>,
        sync_windows: Vec<SyncWindow>,
        orphaned_resources: Option<OrphanedResources>,
        /// Keys that must have signed the revision.
        signature_keys: Vec<SignatureKey>,
        source_integrity: Option<SourceIntegrity>,
        /// Access rules of Argo CD's API. They play no part in a sync.
        roles: Vec<ProjectRole>,
    }

    struct KindPattern {
        /// A glob. Empty means the core group.
        group: String = required,
        /// A glob.
        kind: String = required,
    }

    struct ResourcePattern {
        /// A glob. Empty means the core group.
        group: String = required,
        /// A glob.
        kind: String = required,
        /// A glob. Empty means any.
        name: String,
    }

    struct DestinationServiceAccount {
        /// A glob.
        server: String = required,
        /// A glob.
        namespace: String,
        /// `name` or `namespace:name`.
        default_service_account: String = required,
    }

    /// A recurring time in which syncs are allowed or denied.
    struct SyncWindow {
        /// allow or deny.
        kind: String,
        /// When it opens, as five cron fields.
        schedule: String,
        /// How long it lasts, such as `1h`.
        duration: String,
        /// The default is UTC.
        time_zone: String,
        applications: Vec<String>,
        namespaces: Vec<String>,
        clusters: Vec<String>,
        /// All of the lists given must match, and not just one.
        and_operator: bool,
        /// Manual syncs pass.
        manual_sync: bool,
        /// A sync that has begun may finish.
        sync_overrun: bool,
        description: String,
    }

    /// Looks for objects in an app's namespace that no app manages.
    struct OrphanedResources {
        /// Report them in a condition.
        warn: bool,
        ignore: Vec<OrphanPattern>,
    }

    struct OrphanPattern {
        group: String,
        kind: String,
        name: String,
    }

    struct SignatureKey {
        #[serde(rename = "keyID")]
        key_id: String = required,
    }

    /// The signatures that sources must carry.
    struct SourceIntegrity {
        git: GitIntegrity = required,
    }

    struct GitIntegrity {
        policies: Vec<GitPolicy> = required,
    }

    struct GitPolicy {
        repos: Vec<RepoPattern> = required,
        gpg: GpgPolicy = required,
    }

    struct RepoPattern {
        /// A glob. A leading ! excludes.
        url: String = required,
    }

    struct GpgPolicy {
        /// none, head or strict.
        mode: String = required,
        keys: Vec<String> = required,
    }

    struct ProjectRole {
        name: String = required,
        description: String,
        groups: Vec<String>,
        policies: Vec<String>,
        jwt_tokens: Vec<IssuedToken>,
    }

    struct IssuedToken {
        iat: i64 = required,
        exp: i64,
        id: String,
    }

    /// Written by Argo CD's API server.
    struct AppProjectStatus {
        jwt_tokens_by_role: BTreeMap<String, IssuedTokens>,
    }

    struct IssuedTokens {
        items: Vec<IssuedToken>,
    }
}

impl AppProjectSpec {
    /// The spec of the `default` project: everything is permitted.
    pub fn unrestricted() -> Self {
        let any = || "*".to_owned();
        Self {
            source_repos: vec![any()],
            destinations: vec![Destination { server: any(), namespace: any(), name: String::new() }],
            cluster_resource_whitelist: vec![ResourcePattern { group: any(), kind: any(), name: String::new() }],
            ..Self::default()
        }
    }
}
