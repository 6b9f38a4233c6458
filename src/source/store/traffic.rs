//! What was asked of each Git repository, for metrics.

use std::collections::BTreeMap;
use std::time::Instant;

use parking_lot::Mutex;

use crate::base::exposition::Histogram;
use crate::base::repo_url;

/// The buckets of Argo CD's histogram of Git requests.
const BOUNDS: [f64; 8] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 20.0];
/// Repositories come and go, and their series stay. Past this many, new ones are counted under an empty URL.
const MAX_SERIES: usize = 2000;

/// What a repository is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitRequest {
    LsRemote,
    Fetch,
}

impl GitRequest {
    /// Argo CD's word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::LsRemote => "ls-remote",
            Self::Fetch => "fetch",
        }
    }
}

/// The requests of one type to one repository.
#[derive(Clone)]
pub struct GitFigures {
    pub durations: Histogram,
    pub failures: u64,
}

/// The figures since the start, by URL without its login, and by type of request.
#[derive(Default)]
pub struct GitTraffic(Mutex<BTreeMap<(String, GitRequest), GitFigures>>);

impl GitTraffic {
    /// Counts a request that has just ended.
    pub fn record(&self, url: &str, request: GitRequest, began: Instant, succeeded: bool) {
        let (mut all, mut key) = (self.0.lock(), (repo_url::shown(url), request));
        if all.len() >= MAX_SERIES && !all.contains_key(&key) {
            key.0.clear();
        }
        let figures = all.entry(key).or_insert_with(|| GitFigures { durations: Histogram::new(&BOUNDS), failures: 0 });
        figures.durations.observe(began.elapsed().as_secs_f64());
        figures.failures += u64::from(!succeeded);
    }

    pub fn figures(&self) -> BTreeMap<(String, GitRequest), GitFigures> {
        self.0.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_and_failures_are_counted_under_a_url_with_no_credential() {
        let traffic = GitTraffic::default();
        traffic.record("https://me:hunter2@git.example/a", GitRequest::Fetch, Instant::now(), true);
        traffic.record("https://token@git.example/a?t=hunter2", GitRequest::Fetch, Instant::now(), false);
        let all = traffic.figures();
        let figures = &all[&("https://***@git.example/a".to_owned(), GitRequest::Fetch)];
        assert_eq!((all.len(), figures.durations.count(), figures.failures), (1, 2, 1));
    }

    #[test]
    fn the_number_of_series_is_bounded() {
        let traffic = GitTraffic::default();
        for index in 0..MAX_SERIES + 5 {
            traffic.record(&format!("https://git.example/{index}"), GitRequest::LsRemote, Instant::now(), true);
        }
        assert_eq!(traffic.figures()[&(String::new(), GitRequest::LsRemote)].durations.count(), 5);
    }
}
