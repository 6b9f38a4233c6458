//! Argo CD's API over gRPC and gRPC-web, which is all that the `argocd` program speaks.

mod answer;
mod protobuf;
mod request;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;

use self::answer::Protocol;
use super::{Api, Code, Status, methods};

/// Answers gRPC calls, and passes all other requests to `routes`.
/// A call is told by its content type, since a route for any service's name would also match the dashboard's paths.
pub fn in_front_of(routes: Router, api: Arc<Api>) -> Router {
    routes.layer(from_fn_with_state(api, intercept))
}

async fn intercept(
    State(api): State<Arc<Api>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (Some(protocol), Some(name)) = (Protocol::of(&request), method_name(request.uri().path())) else {
        return next.run(request).await;
    };
    call(&api, protocol, &name, peer.ip(), request).await.unwrap_or_else(|status| protocol.refuse(status))
}

/// The `package.Service/Method` that a path ends with. What `--grpc-web-root-path` puts before it is ignored.
fn method_name(path: &str) -> Option<String> {
    let mut segments = path.rsplit('/');
    let (method, service) = (segments.next()?, segments.next()?);
    (!service.is_empty() && !method.is_empty()).then(|| format!("{service}/{method}"))
}

async fn call(api: &Arc<Api>, protocol: Protocol, name: &str, peer: IpAddr, call: Request) -> Result<Response, Status> {
    let (Some(method), Some(signature)) = (methods::find(name), protobuf::signature(name)) else {
        request::discard(call.into_body()).await;
        return Err(Status::new(Code::Unimplemented, format!("Skiff does not implement {name}")));
    };
    let (head, body) = call.into_parts();
    let input = request::read(signature.request, body, is_admitted(api, &head.headers)).await?;
    let reply = api.invoke(method, peer, head.headers, input).await?;
    protocol.answer(signature.answer, reply)
}

async fn is_admitted(api: &Api, headers: &http::HeaderMap) -> Result<(), Status> {
    match api.auth.authenticate(headers).await {
        Ok(Some(_)) => Ok(()),
        Ok(None) => Err(Status::new(Code::Unauthenticated, "a request of this size needs a valid token; sign in")),
        Err(_) => Err(Status::new(Code::Unavailable, "the token cannot be checked now; try again")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_has_its_messages() {
        for method in methods::ALL {
            assert!(protobuf::signature(method.name).is_some(), "{}", method.name);
        }
    }

    #[test]
    fn a_root_path_is_ignored() {
        for path in ["/a.Service/Get", "/argo/cd/a.Service/Get"] {
            assert_eq!(method_name(path).as_deref(), Some("a.Service/Get"));
        }
        assert_eq!((method_name("/healthz"), method_name("/a.Service/")), (None, None));
    }
}
