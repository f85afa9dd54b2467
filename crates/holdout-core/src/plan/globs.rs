//! Patterns for paths in a tree. One that matches a folder matches all that is in it.

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};

use super::read::is_plain_path;

#[derive(Clone, Default)]
pub struct Globs(GlobSet, Vec<String>);

impl Globs {
    /// The error is the rule that a pattern breaks.
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, String> {
        let (mut set, mut tidy) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let pattern = pattern
                .as_ref()
                .trim_start_matches("./")
                .trim_end_matches('/');
            if !is_plain_path(pattern) {
                return Err(
                    "it must be a pattern for paths inside the tree, such as dist or **/*.lock"
                        .to_owned(),
                );
            }
            tidy.push(pattern.to_owned());
            for pattern in [pattern, &format!("{pattern}/**")] {
                set.add(
                    GlobBuilder::new(pattern)
                        .literal_separator(true)
                        .build()
                        .map_err(|error| error.kind().to_string())?,
                );
            }
        }
        set.build()
            .map(|set| Self(set, tidy))
            .map_err(|error| error.kind().to_string())
    }

    /// The patterns that name one path.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.1
            .iter()
            .map(String::as_str)
            .filter(|pattern| !pattern.contains(['*', '?', '[', '{', '\\']))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.is_match_candidate(&Candidate::from_bytes(path))
    }
}
