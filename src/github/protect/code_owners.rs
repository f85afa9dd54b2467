//! Reads a repository's CODEOWNERS, as far as it says who has to review the workflows.

use holdout_protocol::text::url_encoded;

use super::json::items;
use crate::github::client::Client;
use crate::github::request_error::RequestError;

/// GitHub uses only the first of these that exists.
const PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];
const GITHUB_FOLDER: &str = ".github/";

pub(in crate::github) struct CodeOwners {
    pub(in crate::github) path: &'static str,
    /// It is empty if the repository has no such file.
    pub(in crate::github) bytes: Vec<u8>,
    /// The numbers of the lines that GitHub finds fault with, as when an owner may not write.
    faulty_lines: Vec<u64>,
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
                let query = format!("codeowners/errors?ref={}", url_encoded(branch));
                let reply = RequestError::unless_missing(client.get(&client.path(&query)).await)?;
                let errors = reply.iter().flat_map(|it| items(&it["errors"]));
                return Ok(Self {
                    path,
                    bytes,
                    faulty_lines: errors.filter_map(|it| it["line"].as_u64()).collect(),
                });
            }
        }
        Ok(Self {
            path: PATHS[0],
            bytes: Vec::new(),
            faulty_lines: Vec::new(),
        })
    }

    /// Tells whether all of `.github/` is sure to have an owner, and this file too, and any file that
    /// GitHub would read in its place.
    pub(in crate::github) fn cover_workflows(&self) -> bool {
        self.uncovered().is_empty()
    }

    /// Lists those, as far as they may have no owner.
    pub(in crate::github) fn uncovered(&self) -> Vec<&'static str> {
        let mut paths = vec![GITHUB_FOLDER];
        let earlier = PATHS.into_iter().take_while(|&it| it != self.path);
        paths.extend(
            earlier
                .chain([self.path])
                .filter(|it| !it.starts_with(GITHUB_FOLDER)),
        );
        paths.retain(|path| !self.covers(path));
        paths
    }

    fn covers(&self, path: &str) -> bool {
        let mut is_covered = false;
        for (line, number) in String::from_utf8_lossy(&self.bytes).lines().zip(1..) {
            let without_comment = line.split('#').next().unwrap_or_default();
            let mut words = without_comment.split_whitespace();
            let Some(pattern) = words.next() else {
                continue;
            };
            // The last line that matches a file decides, so one with no owner may take an owner away.
            let has_owner = words.next().is_some() && !self.faulty_lines.contains(&number);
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
