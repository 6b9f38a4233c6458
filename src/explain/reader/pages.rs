//! Paged lists.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Error;
use crate::cluster::{Call, Client, Kind};
use crate::manifest::json;

const PAGE_SIZE: &str = "100";

/// A list that is read a page at a time, with its items left unparsed.
pub struct Pages<'a> {
    client: &'a Client,
    path: String,
    selector: (&'static str, String),
    /// `None` after the last page.
    token: Option<String>,
}

impl<'a> Pages<'a> {
    /// `selector` is the name of a query parameter and its value, which may be empty.
    pub fn new(client: &'a Client, kind: &Kind, namespace: &str, selector: (&'static str, String)) -> Self {
        Self { client, path: kind.collection(namespace), selector, token: Some(String::new()) }
    }

    /// `None` at the end.
    pub async fn turn(&mut self) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        #[derive(Deserialize)]
        struct Page {
            metadata: Value,
            items: Option<Vec<Box<RawValue>>>,
        }
        let Some(token) = self.token.take() else { return Ok(None) };
        let call = Call::get(&self.path).param("limit", PAGE_SIZE).param("continue", &token);
        let page = self.client.send::<Page>(call.param(self.selector.0, &self.selector.1).once()).await;
        let page = page.map_err(|error| error.during(format_args!("listing {}", self.path)))?;
        self.token = Some(json::text(&page.metadata, "/continue").to_owned()).filter(|it| !it.is_empty());
        Ok(Some(page.items.unwrap_or_default()))
    }
}
