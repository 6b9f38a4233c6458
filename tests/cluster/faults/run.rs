//! One run of a story, on a controller and a proxy of its own.

use std::sync::Arc;

use skiff_harness::{ControlPlane, Controller, Proxy, Record, Scenario, unique_name};

use super::ending::{Ending, has_loose_ends};
use super::points::{Fault, Point};
use super::stories::{REUSED, Story};

pub struct Run {
    story: Story,
    app: Scenario,
    proxy: Proxy,
    /// How many writes set the story up.
    earlier: usize,
}

impl Run {
    pub fn prepare(plane: Arc<ControlPlane>, story: Story) -> Self {
        let proxy = Proxy::start(plane).expect("the proxy starts");
        let controller = Controller::start_behind(&proxy, &unique_name("argocd")).expect("the controller starts");
        let app = Scenario::new(controller);
        story.prepare(&app);
        Self { story, earlier: app.writes().len(), app, proxy }
    }

    /// Plays the story to its end, with a fault or without.
    pub fn play(&self, point: Option<Point>) -> Record {
        let fault = point.map(|point| point.fault);
        self.proxy.arm(point.and_then(Point::trap));
        let misled = if fault == Some(Fault::StaleView) {
            self.begin_with_stale_view()
        } else {
            self.story.begin(&self.app);
            None
        };
        let mut record = self.app.eventually("the story ends", || {
            if self.proxy.is_paused() {
                if fault == Some(Fault::Outage) { self.restart_api_server() } else { self.restart_controller() }
            }
            self.story.is_over(&self.app).then(|| self.proxy.disarm()).flatten()
        });
        record.struck = record.struck.take().or(misled);
        record
    }

    /// Fails if a finalizer stays, or if one more refresh writes an object.
    pub fn ending(&self) -> Ending {
        let app = &self.app;
        app.eventually("no object has a finalizer or is being deleted", || !has_loose_ends(app));
        if self.story != Story::Cascade {
            let before = app.writes().len();
            app.settle();
            let extra = app.writes().split_off(before);
            assert!(extra.is_empty(), "one more refresh wrote {extra:?}");
        }
        Ending::read(app, self.earlier)
    }

    /// Returns the request with which the controller acted on its stale view, if it did.
    fn begin_with_stale_view(&self) -> Option<String> {
        let earlier = self.app.requests().len();
        self.proxy.hold_events("configmaps");
        self.story.begin(&self.app);
        let request = self.app.eventually("the controller comes to the replaced object", || {
            let is_over = self.story.is_over(&self.app);
            let request = self.app.requests().into_iter().skip(earlier).find(|request| request.name == REUSED);
            (is_over || request.is_some()).then_some(request)
        });
        self.proxy.release_events();
        request.map(|request| format!("{} {}", request.verb, request.uri))
    }

    fn restart_controller(&self) {
        self.app.controller.kill();
        self.proxy.resume();
        self.app.controller.restart();
    }

    fn restart_api_server(&self) {
        self.proxy.resume();
        self.app.controller.plane.restart_api_server();
        // Until custom kinds are served again, the Application would seem to be gone.
        let list = || self.app.api.send("GET", "/apis/argoproj.io/v1alpha1/applications", None);
        self.app.eventually("Applications are served", || list().is_ok_and(|reply| reply.code == 200));
    }
}
