//! The app's rendered manifests, kept until a poll, a refresh or an edit gives reason to look again.

use std::sync::Arc;
use std::time::Instant;

use super::scope::Scope;
use crate::api::{Application, Source};
use crate::source::{self, Freshness, Platform, Rendered, Request, SourceError, Sources};

#[derive(Default)]
pub struct Manifests {
    last: Option<(Request, Result<Rendered, SourceError>)>,
    asked: Option<Freshness>,
    renews: bool,
}

/// Manifests that an operation brought along.
pub fn inline(texts: &[String]) -> Result<Rendered, SourceError> {
    source::parse_manifests(texts).map(Rendered::of)
}

impl Manifests {
    /// A pending hard refresh is not downgraded by a normal one.
    pub fn ask(&mut self, freshness: Freshness) {
        let is_weaker = matches!((self.asked, freshness), (Some(_), Freshness::Known) | (Some(Freshness::Hard(_)), _));
        // The last good listing must not hide that a refresh has failed since.
        let would_hide = matches!((&self.last, freshness), (Some((_, Err(_))), Freshness::Known));
        if !is_weaker && !would_hide {
            self.asked = Some(freshness);
        }
    }

    /// Has the next render generate its values anew.
    pub fn renew(&mut self) {
        self.renews = true;
        self.asked.get_or_insert(Freshness::Known);
    }

    /// Whether this is the render of the app's own sources, and not of others that a sync or a preview asked for.
    pub fn is_current(&self, rendered: &Rendered) -> bool {
        matches!(&self.last, Some((_, Ok(last))) if last.digest == rendered.digest)
    }

    /// The last render of the app's own sources, if it succeeded.
    pub fn last(&self) -> Option<&Rendered> {
        self.last.as_ref()?.1.as_ref().ok()
    }

    /// For an app that may not be rendered now.
    pub fn forget(&mut self) {
        self.last = None;
    }

    /// Returns whether there is something new to render.
    pub async fn poll(&mut self, sources: &Sources, began: Instant, platform: Option<Arc<Platform>>) -> bool {
        let Some((request, last)) = &mut self.last else { return false };
        request.freshness = Freshness::Polled(began);
        request.platform = platform.or(request.platform.take());
        let freshness = match last {
            Ok(rendered) if sources.is_unchanged(request, &rendered.revisions).await => return false,
            Ok(_) => Freshness::Polled(began),
            Err(_) => Freshness::Retried(began),
        };
        self.ask(freshness);
        true
    }

    pub async fn current(
        &mut self,
        sources: &Sources,
        scope: &Scope,
        app: &Application,
        last_poll: Instant,
    ) -> Result<Rendered, SourceError> {
        let mut wanted = scope.request(app, Freshness::Known);
        let same_source = |old: &Request| {
            (&old.sources, &old.app.project, &old.app.namespace)
                == (&wanted.sources, &wanted.app.project, &wanted.app.namespace)
        };
        let compared = app.status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
        match &self.last {
            Some((old, _)) if same_source(old) && Arc::ptr_eq(&old.settings, &scope.settings) => {}
            // At start, and when the settings change, all apps share one listing.
            _ if self.asked.is_none() && compared.is_some_and(|it| it.all_sources() == wanted.sources) => {
                self.asked = Some(Freshness::Requested(last_poll));
            }
            _ => self.ask(Freshness::Requested(Instant::now())),
        }
        if let (Some((_, last)), None) = (&self.last, self.asked) {
            return last.clone();
        }
        wanted.freshness = self.asked.take().unwrap_or(Freshness::Known);
        let rendered = sources.render(&Request { renews: std::mem::take(&mut self.renews), ..wanted.clone() }).await;
        self.last = Some((wanted, rendered.clone()));
        rendered
    }

    /// The manifests of other sources or revisions. An empty list of revisions means the target revisions.
    pub async fn at(
        &self,
        sources: &Sources,
        scope: &Scope,
        app: &Application,
        wanted: &[Source],
        revisions: &[String],
    ) -> Result<Rendered, SourceError> {
        if let Some((request, Ok(rendered))) = &self.last
            && request.sources == wanted
            && rendered.revisions == revisions
        {
            return Ok(rendered.clone());
        }
        let request = scope.request(app, Freshness::Requested(Instant::now()));
        sources.render(&Request { sources: wanted.to_vec(), revisions: revisions.to_vec(), ..request }).await
    }
}
