//! Follows a kustomization to all that it reads, and plans the workspace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::file::{Kustomization, documents, fold};
use super::paths::{Location, Named, download_name, is_inline, locate, relative};
use super::{ksops, options, remote};
use crate::base::repo_url;
use crate::manifest::secrets::Secrets;
use crate::manifest::{json, yaml};
use crate::source::need::Remote;
use crate::source::render::{Job, sops};
use crate::source::tree::{Target, Tree, clean, join};
use crate::source::{Result, SourceError};

/// Larger files are not checked for the faults of pasted text: nobody pastes so much.
const MAX_CHECKED_BYTES: usize = 1 << 20;
const MAX_KUSTOMIZATIONS: usize = 5000;
/// All that a folder of plugin configurations may use. More could rewrite their paths after the check.
const PLUGIN_FOLDER_FIELDS: [&str; 7] =
    ["apiversion", "kind", "resources", "bases", "namespace", "nameprefix", "namesuffix"];

/// What a build needs.
#[derive(Default)]
pub struct Plan {
    copies: BTreeSet<String>,
    /// Files to write over the copies. Kustomizations are among them, so Kustomize reads exactly what was checked.
    pub writes: BTreeMap<String, Vec<u8>>,
    /// What was decrypted, and what is secret in the kustomizations themselves.
    pub secrets: Secrets,
    /// By the path at which Kustomize will look for each; with what else it may be.
    pub downloads: BTreeMap<String, (Remote, Option<Remote>)>,
    pub has_charts: bool,
    /// The kustomizations whose charts include their CRDs, rewritten not to.
    pub without_crds: BTreeMap<String, Vec<u8>>,
}

impl Plan {
    /// The paths to copy, without those that lie in another.
    pub fn outermost_copies(&self) -> impl Iterator<Item = &String> {
        self.copies.iter().filter(|path| {
            let mut parents = path.match_indices('/').map(|(at, _)| &path[..at]).chain([""]);
            path.is_empty() || !parents.any(|parent| self.copies.contains(parent))
        })
    }
}

/// What the entries of a list are.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Resource,
    /// The configuration of a plugin, whose paths start at the folder that uses it.
    Plugin {
        base: String,
    },
}

struct Walk<'a> {
    tree: &'a Tree<'a>,
    job: &'a Job,
    may_decrypt: bool,
    plan: Plan,
    seen: BTreeSet<(String, Role)>,
    ahead: Vec<(Kustomization, Role)>,
}

/// Walks from the app's own kustomization, or from a remote base's.
pub fn plan<'a>(tree: &'a Tree<'a>, top: Kustomization, job: &'a Job, may_decrypt: bool) -> Result<Plan> {
    let seen = BTreeSet::from([(top.folder.clone(), Role::Resource)]);
    let mut walk = Walk { tree, job, may_decrypt, plan: Plan::default(), seen, ahead: vec![(top, Role::Resource)] };
    while let Some((mut file, role)) = walk.ahead.pop() {
        walk.visit(&mut file, &role).map_err(|error| error.during(&file.path))?;
        walk.plan.without_crds.extend(without_crds(&file).map(|bytes| (file.path.clone(), bytes)));
        walk.plan.copies.insert(file.folder);
        walk.plan.writes.entry(file.path).or_insert_with(|| Value::Object(file.fields).to_string().into_bytes());
    }
    Ok(walk.plan)
}

