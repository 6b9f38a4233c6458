//! `skiff run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgAction;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::logging;
use crate::base::duration;
use crate::cluster::{self, Cluster};
use crate::controller::{Config, Controller};
use crate::server;

#[derive(clap::Args)]
pub struct Args {
    /// Where Applications, AppProjects and argocd-cm are [default: the pod's or the context's, else argocd]
    #[arg(short, long, env = "SKIFF_NAMESPACE")]
    namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, env = "SKIFF_CONTEXT")]
    context: Option<String>,
    /// The address for probes. Port 0 picks a free one
    #[arg(long, env = "SKIFF_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where clones are kept [default: a temporary folder, removed on exit]
    #[arg(long, env = "SKIFF_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Hold back an automated sync's risky prunes until they are approved
    #[arg(long, env = "SKIFF_PRUNE_GUARD", action = ArgAction::Set, default_value_t = true, value_name = "BOOL")]
    prune_guard: bool,
    /// The pause after a wave with custom resources
    #[arg(long, env = "SKIFF_SYNC_WAVE_DELAY", value_parser = duration::parse, default_value = "2s", value_name = "DURATION")]
    sync_wave_delay: Duration,
    /// End a sync that takes longer, retries included. 0 means never
    #[arg(long, env = "SKIFF_SYNC_TIMEOUT", value_parser = duration::parse, default_value = "0", value_name = "DURATION")]
    sync_timeout: Duration,
    /// The ServiceAccount that Skiff runs as. It never recreates a binding that names it
    #[arg(long, env = "SKIFF_SERVICE_ACCOUNT", default_value = "skiff", value_name = "NAME")]
    service_account: String,
    /// How log lines are written
    #[arg(long, env = "SKIFF_LOG_FORMAT", value_enum, default_value = "text")]
    log_format: logging::Format,
    /// error, warn, info or debug
    #[arg(long, env = "SKIFF_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: tracing::Level,
}

pub async fn main(args: Args) -> Result<()> {
    logging::start(args.log_format, args.log_level);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (client, own_namespace) = cluster::connect(args.context.as_deref()).await?;
    let mut temporary = None;
    let cache_dir = match args.cache_dir {
        Some(folder) => folder,
        None => temporary.insert(tempfile::tempdir().context("making a cache folder; set --cache-dir")?).path().into(),
    };
    std::fs::create_dir_all(&cache_dir).with_context(|| format!("making the cache folder {}", cache_dir.display()))?;
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}; set --listen", args.listen))?;
    tracing::info!(
        "Skiff {} for {}, listening on http://{}",
        env!("CARGO_PKG_VERSION"),
        client.server(),
        listener.local_addr()?
    );

    let config = Config {
        namespace: args.namespace.or(own_namespace).unwrap_or_else(|| "argocd".into()),
        cache_dir,
        service_account: args.service_account,
        prune_guard: args.prune_guard,
        wave_delay: args.sync_wave_delay,
        sync_timeout: Some(args.sync_timeout).filter(|limit| !limit.is_zero()),
    };
    let controller = Controller::new(Cluster::new(client), config);
    // A sync can stop at any point: the next start goes on from what is saved.
    tokio::select! {
        ended = tokio::spawn(controller.clone().run()) => ended.context("the controller crashed")?,
        ended = server::serve(listener, controller) => ended.context("the HTTP server failed")?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopped");
    Ok(())
}
