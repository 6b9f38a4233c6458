//! What a connection is doing, which decides whether it gives way to a new one.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;

/// In the order in which connections give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Until the whole head of a request has come.
    Idle,
    /// Until the request's body has come.
    Receiving,
    /// Until the answer's body has ended, which for a stream is when the stream does.
    Answering,
}

/// A connection's phase, and when that began.
#[derive(Clone)]
pub struct Activity(Arc<Mutex<(Phase, Instant)>>);

impl Activity {
    pub fn idle() -> Self {
        Self(Arc::new(Mutex::new((Phase::Idle, Instant::now()))))
    }

    pub fn current(&self) -> (Phase, Instant) {
        *self.0.lock()
    }

    /// Follows the body of a request that has just come.
    pub fn receive(&self, body: Body) -> Body {
        if body.is_end_stream() {
            self.enter(Phase::Answering);
            return body;
        }
        self.follow(body, Phase::Receiving, Phase::Answering)
    }

    /// Follows the body of an answer.
    pub fn answer(&self, body: Body) -> Body {
        self.follow(body, Phase::Answering, Phase::Idle)
    }

    fn follow(&self, body: Body, during: Phase, then: Phase) -> Body {
        self.enter(during);
        Body::new(Followed { body, activity: self.clone(), during, then })
    }

    fn enter(&self, phase: Phase) {
        *self.0.lock() = (phase, Instant::now());
    }
}

/// A body that ends its connection's phase when it is dropped.
struct Followed {
    body: Body,
    activity: Activity,
    during: Phase,
    then: Phase,
}

impl HttpBody for Followed {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Followed {
    fn drop(&mut self) {
        if self.activity.current().0 == self.during {
            self.activity.enter(self.then);
        }
    }
}
