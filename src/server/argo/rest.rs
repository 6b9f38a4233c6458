//! The REST routes, each of which leads to a method.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{ConnectInfo, FromRequestParts, Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on};

use super::call::{Api, Call, Reply};
use super::framing::{self, Framing};
use super::input::{Payload, Shape, Type};
use super::methods::{self, Method};
use super::status::{Code, Status};
use super::{admission, badge, links};
use crate::server::auth::cookies;

/// More than the cluster stores in one object.
const LARGE_BODY: usize = 2 << 20;
/// For the methods that anyone may call.
const SMALL_BODY: usize = 16 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(30);

/// One route.
pub struct Route {
    pub verb: axum::http::Method,
    pub path: &'static str,
    /// The name of the method that it leads to.
    pub method: &'static str,
    shape: Shape,
}

macro_rules! routes {
    ($( $service:literal { $( $verb:ident $path:literal => $name:literal, $payload:expr, $types:expr; )* } )*) => {
        vec![$($( Route {
            verb: axum::http::Method::$verb,
            path: $path,
            method: concat!($service, "/", $name),
            shape: Shape { payload: $payload, types: $types },
        }, )*)*]
    };
}

type Types = &'static [(&'static str, Type)];

const TEXT: Types = &[];
const APPS: Types = &[("project", Type::Texts), ("projects", Type::Texts)];
const EDIT: Types = &[("upsert", Type::Flag), ("validate", Type::Flag)];
const DELETION: Types = &[("cascade", Type::Flag), ("force", Type::Flag), ("orphan", Type::Flag)];
const MANIFESTS: Types = &[("revisions", Type::Texts), ("sourcePositions", Type::Numbers), ("noCache", Type::Flag)];
const REVISION: Types = &[("sourceIndex", Type::Number), ("versionId", Type::Number)];
const LOGS: Types = &[
    ("follow", Type::Flag),
    ("matchCase", Type::Flag),
    ("previous", Type::Flag),
    ("sinceSeconds", Type::Number),
    ("sinceTime.seconds", Type::Number),
    ("tailLines", Type::Number),
];

/// Every route that leads to a method.
pub fn table() -> Vec<Route> {
    use Payload::{Field, Unread, Whole};
    routes! {
        "version.VersionService" {
            GET "/api/version" => "Version", Unread, TEXT;
        }
        "cluster.SettingsService" {
            GET "/api/v1/settings" => "Get", Unread, TEXT;
        }
        "session.SessionService" {
            POST "/api/v1/session" => "Create", Whole, TEXT;
            DELETE "/api/v1/session" => "Delete", Unread, TEXT;
            GET "/api/v1/session/userinfo" => "GetUserInfo", Unread, TEXT;
        }
        "account.AccountService" {
            POST "/api/v1/account/{name}/token" => "CreateToken", Whole, TEXT;
        }
        "project.ProjectService" {
            GET "/api/v1/projects" => "List", Unread, TEXT;
            GET "/api/v1/projects/{name}" => "Get", Unread, TEXT;
            GET "/api/v1/projects/{name}/detailed" => "GetDetailedProject", Unread, TEXT;
        }
        "cluster.ClusterService" {
            GET "/api/v1/clusters" => "List", Unread, TEXT;
            GET "/api/v1/clusters/{id.value}" => "Get", Unread, TEXT;
        }
        "repository.RepositoryService" {
            GET "/api/v1/repositories" => "ListRepositories", Unread, TEXT;
        }
        "application.ApplicationService" {
            GET "/api/v1/applications" => "List", Unread, APPS;
            POST "/api/v1/applications" => "Create", Field("application"), EDIT;
            GET "/api/v1/applications/{name}" => "Get", Unread, APPS;
            PUT "/api/v1/applications/{name}" => "Update", Field("application"), EDIT;
            PATCH "/api/v1/applications/{name}" => "Patch", Whole, TEXT;
            DELETE "/api/v1/applications/{name}" => "Delete", Unread, DELETION;
            PUT "/api/v1/applications/{name}/spec" => "UpdateSpec", Field("spec"), EDIT;
            POST "/api/v1/applications/{name}/sync" => "Sync", Whole, TEXT;
            POST "/api/v1/applications/{name}/rollback" => "Rollback", Whole, TEXT;
            DELETE "/api/v1/applications/{name}/operation" => "TerminateOperation", Unread, TEXT;
            GET "/api/v1/applications/{name}/resource-tree" => "ResourceTree", Unread, TEXT;
            GET "/api/v1/applications/{name}/managed-resources" => "ManagedResources", Unread, TEXT;
            GET "/api/v1/applications/{name}/manifests" => "GetManifests", Unread, MANIFESTS;
            GET "/api/v1/applications/{name}/events" => "ListResourceEvents", Unread, TEXT;
            GET "/api/v1/applications/{name}/logs" => "PodLogs", Unread, LOGS;
            GET "/api/v1/applications/{name}/pods/{podName}/logs" => "PodLogs", Unread, LOGS;
            GET "/api/v1/applications/{name}/revisions/{revision}/metadata" => "RevisionMetadata", Unread, REVISION;
            GET "/api/v1/applications/{name}/resource" => "GetResource", Unread, TEXT;
            DELETE "/api/v1/applications/{name}/resource" => "DeleteResource", Unread, DELETION;
            GET "/api/v1/applications/{name}/resource/actions" => "ListResourceActions", Unread, TEXT;
            POST "/api/v1/applications/{name}/resource/actions" => "RunResourceAction", Field("action"), TEXT;
            POST "/api/v1/applications/{name}/resource/actions/v2" => "RunResourceActionV2", Whole, TEXT;
            GET "/api/v1/stream/applications" => "Watch", Unread, APPS;
            GET "/api/v1/stream/applications/{name}/resource-tree" => "WatchResourceTree", Unread, TEXT;
        }
    }
}

