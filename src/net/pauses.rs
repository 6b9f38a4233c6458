//! Obeys `Retry-After`: a server that asks for a pause gets no request with that login until it is over.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use parking_lot::Mutex;
use ureq::http::{HeaderMap, StatusCode};
use url::{Origin, Url};

use super::HttpError;
use crate::base::{Time, fingerprint};
use crate::settings::RepoAccess;

/// One wrong header must not stop deployments for days.
const MAX_PAUSE: Duration = Duration::from_secs(3600);
/// HTTP's date, and the two obsolete forms that a client must still read.
const DATE_FORMATS: [&str; 3] = ["%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"];

/// A server, and the [`login_id`] of the login that it is sent.
pub type Caller = (Origin, Option<u64>);

/// Stands for a login, whichever short-lived tokens it is traded for.
pub fn login_id(url: &Url, access: &RepoAccess) -> u64 {
    // A GitHub App signs a new bearer token for each request to the API, so a token is known by its Secret.
    let token = access.bearer_token.as_ref().map(|token| access.secret.as_ref().unwrap_or(token));
    fingerprint(&(token, &access.username, &access.password, &access.github_app, url.username(), url.password()))
}

/// A wait that a server asked for.
#[derive(Clone)]
pub struct Pause {
    pub until: Instant,
    /// Worded once, so that an app's status is not rewritten during the wait.
    pub error: HttpError,
}

impl Pause {
    /// The pause that an answer from `origin` asks for, if any.
    pub fn asked_by(origin: &Origin, status: StatusCode, headers: &HeaderMap) -> Option<Self> {
        let now = Time::now();
        let wait = wait(status, headers, now)?;
        let (origin, end) = (origin.ascii_serialization(), now.after(wait));
        let message =
            format!("the server answered {status} and asked for a pause: {origin} is not asked again until {end}");
        Some(Self { until: Instant::now() + wait, error: HttpError(message) })
    }
}

/// The pauses of all callers.
#[derive(Default)]
pub struct Pauses(Mutex<HashMap<Caller, Pause>>);

impl Pauses {
    /// The caller's pause, unless it is over.
    pub fn of(&self, caller: &Caller) -> Option<Pause> {
        self.0.lock().get(caller).filter(|pause| Instant::now() < pause.until).cloned()
    }

    /// Returns the pause that holds. Requests that were under way together may each bring one: the longest wins.
    pub fn begin(&self, caller: Caller, pause: Pause) -> Pause {
        let mut pauses = self.0.lock();
        pauses.retain(|_, kept| Instant::now() < kept.until);
        let longest = pauses.remove(&caller).filter(|kept| kept.until >= pause.until).unwrap_or(pause);
        pauses.insert(caller, longest.clone());
        longest
    }
}

fn wait(status: StatusCode, headers: &HeaderMap, now: Time) -> Option<Duration> {
    retry_after(headers, now).filter(|_| matches!(status.as_u16(), 429 | 503))
}

/// The wait until a spent allowance is renewed, by GitHub's or GitLab's headers.
pub fn until_reset(headers: &HeaderMap, now: Time) -> Option<Duration> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let is_spent = |prefix: &&str| header(&format!("{prefix}-remaining")) == Some("0");
    let prefix = ["x-ratelimit", "ratelimit"].into_iter().find(is_spent)?;
    let reset: u64 = header(&format!("{prefix}-reset"))?.parse().ok()?;
    let now = u64::try_from(header("date").and_then(date).unwrap_or(now).unix()).ok()?;
    Some(Duration::from_secs(reset.checked_sub(now)?.max(1)).min(MAX_PAUSE))
}

/// The wait that `Retry-After` asks for.
pub fn retry_after(headers: &HeaderMap, now: Time) -> Option<Duration> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let asked = header("retry-after").filter(|text| !text.is_empty())?;
    let wait = if asked.bytes().all(|byte| byte.is_ascii_digit()) {
        Duration::from_secs(asked.parse().unwrap_or(u64::MAX))
    } else {
        // The date is by the server's clock, which may differ from ours.
        date(asked)?.since(header("date").and_then(date).unwrap_or(now))
    };
    (!wait.is_zero()).then_some(wait.min(MAX_PAUSE))
}

fn date(text: &str) -> Option<Time> {
    let civil = DATE_FORMATS.iter().find_map(|format| DateTime::strptime(format, text).ok())?;
    Some(Time::from_unix(Offset::UTC.to_timestamp(civil).ok()?.as_second()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(status: u16, headers: &[(&'static str, &str)]) -> Option<u64> {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        let now = "2026-03-02T10:00:00Z".parse().unwrap();
        wait(StatusCode::from_u16(status).unwrap(), &map, now).map(|wait| wait.as_secs())
    }

    #[test]
    fn a_wait_is_seconds_or_a_date_and_at_most_an_hour() {
        for (status, asked, wanted) in [
            (429, "120", Some(120)),
            (503, "Mon, 02 Mar 2026 10:05:00 GMT", Some(300)),
            (503, "Monday, 02-Mar-26 10:05:00 GMT", Some(300)),
            (503, "Mon Mar  2 10:05:00 2026", Some(300)),
            (429, "99999999999999999999999", Some(3600)),
            (429, "Tue, 03 Mar 2026 10:00:00 GMT", Some(3600)),
            (429, "Mon, 02 Mar 2026 09:00:00 GMT", None),
            (429, "0", None),
            (429, "-5", None),
            (429, "", None),
            (500, "120", None),
        ] {
            assert_eq!(seconds(status, &[("retry-after", asked)]), wanted, "{status} {asked}");
        }
        let late_clock = [("retry-after", "Mon, 02 Mar 2026 09:01:00 GMT"), ("date", "Mon, 02 Mar 2026 09:00:00 GMT")];
        assert_eq!(seconds(429, &late_clock), Some(60));
    }

    #[test]
    fn a_new_token_from_the_same_secret_is_the_same_login() {
        let url = Url::parse("https://git.example/repo").unwrap();
        let id = |secret: &str, token: &str| {
            let (secret, bearer_token) = (Some(secret.to_owned()), Some(token.to_owned()));
            login_id(&url, &RepoAccess { secret, bearer_token, ..RepoAccess::default() })
        };
        assert_eq!(id("app", "first"), id("app", "second"));
        assert_ne!(id("app", "first"), id("other", "second"));
    }
}
