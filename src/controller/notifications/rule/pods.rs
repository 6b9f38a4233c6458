//! When pods that crash or cannot start are news. Their warning comes and goes during a crash loop.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::{Application, ConditionType};
use crate::base::Time;
use crate::sync::operation::last_real;

/// Trouble that ends sooner, as when a registry drops one request, is no news.
const PATIENCE: Duration = Duration::from_secs(30);
/// A warning that returns within this time belongs to the same spell.
const CALM: Duration = Duration::from_secs(60);

/// A spell of trouble with an app's pods.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spell {
    /// When it becomes news. `None` once it has.
    pub news_at: Option<Time>,
    /// When the last sync before the spell began.
    sync: Option<Time>,
    /// Set while the warning is away. It is not saved, or each turn of a crash loop would cost a write.
    #[serde(skip)]
    ends_at: Option<Time>,
}

impl Spell {
    /// The spell that the app is in, given the one that it was in.
    pub fn follow(known: Option<Self>, app: &Application, now: Time) -> Option<Self> {
        let sync = last_real(app).map(|state| state.started_at);
        if app.status.condition(ConditionType::PodWarning).is_some() {
            let spell = known.unwrap_or(Self { news_at: Some(now.after(PATIENCE)), sync, ends_at: None });
            return Some(Self { news_at: spell.news_at.filter(|at| now < *at), ends_at: None, ..spell });
        }
        // A warning that a new sync has ended is taken as mended.
        let spell = known.filter(|spell| spell.sync == sync)?;
        let ends_at = spell.ends_at.unwrap_or(now.after(CALM));
        (now < ends_at).then_some(Self { ends_at: Some(ends_at), ..spell })
    }

    /// When it changes even if the app does not.
    pub fn due(&self) -> Option<Time> {
        self.ends_at.or(self.news_at)
    }

    pub fn is_news(&self) -> bool {
        self.news_at.is_none()
    }
}
