//! Finding the cluster: a kubeconfig, else the pod's own identity, and never a guess.

use std::path::PathBuf;
use std::time::Duration;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Client;
use crate::base::text::{causes, list};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(String);

/// Longer than a watch lasts, so that it only ends a connection that died in silence.
const READ_TIMEOUT: Duration = Duration::from_secs(330);

/// The client, and the namespace that the pod or the context names.
pub async fn connect(context: Option<&str>) -> Result<(Client, Option<String>), ConnectError> {
    let stated = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
    let places: Vec<PathBuf> = match &stated {
        Some(paths) => std::env::split_paths(paths).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let files: Vec<&PathBuf> = places.iter().filter(|place| place.exists()).collect();
    let (config, namespace) = if files.is_empty() {
        let config = Config::incluster().map_err(|_| {
            let places = list(places.iter().map(|place| place.display()), 10);
            let why = if stated.is_some() { "from KUBECONFIG" } else { "KUBECONFIG is not set" };
            ConnectError(format!(
                "no cluster to connect to: there is no kubeconfig at {places} ({why}), and no in-cluster identity \
                 (KUBERNETES_SERVICE_HOST and a service account token). Set KUBECONFIG, or run Skiff in a pod"
            ))
        })?;
        let namespace = config.default_namespace.clone();
        (config, Some(namespace))
    } else {
        from_files(&files, context).await?
    };
    let server = crate::base::repo_url::redacted(config.cluster_url.to_string().trim_end_matches('/')).to_string();
    let inner = kube::Client::try_from(tuned(config))
        .map_err(|error| ConnectError(format!("cannot set up the connection to {server}: {}", causes(&error))))?;
    Ok((Client::new(inner, server), namespace))
}

pub(super) fn tuned(mut config: Config) -> Config {
    config.default_retry = false;
    config.read_timeout = Some(READ_TIMEOUT);
    config.connect_timeout = Some(Duration::from_secs(10));
    config
}

async fn from_files(files: &[&PathBuf], context: Option<&str>) -> Result<(Config, Option<String>), ConnectError> {
    let failed = |error: KubeconfigError| {
        let cause = match error {
            // The parser quotes the lines around the fault, and they may hold a token.
            KubeconfigError::Parse(_) => "it is not a valid kubeconfig".to_owned(),
            other => causes(&other),
        };
        ConnectError(format!("cannot use the kubeconfig {}: {cause}", list(files.iter().map(|it| it.display()), 10)))
    };
    let mut merged = Kubeconfig::default();
    for file in files {
        merged = Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(failed)?;
    }
    let context = context.map(str::to_owned).or_else(|| merged.current_context.clone());
    let chosen = merged.contexts.iter().find(|it| Some(&it.name) == context.as_ref());
    let namespace = chosen.and_then(|it| it.context.as_ref()?.namespace.clone());
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    Ok((Config::from_custom_kubeconfig(merged, &options).await.map_err(failed)?, namespace))
}
