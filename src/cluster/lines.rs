//! An answer that is read line by line as it comes, in bounded memory.

use std::pin::Pin;
use std::task::{Poll, ready};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use hyper::body::Body;

use super::Result;

/// In bytes. The rest of a longer line is dropped.
const LONGEST_LINE: usize = 16 * 1024;

/// Lines without their ends. Nothing follows an error, and the unfinished line before it is left out.
pub type Lines = BoxStream<'static, Result<String>>;

pub(super) fn chunks<B: Body + Unpin>(mut body: B) -> impl Stream<Item = Result<B::Data, B::Error>> + Unpin {
    stream::poll_fn(move |context| {
        loop {
            let Some(frame) = ready!(Pin::new(&mut body).poll_frame(context)) else { return Poll::Ready(None) };
            if let Some(data) = frame.map(|it| it.into_data().ok()).transpose() {
                return Poll::Ready(Some(data));
            }
        }
    })
}

pub(super) fn split(chunks: impl Stream<Item = Result<Bytes>> + Send + Unpin + 'static) -> Lines {
    let lines = stream::try_unfold((chunks.fuse(), Bytes::new()), |(mut chunks, mut rest)| async move {
        let mut line = Vec::new();
        loop {
            let end = rest.iter().position(|byte| *byte == b'\n');
            // One byte over the limit shows that the line was cut.
            let room = LONGEST_LINE + 1 - line.len();
            line.extend_from_slice(&rest[..end.unwrap_or(rest.len()).min(room)]);
            if let Some(end) = end {
                return Ok(Some((text(&line), (chunks, rest.slice(end + 1..)))));
            }
            rest = match chunks.next().await {
                Some(chunk) => chunk?,
                None if line.is_empty() => return Ok(None),
                None => return Ok(Some((text(&line), (chunks, Bytes::new())))),
            };
        }
    });
    lines.boxed()
}

fn text(line: &[u8]) -> String {
    if line.len() > LONGEST_LINE {
        return format!("{}…", String::from_utf8_lossy(&line[..LONGEST_LINE]));
    }
    String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::ApiError;

    async fn read(chunks: &[Result<&[u8]>]) -> Vec<Result<String>> {
        let chunks: Vec<_> = chunks.iter().cloned().map(|it| it.map(Bytes::copy_from_slice)).collect();
        split(stream::iter(chunks)).collect().await
    }

    #[tokio::test]
    async fn lines_and_characters_may_span_chunks() {
        let lines = read(&[Ok(b"a\r\n\ncaf\xc3"), Ok(b"\xa9\nla"), Ok(b"st")]).await;
        assert_eq!(lines, ["a", "", "café", "last"].map(|it| Ok(it.to_owned())));
    }

    #[tokio::test]
    async fn a_long_line_is_cut_and_the_next_is_whole() {
        let long = "x".repeat(LONGEST_LINE);
        let lines = read(&[Ok(long.as_bytes()), Ok(long.as_bytes()), Ok(b"x\nnext\n")]).await;
        assert_eq!(lines, [Ok(format!("{long}…")), Ok("next".into())]);
    }

    #[tokio::test]
    async fn half_a_line_before_an_error_is_left_out() {
        let lines = read(&[Ok(b"whole\nha"), Err(ApiError::ReadOnly), Ok(b"lf\n")]).await;
        assert_eq!(lines, [Ok("whole".into()), Err(ApiError::ReadOnly)]);
    }
}
