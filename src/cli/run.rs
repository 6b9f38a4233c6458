//! `skiff run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgAction;
use http::HeaderName;
use ipnet::IpNet;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::home::Home;
use super::output::Output;
use super::target::{AppNamespaces, Target};
use super::{heap, logging};
use crate::base::duration;
use crate::controller::{Config, Controller};
use crate::engine::{self, Engine};
use crate::forge::Reporter;
use crate::manifest::use_spool;
use crate::server::{self, Mode, Options, TrustedProxy};
use crate::service::Service;
use crate::source::{FileSpool, container_memory_limit};

/// The flags of `skiff run`.
#[derive(clap::Args)]
#[command(after_help = "Example, from outside the cluster:\n  skiff run --namespace argocd --upgrade-crds true")]
pub struct Args {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    app_namespaces: AppNamespaces,
    /// The address for the dashboard, the API, probes, metrics and webhooks. Port 0 picks a free one
    #[arg(long, env = "SKIFF_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where clones, downloads and renders are kept [default: skiff-UID-NAMESPACE in the temporary folder]
    #[arg(long, env = "SKIFF_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// The memory that Skiff and its renderers may take together, such as 512Mi [default: the container's limit]
    #[arg(long, env = "SKIFF_MEMORY_LIMIT", value_parser = bytes, value_name = "SIZE")]
    memory_limit: Option<u64>,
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
    /// Compare and report, and write nothing: for running beside Argo CD
    #[arg(long, env = "SKIFF_OBSERVE")]
    observe: bool,
    /// Create missing CRDs, and add to installed ones the fields that they lack
    #[arg(long, env = "SKIFF_UPGRADE_CRDS", action = ArgAction::Set, default_value_t = false, value_name = "BOOL")]
    upgrade_crds: bool,
    /// What the dashboard lets people do. Under --observe it is at most read-only
    #[arg(long, env = "SKIFF_DASHBOARD", value_enum, default_value = "on", value_name = "MODE")]
    dashboard: Mode,
    /// What Argo CD's API lets people do. Under --observe it is at most read-only [default: as --dashboard]
    #[arg(long, env = "SKIFF_API", value_enum, value_name = "MODE")]
    api: Option<Mode>,
    /// The header in which a sign-on proxy names the user. It takes the place of the dashboard's password
    #[arg(long, env = "SKIFF_DASHBOARD_PROXY_HEADER", requires = "dashboard_trusted_proxies", value_name = "NAME")]
    dashboard_proxy_header: Option<HeaderName>,
    /// The addresses or networks of proxies, from which that header and X-Forwarded-For count, separated by commas
    #[arg(
        long,
        env = "SKIFF_DASHBOARD_TRUSTED_PROXIES",
        value_parser = server::parse_network,
        value_delimiter = ',',
        value_name = "CIDRS"
    )]
    dashboard_trusted_proxies: Vec<IpNet>,
    /// Serve /metrics to requests that come through a proxy, or over TLS
    #[arg(long, env = "SKIFF_METRICS_THROUGH_PROXIES", action = ArgAction::Set, default_value_t = true, value_name = "BOOL")]
    metrics_through_proxies: bool,
    /// Application labels to export as argocd_app_labels, separated by commas
    #[arg(long, env = "SKIFF_METRICS_APPLICATION_LABELS", value_delimiter = ',', value_name = "KEYS")]
    metrics_application_labels: Vec<String>,
    /// Condition types to export as argocd_app_condition, separated by commas
    #[arg(long, env = "SKIFF_METRICS_APPLICATION_CONDITIONS", value_delimiter = ',', value_name = "TYPES")]
    metrics_application_conditions: Vec<String>,
    /// How log lines are written
    #[arg(long, env = "SKIFF_LOG_FORMAT", value_enum, default_value = "text")]
    log_format: Output,
    /// error, warn, info or debug
    #[arg(long, env = "SKIFF_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: tracing::Level,
}

pub async fn main(args: Args) -> Result<()> {
    logging::start(args.log_format, args.log_level);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (writer, namespace) = args.target.connect_to_write().await?;
    let home = Home::open(args.cache_dir.as_deref(), &namespace)?;
    let spool = FileSpool::new(&home.cache_dir);
    use_spool(spool.with_context(|| format!("cannot write to {}; set --cache-dir", home.cache_dir.display()))?);
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}; set --listen", args.listen))?;
    let address = listener.local_addr()?;
    tracing::info!(
        "Skiff {} for {}, listening on http://{address}",
        env!("CARGO_PKG_VERSION"),
        writer.client().server()
    );

    let forwarders = args.dashboard_trusted_proxies;
    let proxy = args.dashboard_proxy_header.map(|header| TrustedProxy { header, networks: forwarders.clone() });
    let options = Options { dashboard: args.dashboard, api: args.api.unwrap_or(args.dashboard), proxy, forwarders };
    let reading = engine::Config {
        namespace,
        application_namespaces: args.app_namespaces.patterns(),
        cache_dir: home.cache_dir.clone(),
        memory_limit: args.memory_limit.or_else(container_memory_limit),
        prune_guard: args.prune_guard,
        assumes_default_project: args.observe,
    };
    let config = Config {
        identity: home.identity.clone(),
        service_account: args.service_account,
        wave_delay: args.sync_wave_delay,
        sync_timeout: Some(args.sync_timeout).filter(|limit| !limit.is_zero()),
        observe: args.observe,
        dashboard_password: options.needs_password(),
        upgrade_crds: args.upgrade_crds,
        metric_labels: args.metrics_application_labels,
        metric_conditions: args.metrics_application_conditions,
    };
    let engine = Engine::new(writer.client().clone(), reading);
    let controller = Controller::new(engine.clone(), writer.clone(), config);
    let service = Arc::new(Service::new(engine.clone(), writer));
    let reporter = Reporter::new(controller.clone(), engine.clone(), service.clone());
    tokio::spawn(heap::keep_trimming());
    #[cfg(target_os = "linux")]
    tokio::spawn(super::code_pages::keep_releasing());
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    tokio::select! {
        ended = tokio::spawn(controller.clone().run(stop)) => ended.context("the controller crashed")?,
        () = server::serve(listener, controller, engine, service, options, args.metrics_through_proxies, reporter.clone()) => {}
        () = reporter.run() => {}
    }
    tracing::info!("stopped");
    Ok(())
}

/// A whole number of bytes, with one of Kubernetes's units or none.
fn bytes(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let units: [(&str, u64); 7] = [
        ("", 1),
        ("k", 1000),
        ("M", 1_000_000),
        ("G", 1_000_000_000),
        ("Ki", 1 << 10),
        ("Mi", 1 << 20),
        ("Gi", 1 << 30),
    ];
    let size =
        units.iter().find(|(name, _)| *name == unit).and_then(|(_, it)| number.parse::<u64>().ok()?.checked_mul(*it));
    size.filter(|size| *size > 0).context("write a size such as 512Mi or 1Gi")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_a_known_unit_or_none() {
        let sizes = ["536870912", "512Mi", "1G", "512MB", "1.5Gi", "0", ""].map(|text| bytes(text).ok());
        assert_eq!(sizes, [Some(512 << 20), Some(512 << 20), Some(1_000_000_000), None, None, None, None]);
    }
}
