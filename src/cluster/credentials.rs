//! A client for the cluster that a Secret declares.

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use serde_json::{Map, Value, json};

use super::Client;
use super::transport::{self, SetupError};
use crate::base::repo_url;
use crate::manifest::json::{items, text};
use crate::settings::KnownCluster;

const POD_CA: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";

/// Where each value of the Secret's `config` goes in a kubeconfig.
const OF_CLUSTER: [(&str, &str); 3] = [
    ("/tlsClientConfig/insecure", "insecure-skip-tls-verify"),
    ("/tlsClientConfig/serverName", "tls-server-name"),
    ("/tlsClientConfig/caData", "certificate-authority-data"),
];
const OF_USER: [(&str, &str); 5] = [
    ("/username", "username"),
    ("/password", "password"),
    ("/bearerToken", "token"),
    ("/tlsClientConfig/certData", "client-certificate-data"),
    ("/tlsClientConfig/keyData", "client-key-data"),
];

/// A cluster's Secret gives no client.
#[derive(Debug, thiserror::Error)]
#[error("the cluster Secret {secret} cannot be used: {fault}")]
pub struct CredentialsError {
    secret: String,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("config is not a JSON object (line {line}, column {column})")]
    NotJson { line: usize, column: usize },
    #[error("Skiff does not support {key}; {remedy}")]
    Unsupported { key: &'static str, remedy: &'static str },
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{0}")]
    Proxy(String),
}

impl Client {
    /// A client for another cluster, which may write only while this one may. No request is sent yet.
    ///
    /// The libraries' own errors are dropped, since they quote credentials.
    pub async fn for_cluster(&self, cluster: &KnownCluster) -> Result<Self, CredentialsError> {
        let fault = |fault| CredentialsError { secret: cluster.secret.clone(), fault };
        if cluster.is_reached_as_skiff() {
            return Ok(self.clone());
        }
        let kubeconfig = kubeconfig(cluster).map_err(fault)?;
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let config = config.map_err(|error| match error {
            KubeconfigError::ParseProxyUrl(_) => fault(Fault::Invalid("HTTPS_PROXY is not a URL")),
            _ => fault(Fault::Invalid("caData, certData and keyData must be PEM text in base64")),
        })?;
        // An execProviderConfig's program runs here.
        let cause = match tokio::task::spawn_blocking(|| transport::client(config, None)).await {
            Ok(Ok(inner)) => return Ok(self.sibling(inner, repo_url::shown(&cluster.server).to_string())),
            Ok(Err(SetupError::Proxy(error))) => Fault::Proxy(error.to_string()),
            Ok(Err(SetupError::Kube(error))) if matches!(*error, kube::Error::Auth(_)) => {
                Fault::Invalid("its token is malformed, or its execProviderConfig printed no credential")
            }
            _ => Fault::Invalid("the certificates or the key in tlsClientConfig are not valid"),
        };
        Err(fault(cause))
    }
}

fn kubeconfig(cluster: &KnownCluster) -> Result<Kubeconfig, Fault> {
    let config = parse(&cluster.config)?;
    let pick = |fields: &[(&str, &str)]| -> Map<String, Value> {
        let stated = |pointer| config.pointer(pointer).filter(|it| !it.is_null() && *it != "");
        fields.iter().filter_map(|(pointer, name)| Some(((*name).to_owned(), stated(pointer)?.clone()))).collect()
    };
    let (mut endpoint, mut user) = (pick(&OF_CLUSTER), pick(&OF_USER));
    if let Some(exec) = config.get("execProviderConfig").filter(|it| !it.is_null()) {
        let env = exec["env"].as_object().into_iter().flatten();
        let env: Vec<Value> = env.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let (version, command, args) = (text(exec, "/apiVersion"), text(exec, "/command"), items(exec, "/args"));
        let exec =
            json!({"apiVersion": version, "command": command, "args": args, "env": env, "interactiveMode": "Never"});
        user.insert("exec".into(), exec);
    }
    if !url::Url::parse(&cluster.server).is_ok_and(|it| matches!(it.scheme(), "https" | "http")) {
        return Err(Fault::Invalid("server must be a URL such as https://nas.example:6443"));
    }
    if cluster.is_local() && !endpoint.contains_key("certificate-authority-data") {
        endpoint.insert("certificate-authority".into(), POD_CA.into());
    }
    endpoint.insert("server".into(), cluster.server.clone().into());
    let whole = json!({
        "clusters": [{"name": "it", "cluster": endpoint}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "current-context": "it",
    });
    serde_json::from_value(whole)
        .map_err(|_| Fault::Invalid("a value in config has the wrong type: only insecure is not text"))
}

fn parse(config: &str) -> Result<Value, Fault> {
    let parsed: Map<String, Value> = serde_json::from_str(if config.is_empty() { "{}" } else { config })
        .map_err(|error| Fault::NotJson { line: error.line(), column: error.column() })?;
    let unsupported = [("awsAuthConfig", "use execProviderConfig"), ("proxyUrl", "set HTTPS_PROXY for Skiff")];
    for (key, remedy) in unsupported {
        if parsed.get(key).is_some_and(|it| !it.is_null() && it != "") {
            return Err(Fault::Unsupported { key, remedy });
        }
    }
    Ok(parsed.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(server: &str, config: &str) -> Result<Kubeconfig, Fault> {
        kubeconfig(&KnownCluster { server: server.into(), config: config.into(), ..KnownCluster::default() })
    }

    #[test]
    fn a_bad_config_is_explained_and_not_quoted() {
        for (server, config, words) in [
            ("https://nas", "bearerToken: hunter2", "not a JSON object"),
            ("https://nas", r#""hunter2""#, "not a JSON object"),
            ("https://nas", r#"{"tlsClientConfig": {"insecure": "hunter2"}}"#, "wrong type"),
            ("https://nas", r#"{"awsAuthConfig": {"roleARN": "hunter2"}}"#, "awsAuthConfig"),
            ("nas:6443", r#"{"bearerToken": "hunter2"}"#, "must be a URL"),
        ] {
            let error = read(server, config).unwrap_err().to_string();
            assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
        }
    }
}
