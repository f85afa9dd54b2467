//! Reads the file that the plan names into a list.

use std::collections::{BTreeMap, BTreeSet};

use holdout_core::plan::Dependencies;
use holdout_protocol::error::RunError;
use serde_json::{Map, Value, json};

use super::layout::{Layout, NodeList};
use super::manifest::{PEERS, Projects, TABLES, is_registry_range};
use super::registries::Registries;
use super::workspaces::{is_package_name, workspace_packages};
use super::{npm, pnpm};
use crate::packages::errors::{from_address, unreadable};
use crate::packages::files::{ListFiles, entries, split, text_of};

/// Where the packages of `add` go beside a lock, so that they cannot disturb its layout.
pub(super) const ADDED: &str = "node_modules/.added";

impl NodeList {
    pub(in crate::packages) fn read(
        plan: &Dependencies,
        files: &mut ListFiles<'_>,
        missing: &mut BTreeSet<String>,
    ) -> Result<Self, RunError> {
        let path = plan.files.first().map_or("", String::as_str);
        let (folder, name) = split(path);
        let registries = Registries::read(files, folder, plan.index.as_deref())?;
        let mut projects = Projects {
            files,
            folders: BTreeSet::new(),
            names: BTreeMap::new(),
        };
        let mut locked = Layout::default();
        let mut unlocked = BTreeMap::new();
        match (projects.files.text(path)?, name) {
            (None, _) => missing.extend(plan.files.iter().cloned()),
            (Some(_), "package.json") => unlocked = manifests_to_resolve(folder, &mut projects)?,
            (Some(text), "pnpm-lock.yaml") => {
                locked = pnpm::layout(path, &text, &registries, &mut projects)?;
            }
            (Some(text), _) => {
                let lock = serde_json::from_str(&text).map_err(|error| unreadable(path, error))?;
                npm::check_projects(path, &lock, &mut projects)?;
                locked = npm::layout(path, folder, &lock, &registries)?;
            }
        }
        let mut list = Self {
            locked,
            unlocked_root: if unlocked.is_empty() { ADDED } else { folder }.to_owned(),
            unlocked,
            added: BTreeSet::new(),
            registries,
            projects: projects.folders,
            own_names: projects.names,
        };
        for requirement in &plan.add {
            list.add(requirement)?;
        }
        Ok(list)
    }

    /// Adds `NAME` or `NAME@RANGE`, unless the project has that package already.
    fn add(&mut self, requirement: &str) -> Result<(), RunError> {
        let (name, range) = match requirement.rsplit_once('@') {
            Some((name, range)) if !name.is_empty() => (name, range),
            _ => (requirement, "*"),
        };
        if !is_package_name(name) || !is_registry_range(range) {
            return Err(from_address(requirement));
        }
        let place = format!("node_modules/{name}");
        if self.locked.packages.contains_key(&place) || self.locked.links.contains_key(&place) {
            return Ok(());
        }
        let root = self.unlocked.entry(String::new()).or_insert(json!({}));
        if TABLES.iter().all(|table| root[table][name].is_null()) {
            root["dependencies"][name] = range.into();
        }
        if self.unlocked_root == ADDED {
            self.added.insert(name.to_owned());
        }
        Ok(())
    }
}

/// Writes a manifest for the project in `folder` and for each of its workspaces, with nothing in it
/// but names and ranges.
fn manifests_to_resolve(
    folder: &str,
    projects: &mut Projects<'_, '_>,
) -> Result<BTreeMap<String, Value>, RunError> {
    let members = if folder.is_empty() {
        workspace_packages(projects.files.tree)
    } else {
        Vec::new()
    };
    let mut written = vec![(String::new(), projects.add(folder, "package.json")?)];
    for member in members {
        let manifest = projects.add(&member.folder, "package.json")?;
        written.push((member.folder, manifest));
    }
    // The tree gets its own links to the workspaces, so npm need not know which needs which.
    let members: BTreeSet<_> = written[1..]
        .iter()
        .map(|(_, it)| text_of(&it["name"]))
        .collect();
    let mut manifests = BTreeMap::new();
    for (position, (place, manifest)) in written.iter().enumerate() {
        let mut plain = json!({ "name": format!("holdout-project-{position}") });
        for table in TABLES.into_iter().chain([PEERS]) {
            plain[table] = ranges(&manifest[table], |name| !members.contains(name))?.into();
        }
        plain["peerDependenciesMeta"] = manifest["peerDependenciesMeta"].clone();
        if position == 0 {
            plain["overrides"] = overrides(&manifest["overrides"])?;
            plain["workspaces"] = written[1..].iter().map(|(place, _)| &**place).collect();
        }
        manifests.insert(place.clone(), plain);
    }
    Ok(manifests)
}

fn ranges(table: &Value, is_wanted: impl Fn(&str) -> bool) -> Result<Map<String, Value>, RunError> {
    let wanted = entries(table).filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(name, range)| match range.as_str() {
            Some(text) if is_registry_range(text) => Ok((name.clone(), range.clone())),
            _ => Err(from_address(name)),
        })
        .collect()
}

/// An override is a range, or a table of further overrides.
fn overrides(table: &Value) -> Result<Value, RunError> {
    let checked = |(name, value): (&String, &Value)| match value.as_str() {
        Some(range) if range.starts_with('$') || is_registry_range(range) => {
            Ok((name.clone(), value.clone()))
        }
        Some(_) => Err(from_address(name)),
        None => Ok((name.clone(), overrides(value)?)),
    };
    entries(table)
        .map(checked)
        .collect::<Result<Map<_, _>, _>>()
        .map(Value::Object)
}
