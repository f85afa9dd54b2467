//! Records where each package comes from, to find one that a change moves to another source.

use std::collections::{BTreeMap, BTreeSet};

use super::source::Source;

/// The sources of each package, by its name.
#[derive(Default)]
pub(crate) struct Origins(BTreeMap<String, BTreeSet<Source>>);

impl Origins {
    pub(super) fn add(&mut self, name: &str, source: &Source) {
        let sources = self.0.entry(name.to_owned()).or_default();
        sources.insert(source.clone());
    }

    /// Finds a package that `trusted` takes from another source, and gives its source here. Losing
    /// one of several sources counts, because that may have been the one in use.
    pub(crate) fn moved_package(&self, trusted: &Self) -> Option<(&str, &str)> {
        self.0.iter().find_map(|(name, sources)| {
            let known = trusted.0.get(name).filter(|known| *known != sources)?;
            let new = sources.iter().find(|source| !known.contains(source));
            Some((name.as_str(), new.or(sources.first())?.as_str()))
        })
    }
}
