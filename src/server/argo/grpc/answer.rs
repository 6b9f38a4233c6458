//! Writes messages and the closing status, as gRPC or gRPC-web wants them.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use http::{HeaderMap, HeaderValue, Method, header};
use hyper::body::Frame;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::protobuf::{ConversionError, Message, encode, encode_list};
use crate::server::argo::{Code, Reply, Status};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
/// Proxies commonly allow 4 KiB for all the headers of an answer.
const MOST_TEXT_BYTES: usize = 2048;
const DATA: u8 = 0;
const WEB_TRAILERS: u8 = 0x80;

/// How a call was made, and so how it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
    Web,
}

impl Protocol {
    pub fn of(request: &Request) -> Option<Self> {
        if request.method() != Method::POST {
            return None;
        }
        match request.headers().get(header::CONTENT_TYPE)?.to_str().ok()?.split(';').next()?.trim() {
            "application/grpc" | "application/grpc+proto" => Some(Self::Grpc),
            "application/grpc-web" | "application/grpc-web+proto" => Some(Self::Web),
            _ => None,
        }
    }

    /// The status goes in the headers, which is the only place where `argocd` looks for it over gRPC-web.
    pub fn refuse(self, status: Status) -> Response {
        let mut response = self.response(Body::empty());
        response.headers_mut().extend(self.status_headers(status));
        response
    }

    /// A stream that fails at once is an error, so that it can still be refused.
    pub fn answer(self, message: Message, reply: Reply) -> Result<Response, Status> {
        let mut frames = match reply {
            Reply::One(value) => stream::iter([data_frame(encode(message, &value))]).boxed(),
            Reply::List(fields, items) => stream::iter([data_frame(encode_list(message, &fields, items))]).boxed(),
            Reply::Stream(values) => values.map(move |value| data_frame(encode(message, &value?))).fuse().boxed(),
        };
        let first = frames.next().now_or_never().flatten().transpose()?;
        let frames = Some(stream::iter(first.map(Ok)).chain(frames).boxed());
        Ok(self.response(Body::new(Frames { protocol: self, frames })))
    }

    fn response(self, body: Body) -> Response {
        let content_type = match self {
            Self::Grpc => "application/grpc",
            Self::Web => "application/grpc-web+proto",
        };
        let mut response = Response::new(body);
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        // Without this, nginx holds back the messages of a stream.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }

    fn status_headers(self, status: Status) -> HeaderMap {
        let text = &status.message[..status.message.floor_char_boundary(MOST_TEXT_BYTES)];
        // `argocd` prints the text, so no control character may stay in it, even encoded.
        let mut text = text.replace(char::is_control, " ").trim().to_owned();
        if self == Self::Grpc {
            text = utf8_percent_encode(&text, ESCAPED).to_string();
        }
        let mut headers = code_header(status.code as i32);
        if let Ok(text) = HeaderValue::from_bytes(text.as_bytes()) {
            headers.insert("grpc-message", text);
        }
        headers
    }

    fn last_frame(self, failure: Option<Status>) -> Option<Frame<Bytes>> {
        match (self, failure) {
            (Self::Grpc, None) => Some(Frame::trailers(code_header(0))),
            (Self::Grpc, Some(status)) => Some(Frame::trailers(self.status_headers(status))),
            (Self::Web, None) => Some(Frame::data(frame(WEB_TRAILERS, b"grpc-status: 0\r\n"))),
            // `argocd` takes any last frame for success, whatever status it holds.
            (Self::Web, Some(_)) => None,
        }
    }
}

fn code_header(code: i32) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("grpc-status", HeaderValue::from(code));
    headers
}

fn data_frame(encoded: Result<Vec<u8>, ConversionError>) -> Result<Bytes, Status> {
    match encoded {
        Ok(bytes) => Ok(frame(DATA, &bytes)),
        Err(error) => Err(Status::new(Code::Internal, format!("cannot write the answer as protobuf: {error}"))),
    }
}

fn frame(flag: u8, bytes: &[u8]) -> Bytes {
    [&[flag][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat().into()
}

/// The body of an answer: its messages up to the first failure, and then the protocol's last frame.
struct Frames {
    protocol: Protocol,
    frames: Option<BoxStream<'static, Result<Bytes, Status>>>,
}

impl HttpBody for Frames {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Some(frames) = &mut self.frames else { return Poll::Ready(None) };
        let failure = match ready!(frames.poll_next_unpin(cx)) {
            Some(Ok(bytes)) => return Poll::Ready(Some(Ok(Frame::data(bytes)))),
            Some(Err(status)) => Some(status),
            None => None,
        };
        self.frames = None;
        Poll::Ready(self.protocol.last_frame(failure).map(Ok))
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use serde_json::{Value, json};

    use super::*;
    use crate::server::argo::grpc::protobuf;

    const FRAME: &[u8] = b"\0\0\0\0\x03\x0a\x01v";

    fn version() -> Result<Value, Status> {
        Ok(json!({"Version": "v"}))
    }

    fn failure() -> Result<Value, Status> {
        Err(Status::new(Code::Unavailable, "gone"))
    }

    /// The body, and the status in its trailers. `None` if the stream is refused.
    async fn written(protocol: Protocol, values: Vec<Result<Value, Status>>) -> Option<(Vec<u8>, String)> {
        let message = protobuf::signature("version.VersionService/Version").unwrap().answer;
        let mut body = protocol.answer(message, Reply::Stream(stream::iter(values).boxed())).ok()?.into_body();
        let (mut bytes, mut status) = (Vec::new(), String::new());
        while let Some(frame) = poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await {
            match frame.unwrap().into_data() {
                Ok(data) => bytes.extend(data),
                Err(frame) => status = frame.trailers_ref().unwrap()["grpc-status"].to_str().unwrap().to_owned(),
            }
        }
        Some((bytes, status))
    }

    #[tokio::test]
    async fn grpc_ends_with_the_status_in_trailers() {
        assert_eq!(written(Protocol::Grpc, vec![]).await, Some((vec![], "0".into())));
        let values = vec![version(), failure(), version()];
        assert_eq!(written(Protocol::Grpc, values).await, Some((FRAME.to_vec(), "14".into())));
    }

    #[tokio::test]
    async fn grpc_web_has_a_last_frame_only_after_success() {
        let whole = [FRAME, b"\x80\0\0\0\x10grpc-status: 0\r\n"].concat();
        assert_eq!(written(Protocol::Web, vec![version()]).await, Some((whole, String::new())));
        assert_eq!(written(Protocol::Web, vec![version(), failure()]).await, Some((FRAME.to_vec(), String::new())));
        assert_eq!(written(Protocol::Web, vec![failure()]).await, None);
    }

    #[test]
    fn the_text_of_an_error_stays_in_its_header() {
        let header = |protocol: Protocol, text: &str| {
            protocol.refuse(Status::new(Code::NotFound, text.to_owned())).headers()["grpc-message"].as_bytes().to_vec()
        };
        assert_eq!(header(Protocol::Grpc, "5% é\r\nx: \x1b"), b"5%25 %C3%A9  x:");
        assert_eq!(header(Protocol::Web, "5% é\r\nx: \x1b"), "5% é  x:".as_bytes());
        assert_eq!(header(Protocol::Web, &"€".repeat(5000)).len(), 2046);
    }
}
