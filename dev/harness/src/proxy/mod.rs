//! A proxy on loopback between one controller and the real API server, which goes wrong on request.

mod trap;

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

pub use self::trap::{Class, Mishap, Record, Trap};
use crate::http::{Request, Response, Server};
use crate::plane::kubeconfig;
use crate::process::Scratch;
use crate::tls::Identity;
use crate::{Api, ControlPlane};

const JSON: &str = "Content-Type: application/json";

/// Passes requests on with their own token, so the audit log still names the controller.
pub struct Proxy {
    pub(crate) plane: Arc<ControlPlane>,
    shared: Arc<Shared>,
    server: Server,
    authority: PathBuf,
    _folder: Scratch,
}

struct Shared {
    upstream: Api,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    trap: Option<Trap>,
    record: Record,
    flow: Flow,
    /// The resource whose watch events are held back.
    held: Option<String>,
    /// The resource whose writes get no reply.
    unanswered: Option<String>,
    /// The resource whose writes get their replies late.
    delayed: Option<String>,
    /// Each takes the lines of a watch, and `None` as its end.
    watches: Vec<Sender<Option<Vec<u8>>>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Flow {
    #[default]
    Open,
    /// The request that causes the pause is on its way to the server.
    Pausing,
    Paused,
}

impl Proxy {
    /// Listens until it is dropped. See [`Controller::start_behind`](crate::Controller::start_behind).
    pub fn start(plane: Arc<ControlPlane>) -> Result<Self> {
        let (identity, folder) = (Identity::generate()?, Scratch::new("proxy")?);
        let authority = folder.write("ca.crt", identity.authority.pem())?;
        let shared = Arc::new(Shared { upstream: plane.api.clone(), state: Mutex::default(), changed: Condvar::new() });
        let handler = shared.clone();
        let server = Server::start(Some(identity.server_config()?), move |request| handler.answer(request))?;
        Ok(Self { plane, shared, server, authority, _folder: folder })
    }

    /// Starts to count requests from one, and sets the trap if there is one.
    pub fn arm(&self, trap: Option<Trap>) {
        self.shared.update(|state| (state.trap, state.record) = (trap, Record::default()));
    }

    /// Removes the trap, and returns what was seen. `None` while a pause has yet to be resumed.
    pub fn disarm(&self) -> Option<Record> {
        let mut state = self.shared.state.lock();
        (state.flow == Flow::Open).then(|| {
            state.trap = None;
            std::mem::take(&mut state.record)
        })
    }

    /// Whether the server has answered the request of a [`Mishap::Pause`], and the controller has not heard of it.
    pub fn is_paused(&self) -> bool {
        self.shared.state.lock().flow == Flow::Paused
    }

    /// Ends a pause.
    pub fn resume(&self) {
        self.shared.update(|state| state.flow = Flow::Open);
    }

    /// Holds back the watch events of a resource, such as `configmaps`. Reads and lists stay fresh.
    pub fn hold_events(&self, resource: &str) {
        self.shared.update(|state| state.held = Some(resource.to_owned()));
    }

    /// Delivers the events that were held back, in order.
    pub fn release_events(&self) {
        self.shared.update(|state| state.held = None);
    }

    /// From now on, each write of a resource, such as `leases`, meets [`Mishap::LoseReply`].
    pub fn lose_replies(&self, resource: &str) {
        self.shared.update(|state| state.unanswered = Some(resource.to_owned()));
    }

    /// Holds back the replies to writes of a resource, or with `None` delivers them.
    pub fn delay_replies(&self, resource: Option<&str>) {
        self.shared.update(|state| state.delayed = resource.map(str::to_owned));
    }

    pub(crate) fn kubeconfig_for(&self, token: &str, namespace: &str) -> String {
        kubeconfig(&self.server.url(), &self.authority, token, namespace)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // Frees the threads that wait for a pause or a hold to end.
        self.shared.update(|state| *state = State::default());
    }
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_all();
    }

    fn wait_while(&self, condition: impl Fn(&State) -> bool) {
        self.changed.wait_while(&mut self.state.lock(), |state| condition(state));
    }

    fn answer(self: &Arc<Self>, request: &Request) -> Option<Response> {
        let mut state = self.state.lock();
        if state.flow != Flow::Open {
            self.changed.wait_while(&mut state, |state| state.flow != Flow::Open);
            return None;
        }
        let trap = state.trap;
        let writes = |resource: &Option<String>| {
            request.method != "GET" && resource.as_deref() == Some(trap::target(&request.path).0)
        };
        let is_lost = writes(&state.unanswered);
        let mishap = state.record.note(request, trap).or(is_lost.then_some(Mishap::LoseReply));
        match mishap {
            Some(Mishap::Refuse(code)) => return Some(Response::new(code, status(code).to_string()).with_header(JSON)),
            Some(Mishap::ExpireWatches) => state.watches.drain(..).for_each(expire),
            Some(Mishap::Pause) => state.flow = Flow::Pausing,
            Some(Mishap::LoseReply) | None => {}
        }
        drop(state);
        // If the server cannot be reached, the controller is hung up on.
        let response = self.relay(request).ok();
        self.wait_while(|state| writes(&state.delayed));
        if mishap == Some(Mishap::Pause) {
            self.update(|state| state.flow = Flow::Paused);
            self.wait_while(|state| state.flow != Flow::Open);
        }
        response.filter(|_| !matches!(mishap, Some(Mishap::Pause | Mishap::LoseReply)))
    }

    fn relay(self: &Arc<Self>, request: &Request) -> Result<Response> {
        let (head, body) = self.upstream.relay(request)?.into_parts();
        let (code, mut body) = (head.status.as_u16(), body.into_reader());
        let response = if code == 200 && request.query.split('&').any(|pair| pair == "watch=true") {
            self.stream(trap::target(&request.path).0.to_owned(), body)
        } else {
            let mut content = Vec::new();
            body.read_to_end(&mut content)?;
            Response::new(code, content)
        };
        Ok(match head.headers.get("content-type") {
            Some(media) => response.with_header(&format!("Content-Type: {}", media.to_str()?)),
            None => response,
        })
    }

    /// A thread reads the events, so that a silent watch can be expired too.
    fn stream(self: &Arc<Self>, resource: String, events: impl Read + Send + 'static) -> Response {
        let (sender, receiver) = mpsc::channel();
        self.state.lock().watches.push(sender.clone());
        thread::spawn(move || {
            let lines = BufReader::new(events).lines().map_while(Result::ok);
            let mut pieces = lines.map(|line| Some((line + "\n").into_bytes())).chain([None]);
            pieces.try_for_each(|piece| sender.send(piece)).ok()
        });
        let shared = self.clone();
        let lines = receiver.into_iter().map_while(|line: Option<Vec<u8>>| line);
        Response::streaming(lines.inspect(move |_| shared.wait_while(|state| state.held.as_ref() == Some(&resource))))
    }
}

fn expire(watch: Sender<Option<Vec<u8>>>) {
    let event = json!({"type": "ERROR", "object": status(410)});
    // The watch may have ended already.
    let _ = watch.send(Some(format!("{event}\n").into_bytes()));
    let _ = watch.send(None);
}

/// A failure as the API server words it.
fn status(code: u16) -> Value {
    let (reason, message) = match code {
        410 => ("Expired", "too old resource version"),
        429 => ("TooManyRequests", "Too many requests, please try again later."),
        _ => ("InternalError", "etcdserver: leader changed"),
    };
    json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": message,
    })
}
