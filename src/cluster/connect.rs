//! Finding the cluster: a kubeconfig, else the pod's own identity, and never a guess.

use std::path::PathBuf;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::{Client, Writer, transport};
use crate::base::text::{causes, list};

/// Why no cluster was found, or its settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(String);

/// What the kubeconfig or the pod says.
struct Found {
    config: Config,
    namespace: Option<String>,
    /// The kubeconfig's own. In `config`, kube has filled it from HTTPS_PROXY without regard to NO_PROXY.
    proxy_url: Option<String>,
}

/// The connection, and the namespace that the pod or the context names.
pub async fn connect(context: Option<&str>) -> Result<(Writer, Option<String>), ConnectError> {
    let stated = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
    let paths: Vec<PathBuf> = match &stated {
        Some(paths) => std::env::split_paths(paths).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let files: Vec<&PathBuf> = paths.iter().filter(|path| path.exists()).collect();
    let Found { config, namespace, proxy_url } = if files.is_empty() {
        let config = Config::incluster().map_err(|_| {
            let paths = list(paths.iter().map(|path| path.display()), 10);
            let why = if stated.is_some() { "from KUBECONFIG" } else { "KUBECONFIG is not set" };
            ConnectError(format!(
                "no cluster to connect to: there is no kubeconfig at {paths} ({why}), and no in-cluster identity \
                 (KUBERNETES_SERVICE_HOST and a service account token). Set KUBECONFIG, or run Skiff in a pod"
            ))
        })?;
        let namespace = config.default_namespace.clone();
        Found { config, namespace: Some(namespace), proxy_url: None }
    } else {
        from_files(&files, context).await?
    };
    let server = crate::base::repo_url::redacted(config.cluster_url.to_string().trim_end_matches('/')).to_string();
    let inner = transport::client(config, proxy_url.as_deref())
        .map_err(|error| ConnectError(format!("cannot set up the connection to {server}: {}", causes(&error))))?;
    Ok((Writer(Client::new(inner, server, Default::default())), namespace))
}

async fn from_files(files: &[&PathBuf], context: Option<&str>) -> Result<Found, ConnectError> {
    let failed = |error: KubeconfigError| {
        let cause = match error {
            // The parser quotes the lines around the fault, and they may hold a token.
            KubeconfigError::Parse(_) => "it is not a valid kubeconfig".to_owned(),
            KubeconfigError::ParseProxyUrl(_) => "its proxy-url or HTTPS_PROXY is not a URL".to_owned(),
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
    let chosen = chosen.and_then(|it| it.context.as_ref());
    let namespace = chosen.and_then(|it| it.namespace.clone());
    let cluster = chosen.and_then(|chosen| merged.clusters.iter().find(|it| it.name == chosen.cluster));
    let proxy_url = cluster.and_then(|it| it.cluster.as_ref()?.proxy_url.clone()).filter(|url| !url.is_empty());
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(merged, &options).await.map_err(failed)?;
    Ok(Found { config, namespace, proxy_url })
}
