//! Finds the branch that a pull request from this checkout would go to, for `holdout check`.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Checkout;

use crate::github::PinnedPlan;

/// Where a branch is looked for. A fork's pull requests go to `upstream`.
const REMOTES: [&str; 2] = ["refs/remotes/upstream/", "refs/remotes/origin/"];
const LOCAL: &str = "refs/heads/";
const DEFAULT_BRANCHES: [&str; 3] = ["HEAD", "main", "master"];

pub(super) struct Base {
    pub(super) name: String,
    pub(super) tip: String,
    /// It is `None` if no merged workflow runs holdout.
    pub(super) plan: Option<PinnedPlan>,
}

pub(super) struct BaseFinder<'a> {
    /// The repository that has the base.
    pub(super) repository: &'a Checkout,
    /// The one workflow to read, if the user has named one.
    pub(super) workflow: Option<&'a str>,
}

impl BaseFinder<'_> {
    pub(super) fn at(&self, revision: &str) -> Result<Base, RunError> {
        let tip = self.repository.resolve(revision)?;
        let name = revision
            .trim_start_matches("refs/remotes/")
            .trim_start_matches(LOCAL);
        Ok(Base {
            name: name.to_owned(),
            plan: PinnedPlan::in_commit(self.repository, &tip, self.workflow)?,
            tip,
        })
    }

    /// Gives the default branch, or the branch that the launcher names.
    pub(super) fn protected(&self, work_tree: &Checkout) -> Result<Base, RunError> {
        let (prefix, default) = self.default_branch()?;
        let draft = match default.plan {
            Some(_) => None,
            None => PinnedPlan::in_work_tree(work_tree, self.workflow)?,
        };
        let Some(branch) = default
            .plan
            .iter()
            .chain(&draft)
            .find_map(PinnedPlan::branch)
        else {
            return Ok(default);
        };
        let mut base = self.first_of(prefix, &[branch])?.ok_or_else(|| {
            unknown(format!(
                "The launcher protects {}, which is an expression or is not in this clone.",
                quoted(branch)
            ))
        })?;
        if base.plan.is_none()
            || default
                .plan
                .iter()
                .any(PinnedPlan::runs_from_default_branch)
        {
            base.plan = default.plan;
        }
        Ok(base)
    }

    /// Gives the default branch, with the prefix of its remote. One that runs holdout comes first,
    /// because `upstream` may be only the template that the repository was made from.
    fn default_branch(&self) -> Result<(&'static str, Base), RunError> {
        self.repository.head()?;
        let mut without_plan = None;
        for prefix in REMOTES {
            match self.first_of(prefix, &DEFAULT_BRANCHES)? {
                Some(base) if base.plan.is_some() => return Ok((prefix, base)),
                Some(base) if without_plan.is_none() => without_plan = Some((prefix, base)),
                _ => {}
            }
        }
        if let Some(found) = without_plan {
            return Ok(found);
        }
        let local = self.first_of(LOCAL, &DEFAULT_BRANCHES)?;
        local.map(|base| (LOCAL, base)).ok_or_else(|| {
            unknown(
                "The default branch is unknown: there is no origin/HEAD, main or master."
                    .to_owned(),
            )
        })
    }

    fn first_of(&self, prefix: &str, branches: &[&str]) -> Result<Option<Base>, RunError> {
        let mut names = branches.iter().map(|branch| format!("{prefix}{branch}"));
        let found = names.find(|name| self.repository.resolve(name).is_ok());
        found.map(|name| self.at(&name)).transpose()
    }
}

fn unknown(cause: String) -> RunError {
    RunError::new(
        Reason::BaseUnavailable,
        cause,
        "Fetch the branch, or name it with --base.",
    )
}
