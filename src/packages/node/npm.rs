//! Turns `package-lock.json` into a layout. That lock lists every path of an installation.

use holdout_protocol::error::RunError;
use serde_json::Value;

use super::layout::Layout;
use super::manifest::{Projects, check_agreement, required};
use super::registries::{Entry, Registries};
use super::workspaces::is_package_name;
use crate::packages::errors::{from_address, unreadable};
use crate::packages::files::{entries, follow, split, text_of};

const MODULES: &str = "node_modules/";

/// Checks that the lock at `path` is of the manifests as they are now.
pub(super) fn check_projects(
    path: &str,
    lock: &Value,
    projects: &mut Projects<'_, '_>,
) -> Result<(), RunError> {
    if !lock["packages"].is_object() {
        return Err(unreadable(
            path,
            "it was written by a version of npm before 7",
        ));
    }
    for (place, entry) in entries(&lock["packages"]) {
        if !place.contains(MODULES) && entry["extraneous"] != true {
            let folder = follow(split(path).0, place).ok_or_else(|| from_address(place))?;
            let recorded: Vec<_> = required(entry)
                .map(|(name, range)| (name, range.as_str()))
                .collect();
            check_agreement(path, &projects.add(&folder, path)?, &recorded)?;
        }
    }
    Ok(())
}

/// `root` is the folder that the lock's paths are relative to.
pub(super) fn layout(
    path: &str,
    root: &str,
    lock: &Value,
    registries: &Registries,
) -> Result<Layout, RunError> {
    let mut layout = Layout::default();
    for (place, entry) in entries(&lock["packages"]) {
        let Some((_, installed_name)) = place.rsplit_once(MODULES) else {
            continue;
        };
        // Any other path could be a second spelling of a place that is checked, or lie above one.
        let mut names = place.split(MODULES).skip(1);
        if !names.all(|name| is_package_name(name.trim_end_matches('/'))) {
            return Err(unreadable(
                path,
                format!("{place} is no place for a package"),
            ));
        }
        let in_tree = |relative| follow(root, relative).ok_or_else(|| from_address(installed_name));
        if entry["link"] == true {
            layout
                .links
                .insert(in_tree(place)?, in_tree(text_of(&entry["resolved"]))?);
        } else if entry["inBundle"] != true || entry["resolved"].is_string() {
            let described = Entry {
                name: entry["name"].as_str().unwrap_or(installed_name),
                version: text_of(&entry["version"]),
                address: entry["resolved"].as_str(),
                integrity: entry["integrity"].as_str(),
                optional: Some(entry).filter(|entry| entry["optional"] == true),
            };
            layout
                .packages
                .insert(in_tree(place)?, registries.package(path, &described)?);
        }
    }
    Ok(layout)
}
