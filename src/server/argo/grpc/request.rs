//! Reads the one message of a call, within limits on size and time.

use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use futures::StreamExt;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::protobuf::{self, Message};
use crate::server::argo::{Code, Status};

/// A flag byte and a length.
const PREFIX_BYTES: usize = 5;
/// Anyone may send this much.
const SMALL_BYTES: usize = 8 << 10;
const MOST_BYTES: usize = 4 << 20;
const DEADLINE: Duration = Duration::from_secs(30);
/// For a call that will be refused. A two-way stream never ends by itself.
const DISCARD_DEADLINE: Duration = Duration::from_secs(2);

/// Bounds the memory of large messages that are still arriving.
static LARGE: Semaphore = Semaphore::const_new(4);

/// `admission` is awaited only for a large message, before that is read.
pub async fn read(
    message: Message,
    body: Body,
    admission: impl Future<Output = Result<(), Status>>,
) -> Result<Value, Status> {
    let Ok(bytes) = tokio::time::timeout(DEADLINE, unframe(body.into_data_stream(), admission)).await else {
        return Err(Status::new(Code::DeadlineExceeded, format!("the request did not arrive within {DEADLINE:?}")));
    };
    protobuf::decode(message, &bytes?)
        .map_err(|error| Status::new(Code::InvalidArgument, format!("cannot read the request: {error}")))
}

/// A client that is refused while it still sends reports "EOF", and not the reason.
pub async fn discard(body: Body) {
    let (mut body, mut bytes) = (body.into_data_stream(), 0);
    let to_end = async {
        while bytes <= MOST_BYTES
            && let Some(Ok(chunk)) = body.next().await
        {
            bytes += chunk.len();
        }
    };
    let _ = tokio::time::timeout(DISCARD_DEADLINE, to_end).await;
}

async fn unframe(
    mut body: BodyDataStream,
    admission: impl Future<Output = Result<(), Status>>,
) -> Result<Vec<u8>, Status> {
    let not_one_message = || Status::new(Code::InvalidArgument, "the request must hold exactly one whole message");
    let mut bytes = Vec::new();
    fill(&mut bytes, &mut body, PREFIX_BYTES).await?;
    let [flag, length @ ..] = *bytes.first_chunk::<PREFIX_BYTES>().ok_or_else(not_one_message)?;
    let length = u32::from_be_bytes(length) as usize;
    if flag != 0 {
        return Err(Status::new(Code::Unimplemented, "Skiff does not read compressed messages; turn compression off"));
    }
    if length > MOST_BYTES {
        let message = format!("the request has {length} bytes, and the limit is {} MiB", MOST_BYTES >> 20);
        return Err(Status::new(Code::ResourceExhausted, message));
    }
    let mut _turn = None;
    if length > SMALL_BYTES {
        admission.await?;
        _turn = LARGE.acquire().await.ok();
    }
    // Asking for one byte too many finds the end of the body.
    fill(&mut bytes, &mut body, PREFIX_BYTES + length + 1).await?;
    if bytes.len() != PREFIX_BYTES + length {
        return Err(not_one_message());
    }
    bytes.drain(..PREFIX_BYTES);
    Ok(bytes)
}

/// Reads until there are `wanted` bytes or the body ends.
async fn fill(bytes: &mut Vec<u8>, body: &mut BodyDataStream, wanted: usize) -> Result<(), Status> {
    while bytes.len() < wanted {
        let Some(chunk) = body.next().await else { break };
        let chunk = chunk.map_err(|error| Status::new(Code::Aborted, format!("cannot read the request: {error}")))?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::stream;
    use serde_json::json;

    use super::*;

    /// Sends the bytes one at a time, as a caller with no token.
    async fn send(bytes: &'static [u8]) -> Result<Value, i32> {
        let body = Body::from_stream(stream::iter(bytes.chunks(1).map(Ok::<_, Infallible>)));
        let message = protobuf::signature("project.ProjectService/Get").unwrap().request;
        let admission = async { Err(Status::new(Code::Unauthenticated, "no token")) };
        read(message, body, admission).await.map_err(|status| status.code as i32)
    }

    #[tokio::test]
    async fn exactly_one_small_plain_message_is_read() {
        assert_eq!(send(b"\0\0\0\0\x03\x0a\x01a").await, Ok(json!({"name": "a"})));
        assert_eq!(send(b"\0\0\0\0\0").await, Ok(json!({})));
        for bad in [&b""[..], b"\0\0", b"\0\0\0\0\x03\x0a", b"\0\0\0\0\0\0\0\0\0\0", b"\0\0\0\0\x01\x0a"] {
            assert_eq!(send(bad).await, Err(Code::InvalidArgument as i32), "{bad:?}");
        }
        assert_eq!(send(b"\x01\0\0\0\0").await, Err(Code::Unimplemented as i32));
        assert_eq!(send(b"\0\0\x01\0\0").await, Err(Code::Unauthenticated as i32));
        assert_eq!(send(b"\0\xff\xff\xff\xff").await, Err(Code::ResourceExhausted as i32));
    }

    #[tokio::test]
    async fn a_refused_call_is_read_to_its_end_or_to_the_limit() {
        for (sent, wanted) in [(3, 3), (100, 5)] {
            let taken = Arc::new(AtomicUsize::new(0));
            let counter = taken.clone();
            let chunk = move |_| {
                counter.fetch_add(1, Ordering::Relaxed);
                Ok::<_, Infallible>(vec![0; 1 << 20])
            };
            discard(Body::from_stream(stream::iter(0..sent).map(chunk))).await;
            assert_eq!(taken.load(Ordering::Relaxed), wanted);
        }
    }
}
