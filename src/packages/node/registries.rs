//! Says which registry a package comes from. Of `.npmrc`, only the names of registries are read.

use std::collections::BTreeMap;

use holdout_protocol::error::RunError;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;

use super::layout::{Package, Platforms};
use super::workspaces::is_package_name;
use crate::packages::downloads::Hash;
use crate::packages::errors::{from_address, unreadable};
use crate::packages::files::{ListFiles, inside};
use crate::packages::source::Source;

/// In a lock, this address stands for whichever registry is configured.
const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org";

#[derive(Serialize)]
pub(super) struct Registries {
    main: Source,
    by_scope: BTreeMap<String, Source>,
}

/// What a lock says of one package.
pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) version: &'a str,
    pub(super) address: Option<&'a str>,
    pub(super) integrity: Option<&'a str>,
    /// The table that has its platforms, if the package is optional.
    pub(super) optional: Option<&'a Value>,
}

impl Registries {
    pub(super) fn read(
        files: &mut ListFiles<'_>,
        folder: &str,
        index: Option<&str>,
    ) -> Result<Self, RunError> {
        let mut registries = Self {
            main: Source::named_in("the plan", index.unwrap_or(DEFAULT_REGISTRY))?,
            by_scope: BTreeMap::new(),
        };
        let path = inside(folder, ".npmrc");
        for line in files.text(&path)?.unwrap_or_default().lines() {
            let (key, value) = line.split_once('=').unwrap_or_default();
            let source = || Source::named_in(&path, value.trim().trim_matches(['"', '\'']));
            match key.trim().strip_suffix("registry") {
                Some("") => registries.main = source()?,
                Some(scope) if scope.starts_with('@') => {
                    let scope = scope.trim_end_matches(':').to_owned();
                    registries.by_scope.insert(scope, source()?);
                }
                _ => {}
            }
        }
        Ok(registries)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Source> {
        self.by_scope.values().chain([&self.main])
    }

    pub(super) fn of(&self, name: &str) -> &Source {
        let scope = name.split('/').next().unwrap_or_default();
        self.by_scope.get(scope).unwrap_or(&self.main)
    }

    /// Checks an entry of the lock at `lock`, and finds its source.
    pub(super) fn package(&self, lock: &str, entry: &Entry<'_>) -> Result<Package, RunError> {
        let Entry { name, version, .. } = *entry;
        let is_in_version = |letter: char| letter.is_ascii_alphanumeric() || ".+-".contains(letter);
        if version.is_empty() || !version.chars().all(is_in_version) {
            return Err(from_address(name));
        }
        if !is_package_name(name) {
            return Err(unreadable(lock, format!("{name} is no name of a package")));
        }
        let malformed = || unreadable(lock, format!("the hash of {name} is malformed"));
        let hash = entry
            .integrity
            .map(|text| Hash::from_integrity(text).ok_or_else(malformed));
        let (source, address) = self.locate(entry).ok_or_else(|| from_address(name))?;
        Ok(Package {
            name: name.to_owned(),
            version: version.to_owned(),
            source,
            address,
            hash: hash.transpose()?,
            platforms: entry.optional.map(Platforms::of).unwrap_or_default(),
        })
    }

    /// Gives `None` for an address that belongs to no registry.
    fn locate(&self, entry: &Entry<'_>) -> Option<(Source, String)> {
        let Entry { name, version, .. } = *entry;
        let configured = self.of(name);
        let own_name = name.rsplit('/').next()?;
        let usual = format!("{DEFAULT_REGISTRY}/{name}/-/{own_name}-{version}.tgz");
        let written = entry.address.unwrap_or(&usual);
        let written = match written.strip_prefix(&format!("{DEFAULT_REGISTRY}/")) {
            Some(path) => format!("{configured}/{path}"),
            None => written.to_owned(),
        };
        // Parsing resolves each `..`, which could otherwise lead out of the source.
        let address = Source::parse(&written)?.to_string();
        let decoded = percent_decode_str(&address).decode_utf8().ok()?;
        if decoded.contains("..") || decoded.contains('\\') {
            return None;
        }
        // The address must be this release's, or the summary would name another than is installed.
        let is_release_in = |source: &Source| {
            let Some(path) = decoded.strip_prefix(source.as_str()) else {
                return false;
            };
            let is_usual = path.starts_with(&format!("/{name}/-/"))
                && path.ends_with(&format!("-{version}.tgz"));
            let is_of_github = path.starts_with(&format!("/download/{name}/{version}/"));
            let is_of_jsr =
                path.starts_with("/~/") && path.ends_with(&format!("/{name}/{version}.tgz"));
            is_usual || is_of_github || is_of_jsr
        };
        let source = match self.all().find(|source| is_release_in(source)) {
            Some(source) => source.clone(),
            None => Source::parse(decoded.rsplit_once(&format!("/{name}/-/"))?.0)?,
        };
        (is_release_in(&source) && source.holds(&address)).then_some((source, address))
    }
}
