//! Turns `pnpm-lock.yaml` into a layout. Each package gets a folder of its own in a store, with a
//! link beside it for each of its dependencies.

use std::collections::BTreeSet;

use holdout_core::plan::read_yaml;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use serde_json::Value;

use super::layout::Layout;
use super::manifest::{Projects, check_agreement, required};
use super::registries::{Entry, Registries};
use super::workspaces::is_package_name;
use crate::packages::errors::{from_address, not_locked, refused, unreadable};
use crate::packages::files::{entries, follow, inside, split, text_of};

struct Reader<'a> {
    path: &'a str,
    lock: &'a Value,
    /// An override takes the place of the manifest's range for these packages in the lock.
    overridden: BTreeSet<&'a str>,
    store: String,
    layout: Layout,
}

pub(super) fn layout(
    path: &str,
    text: &str,
    registries: &Registries,
    projects: &mut Projects<'_, '_>,
) -> Result<Layout, RunError> {
    // An earlier document in the file locks pnpm itself.
    let text = text.replace("\r\n", "\n");
    let last_document = text.rsplit("\n---\n").next().unwrap_or_default();
    let lock =
        read_yaml(last_document.as_bytes()).ok_or_else(|| unreadable(path, "it is no YAML"))?;
    if !text_of(&lock["lockfileVersion"]).starts_with("9.") {
        return Err(unreadable(
            path,
            "holdout knows only version 9 of this format",
        ));
    }
    // A rule is a package, with any that lead to it before it: `a@1>b`.
    let in_rules = entries(&lock["overrides"]).flat_map(|(rule, _)| rule.split('>'));
    let mut reader = Reader {
        path,
        lock: &lock,
        overridden: in_rules.map(|key| name_and_version(key).0).collect(),
        store: inside(split(path).0, "node_modules/.pnpm"),
        layout: Layout::default(),
    };
    for (place, importer) in entries(&lock["importers"]) {
        reader.add_project(place, importer, projects)?;
    }
    for (key, snapshot) in entries(&lock["snapshots"]) {
        reader.add_package(key, snapshot, registries)?;
    }
    Ok(reader.layout)
}

impl Reader<'_> {
    fn add_project(
        &mut self,
        place: &str,
        importer: &Value,
        projects: &mut Projects<'_, '_>,
    ) -> Result<(), RunError> {
        let folder = follow(split(self.path).0, place).ok_or_else(|| from_address(place))?;
        let mut recorded = Vec::new();
        for (name, entry) in required(importer) {
            let is_overridden = self.overridden.contains(name.as_str());
            recorded.push((name, entry["specifier"].as_str().filter(|_| !is_overridden)));
            self.link(
                &inside(&folder, "node_modules"),
                &folder,
                name,
                text_of(&entry["version"]),
            )?;
        }
        check_agreement(self.path, &projects.add(&folder, self.path)?, &recorded)
    }

    /// `key` is `NAME@VERSION`, with the package's peers in brackets after it.
    fn add_package(
        &mut self,
        key: &str,
        snapshot: &Value,
        registries: &Registries,
    ) -> Result<(), RunError> {
        let (name, version) = name_and_version(key);
        if key
            .split('(')
            .nth(1)
            .is_some_and(|it| it.starts_with("patch_hash"))
        {
            return Err(refused(
                format!(
                    "The lock has a patch for {}, and holdout applies none.",
                    quoted(name)
                ),
                "Install this project's packages with a Dockerfile in the plan.",
            ));
        }
        let entry = &self.lock["packages"][format!("{name}@{version}")];
        let described = Entry {
            name,
            version,
            address: entry["resolution"]["tarball"].as_str(),
            integrity: entry["resolution"]["integrity"].as_str(),
            optional: Some(entry).filter(|_| snapshot["optional"] == true),
        };
        let modules = self.modules_of(key);
        let place = format!("{modules}/{name}");
        self.layout
            .packages
            .insert(place.clone(), registries.package(self.path, &described)?);
        // As with pnpm, a package that does not declare a dependency finds one here.
        let hoisted = format!("{}/node_modules/{name}", self.store);
        self.layout.links.entry(hoisted).or_insert(place);
        for (other, version) in required(snapshot).filter(|(other, _)| *other != name) {
            self.link(&modules, split(self.path).0, other, text_of(version))?;
        }
        Ok(())
    }

    /// Links a dependency into `modules`. `version` is a path from `folder`, a version, or the key
    /// of a package of another name.
    fn link(
        &mut self,
        modules: &str,
        folder: &str,
        name: &str,
        version: &str,
    ) -> Result<(), RunError> {
        let keys = [format!("{name}@{version}"), version.to_owned()];
        let key = keys
            .iter()
            .find(|key| !self.lock["snapshots"][key].is_null());
        let target = match (version.strip_prefix("link:"), key) {
            (Some(relative), _) => follow(folder, relative).ok_or_else(|| from_address(name))?,
            (None, Some(key)) => format!("{}/{}", self.modules_of(key), name_and_version(key).0),
            (None, None) => return Err(not_locked(self.path, name)),
        };
        if !is_package_name(name) {
            return Err(unreadable(
                self.path,
                format!("{name} is no name of a package"),
            ));
        }
        self.layout
            .links
            .insert(format!("{modules}/{name}"), target);
        Ok(())
    }

    /// A key can be too long for a folder's name, so a digest tells those of one package apart.
    fn modules_of(&self, key: &str) -> String {
        let name = name_and_version(key).0.replace('/', "+");
        let digest = Digest::of(key.as_bytes()).to_string();
        format!("{}/{name}@{}/node_modules", self.store, &digest[..16])
    }
}

fn name_and_version(key: &str) -> (&str, &str) {
    let without_peers = key.split('(').next().unwrap_or_default();
    // The name of a scoped package starts with the same sign.
    let separator = without_peers.match_indices('@').find(|(at, _)| *at > 0);
    match separator {
        Some((at, _)) => (&without_peers[..at], &without_peers[at + 1..]),
        None => (without_peers, ""),
    }
}
