//! Where `holdout init` puts its files. A key, and a plan in clear that may get cases, must stay
//! outside the checkout, where no pull request's author can read them.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use holdout_protocol::text::quoted_path;

use super::flags::Flags;
use crate::authoring::init::{CLEAR_PLAN, COMMENTS_WORKFLOW, PUBLIC_PLAN, SEALED_PLAN};
use crate::host::check_outside;

/// The workflow's path, from the top of the checkout.
const WORKFLOW: &str = ".github/workflows/holdout.yml";

pub(super) struct Paths {
    /// The folder outside the checkout. It holds the plan, or the key if the plan is sealed.
    pub(super) private_folder: PathBuf,
    /// The plan that can take cases. Beside a public plan, it starts as a copy of that.
    pub(super) plan: PathBuf,
    pub(super) public_plan: Option<PathBuf>,
    /// The key's file, which is used only if the plan is sealed.
    pub(super) key: PathBuf,
    pub(super) workflow: PathBuf,
    pub(super) comments_workflow: PathBuf,
}

impl Paths {
    /// Chooses the paths for a checkout whose folder is called `project_name`. Refuses a private
    /// folder inside the checkout, and files that exist unless `--force` is given.
    pub(super) fn choose(
        flags: &Flags,
        project_name: &str,
        is_public: bool,
    ) -> anyhow::Result<Self> {
        let private_folder = match &flags.plan_dir {
            Some(folder) => folder.clone(),
            None => beside_checkout(&flags.cwd, project_name),
        };
        let what = if flags.seal {
            "key's folder"
        } else {
            "plan's folder"
        };
        check_outside(&private_folder, what, &flags.cwd)?;

        let plan = if flags.seal {
            in_checkout(&flags.cwd, SEALED_PLAN)
        } else {
            private_folder.join(CLEAR_PLAN)
        };
        let workflow = in_checkout(&flags.cwd, WORKFLOW);
        let comments_workflow = in_checkout(&flags.cwd, COMMENTS_WORKFLOW);
        let public_plan = is_public.then(|| in_checkout(&flags.cwd, PUBLIC_PLAN));
        if !flags.force {
            if let Some(public_plan) = &public_plan {
                check_absent(public_plan)?;
            }
            check_absent(&plan)?;
            check_absent(&workflow)?;
            check_absent(&comments_workflow)?;
        }
        Ok(Self {
            key: private_folder.join("plan.key"),
            private_folder,
            plan,
            public_plan,
            workflow,
            comments_workflow,
        })
    }
}

/// Gives the default private folder. The path is shown to the user, so it has no leading "./".
fn beside_checkout(checkout: &Path, project_name: &str) -> PathBuf {
    let folder = checkout.join(format!("../{project_name}-holdout"));
    folder.strip_prefix(".").unwrap_or(&folder).to_owned()
}

fn in_checkout(checkout: &Path, path: &str) -> PathBuf {
    if checkout == Path::new(".") {
        PathBuf::from(path)
    } else {
        checkout.join(path)
    }
}

fn check_absent(path: &Path) -> anyhow::Result<()> {
    ensure!(
        path.symlink_metadata().is_err(),
        "{} exists, and nothing was written. Pass --force to replace it.",
        quoted_path(path)
    );
    Ok(())
}
