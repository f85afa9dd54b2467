//! Reads `pylock.toml`, the lock of the Python packaging standards.

use std::sync::LazyLock;

use holdout_protocol::error::RunError;
use regex::{Captures, Regex};
use serde_json::Value;

use super::list::{Package, constant_marker, name_of, requirement};
use super::read::Reader;
use crate::packages::errors::unreadable;
use crate::packages::files::{follow, items, split, strings, text_of};
use crate::packages::source::Source;

/// Matches the part of a marker that asks about a group or an extra.
static ABOUT_GROUP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"["']([\w.-]+)["']\s+(not\s+)?in\s+(?:extras|dependency_groups)"#).ok()
});

impl Reader<'_, '_> {
    /// This lock has no graph. It requires each of its packages whose marker holds.
    pub(super) fn read_pylock(&mut self, path: &str, lock: &Value) -> Result<(), RunError> {
        if !text_of(&lock["lock-version"]).starts_with("1.") {
            return Err(unreadable(
                path,
                "holdout knows only version 1 of this format",
            ));
        }
        let offered = strings(&lock["extras"]).chain(strings(&lock["dependency-groups"]));
        self.found_groups.extend(offered.map(|name| name_of(&name)));
        let mut groups = self.groups.clone();
        groups.extend(strings(&lock["default-groups"]).map(|name| name_of(&name)));

        for entry in items(&lock["packages"]) {
            let relative = entry["directory"]["path"].as_str();
            if let Some(folder) = relative.and_then(|relative| follow(split(path).0, relative)) {
                self.read_project(&folder)?;
                continue;
            }
            let package = package(path, entry, &groups)?;
            let marker = package.markers.concat();
            self.list
                .declared
                .insert(requirement(&package.name, &[], "", &marker));
            self.list.locked.push(package);
        }
        Ok(())
    }
}

fn package(path: &str, entry: &Value, groups: &[String]) -> Result<Package, RunError> {
    let index = entry["index"].as_str();
    let marker = entry["marker"].as_str();
    let mut package = Package {
        name: name_of(text_of(&entry["name"])),
        version: text_of(&entry["version"]).to_owned(),
        markers: Vec::from_iter(marker.map(|marker| with_groups_settled(marker, groups))),
        source: index
            .map(|index| Source::named_in(path, index))
            .transpose()?,
        is_from_address: ["vcs", "archive", "directory"]
            .iter()
            .any(|key| !entry[key].is_null()),
        ..Package::default()
    };
    for file in items(&entry["wheels"]).chain([&entry["sdist"]]) {
        let place = ["name", "url", "path"]
            .iter()
            .find_map(|key| file[key].as_str());
        let hash = ["sha256", "sha512", "sha384"]
            .iter()
            .find_map(|name| Some(format!("{name}:{}", file["hashes"][name].as_str()?)));
        if let Some(place) = place {
            package.add_file(path, place, &hash.unwrap_or_default())?;
        }
    }
    Ok(package)
}

/// Puts a comparison that is always true or false in the place of each question about a group,
/// because only a recent pip understands those.
fn with_groups_settled(marker: &str, groups: &[String]) -> String {
    let answer = |found: &Captures<'_>| {
        constant_marker(groups.contains(&name_of(&found[1])) != found.get(2).is_some())
    };
    match &*ABOUT_GROUP {
        Some(pattern) => pattern.replace_all(marker, answer).into_owned(),
        None => marker.to_owned(),
    }
}
