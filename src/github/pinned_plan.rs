//! Finds the plan that a repository's workflows run, and its pin.

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Checkout;

use super::protect::{Launcher, workflows};
use crate::host::read_file;

pub(crate) struct PinnedPlan {
    /// The plan's path in its repository.
    pub(crate) path: String,
    pub(crate) pin: String,
    /// The repository that has the plan, if that is another one.
    pub(crate) repository: Option<String>,
    pub(super) launcher: Launcher,
}

impl PinnedPlan {
    /// Reads the workflows of a commit. `only` is the name of the one workflow to read, if any.
    pub(crate) fn in_commit(
        checkout: &Checkout,
        commit: &str,
        only: Option<&str>,
    ) -> Result<Option<Self>, RunError> {
        Self::among(checkout.commit_files(commit, workflows::is_workflow)?, only)
    }

    /// Does the same for the files on disk, whether git tracks them or not.
    pub(crate) fn in_work_tree(
        checkout: &Checkout,
        only: Option<&str>,
    ) -> Result<Option<Self>, RunError> {
        let mut files = Vec::new();
        let entries = std::fs::read_dir(checkout.root().join(".github/workflows"));
        for entry in entries.into_iter().flatten().flatten() {
            let path = format!(".github/workflows/{}", entry.file_name().display());
            if workflows::is_workflow(&path) {
                files.push((path, read_file(&entry.path(), "workflow")?));
            }
        }
        files.sort();
        Self::among(files, only)
    }

    /// Gives the path of the workflow that names the plan.
    pub(crate) fn workflow(&self) -> &str {
        &self.launcher.path
    }

    /// Gives the protected branch, if the launcher names one.
    pub(crate) fn branch(&self) -> Option<&str> {
        let branch = self.launcher.text_input("branch")?;
        Some(branch.trim_start_matches("refs/heads/"))
    }

    /// Tells whether GitHub runs the default branch's copy of the workflow for every pull request.
    pub(crate) fn runs_from_default_branch(&self) -> bool {
        !self.launcher.events().contains(&"pull_request")
    }

    fn among(files: Vec<(String, Vec<u8>)>, only: Option<&str>) -> Result<Option<Self>, RunError> {
        let name_of = |path: &'_ str| path.rsplit('/').next().map(str::to_owned);
        let mut plans = Vec::new();
        for (path, bytes) in files {
            if only.is_some_and(|only| name_of(only) != name_of(&path)) {
                continue;
            }
            let jobs = workflows::in_text(&path, &bytes).map_err(|why| {
                RunError::launcher(
                    format!("The workflow {why}."),
                    "Correct it and save it as UTF-8, or name holdout's workflow with --workflow.",
                )
            })?;
            for launcher in jobs
                .launchers
                .into_iter()
                .filter(|it| it.mode() == Mode::Oracle)
            {
                plans.push(Self::of(launcher)?);
            }
        }
        if let Some(other) = plans.iter().find(|it| it.pin != plans[0].pin) {
            return Err(RunError::launcher(
                format!(
                    "{} and {} pin different plans.",
                    quoted(plans[0].workflow()),
                    quoted(other.workflow())
                ),
                "Choose a workflow with --workflow. If both plans are in one, use holdout oracle.",
            ));
        }
        Ok(plans.into_iter().next())
    }

    fn of(launcher: Launcher) -> Result<Self, RunError> {
        let literal = |name: &str| {
            let text = launcher.text_input(name).filter(|it| !it.contains("${{"));
            text.map(str::to_owned).ok_or_else(|| {
                RunError::launcher(
                    format!(
                        "The input {name} in {} is an expression, or no text.",
                        quoted(&launcher.path)
                    ),
                    "Write its value there in quotes, or use holdout oracle.",
                )
            })
        };
        let (manifest, pin) = (literal("manifest")?, literal("sha256")?);
        let repository = launcher.text_input("plan-repository").map(str::to_owned);
        let mut path = manifest.trim_start_matches("./");
        // The action's own path starts with the folder that the job checked the repository out to.
        if !launcher.calls_workflow() && repository.is_none() {
            path = path.split_once('/').map_or(path, |(_, rest)| rest);
        }
        Ok(Self {
            path: path.to_owned(),
            pin,
            repository,
            launcher,
        })
    }
}
