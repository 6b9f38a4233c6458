//! What `why` and `approve` are about: an app, or an ApplicationSet.

use std::sync::Arc;

use anyhow::Result;

use super::tidy;
use crate::api::{Application, ApplicationSet};
use crate::cli::session::Session;
use crate::cluster::ApiError;
use crate::explain::sets::PREFIX;

/// What a name on the command line stands for.
pub enum Subject {
    App(Box<Application>),
    /// The session's service knows it.
    Set(Arc<ApplicationSet>),
}

impl Subject {
    /// `appset/NAME` is a set. So is a bare name that is no app's.
    pub async fn find(session: &Session, wanted: &str) -> Result<Self> {
        if let Some(name) = wanted.strip_prefix(PREFIX) {
            return find_set(session, name).await;
        }
        let error = match session.app(wanted).await {
            Ok(app) => return Ok(Self::App(Box::new(app))),
            Err(error) => error,
        };
        // An app that could not be read may exist, and a set of its name must not be approved in its place.
        if error.is::<ApiError>() {
            return Err(error);
        }
        find_set(session, wanted).await.map_err(|_| error)
    }
}

async fn find_set(session: &Session, name: &str) -> Result<Subject> {
    let service = session.service();
    service.sets().load(&session.user).await.map_err(tidy)?;
    Ok(Subject::Set(service.sets().get(&session.user, name).map_err(tidy)?))
}
