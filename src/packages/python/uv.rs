//! Reads `uv.lock`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use holdout_protocol::error::RunError;
use regex::{Captures, Regex};
use serde_json::Value;

use super::list::{Package, constant_marker, name_of, requirement};
use super::read::Reader;
use crate::packages::errors::unreadable;
use crate::packages::files::{entries, follow, items, split, strings, text_of};
use crate::packages::source::Source;

/// Matches the part of a marker that tells groups apart which cannot be installed together. Such a
/// group is named by the length of its project's name, that name, and its own.
static ABOUT_CONFLICT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"extra (==|!=) '(?:extra|group)-([0-9]{1,3})-([\w-]+)'").ok());

impl Reader<'_, '_> {
    pub(super) fn read_uv_lock(&mut self, path: &str, lock: &Value) -> Result<(), RunError> {
        if lock["version"] != 1 {
            return Err(unreadable(
                path,
                "holdout knows only version 1 of this format",
            ));
        }
        let members: BTreeSet<_> = strings(&lock["manifest"]["members"]).collect();
        for entry in items(&lock["package"]) {
            let source = &entry["source"];
            let relative = ["editable", "virtual", "directory"]
                .iter()
                .find_map(|key| source[key].as_str());
            let package = package(path, entry, &self.groups)?;
            let Some(folder) = relative.and_then(|relative| follow(split(path).0, relative)) else {
                self.list.locked.push(package);
                continue;
            };
            let is_member = members.contains(text_of(&entry["name"]));
            let name = self.read_project(&folder)?.unwrap_or_default();
            if let Some(project) = self.list.projects.get_mut(&name).filter(|it| it.is_dynamic) {
                project.requires.extend(package.requires);
                project.extras.extend(package.extras);
            }
            if is_member {
                self.read_root_project(&folder)?;
            }
        }
        Ok(())
    }
}

fn package(path: &str, entry: &Value, groups: &[String]) -> Result<Package, RunError> {
    let source = Source::parse(text_of(&entry["source"]["registry"]));
    let extras = entries(&entry["optional-dependencies"]);
    let mut package = Package {
        name: name_of(text_of(&entry["name"])),
        version: text_of(&entry["version"]).to_owned(),
        markers: strings(&entry["resolution-markers"]).collect(),
        requires: requirements(&entry["dependencies"], groups),
        extras: extras
            .map(|(extra, list)| (name_of(extra), requirements(list, groups)))
            .collect(),
        is_from_address: source.is_none(),
        source,
        ..Package::default()
    };
    for file in items(&entry["wheels"]).chain([&entry["sdist"]]) {
        if let Some(address) = file["url"].as_str() {
            package.add_file(path, address, text_of(&file["hash"]))?;
        }
    }
    Ok(package)
}

fn requirements(edges: &Value, groups: &[String]) -> Vec<String> {
    let one = |edge: &Value| {
        let extras: Vec<_> = strings(&edge["extra"]).collect();
        let version = edge["version"]
            .as_str()
            .map(|version| format!("=={version}"));
        let range = version.unwrap_or_default();
        requirement(
            text_of(&edge["name"]),
            &extras,
            &range,
            &with_conflicts_settled(text_of(&edge["marker"]), groups),
        )
    };
    items(edges).map(one).collect()
}

fn with_conflicts_settled(marker: &str, groups: &[String]) -> String {
    let answer = |found: &Captures<'_>| {
        let project_length = found[2].parse().unwrap_or(0);
        let group = found[3].get(project_length + 1..).unwrap_or_default();
        constant_marker(groups.contains(&name_of(group)) == (&found[1] == "=="))
    };
    match &*ABOUT_CONFLICT {
        Some(pattern) => pattern.replace_all(marker, answer).into_owned(),
        None => marker.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::with_conflicts_settled;

    #[test]
    fn the_plans_groups_decide_a_marker_about_conflicts() {
        let marker = "extra == 'group-6-my-app-test' or extra == 'extra-6-my-app-gpu' or \
                      extra != 'extra-6-my-app-gpu'";
        assert_eq!(
            with_conflicts_settled(marker, &["test".to_owned()]),
            "os_name != '' or os_name == '' or os_name != ''"
        );
    }
}
