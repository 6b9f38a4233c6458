//! How REST writes answers, errors and streams.

use std::cell::RefCell;
use std::convert::Infallible;
use std::iter::Peekable;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::StreamExt;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::call::Reply;
use super::status::Status;

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];
const HEARTBEAT: Duration = Duration::from_secs(15);

/// How the messages of a stream are set apart.
#[derive(Clone, Copy)]
pub enum Framing {
    Lines,
    Events,
}

impl Framing {
    pub fn asked_for(headers: &HeaderMap) -> Self {
        let accepted = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok()).unwrap_or_default();
        if accepted.contains("text/event-stream") { Self::Events } else { Self::Lines }
    }

    pub fn answer(self, reply: Reply) -> Response {
        let messages = match reply {
            Reply::One(message) => return document(StatusCode::OK, &message),
            Reply::List(fields, items) => return document(StatusCode::OK, &Listed::new(fields, items)),
            Reply::Stream(messages) => messages.map(wrapped),
        };
        let response = match self {
            Self::Lines => (JSON, Body::from_stream(messages.map(|it| Ok::<_, Infallible>(it + "\n")))).into_response(),
            Self::Events => {
                let events = messages.map(|it| Ok::<_, Infallible>(Event::default().data(it)));
                Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT)).into_response()
            }
        };
        // Without the header, nginx holds messages back until its buffer is full.
        ([("x-accel-buffering", "no")], response).into_response()
    }
}

/// A list whose items are made as they are written, so it can be written only once.
#[derive(Serialize)]
struct Listed<I: Iterator<Item = Value>> {
    #[serde(flatten)]
    fields: Value,
    #[serde(serialize_with = "drain")]
    items: RefCell<Peekable<I>>,
}

impl<I: Iterator<Item = Value>> Listed<I> {
    fn new(fields: Value, items: I) -> Self {
        Self { fields, items: RefCell::new(items.peekable()) }
    }
}

/// As in Argo CD, an empty list is `null`.
fn drain<S: Serializer>(items: &RefCell<Peekable<impl Iterator<Item = Value>>>, out: S) -> Result<S::Ok, S::Error> {
    let items = &mut *items.borrow_mut();
    if items.peek().is_none() { out.serialize_none() } else { out.collect_seq(items) }
}

/// The bytes are written once, and become the body without a copy.
fn document(status: StatusCode, message: &impl Serialize) -> Response {
    (status, JSON, serde_json::to_vec(message).unwrap_or_default()).into_response()
}

/// The failure of a method that answers once.
pub fn error(status: &Status) -> Response {
    document(
        status.code.http(),
        &json!({"error": status.message, "code": status.code as u8, "message": status.message}),
    )
}

/// The failure of a stream that has not begun.
pub fn refused_stream(status: &Status) -> Response {
    document(status.code.http(), &stream_error(status))
}

fn stream_error(status: &Status) -> Value {
    let http = status.code.http();
    json!({"error": {
        "grpc_code": status.code as u8,
        "http_code": http.as_u16(),
        "message": status.message,
        "http_status": http.canonical_reason(),
    }})
}

fn wrapped(message: Result<Value, Status>) -> String {
    match message {
        Ok(result) => format!("{{\"result\":{result}}}"),
        Err(status) => stream_error(&status).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn body(framing: Framing) -> String {
        let messages = futures::stream::iter([Ok(json!("a\nb")), Err(Status::denied())]).boxed();
        let bytes = axum::body::to_bytes(framing.answer(Reply::Stream(messages)).into_body(), 1000).await.unwrap();
        String::from_utf8(bytes.into()).unwrap()
    }

    #[tokio::test]
    async fn each_message_and_a_late_error_is_one_line_or_one_event() {
        let (result, error) = (r#"{"result":"a\nb"}"#, stream_error(&Status::denied()));
        assert_eq!((&error["error"]["grpc_code"], &error["error"]["http_code"]), (&json!(7), &json!(403)));
        assert_eq!(body(Framing::Lines).await, format!("{result}\n{error}\n"));
        assert_eq!(body(Framing::Events).await, format!("data: {result}\n\ndata: {error}\n\n"));
    }

    #[test]
    fn a_list_keeps_its_other_fields_and_is_null_when_empty() {
        let text =
            |items: Vec<Value>| serde_json::to_string(&Listed::new(json!({"a": {}}), items.into_iter())).unwrap();
        assert_eq!(text(vec![json!({"b": "\""}), json!({})]), r#"{"a":{},"items":[{"b":"\""},{}]}"#);
        assert_eq!(text(vec![]), r#"{"a":{},"items":null}"#);
    }
}
