//! What `status` reads beside an app: the sets, and whether a controller keeps it all up to date.

use anyhow::Result;

use crate::api::Application;
use crate::cli::acting::tidy;
use crate::cli::session::Session;
use crate::cli::style;
use crate::explain::report::Summary;
use crate::explain::sets::{self, SetSummary};
use crate::explain::why::Leader;
use crate::service::ServiceError;

/// Apps and sets, each worst first and then by name.
#[derive(Default)]
pub struct Overview {
    pub apps: Vec<Summary>,
    pub sets: Vec<SetSummary>,
    /// Why this may not be the whole truth.
    pub caveats: Vec<String>,
}

impl Overview {
    /// All apps, or none if only the sets are wanted.
    pub async fn read(session: &Session, only_sets: bool) -> Result<Self> {
        if !only_sets {
            return Self::of(session, &session.apps().await?, true).await;
        }
        let service = session.service();
        service.sets().load(&session.user).await.map_err(tidy)?;
        let caveats = staleness(session).await.into_iter().collect();
        Ok(Self { apps: Vec::new(), sets: service.sets().list(&session.user)?, caveats })
    }

    /// These apps. The sets are read if they are wanted, or if an app belongs to one.
    pub async fn of(session: &Session, apps: &[Application], wants_sets: bool) -> Result<Self> {
        let (service, mut apps) = (session.service(), Vec::from_iter(apps.iter().map(Summary::of)));
        let has_members = apps.iter().any(|app| app.set.is_some());
        let (mut caveats, mut sets) = (Vec::from_iter(staleness(session).await), Vec::new());
        if wants_sets || has_members {
            match service.sets().load(&session.user).await {
                Ok(loaded) => {
                    for set in &loaded {
                        apps.iter_mut().for_each(|app| sets::overlay(app, set));
                    }
                    sets = service.sets().list(&session.user)?;
                }
                // Someone who may read only apps, and has none from a set, is not warned each time.
                Err(ServiceError::Api(error)) if error.code() == Some(403) && !has_members => {}
                Err(error) => caveats.push(format!("The state of the ApplicationSets is not known: {}", tidy(error))),
            }
        }
        apps.sort_by(|a, b| (a.attention, &a.name, &a.namespace).cmp(&(b.attention, &b.name, &b.namespace)));
        Ok(Self { apps, sets, caveats })
    }
}

async fn staleness(session: &Session) -> Option<String> {
    let since = match Leader::read(&session.client, &session.namespace).await {
        Leader::Alive | Leader::Unknown => return None,
        Leader::Gone(Some(renewed)) => format!(", last renewed {}", style::time(renewed)),
        Leader::Gone(None) | Leader::Never => String::new(),
    };
    let home = &session.namespace;
    Some(format!("This data may be old: no Skiff controller holds the Lease in {home}{since}. Run skiff doctor."))
}
