//! Requests to an OpenID Connect provider. A person waits for each, so the deadlines are short.

use std::time::Duration;

use ureq::http::{Method, Request, Response};
use url::Url;

use super::agents::{self, Agents};
use super::route::Route;
use super::{HttpError, Result, diagnosis};
use crate::settings::{RepoAccess, Trust};

const READ_DEADLINE: Duration = Duration::from_secs(5);
/// A provider may hash the client's secret, which is slow on a small machine.
const POST_DEADLINE: Duration = Duration::from_secs(10);
const MAX_BYTES: u64 = 1 << 20;

/// A blocking client for one provider. It follows no redirect and sends nothing twice.
pub struct IssuerClient {
    agents: Agents,
    root_ca: Option<String>,
    insecure: bool,
    trust: Trust,
}

impl IssuerClient {
    /// `root_ca` counts for all of the provider's hosts. Without it, each has its entry in `trust`.
    pub fn new(root_ca: Option<String>, insecure: bool, trust: Trust) -> Self {
        Self { agents: Agents::default(), root_ca, insecure, trust }
    }

    /// The answer, whatever its status.
    pub fn send(&self, mut request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let url = Url::parse(&request.uri().to_string());
        let url = url.map_err(|error| HttpError(format!("the provider named a bad URL: {error}")))?;
        let ca_pem = self.root_ca.as_ref().or_else(|| self.trust.authorities.get(url.host_str()?)).cloned();
        let access = RepoAccess { ca_pem, insecure: self.insecure, ..RepoAccess::default() };
        let agent = self.agents.get(Route::new(&url, &url, &access))?;
        // Requests are rare, and a code cannot be sent again if an idle connection turns out to be closed.
        request.headers_mut().insert("connection", ureq::http::HeaderValue::from_static("close"));

        let is_read = request.method() == Method::GET;
        let deadline = if is_read { READ_DEADLINE } else { POST_DEADLINE };
        let outcome = if is_read {
            agent.run(agent.configure_request(request.map(drop)).timeout_global(Some(deadline)).build())
        } else {
            agent.run(agent.configure_request(request).timeout_global(Some(deadline)).build())
        };
        let failed = |error: ureq::Error| explain(&error, &url, deadline);
        let (head, body) = outcome.map_err(failed)?.into_parts();
        Ok(Response::from_parts(head, body.into_with_config().limit(MAX_BYTES).read_to_vec().map_err(failed)?))
    }
}

fn explain(error: &ureq::Error, url: &Url, deadline: Duration) -> HttpError {
    if matches!(error, ureq::Error::Timeout(_)) {
        let origin = url.origin().ascii_serialization();
        return HttpError(format!("{origin} did not answer within {deadline:?}; check that Skiff's pod can reach it"));
    }
    let HttpError(text) = diagnosis::explain(error, &agents::last_lookup());
    let remedy = "set rootCA in oidc.config, or add its CA to argocd-tls-certs-cm under the host's name";
    HttpError(text.replace(diagnosis::TRUST_IT, remedy))
}

#[cfg(test)]
mod tests {
    use skiff_harness::Inbox;

    use super::*;

    #[test]
    fn a_private_ca_needs_root_ca_and_a_redirect_is_not_followed() {
        let server = Inbox::start_with_tls().unwrap();
        server.answer(302);
        let send = |root_ca: Option<&str>| {
            let client = IssuerClient::new(root_ca.map(str::to_owned), false, Trust::default());
            client.send(Request::get(server.url()).body(Vec::new()).unwrap())
        };
        assert!(send(None).unwrap_err().to_string().contains("set rootCA in oidc.config"));
        assert_eq!(send(Some(server.authority())).unwrap().status(), 302);
    }
}
