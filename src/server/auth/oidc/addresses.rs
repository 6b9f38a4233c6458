//! Skiff's public addresses, and where a browser may be sent after signing in.

use url::{Position, Url};

use crate::manifest::yaml;
use crate::settings::Settings;

/// The return address must fit in a cookie.
const MAX_RETURN_BYTES: usize = 2000;

/// `url`, then `additionalUrls`: as written but for a last slash, and parsed.
pub struct Addresses(Vec<(String, Url)>);

impl Addresses {
    pub fn read(settings: &Settings) -> Self {
        let more: Vec<String> =
            settings.raw("additionalUrls").and_then(|it| yaml::parse_as(it).ok()).unwrap_or_default();
        let all = settings.raw("url").into_iter().chain(more.iter().map(String::as_str));
        let parsed = all.map(|text| text.trim().trim_end_matches('/')).filter_map(|text| {
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
            Some((text.to_owned(), url))
        });
        Self(parsed.collect())
    }

    pub fn main(&self) -> Option<&str> {
        self.0.first().map(|(text, _)| text.as_str())
    }

    /// The address that a request with this Host header came to.
    pub fn of_host(&self, host: &str) -> Option<&str> {
        let found = self.0.iter().find(|(_, url)| url.authority().eq_ignore_ascii_case(host));
        found.map(|(text, _)| text.as_str())
    }

    /// `wanted` in a form that browsers read one way only, if it is a path or lies under one of the addresses.
    pub fn return_to(&self, wanted: &str) -> Option<String> {
        if wanted.len() > MAX_RETURN_BYTES || wanted.contains(|it: char| it == '\\' || it.is_control()) {
            return None;
        }
        let target = if wanted.is_empty() || wanted.starts_with('/') {
            let url = Url::parse(&format!("http://localhost{wanted}")).ok()?;
            // To a browser, two slashes start the name of a host.
            Some(url[Position::BeforePath..].to_owned()).filter(|path| !path.starts_with("//"))?
        } else {
            let url = Url::parse(wanted).ok()?;
            self.0.iter().any(|(_, site)| is_under(&url, site)).then(|| url.to_string())?
        };
        (target.len() <= MAX_RETURN_BYTES).then_some(target)
    }
}

fn is_under(url: &Url, site: &Url) -> bool {
    let rest = url.path().strip_prefix(site.path().trim_end_matches('/'));
    (url.scheme(), url.authority()) == (site.scheme(), site.authority())
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
