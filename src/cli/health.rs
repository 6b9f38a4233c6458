//! `skiff health`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::input;
use super::output::Output;
use crate::engine::health_of;
use crate::manifest::Object;
use crate::script::Scripts;

/// The flags of `skiff health`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubectl get service web -o yaml | skiff health -f - --settings argocd-cm.yaml")]
pub struct Args {
    /// The object, as YAML or JSON; - reads standard input
    #[arg(short, long, value_name = "OBJECT")]
    file: PathBuf,
    /// An argocd-cm, for its health scripts
    #[arg(long, value_name = "CM.yaml")]
    settings: Option<PathBuf>,
    /// How the verdict is printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
}

pub async fn main(args: Args) -> Result<()> {
    let (documents, file) = (input::documents(&args.file)?, args.file.display());
    let [document] = documents.as_slice() else { bail!("{file} must hold one object, and holds {}", documents.len()) };
    let object = Object::new(document).with_context(|| format!("{file} is no Kubernetes object"))?;
    let settings = input::settings(args.settings.as_deref())?;
    let health = health_of(&object, &settings, &Scripts::new()).await;
    let health = health.with_context(|| format!("checking {}", object.key().describe()))?;
    let line = match (args.output, health) {
        (Output::Json, Some(health)) => json!({"status": health.status, "message": health.message}).to_string(),
        (Output::Json, None) => json!({"status": null, "message": ""}).to_string(),
        (Output::Text, Some(health)) if health.message.is_empty() => health.status.to_string(),
        (Output::Text, Some(health)) => format!("{}: {}", health.status, health.message),
        (Output::Text, None) => format!("{} has no health check", object.key().kind()),
    };
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
