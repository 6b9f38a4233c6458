//! A pause: the app is still compared, and gets no automated sync or heal.

use serde::{Deserialize, Serialize};

use crate::api::Application;
use crate::base::Time;
use crate::manifest::annotation::PAUSE;

/// Who paused an app, why, and until when. It is stored as JSON in an annotation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pause {
    pub reason: String,
    pub by: String,
    pub at: Time,
    pub until: Option<Time>,
}

impl Pause {
    /// The pause that stands.
    pub fn of(app: &Application, now: Time) -> Option<Self> {
        Self::stated(app).filter(|pause| pause.until.is_none_or(|end| now < end))
    }

    /// Even if it has run out. An annotation that was written by hand, and is no JSON, is itself the reason.
    pub fn stated(app: &Application) -> Option<Self> {
        let text = app.annotation(PAUSE).filter(|text| !crate::base::text::is_false(text))?;
        Some(serde_json::from_str(text).unwrap_or_else(|_| Self { reason: text.into(), ..Self::default() }))
    }

    /// `Paused by ann until 2026-03-01T12:00:00Z: disk swap`.
    pub fn describe(&self) -> String {
        let part = |start: &str, text: &str| if text.is_empty() { String::new() } else { format!("{start}{text}") };
        let until = self.until.map(|end| end.to_string()).unwrap_or_default();
        format!("Paused{}{}{}", part(" by ", &self.by), part(" until ", &until), part(": ", &self.reason))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample;

    fn pause(text: &str, now: i64) -> Option<String> {
        let app = sample::app(json!({"metadata": {"annotations": {PAUSE: text}}}));
        Pause::of(&app, Time::from_unix(now)).map(|it| it.describe())
    }

    #[test]
    fn a_pause_stands_until_its_end() {
        let stored = r#"{"reason": "disk swap", "by": "ann", "until": "1970-01-01T00:01:00Z"}"#;
        assert_eq!(pause(stored, 59).unwrap(), "Paused by ann until 1970-01-01T00:01:00Z: disk swap");
        assert_eq!(pause(stored, 60), None);
    }

    #[test]
    fn an_annotation_that_cannot_be_read_still_pauses() {
        assert_eq!(pause("moving house", 0).unwrap(), "Paused: moving house");
        assert!(pause(r#"{"until": "soon"}"#, 0).is_some());
        assert_eq!(pause("false", 0), None);
    }
}
