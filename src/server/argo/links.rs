//! Leads from the addresses of Argo CD's pages, which bookmarks and the `argocd` program hold, to the dashboard's.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::Redirect;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::call::Api;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// `GET /applications`.
pub async fn list() -> Redirect {
    Redirect::temporary("/")
}

/// `GET /applications/NAME` and `/applications/NAMESPACE/NAME`. It does not tell whether the app exists.
pub async fn app(State(api): State<Arc<Api>>, Path(app): Path<String>) -> Redirect {
    Redirect::temporary(&page(&app, api.service.namespace()))
}

fn page(app: &str, home: &str) -> String {
    let mut parts = app.split('/').filter(|part| !matches!(*part, "" | "." | ".."));
    let (namespace, name) = match (parts.next(), parts.next()) {
        (Some(namespace), Some(name)) => (namespace, name),
        (Some(name), None) => (home, name),
        _ => return "/".into(),
    };
    format!("/apps/{}/{}", utf8_percent_encode(namespace, ESCAPED), utf8_percent_encode(name, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_leads_to_the_apps_page_and_never_elsewhere() {
        assert_eq!(page("my-app/", "argocd"), "/apps/argocd/my-app");
        assert_eq!(page("team/web", "argocd"), "/apps/team/web");
        assert_eq!(page("../\\a\r\n?", "argocd"), "/apps/argocd/%5Ca%0D%0A%3F");
    }
}
