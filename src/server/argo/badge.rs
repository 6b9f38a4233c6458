//! An image of an app's or a project's state, for READMEs. It needs no token, so it tells nothing until it is enabled.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::header;
use axum::response::IntoResponse;

use super::call::Api;
use crate::api::{Application, HealthStatus, SyncStatus};
use crate::service::Principal;

const GREEN: &str = "#1f7a4d";
const AMBER: &str = "#9a6700";
const RED: &str = "#b3261e";
const BLUE: &str = "#1f63b5";
const GREY: &str = "#59636e";
const LONGEST_TEXT: usize = 64;

/// A text and the colour behind it.
type Part = (String, &'static str);

#[derive(Default)]
struct Query {
    name: Option<String>,
    namespace: Option<String>,
    projects: Vec<String>,
    shows_revision: bool,
    shows_name: bool,
}

impl Query {
    fn parse(text: &str) -> Self {
        let mut query = Self::default();
        for (name, value) in url::form_urlencoded::parse(text.as_bytes()).into_owned() {
            match name.as_str() {
                "name" => query.name = Some(value),
                "namespace" => query.namespace = Some(value),
                "project" => query.projects.push(value),
                "revision" => query.shows_revision = value.eq_ignore_ascii_case("true"),
                "showAppName" => query.shows_name = value.eq_ignore_ascii_case("true"),
                _ => {}
            }
        }
        query
    }
}

/// `GET /api/badge`.
pub async fn answer(State(api): State<Arc<Api>>, RawQuery(query): RawQuery) -> impl IntoResponse {
    let (engine, query) = (&api.auth.engine, Query::parse(&query.unwrap_or_default()));
    let is_enabled = engine.settings().raw("statusbadge.enabled").is_some_and(|it| it.trim() == "true");
    let apps = if is_enabled && *engine.ready.borrow() { chosen(&api, &query) } else { Vec::new() };
    ([(header::CONTENT_TYPE, "image/svg+xml")], image(&parts(&apps, &query)))
}

fn chosen(api: &Api, query: &Query) -> Vec<Arc<Application>> {
    let (service, who) = (&api.service, Principal::unrestricted("badge").read_only(true));
    if let Some(name) = &query.name {
        return Vec::from_iter(service.app(&who, query.namespace.as_deref().unwrap_or(service.namespace()), name));
    }
    let mut apps = service.apps(&who).unwrap_or_default();
    apps.retain(|app| query.projects.iter().any(|project| project == app.spec.project_name()));
    apps
}

/// Several apps are shown by their worst states.
fn parts(apps: &[Arc<Application>], query: &Query) -> Vec<Part> {
    let health = apps.iter().map(|app| app.status.health.status.unwrap_or_default()).max().unwrap_or_default();
    let sync = apps.iter().map(|app| app.status.sync_status().unwrap_or_default()).max().unwrap_or_default();
    let health_colour = match health {
        HealthStatus::Healthy => GREEN,
        HealthStatus::Suspended | HealthStatus::Progressing => BLUE,
        HealthStatus::Missing => AMBER,
        HealthStatus::Degraded => RED,
        HealthStatus::Unknown => GREY,
    };
    let sync_colour = match sync {
        SyncStatus::Synced => GREEN,
        SyncStatus::OutOfSync => AMBER,
        SyncStatus::Unknown => GREY,
    };
    let mut parts = vec![(health.as_str().to_owned(), health_colour), (sync.as_str().to_owned(), sync_colour)];
    let (Some(name), [app]) = (&query.name, apps) else { return parts };
    if query.shows_name {
        parts.insert(0, (name.clone(), GREY));
    }
    let deployed = app.status.history.last().map(|it| it.revisions.first().unwrap_or(&it.revision));
    if let (true, Some(revision)) = (query.shows_revision, deployed) {
        let is_commit = revision.len() >= 40 && revision.bytes().all(|it| it.is_ascii_hexdigit());
        parts.push((if is_commit { revision[..7].to_owned() } else { revision.clone() }, GREY));
    }
    parts
}

fn image(parts: &[Part]) -> String {
    let (mut shapes, mut left) = (String::new(), 0);
    for (text, colour) in parts {
        let text = Vec::from_iter(text.chars().filter(|it| !it.is_control()).take(LONGEST_TEXT));
        let width = 7 * text.len() + 14;
        let (middle, text) = (left + width / 2, String::from_iter(text.into_iter().map(escaped)));
        shapes += &format!(r#"<rect x="{left}" width="{width}" height="20" fill="{colour}"/>"#);
        shapes += &format!("<text x=\"{middle}\" y=\"14\">{text}</text>\n");
        left += width;
    }
    let style = r#"fill="white" font-family="monospace" font-size="11.5" text-anchor="middle""#;
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{left}" height="20" {style}>{shapes}</svg>"#)
}

fn escaped(character: char) -> String {
    match character {
        '<' | '>' | '&' | '"' | '\'' => format!("&#{};", u32::from(character)),
        _ => character.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(healths: &[HealthStatus], query: &str) -> Vec<String> {
        let app = |health: &HealthStatus| {
            let mut app = Application::default();
            app.status.health.status = Some(*health);
            Arc::new(app)
        };
        let apps = Vec::from_iter(healths.iter().map(app));
        parts(&apps, &Query::parse(query)).into_iter().map(|(text, _)| text).collect()
    }

    #[test]
    fn a_project_is_as_well_as_its_worst_app_and_no_app_tells_nothing() {
        assert_eq!(words(&[HealthStatus::Degraded, HealthStatus::Healthy], "project=lab"), ["Degraded", "Unknown"]);
        assert_eq!(words(&[HealthStatus::Healthy], "name=web&showAppName=true"), ["web", "Healthy", "Unknown"]);
        assert_eq!(words(&[], "name=web&showAppName=true&revision=true"), ["Unknown", "Unknown"]);
    }

    #[test]
    fn a_revision_stays_text() {
        assert!(image(&[("<b>&\0".into(), GREY)]).contains(">&#60;b&#62;&#38;</text>"));
    }
}
