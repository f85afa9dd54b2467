//! Reads what a `pyproject.toml` requires, in the standard's tables and in those of uv and Poetry.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::error::RunError;
use serde_json::Value;

use super::list::{Package, name_of, requirement};
use super::poetry;
use super::read::Reader;
use crate::packages::errors::unreadable;
use crate::packages::files::{entries, follow, inside, items, strings};

/// The name of a project whose manifest gives none, as that of a workspace need not.
const UNNAMED: &str = "holdout-unnamed-project";
const MAX_PROJECTS: usize = 500;

impl Reader<'_, '_> {
    /// Requires a project with the plan's groups. Tells whether the folder has a manifest.
    pub(super) fn read_root_project(&mut self, folder: &str) -> Result<bool, RunError> {
        let path = inside(folder, "pyproject.toml");
        let (Some(name), Some(manifest)) = (self.read_project(folder)?, self.files.toml(&path)?)
        else {
            return Ok(false);
        };
        let project = self.list.projects.get(&name);
        let mut extras = self.groups.clone();
        extras.retain(|group| project.is_some_and(|project| project.extras.contains_key(group)));
        self.list
            .declared
            .insert(requirement(&name, &extras, "", ""));
        self.found_groups.extend(extras);
        for group in self.groups.clone() {
            if let Some(requirements) = group_in(&manifest, &group) {
                self.list.declared.extend(requirements);
                self.found_groups.insert(group);
            }
        }
        Ok(true)
    }

    /// Adds one of the tree's own packages, and those that it names by their folders. Gives its
    /// name, or `None` if the folder has no manifest.
    pub(super) fn read_project(&mut self, folder: &str) -> Result<Option<String>, RunError> {
        if let Some(name) = self.project_names.get(folder) {
            return Ok(Some(name.clone()));
        }
        let path = inside(folder, "pyproject.toml");
        let manifest = self.files.toml(&path)?;
        self.add_import_folder(folder);
        let Some(manifest) = manifest else {
            return Ok(None);
        };
        let names = [
            &manifest["project"]["name"],
            &manifest["tool"]["poetry"]["name"],
        ];
        let mut names = names.into_iter().filter_map(Value::as_str).map(name_of);
        let name = names.find(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| UNNAMED.to_owned());
        if self.project_names.len() > MAX_PROJECTS {
            return Err(unreadable(&path, "the tree has more than 500 projects"));
        }
        self.project_names.insert(folder.to_owned(), name.clone());
        self.list
            .projects
            .insert(name.clone(), project_in(&manifest, &name));
        self.read_indexes(&path, &manifest)?;

        let uv = &manifest["tool"]["uv"];
        let overrides = strings(&uv["override-dependencies"]);
        self.list
            .overridden
            .extend(overrides.map(|text| name_of(&text)));
        let places = entries(&uv["sources"]).chain(poetry::all_dependencies(&manifest));
        for (other, place) in places {
            for place in items(place).chain([place]) {
                self.read_place(folder, &name_of(other), place)?;
            }
        }
        Ok(Some(name))
    }

    /// Reads where a manifest says that a dependency comes from. Otherwise an index's package of
    /// the same name would be taken.
    fn read_place(&mut self, folder: &str, name: &str, place: &Value) -> Result<(), RunError> {
        let member = place["path"].as_str().and_then(|path| follow(folder, path));
        let is_read = match member {
            Some(member) => self.read_project(&member)?.is_some(),
            None => false,
        };
        let is_elsewhere = ["git", "url", "path", "workspace"]
            .iter()
            .any(|key| !place[key].is_null());
        if is_elsewhere && !is_read {
            self.list
                .projects
                .entry(name.to_owned())
                .or_insert(Package {
                    name: name.to_owned(),
                    is_from_address: true,
                    ..Package::default()
                });
        }
        Ok(())
    }

    /// The top of the tree and its `src` are on Python's path anyway.
    fn add_import_folder(&mut self, folder: &str) {
        // Python would import from a zip file or a link too, where no check for shadows looks.
        let has_files = |it: &String| self.listing.after(it.as_bytes()).next().is_some();
        let places = [format!("{folder}/src/"), format!("{folder}/")];
        let found = places.into_iter().find(has_files);
        self.list.import_folders.extend(found);
    }
}

fn project_in(manifest: &Value, name: &str) -> Package {
    let standard = &manifest["project"];
    let poetry = &manifest["tool"]["poetry"];
    let mut project = Package {
        name: name.to_owned(),
        is_dynamic: strings(&standard["dynamic"]).any(|key| key.ends_with("dependencies")),
        ..Package::default()
    };
    // Beside the standard's list, Poetry's table only says where those packages come from.
    if standard["dependencies"].is_array() {
        project.requires.extend(strings(&standard["dependencies"]));
    } else {
        poetry::add_requirements(&mut project, poetry);
    }
    for (extra, list) in entries(&standard["optional-dependencies"]) {
        project
            .extras
            .insert(name_of(extra), strings(list).collect());
    }
    project
}

/// Gives the requirements of a dependency group, or `None` if the manifest has no such group.
fn group_in(manifest: &Value, wanted: &str) -> Option<Vec<String>> {
    let tools = &manifest["tool"];
    let [standard, of_poetry] = [&manifest["dependency-groups"], &tools["poetry"]["group"]]
        .map(|table| BTreeMap::from_iter(entries(table).map(|(name, it)| (name_of(name), it))));
    let mut lists = Vec::new();
    let mut unread = vec![wanted.to_owned()];
    let mut seen = BTreeSet::new();
    while let Some(name) = unread.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        if let Some(group) = standard.get(&name) {
            lists.push(strings(group).collect());
            let included = items(group).filter_map(|item| item["include-group"].as_str());
            unread.extend(included.map(name_of));
        }
        if let Some(group) = of_poetry.get(&name) {
            lists.push(poetry::requirements(&group["dependencies"]));
        }
    }
    if wanted == "dev" {
        let of_uv = &tools["uv"]["dev-dependencies"];
        let of_poetry = &tools["poetry"]["dev-dependencies"];
        lists.extend(of_uv.is_array().then(|| strings(of_uv).collect()));
        lists.extend(
            of_poetry
                .is_object()
                .then(|| poetry::requirements(of_poetry)),
        );
    }
    (!lists.is_empty()).then(|| lists.concat())
}
