//! Patterns for paths in a tree. A pattern that matches a folder matches all that is in it.

use globset::{Candidate, Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::plan::paths::is_plain_path;

const NOT_IN_TREE: &str =
    "it must be a pattern for paths inside the tree, such as dist or **/*.lock";

#[derive(Clone, Default)]
pub struct Globs {
    set: GlobSet,
    /// The patterns as written, without a leading `./` or a trailing `/`.
    patterns: Vec<String>,
}

impl Globs {
    /// Compiles the patterns. The error is the rule that one of them breaks.
    pub fn new(written: &[impl AsRef<str>]) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        let mut patterns = Vec::new();
        for pattern in written {
            let pattern = pattern
                .as_ref()
                .trim_start_matches("./")
                .trim_end_matches('/');
            if !is_plain_path(pattern) {
                return Err(NOT_IN_TREE.to_owned());
            }
            patterns.push(pattern.to_owned());
            set.add(compile(pattern)?);
            set.add(compile(&format!("{pattern}/**"))?);
        }
        let set = set.build().map_err(|error| error.kind().to_string())?;
        Ok(Self { set, patterns })
    }

    /// Lists the patterns that have no wildcard, and so name one path each.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.patterns
            .iter()
            .map(String::as_str)
            .filter(|pattern| !pattern.contains(['*', '?', '[', '{', '\\']))
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.set.is_match_candidate(&Candidate::from_bytes(path))
    }
}

/// Compiles one pattern, in which `*` and `?` do not match a `/`.
fn compile(pattern: &str) -> Result<Glob, String> {
    GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()
        .map_err(|error| error.kind().to_string())
}
