//! Reads what a `package.json` requires, and compares that with what a lock says of it.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::error::RunError;
use serde_json::Value;

use crate::packages::errors::{not_locked, unreadable};
use crate::packages::files::{ListFiles, entries, inside, text_of};

/// The tables whose packages are installed.
pub(super) const TABLES: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
pub(super) const PEERS: &str = "peerDependencies";

/// The tree's own packages that a lock has named so far.
pub(super) struct Projects<'a, 'b> {
    pub(super) files: &'a mut ListFiles<'b>,
    pub(super) folders: BTreeSet<String>,
    /// The folder of each name.
    pub(super) names: BTreeMap<String, String>,
}

impl Projects<'_, '_> {
    /// Reads the manifest in a folder that the file at `named_by` takes for a project's.
    pub(super) fn add(&mut self, folder: &str, named_by: &str) -> Result<Value, RunError> {
        let path = inside(folder, "package.json");
        if folder.split('/').any(|name| name == "node_modules") {
            return Err(unreadable(named_by, "it has a project inside node_modules"));
        }
        let Some(manifest) = self.files.json(&path)? else {
            return Err(not_locked(named_by, &path));
        };
        if !manifest.is_object() {
            return Err(unreadable(&path, "it is no JSON object"));
        }
        self.folders.insert(folder.to_owned());
        if let Some(name) = manifest["name"].as_str() {
            self.names.insert(name.to_owned(), folder.to_owned());
        }
        Ok(manifest)
    }
}

/// Lists each name in the tables that are installed, with its value.
pub(super) fn required(holder: &Value) -> impl Iterator<Item = (&String, &Value)> {
    TABLES.iter().flat_map(|table| entries(&holder[table]))
}

/// Fails unless the lock has recorded the manifest's requirements, and no others. `recorded` has
/// each name with its range, or with `None` if the range cannot be compared.
pub(super) fn check_agreement(
    lock: &str,
    manifest: &Value,
    recorded: &[(&String, Option<&str>)],
) -> Result<(), RunError> {
    let is_declared = |name: &String, range: Option<&str>| {
        let tables = TABLES.into_iter().chain([PEERS]);
        let mut declared = tables.filter_map(|table| manifest[table].get(name));
        declared.any(|written| {
            let written = text_of(written);
            // A package manager may spell a path anew, and writes an empty range as a star.
            let is_respelled = written.is_empty()
                || written.starts_with(['.', '/'])
                || written.starts_with("file:");
            is_respelled || range.is_none_or(|range| range == written)
        })
    };
    let stale = recorded
        .iter()
        .find(|(name, range)| !is_declared(name, *range));
    let recorded_names: BTreeSet<_> = recorded.iter().map(|(name, _)| *name).collect();
    let lacking = required(manifest).find(|(name, _)| !recorded_names.contains(name));
    match stale
        .map(|(name, _)| *name)
        .or(lacking.map(|(name, _)| name))
    {
        Some(name) => Err(not_locked(lock, name)),
        None => Ok(()),
    }
}

/// Tells whether a range is met from a registry, and not from git, an address or a file.
pub(super) fn is_registry_range(range: &str) -> bool {
    let range = match range.strip_prefix("npm:") {
        Some(alias) => {
            alias
                .trim_start_matches('@')
                .split_once('@')
                .unwrap_or_default()
                .1
        }
        None => range,
    };
    let is_archive = [".tgz", ".tar", ".gz"]
        .iter()
        .any(|end| range.to_lowercase().ends_with(end));
    !is_archive && !range.starts_with('.') && !range.contains([':', '/', '\\', '@'])
}
