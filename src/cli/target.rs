//! The installation that a subcommand looks at: its cluster and its namespace.

use std::time::Duration;

use super::output::Output;
use crate::cluster::{self, ApiError, Client, ConnectError, Writer};

const DEFAULT_NAMESPACE: &str = "argocd";
const PATIENCE: Duration = Duration::from_secs(15);

/// The flags that say which installation is meant.
#[derive(clap::Args)]
pub struct Target {
    /// Where Applications, AppProjects and argocd-cm are [default: the pod's or the context's, else argocd]
    #[arg(short, long, env = "SKIFF_NAMESPACE")]
    pub namespace: Option<String>,
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, env = "SKIFF_CONTEXT")]
    pub context: Option<String>,
}

/// The arguments of every question about one app.
#[derive(clap::Args)]
pub struct AppQuery {
    /// NAME or NAMESPACE/NAME
    pub app: String,
    #[command(flatten)]
    pub target: Target,
    /// How the answer is printed
    #[arg(short, long, value_enum, default_value = "text")]
    pub output: Output,
}

/// The arguments of every command that acts on one app.
#[derive(clap::Args)]
pub struct AppRequest {
    /// The Application, as NAME or NAMESPACE/NAME
    pub app: String,
    /// How to print the result
    #[arg(short, long, value_enum, default_value = "text")]
    pub output: Output,
    #[command(flatten)]
    pub target: Target,
}

/// The flag that says where else Applications are.
#[derive(clap::Args)]
pub struct AppNamespaces {
    /// Also manage the Applications in these namespaces: globs or /regex/, separated by commas
    #[arg(long, env = "SKIFF_APPLICATION_NAMESPACES", value_delimiter = ',', value_name = "PATTERNS")]
    application_namespaces: Vec<String>,
}

impl AppNamespaces {
    pub fn patterns(self) -> Vec<String> {
        self.application_namespaces.into_iter().filter(|it| !it.trim().is_empty()).collect()
    }
}

impl Target {
    /// The client and the namespace. No request is sent yet.
    pub async fn connect(&self) -> Result<(Client, String), ConnectError> {
        self.connect_to_write().await.map(|(writer, namespace)| (writer.client().clone(), namespace))
    }

    pub async fn connect_to_write(&self) -> Result<(Writer, String), ConnectError> {
        let (writer, own) = cluster::connect(self.context.as_deref()).await?;
        Ok((writer, self.namespace_or(own)))
    }

    /// An empty name counts as none: in a request it would mean all namespaces.
    fn namespace_or(&self, own: Option<String>) -> String {
        let mut candidates = self.namespace.clone().into_iter().chain(own);
        candidates.find(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_NAMESPACE.into())
    }
}

/// For a first request: with its retries, one to a silent server would keep a person waiting for minutes.
pub async fn promptly<T>(client: &Client, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    tokio::time::timeout(PATIENCE, request).await.unwrap_or_else(|_| {
        Err(ApiError::Unreachable(format!("the API server at {} did not answer in {PATIENCE:?}", client.server())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_beats_the_context_which_beats_the_default() {
        for (flag, own, wanted) in
            [(Some("a"), Some("b"), "a"), (None, Some("b"), "b"), (Some(""), Some("b"), "b"), (None, None, "argocd")]
        {
            let target = Target { namespace: flag.map(String::from), context: None };
            assert_eq!(target.namespace_or(own.map(String::from)), wanted);
        }
    }
}
