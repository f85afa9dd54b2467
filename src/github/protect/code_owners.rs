//! Reads a repository's CODEOWNERS, as far as it says who has to review the workflows.

use crate::github::client::Client;
use crate::github::request_error::RequestError;

/// GitHub uses only the first of these that exists.
const PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];
const GITHUB_FOLDER: &str = ".github/";

pub(in crate::github) struct CodeOwners {
    pub(in crate::github) path: &'static str,
    /// It is empty if the repository has no such file.
    pub(in crate::github) bytes: Vec<u8>,
}

impl CodeOwners {
    pub(in crate::github) async fn read(
        client: &Client,
        branch: &str,
    ) -> Result<Self, RequestError> {
        for path in PATHS {
            if let Some(bytes) =
                RequestError::unless_missing(client.file(path, Some(branch)).await)?
            {
                return Ok(Self { path, bytes });
            }
        }
        Ok(Self {
            path: PATHS[0],
            bytes: Vec::new(),
        })
    }

    /// Tells whether all of `.github/` is sure to have an owner, and this file too.
    pub(in crate::github) fn cover_workflows(&self) -> bool {
        self.uncovered().is_empty()
    }

    /// Lists those two, as far as they may have no owner.
    pub(in crate::github) fn uncovered(&self) -> Vec<&'static str> {
        let mut paths = vec![GITHUB_FOLDER];
        paths.extend(Some(self.path).filter(|it| !it.starts_with(GITHUB_FOLDER)));
        paths.retain(|path| !self.covers(path));
        paths
    }

    fn covers(&self, path: &str) -> bool {
        let mut is_covered = false;
        for line in String::from_utf8_lossy(&self.bytes).lines() {
            let without_comment = line.split('#').next().unwrap_or_default();
            let mut words = without_comment.split_whitespace();
            let Some(pattern) = words.next() else {
                continue;
            };
            // The last line that matches a file decides, so one with no owner may take an owner away.
            let has_owner = words.next().is_some();
            is_covered = has_owner && (is_covered || matches_all_of(pattern, path));
        }
        is_covered
    }
}

fn matches_all_of(pattern: &str, path: &str) -> bool {
    let name = pattern.trim_start_matches('/');
    let name = name
        .strip_suffix("/**")
        .unwrap_or(name)
        .trim_end_matches('/');
    // Unlike `*`, the pattern `/*` matches only the files at the top of the repository.
    (pattern != "/*" && matches!(name, "*" | "**"))
        || path == name
        || path.starts_with(&format!("{name}/"))
}
