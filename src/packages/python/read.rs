//! Reads the files that the plan names into one list.

use std::collections::{BTreeMap, BTreeSet};

use holdout_core::plan::Dependencies;
use holdout_protocol::error::RunError;
use holdout_sandbox::snapshot::Listing;

use super::list::{PythonList, Rank, name_of};
use crate::packages::errors::unreadable;
use crate::packages::files::{ListFiles, split};
use crate::packages::source::Source;

const DEFAULT_INDEX: &str = "https://pypi.org/simple";
/// The usual names of the group that has the tests' packages. The first that a project has counts.
const GROUPS_FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// A list that is being read. Each kind of file adds its own methods.
pub(super) struct Reader<'a, 'b> {
    pub(super) files: &'a mut ListFiles<'b>,
    pub(super) listing: Listing,
    pub(super) list: PythonList,
    /// The plan's groups, and those of them that some file has.
    pub(super) groups: Vec<String>,
    pub(super) found_groups: BTreeSet<String>,
    /// The files that have been read, since they can name each other, and whether as constraints.
    pub(super) requirements_files: BTreeSet<(String, bool)>,
    /// The name of the project in each folder that has been read.
    pub(super) project_names: BTreeMap<String, String>,
    /// Whether a file has named a source in the place of the default one.
    pub(super) has_main_index: bool,
}

impl PythonList {
    /// Reads what the plan names, and adds to `missing` what the tree lacks of that.
    ///
    /// A project that has moved its packages into `pyproject.toml` would lose its tests' runner, and
    /// each pull request would be blocked. So its group for tests then takes the place of what is
    /// missing. The name of that group comes with the list.
    pub(in crate::packages) fn read(
        plan: &Dependencies,
        files: &mut ListFiles<'_>,
        missing: &mut BTreeSet<String>,
    ) -> Result<(Self, Option<&'static str>), RunError> {
        let list = Self::read_named(plan, files, missing)?;
        if missing.is_empty() {
            return Ok((list, None));
        }
        for group in GROUPS_FOR_TESTS {
            let mut wider = plan.clone();
            wider.groups.push(group.to_owned());
            if list.lock.is_none() {
                wider.files.push("pyproject.toml".to_owned());
            }
            let mut still_missing = BTreeSet::new();
            let list = Self::read_named(&wider, files, &mut still_missing)?;
            if !still_missing.contains(group) {
                // If the plan has this group already, a missing one is more likely a typing error.
                let is_named = plan.groups.iter().any(|it| name_of(it) == group);
                let lacks_file = plan.files.iter().any(|path| missing.contains(path));
                return Ok((list, (lacks_file || !is_named).then_some(group)));
            }
        }
        Ok((list, None))
    }

    fn read_named(
        plan: &Dependencies,
        files: &mut ListFiles<'_>,
        missing: &mut BTreeSet<String>,
    ) -> Result<Self, RunError> {
        let mut reader = Reader {
            listing: files.tree.listing(),
            files,
            list: Self::default(),
            groups: plan.groups.iter().map(|group| name_of(group)).collect(),
            found_groups: BTreeSet::new(),
            requirements_files: BTreeSet::new(),
            project_names: BTreeMap::new(),
            has_main_index: false,
        };
        for path in &plan.files {
            if !reader.read_file(path)? {
                missing.insert(path.to_owned());
            }
        }
        let is_missing = |group: &&String| !reader.found_groups.contains(&name_of(group));
        missing.extend(plan.groups.iter().filter(is_missing).cloned());
        reader.list.added.extend(plan.add.iter().cloned());

        let default = plan.index.as_deref().unwrap_or(DEFAULT_INDEX);
        reader.settle_sources(Source::named_in("the plan", default)?);
        Ok(reader.list)
    }
}

impl Reader<'_, '_> {
    /// Tells whether the tree has the file.
    fn read_file(&mut self, path: &str) -> Result<bool, RunError> {
        let (folder, name) = split(path);
        if name == "pyproject.toml" {
            return self.read_root_project(folder);
        }
        if !name.ends_with(".toml") && !name.ends_with(".lock") {
            return self.read_requirements(path, false);
        }
        let Some(lock) = self.files.toml(path)? else {
            return Ok(false);
        };
        if self.list.lock.replace(path.to_owned()).is_some() {
            return Err(unreadable(path, "the plan names another lock too"));
        }
        match name {
            "uv.lock" => self.read_uv_lock(path, &lock)?,
            "poetry.lock" => self.read_poetry_lock(path, &lock)?,
            _ => return self.read_pylock(path, &lock).map(|()| true),
        }
        if !self.read_root_project(folder)? {
            return Err(unreadable(path, "there is no pyproject.toml beside it"));
        }
        Ok(true)
    }

    /// Gives each package a source. What a lock lacks comes from the sources that the lock uses.
    fn settle_sources(&mut self, default: Source) {
        let list = &mut self.list;
        for package in list.locked.iter_mut().filter(|it| !it.is_from_address) {
            let source = package.source.get_or_insert_with(|| default.clone());
            list.indexes.entry(source.clone()).or_insert(Rank::Usual);
            self.has_main_index = true;
        }
        if !self.has_main_index {
            list.add_index(default, Rank::Usual);
        }
    }
}