impl Walk<'_> {
    fn visit(&mut self, file: &mut Kustomization, role: &Role) -> Result<()> {
        let mut fields = Value::Object(std::mem::take(&mut file.fields));
        self.plan.secrets.search(&fields);
        self.name_files(&file.folder, &mut fields)?;
        file.fields = std::mem::take(json::map_at(&mut fields, &[]));
        let plugin = Role::Plugin { base: file.folder.clone() };
        let mut decrypted = Vec::new();
        for (key, value) in &mut file.fields {
            let field = fold(key);
            if *role != Role::Resource && !PLUGIN_FOLDER_FIELDS.contains(&field.as_str()) {
                fail!("a folder of generators or transformers cannot use {key}");
            }
            let role = match field.as_str() {
                "resources" | "bases" | "components" => role,
                "generators" | "transformers" | "validators" => &plugin,
                _ => continue,
            };
            let Value::Array(entries) = value else { continue };
            for entry in std::mem::take(entries) {
                let Value::String(name) = entry else {
                    entries.push(entry);
                    continue;
                };
                if field == "generators"
                    && let Some(others) = self.decrypt(&file.folder, &name, &mut decrypted)?
                {
                    entries.extend(others);
                } else {
                    entries.push(self.enter(&file.folder, name, role)?.into());
                }
            }
        }
        ksops::add(file, &decrypted, &mut self.plan.writes)?;
        decrypted.iter().for_each(|object| self.plan.secrets.add_content(object));
        Ok(())
    }

    /// Follows one entry, and returns the name under which the workspace has it.
    fn enter(&mut self, folder: &str, name: String, role: &Role) -> Result<String> {
        if let Role::Plugin { base } = role
            && is_inline(folder, &name)
        {
            return Ok(self.configure_all(base, inline_documents(&name)?)?.unwrap_or(name));
        }
        let Location::Local(path) = locate(folder, &name)? else {
            require!(*role == Role::Resource, "generators and transformers cannot be remote; copy them into Git");
            // Kustomize by itself would open the folder.
            if let Some(path) = clean(&join(folder, &name))
                && !matches!(self.tree.follow(&path)?, Target::Missing { .. })
            {
                fail!("{name} is both an address and a path; write ./{name}");
            }
            self.plan.downloads.insert(join(folder, &download_name(&name)), remote::resource(&name));
            return Ok(download_name(&name));
        };
        match self.tree.follow(&path)? {
            Target::Missing { .. } => fail!("{name} does not exist; add it, or drop the entry"),
            Target::File(real) => {
                let bytes = self.tree.read(&real, MAX_CHECKED_BYTES)?.unwrap_or_default();
                yaml::check_pasted(&bytes).map_err(|error| SourceError::new(format!("{name}: {error}")))?;
                if let Role::Plugin { base } = role
                    && let Some(rewritten) = self.configure_all(base, documents(self.tree, &real)?)?
                {
                    self.plan.writes.insert(path.clone(), rewritten.into_bytes());
                }
                self.plan.copies.insert(path);
                Ok(name)
            }
            Target::Folder(real) => {
                if self.seen.len() >= MAX_KUSTOMIZATIONS {
                    fail!("over {MAX_KUSTOMIZATIONS} kustomizations; split the app");
                }
                if self.seen.insert((real.clone(), role.clone())) {
                    self.ahead.push((Kustomization::read(self.tree, &real)?, role.clone()));
                }
                // The paths of a linked folder start at its real place.
                Ok(if real == path { name } else { relative(folder, &real) })
            }
        }
    }

    /// If the entry holds KSOPS generators, runs them, and returns its other documents as inline entries.
    fn decrypt(&mut self, folder: &str, name: &str, decrypted: &mut Vec<Value>) -> Result<Option<Vec<Value>>> {
        let configs = if is_inline(folder, name) {
            inline_documents(name)?
        } else if let Location::Local(path) = locate(folder, name)?
            && let Target::File(real) = self.tree.follow(&path)?
        {
            documents(self.tree, &real)?
        } else {
            return Ok(None);
        };
        if !configs.iter().any(ksops::is_generator) {
            return Ok(None);
        }
        require!(self.may_decrypt, "a remote base cannot use KSOPS; move the generator into the app's repository");
        let mut others = Vec::new();
        for mut config in configs {
            if ksops::is_generator(&config) {
                decrypted.extend(sops::generate(self.tree, folder, &config, self.job)?);
            } else {
                self.configure(folder, &mut config)?;
                others.push(config.to_string().into());
            }
        }
        Ok(Some(others))
    }

    /// Plans the files that plugin configurations name. Returns their new text if a URL in them was replaced.
    fn configure_all(&mut self, base: &str, mut configs: Vec<Value>) -> Result<Option<String>> {
        let written = configs.clone();
        configs.iter_mut().try_for_each(|config| self.configure(base, config))?;
        Ok((configs != written).then(|| configs.iter().map(Value::to_string).collect::<Vec<_>>().join("\n---\n")))
    }

    /// Kustomize unpacks lists of configurations.
    fn configure(&mut self, base: &str, config: &mut Value) -> Result<()> {
        let list = if config.is_array() { Some(&mut *config) } else { config.get_mut("items") };
        for item in list.and_then(Value::as_array_mut).into_iter().flatten() {
            self.configure(base, item)?;
        }
        self.name_files(base, config)
    }

    fn name_files(&mut self, folder: &str, config: &mut Value) -> Result<()> {
        let Named { files, urls, charts, .. } = Named::by(folder, config)?;
        let local = |name: &str| match locate(folder, name)? {
            Location::Local(path) => Ok(path),
            Location::Remote => fail!("{} must be a path or an https:// URL", repo_url::shown(name)),
        };
        for name in &files {
            self.plan.copies.insert(local(name)?);
        }
        for url in urls {
            self.plan.downloads.insert(join(folder, &download_name(&url)), (Remote::File { url }, None));
        }
        for (name, remote) in charts {
            let path = local(&name)?;
            self.plan.has_charts = true;
            // Without `--enable-helm` nothing is downloaded, and Kustomize itself asks for the option.
            match remote.filter(|_| options::enables_helm(self.job)) {
                Some(remote) if matches!(self.tree.follow(&path)?, Target::Missing { .. }) => {
                    self.plan.downloads.insert(path, (remote, None));
                }
                _ => _ = self.plan.copies.insert(path),
            }
        }
        Ok(())
    }
}

fn without_crds(file: &Kustomization) -> Option<Vec<u8>> {
    let (mut fields, mut has_crds) = (file.fields.clone(), false);
    for chart in fields.get_mut("helmCharts")?.as_array_mut()?.iter_mut().filter_map(Value::as_object_mut) {
        has_crds |= chart.remove("includeCRDs").is_some_and(|flag| flag == true);
    }
    has_crds.then(|| Value::Object(fields).to_string().into_bytes())
}

fn inline_documents(text: &str) -> Result<Vec<Value>> {
    let documents = yaml::documents(text).map_err(|error| SourceError::new(format!("an inline plugin: {error}")))?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}
