//! The methods that Skiff serves, by their gRPC names.

use futures::future::BoxFuture;

use super::call::{Call, Reply};
use super::status::Status;
use super::{apps, catalog, edits, session, settings};

/// One method, and what is checked before it runs.
pub struct Method {
    /// As `package.Service/Method`.
    pub name: &'static str,
    pub token: Token,
    pub effect: Effect,
    pub(super) run: fn(Call) -> BoxFuture<'static, Result<Reply, Status>>,
}

/// What a method makes of the caller's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Required,
    /// A valid one is told more.
    Optional,
    Ignored,
}

/// What a method does, which decides the limits that it is under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It answers without the cluster.
    Constant,
    /// It answers from what the watches hold, or keeps limits of its own.
    Cached,
    /// It asks the cluster or Git.
    Asks,
    /// It changes the cluster.
    Writes,
    /// It streams what the watches hold.
    Watches,
    /// It streams what it asks the cluster for.
    Follows,
}

impl Method {
    pub fn needs_token(&self) -> bool {
        self.token == Token::Required
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.effect, Effect::Watches | Effect::Follows)
    }
}

macro_rules! methods {
    ($( $service:literal { $( $name:literal: $token:ident, $effect:ident, $run:path; )* } )*) => {
        &[$($( Method {
            name: concat!($service, "/", $name),
            token: Token::$token,
            effect: Effect::$effect,
            run: |call| Box::pin($run(call)),
        }, )*)*]
    };
}

/// Every method. Any other is answered with `Unimplemented`.
pub static ALL: &[Method] = methods! {
    "version.VersionService" {
        "Version": Ignored, Constant, settings::version;
    }
    "cluster.SettingsService" {
        "Get": Optional, Cached, settings::get;
    }
    "session.SessionService" {
        "Create": Ignored, Cached, session::create;
        "Delete": Optional, Writes, session::delete;
        "GetUserInfo": Optional, Cached, session::user_info;
    }
    "account.AccountService" {
        "CreateToken": Required, Writes, session::create_token;
    }
    "project.ProjectService" {
        "List": Required, Cached, catalog::projects;
        "Get": Required, Asks, catalog::project;
        "GetDetailedProject": Required, Asks, catalog::detailed_project;
    }
    "cluster.ClusterService" {
        "List": Required, Asks, catalog::clusters;
        "Get": Required, Asks, catalog::cluster;
    }
    "repository.RepositoryService" {
        "List": Required, Asks, catalog::repositories;
        "ListRepositories": Required, Asks, catalog::repositories;
    }
    "application.ApplicationService" {
        "List": Required, Cached, apps::list;
        "Get": Required, Cached, apps::get;
        "Watch": Required, Watches, apps::watch;
        "ResourceTree": Required, Asks, apps::resource_tree;
        "WatchResourceTree": Required, Follows, apps::watch_resource_tree;
        "ManagedResources": Required, Asks, apps::managed_resources;
        "GetManifests": Required, Asks, apps::manifests;
        "GetResource": Required, Asks, apps::resource;
        "ListResourceEvents": Required, Asks, apps::events;
        "PodLogs": Required, Follows, apps::logs;
        "RevisionMetadata": Required, Asks, apps::revision_metadata;
        "ServerSideDiff": Required, Asks, apps::server_side_diff;
        "ListResourceActions": Required, Asks, edits::list_actions;
        "Create": Required, Writes, edits::create;
        "Update": Required, Writes, edits::update;
        "UpdateSpec": Required, Writes, edits::update_spec;
        "Patch": Required, Writes, edits::patch;
        "Delete": Required, Writes, edits::delete;
        "Sync": Required, Writes, edits::sync;
        "Rollback": Required, Writes, edits::rollback;
        "TerminateOperation": Required, Writes, edits::terminate;
        "RunResourceAction": Required, Writes, edits::run_action;
        "RunResourceActionV2": Required, Writes, edits::run_action_v2;
        "DeleteResource": Required, Writes, edits::delete_resource;
    }
};

/// The method with this name, such as `application.ApplicationService/Get`.
pub fn find(name: &str) -> Option<&'static Method> {
    ALL.iter().find(|method| method.name == name)
}
