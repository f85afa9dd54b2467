//! Names the release of holdout that a workflow is to use.

use std::fmt;
use std::str::FromStr;

use holdout_protocol::digest::is_commit_id;

/// What stands between holdout's repository and its commit, in a call of the reusable workflow.
pub(crate) const REUSABLE_WORKFLOW: &str = "/.github/workflows/holdout.yml@";

const PLACEHOLDER: &str = "OWNER/holdout@0000000000000000000000000000000000000000";

/// holdout's repository on GitHub, and a commit of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Release {
    pub(crate) repository: String,
    pub(crate) commit: String,
}

impl Release {
    /// Gives the release that this program is. `scripts/release` names it when it compiles the
    /// program, so a copy that was built from source has none.
    pub(crate) fn own() -> Option<Self> {
        option_env!("HOLDOUT_RELEASE")?.parse().ok()
    }

    /// Gives what a workflow names until its release is known.
    pub(crate) fn placeholder() -> Self {
        let (repository, commit) = PLACEHOLDER.split_once('@').unwrap_or_default();
        Self {
            repository: repository.to_owned(),
            commit: commit.to_owned(),
        }
    }

    /// Tells whether this names one commit for good, as a tag or the placeholder does not.
    pub(crate) fn is_pinned(&self) -> bool {
        is_commit_id(&self.commit) && self.commit != Self::placeholder().commit
    }
}

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |part: &str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || b"/._-".contains(&it))
        };
        match text.split_once('@') {
            Some((repository, commit))
                if repository.contains('/') && is_plain(repository) && is_plain(commit) =>
            {
                Ok(Self {
                    repository: repository.to_owned(),
                    commit: commit.to_owned(),
                })
            }
            _ => Err("a release must be OWNER/NAME@COMMIT"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.repository, self.commit)
    }
}
