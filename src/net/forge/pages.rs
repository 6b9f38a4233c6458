//! Reads with ETags, and lists that are whole or an error.

use std::any::Any;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use ureq::http::Method;
use url::Url;

use super::error::ForgeError;
use super::transport::{Answer, Transport};
use super::wire::Listed;
use crate::settings::ForgeKind;

const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 100;
const MAX_KEPT: usize = 256;
/// Counted as they were sent. What is kept of them is mostly far smaller.
const MAX_KEPT_BYTES: usize = 8 << 20;

#[derive(Clone)]
struct Kept {
    url: Url,
    etag: String,
    value: Arc<dyn Any + Send + Sync>,
    next: Option<Url>,
    bytes: usize,
}

struct Page<T> {
    value: Arc<T>,
    next: Option<Url>,
    total: Option<usize>,
}

/// The replies that came with an ETag, the least recently used first.
#[derive(Default)]
pub struct Reader(Mutex<VecDeque<Kept>>);

impl Reader {
    pub fn one<T>(&self, api: &Transport, path: &str, right: &'static str) -> Result<T, ForgeError>
    where
        T: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        Ok(Arc::unwrap_or_clone(self.page::<T>(api, &api.url(path)?, right)?.value))
    }

    pub fn all<T: Listed>(&self, api: &Transport, path: &str, right: &'static str) -> Result<Vec<T>, ForgeError> {
        let mut url = api.url(path)?;
        let size = if api.kind == ForgeKind::Gitea { "limit" } else { "per_page" };
        url.query_pairs_mut().append_pair(size, &PAGE_SIZE.to_string());
        if api.kind == ForgeKind::Gitea {
            // With no page named, Gitea gives all of a commit's statuses, and still links to a second page.
            url.query_pairs_mut().append_pair("page", "1");
        }
        // These lists are counted and paged before what the token may not see is dropped.
        let is_sifted = match api.kind {
            ForgeKind::Gitea => path.ends_with("/repos"),
            ForgeKind::GitLab => path.ends_with("/notes"),
            ForgeKind::GitHub => false,
        };
        let (mut items, mut total) = (Vec::<T>::new(), None);
        let mut earlier = Vec::<(Url, Vec<String>)>::new();
        let mut seen = HashSet::new();
        for number in 1..=MAX_PAGES {
            let page = self.page::<Vec<T>>(api, &url, right)?;
            let keys: Vec<String> = page.value.iter().map(T::key).collect();
            let has_changed = total.zip(page.total).is_some_and(|(before, now)| before != now);
            if has_changed || !keys.iter().all(|key| seen.insert(key.clone())) {
                return Err(ForgeError::Incomplete);
            }
            total = total.or(page.total);
            items.extend(page.value.iter().cloned());
            // Some of Gitea's lists have a count and no link.
            let lacks_some = !is_sifted && total.is_some_and(|total| items.len() < total);
            let Some(next) = page.next.or_else(|| lacks_some.then(|| numbered(&url, number + 1))) else {
                if keys.len() >= PAGE_SIZE {
                    // A full page keeps its ETag when another page comes after it.
                    self.take(&url);
                }
                return match total {
                    Some(total) if is_sifted || total == items.len() => Ok(items),
                    Some(_) => Err(ForgeError::Incomplete),
                    None => self.confirm::<T>(api, &earlier, right).map(|()| items),
                };
            };
            let is_uneven = keys.is_empty() || earlier.first().is_some_and(|(_, first)| keys.len() != first.len());
            if is_uneven && !is_sifted {
                return Err(ForgeError::Incomplete);
            }
            earlier.push((std::mem::replace(&mut url, next), keys));
        }
        Err(ForgeError::TooLong(MAX_PAGES))
    }

    /// An item that leaves a page pulls another one back unseen. With no count, only a second look shows that.
    fn confirm<T: Listed>(
        &self,
        api: &Transport,
        pages: &[(Url, Vec<String>)],
        right: &'static str,
    ) -> Result<(), ForgeError> {
        for (url, keys) in pages {
            if !self.page::<Vec<T>>(api, url, right)?.value.iter().map(T::key).eq(keys.iter().cloned()) {
                return Err(ForgeError::Incomplete);
            }
        }
        Ok(())
    }

    fn page<T>(&self, api: &Transport, url: &Url, right: &'static str) -> Result<Page<T>, ForgeError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let kept = self.0.lock().iter().find(|kept| kept.url == *url).cloned();
        let answer = api.send(Method::GET, url, kept.as_ref().map(|kept| kept.etag.as_str()), None)?;
        let total = answer.header("x-total-count").or(answer.header("x-total")).and_then(|text| text.parse().ok());
        let next = next_page(url, &answer)?;
        if let Some(kept) = kept.filter(|_| answer.status == 304) {
            let value = kept.value.clone().downcast::<T>().map_err(|_| ForgeError::Malformed)?;
            let next = next.or_else(|| kept.next.clone().filter(|_| total.is_none()));
            self.keep(kept);
            return Ok(Page { value, next, total });
        }
        let answer = answer.checked(right)?;
        let value = Arc::new(answer.json::<T>()?);
        if let Some(etag) = answer.header("etag") {
            let (url, etag, bytes) = (url.clone(), etag.to_owned(), answer.body.len());
            self.keep(Kept { url, etag, value: value.clone(), next: next.clone(), bytes });
        }
        Ok(Page { value, next, total })
    }

    fn take(&self, url: &Url) {
        self.0.lock().retain(|kept| kept.url != *url);
    }

    fn keep(&self, reply: Kept) {
        let mut all = self.0.lock();
        all.retain(|kept| kept.url != reply.url);
        all.push_back(reply);
        while all.len() > MAX_KEPT || all.iter().map(|kept| kept.bytes).sum::<usize>() > MAX_KEPT_BYTES {
            all.pop_front();
        }
    }
}

/// Only the link's query is taken: a forge behind a proxy links to its public address, which gets no token.
fn next_page(url: &Url, answer: &Answer) -> Result<Option<Url>, ForgeError> {
    let mut links = answer.header("link").unwrap_or_default().split('<').filter_map(|link| link.split_once('>'));
    let Some((target, _)) = links.find(|(_, about)| about.replace('"', "").contains("rel=next")) else {
        return Ok(answer.header("x-next-page").and_then(|text| text.parse().ok()).map(|page| numbered(url, page)));
    };
    let target = url.join(target).map_err(|_| ForgeError::Malformed)?;
    Ok(Some(with_pairs(url, target.query_pairs().into_owned().collect())))
}

fn numbered(url: &Url, page: usize) -> Url {
    with_pairs(url, vec![("page".into(), page.to_string())])
}

fn with_pairs(url: &Url, pairs: Vec<(String, String)>) -> Url {
    let others = url.query_pairs().into_owned().filter(|(name, _)| pairs.iter().all(|(new, _)| new != name));
    let mut changed = url.clone();
    changed.query_pairs_mut().clear().extend_pairs(others).extend_pairs(&pairs);
    changed
}