/// The REST API, the badge, and the addresses of Argo CD's pages.
pub fn routes(api: Arc<Api>) -> Router {
    let unknown = any(async || (StatusCode::NOT_FOUND, "Not Found\n"));
    let mut router = Router::new()
        .route("/api/badge", get(badge::answer))
        .route("/applications", get(links::list))
        .route("/applications/{*app}", get(links::app))
        .route("/api/v1/{*unknown}", unknown);
    for Route { verb, path, method, shape } in table() {
        // A test shows that no route is passed over here.
        let (Ok(verb), Some(method)) = (MethodFilter::try_from(verb), methods::find(method)) else { continue };
        let handler = move |State(api): State<Arc<Api>>, request: Request| answer(api, method, shape, request);
        router = router.route(path, on(verb, handler));
    }
    router.route_layer(map_response(with_safe_headers)).with_state(api)
}

async fn with_safe_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'"));
    response
}

async fn answer(api: Arc<Api>, method: &'static Method, shape: Shape, request: Request) -> Response {
    // Another site's page cannot send this type without a preflight, which is never granted.
    if !request.method().is_safe() && !is_json(request.headers()) {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the header Content-Type: application/json\n")
            .into_response();
    }
    match serve(api, method, shape, request).await {
        Ok(response) => response,
        Err(status) if method.is_stream() => framing::refused_stream(&status),
        Err(status) => framing::error(&status),
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let stated = headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
    stated.split(';').next().is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json"))
}

async fn serve(api: Arc<Api>, method: &'static Method, shape: Shape, request: Request) -> Result<Response, Status> {
    let (mut head, body) = request.into_parts();
    let caller = api.admit(method, &head.headers).await?;
    let peer = head.extensions.get::<ConnectInfo<SocketAddr>>().map(|it| it.0.ip());
    let peer = peer.ok_or_else(|| Status::new(Code::Internal, "the connection has no address"))?;
    let path = Path::<Vec<(String, String)>>::from_request_parts(&mut head, &()).await;
    let Path(mut path) = path.map_err(|_| Status::new(Code::InvalidArgument, "the path is not UTF-8"))?;
    // In these messages `name` is an object's.
    if method.name.ends_with("ResourceTree") || method.name.ends_with("/ManagedResources") {
        path.iter_mut().for_each(|(name, _)| *name = "applicationName".into());
    }
    let body = match shape.payload {
        Payload::Unread => Bytes::new(),
        _ => read(body, if method.needs_token() { LARGE_BODY } else { SMALL_BODY }).await?,
    };
    let input = shape.message(path, head.uri.query().unwrap_or_default(), &body)?;
    let reply = admission::run(method, Call { api, caller, peer, headers: head.headers.clone(), input }).await?;
    let cookies = match (method.name, &reply) {
        ("session.SessionService/Create", Reply::One(session)) => {
            cookies::set(session["token"].as_str().unwrap_or_default(), &head.headers)
        }
        ("session.SessionService/Delete", _) => cookies::clear(&head.headers),
        _ => Vec::new(),
    };
    let cookies = AppendHeaders(cookies.into_iter().map(|cookie| (header::SET_COOKIE, cookie)));
    Ok((cookies, Framing::asked_for(&head.headers).answer(reply)).into_response())
}

async fn read(body: Body, limit: usize) -> Result<Bytes, Status> {
    let too_large = || Status::new(Code::ResourceExhausted, format!("a body may have at most {} KiB", limit >> 10));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let late = |_| Status::new(Code::DeadlineExceeded, "the body did not arrive in time");
    tokio::time::timeout(BODY_PATIENCE, to_bytes(body, limit)).await.map_err(late)?.map_err(|_| too_large())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_has_a_method_and_none_writes_on_a_get() {
        for route in table() {
            let method = methods::find(route.method).expect(route.method);
            assert!(!(route.verb.is_safe() && method.effect == methods::Effect::Writes), "{}", route.path);
        }
    }

    #[tokio::test]
    async fn a_body_past_the_limit_is_refused() {
        assert!(read(Body::from("1234"), 4).await.is_ok());
        assert_eq!(read(Body::from("12345"), 4).await.unwrap_err().code, Code::ResourceExhausted);
    }
}
