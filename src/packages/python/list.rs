//! Defines a tree's list of Python packages. Requirements and markers stay text, because only the
//! image's Python can say what they mean there.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::error::RunError;
use percent_encoding::percent_decode_str;
use serde::Serialize;

use crate::packages::downloads::{Hash, Hashes};
use crate::packages::errors::unreadable;
use crate::packages::source::Source;

#[derive(Default, Serialize)]
pub(in crate::packages) struct PythonList {
    /// What the manifests require. If there is a lock, it must have all of that.
    pub(super) declared: BTreeSet<String>,
    /// What requirements files require. pip resolves those that no lock has.
    pub(super) requirements: BTreeSet<String>,
    /// What the plan requires. A version that the project has wins over these.
    pub(super) added: BTreeSet<String>,
    pub(super) constraints: BTreeSet<String>,
    /// The hashes that requirements files give, by the name of the package.
    pub(super) hashes: BTreeMap<String, Hashes>,
    /// The path of the lock.
    pub(super) lock: Option<String>,
    pub(super) locked: Vec<Package>,
    /// The packages whose locked version need not be in the range that a manifest gives.
    pub(super) overridden: BTreeSet<String>,
    /// The tree's own packages, by their names. They are never installed.
    pub(in crate::packages) projects: BTreeMap<String, Package>,
    /// The folders from which the members of a workspace are imported, each with a slash at its end.
    pub(in crate::packages) import_folders: BTreeSet<String>,
    /// The sources of the packages that no lock has.
    pub(super) indexes: BTreeMap<Source, Rank>,
    /// The one source that a manifest names for a package.
    pub(super) index_of: BTreeMap<String, Source>,
}

/// A package is taken from the sources of the first rank that has it. So a stranger cannot replace
/// a private package by publishing its name elsewhere.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) enum Rank {
    /// It holds the position among such sources.
    Preferred(usize),
    Usual,
    LastResort,
}

/// An entry of a lock, or one of the tree's own packages.
#[derive(Default, Serialize)]
pub(in crate::packages) struct Package {
    pub(super) name: String,
    pub(super) version: String,
    /// Where a lock has several versions, this one is meant if any of these markers holds.
    pub(super) markers: Vec<String>,
    pub(super) requires: Vec<String>,
    /// What each extra requires besides.
    pub(super) extras: BTreeMap<String, Vec<String>>,
    /// The hashes of each file, by its name. A lock's address for a file is never used, so that a
    /// list cannot lead the host anywhere but to its sources.
    pub(super) files: BTreeMap<String, Hashes>,
    /// It is `None` for the default source.
    pub(super) source: Option<Source>,
    /// Such a package is refused, but only if it turns out to be needed.
    pub(super) is_from_address: bool,
    /// Whether a project's build works out its requirements, so that only a lock can tell them.
    pub(super) is_dynamic: bool,
}

impl PythonList {
    pub(in crate::packages) fn sources(&self) -> Vec<(&Source, Option<&str>)> {
        let of_lock = self
            .locked
            .iter()
            .filter_map(|package| Some((package.source.as_ref()?, Some(&*package.name))));
        let indexes = self.indexes.keys().map(|index| (index, None));
        let named = self
            .index_of
            .iter()
            .map(|(name, index)| (index, Some(&**name)));
        indexes.chain(named).chain(of_lock).collect()
    }

    /// The first rank that is given for a source stays.
    pub(super) fn add_index(&mut self, source: Source, rank: Rank) {
        self.indexes.entry(source).or_insert(rank);
    }
}

impl Package {
    /// Adds a file that the lock at `lock` gives by its name or by its address.
    pub(super) fn add_file(&mut self, lock: &str, place: &str, hash: &str) -> Result<(), RunError> {
        let parsed = Hash::from_hex(hash);
        // Old locks have such hashes for some private indexes, and they prove nothing.
        if parsed.is_none() && !hash.is_empty() && !hash.starts_with("md5") {
            return Err(unreadable(
                lock,
                format!("a hash of {} is malformed", self.name),
            ));
        }
        self.files
            .insert(filename_in(place), parsed.into_iter().collect());
        Ok(())
    }
}

/// Gives the name of the file that an address leads to.
pub(super) fn filename_in(address: &str) -> String {
    let path = address.split(['?', '#']).next().unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    percent_decode_str(name).decode_utf8_lossy().into_owned()
}

/// Gives the name at the start of a requirement, in the one spelling that indexes use.
pub(super) fn name_of(requirement: &str) -> String {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let written = requirement.trim_start().split(|it| !is_in_name(it)).next();
    let words = written.unwrap_or_default().split(['.', '_', '-']);
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// Writes a requirement from its parts, any of which but the name may be empty.
pub(super) fn requirement(name: &str, extras: &[String], range: &str, marker: &str) -> String {
    let mut text = name.to_owned();
    if !extras.is_empty() {
        text += &format!("[{}]", extras.join(","));
    }
    text += range;
    if !marker.is_empty() {
        text += &format!(" ; {marker}");
    }
    text
}

/// Gives a comparison that always holds, or one that never does.
pub(super) fn constant_marker(holds: bool) -> &'static str {
    if holds {
        "os_name != ''"
    } else {
        "os_name == ''"
    }
}
