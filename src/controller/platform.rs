//! Tells the renderers the cluster's version and kinds.

use k8s_openapi::apimachinery::pkg::version::Info;

use super::Controller;
use crate::cluster::{ApiError, Call};
use crate::source::Platform;

impl Controller {
    /// Costs no request unless a CRD or an APIService has changed.
    pub(super) async fn learn_platform(&self) -> Result<(), ApiError> {
        let mut known = self.platform_epoch.lock().await;
        let epoch = self.cluster.discovery.epoch();
        if *known == Some(epoch) {
            return Ok(());
        }
        let version = self.cluster.client.send::<Info>(Call::get("/version")).await?.git_version;
        let (kinds, mut down) = self.cluster.discovery.every_version().await?;
        let mut api_versions = down.clone();
        // Charts ask for these by version only, and on small clusters they are often down for good.
        down.retain(|version| !version.contains("metrics.k8s.io/"));
        for kind in kinds {
            api_versions.extend([kind.gvk.api_version(), format!("{}/{}", kind.gvk.api_version(), kind.gvk.kind)]);
        }
        api_versions.sort();
        api_versions.dedup();
        let number = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next();
        self.sources.set_platform(Platform { version: number.unwrap_or_default().into(), api_versions, down });
        *self.cluster_version.lock() = version;
        *known = Some(epoch);
        Ok(())
    }
}
