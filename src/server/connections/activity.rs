//! Follows what a connection is doing, which over HTTP/2 can be several things at once.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;

/// What a connection is doing, in the order in which connections give way to a new one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Until the whole head of a request has come.
    Idle,
    /// Until the request's body has come.
    Receiving,
    /// Until the peer has room for more of the answer. Over HTTP/2 it can withhold that while its socket stays well.
    Sending,
    /// While the peer waits for the answer, or for the next message of a stream.
    Answering,
}

/// The phases of a connection's open requests, and when one of them last changed.
#[derive(Clone)]
pub struct Activity(Arc<Mutex<(Vec<Phase>, Instant)>>);

impl Activity {
    pub fn idle() -> Self {
        Self(Arc::new(Mutex::new((Vec::new(), Instant::now()))))
    }

    /// The phase of the busiest request.
    pub fn current(&self) -> (Phase, Instant) {
        let (phases, since) = &*self.0.lock();
        (phases.iter().copied().max().unwrap_or(Phase::Idle), *since)
    }

    /// Returns once the connection has only waited for its peer for this long.
    pub async fn until_silent_for(&self, silence: Duration) {
        loop {
            let (phase, since) = self.current();
            let left = if phase == Phase::Answering { silence } else { silence.saturating_sub(since.elapsed()) };
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left).await;
        }
    }

    /// Notes a request whose head has just come.
    pub fn begin(&self) -> Arc<Exchange> {
        Arc::new(Exchange { activity: self.clone(), phase: Mutex::new(Phase::Idle) })
    }

    fn replace(&self, old: Phase, new: Phase) {
        let (phases, since) = &mut *self.0.lock();
        if let Some(index) = phases.iter().position(|phase| *phase == old) {
            phases.swap_remove(index);
        }
        if new != Phase::Idle {
            phases.push(new);
        }
        *since = Instant::now();
    }
}

/// One request and its answer. It is over when it is dropped.
pub struct Exchange {
    activity: Activity,
    phase: Mutex<Phase>,
}

impl Exchange {
    /// Follows the body of the request.
    pub fn receive(self: &Arc<Self>, body: Body) -> Body {
        if body.is_end_stream() {
            self.enter(Phase::Answering);
            return body;
        }
        self.follow(body, Phase::Receiving)
    }

    /// Follows the body of the answer.
    pub fn answer(self: &Arc<Self>, body: Body) -> Body {
        self.follow(body, Phase::Sending)
    }

    fn follow(self: &Arc<Self>, body: Body, during: Phase) -> Body {
        self.enter(during);
        Body::new(Followed { body, exchange: self.clone(), during })
    }

    fn enter(&self, new: Phase) {
        let mut phase = self.phase.lock();
        self.activity.replace(std::mem::replace(&mut *phase, new), new);
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.enter(Phase::Idle);
    }
}

/// A body that keeps the phase of its exchange up to date.
struct Followed {
    body: Body,
    exchange: Arc<Exchange>,
    during: Phase,
}

impl HttpBody for Followed {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        if self.during == Phase::Sending {
            self.exchange.enter(if frame.is_pending() { Phase::Answering } else { Phase::Sending });
        }
        frame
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
        if self.during == Phase::Receiving && *self.exchange.phase.lock() == Phase::Receiving {
            self.exchange.enter(Phase::Answering);
        }
    }
}
