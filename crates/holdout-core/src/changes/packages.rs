//! Describes how the candidate's packages differ from the base's.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The versions of each package that are installed, by its name.
pub type PackageVersions = BTreeMap<String, BTreeSet<String>>;

/// Each entry is a name and its versions. None is escaped.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
    /// The candidate's packages that no lock names, as this run chose them.
    pub resolved: Vec<String>,
}

impl PackageChanges {
    pub fn new(old: &PackageVersions, new: &PackageVersions, resolved: &PackageVersions) -> Self {
        let only_in = |one: &PackageVersions, other: &PackageVersions| {
            let missing = one.iter().filter(|(name, _)| !other.contains_key(*name));
            missing.map(in_words).collect()
        };
        let changed = old.iter().filter_map(|(name, before)| {
            let after = new.get(name).filter(|after| *after != before)?;
            Some(format!("{name} {} -> {}", joined(before), joined(after)))
        });
        Self {
            added: only_in(new, old),
            removed: only_in(old, new),
            changed: changed.collect(),
            resolved: resolved.iter().map(in_words).collect(),
        }
    }
}

fn in_words((name, versions): (&String, &BTreeSet<String>)) -> String {
    format!("{name} {}", joined(versions))
}

fn joined(versions: &BTreeSet<String>) -> String {
    Vec::from_iter(versions.iter().map(String::as_str)).join(" and ")
}
