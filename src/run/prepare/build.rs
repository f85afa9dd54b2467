//! Runs the plan's build on a copied tree. A candidate is checked for shadows before and after.

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Build;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::{ForeignText, quoted};
use holdout_sandbox::snapshot::Listing;
use holdout_sandbox::workspace::Workspace;
use tokio::time::{Instant, timeout_at};

use super::copy::{CopiedTree, PreparedTree};
use crate::run::errors::bounded;
use crate::run::session::Session;

/// A tree that is ready to be asked, or the log of its failed build.
pub(crate) type BuildOutcome = Result<PreparedTree, Log>;

impl Session<'_> {
    /// Gives a copy its packages. Then runs the plan's build, if there is one and it applies to this copy.
    pub(crate) async fn build(&self, copied: CopiedTree) -> Result<BuildOutcome, RunError> {
        let CopiedTree {
            mut prepared,
            purpose,
            is_candidate,
            packages,
        } = copied;
        if is_candidate {
            if let Some(image) = &self.approved_image {
                prepared.workspace.image = image.clone();
            }
            self.refuse_shadowed_imports(&prepared.listing, purpose)
                .await?;
        }

        if let Some(packages) = packages {
            match Box::pin(self.install(&packages, is_candidate)).await? {
                Ok(mount) => prepared.workspace.dependencies = Some(mount),
                Err(log) => return Ok(Err(log)),
            }
        }

        let mut before_build = None;
        if let Some(build) = &self.plan().build
            && let Some(volume) = &prepared.writable
        {
            self.emit(Event::Stage("building"));
            if let Err(log) = run_commands(&prepared.workspace, build).await? {
                return Ok(Err(log));
            }
            let reading = volume
                .copy_container
                .download(WORKSPACE, |tar| Listing::read_tar(tar));
            let after_build = bounded("Reading the build's output", reading).await?;
            before_build = Some(std::mem::replace(&mut prepared.listing, after_build));
        }

        if is_candidate {
            let copied = before_build.as_ref().unwrap_or(&prepared.listing);
            self.refuse_shadowed_code(copied, &prepared.listing).await?;
        }
        Ok(Ok(prepared))
    }

    /// Emits the log of a failed build, and gives the error for a job that cannot go on without it.
    pub(crate) fn build_failed(&self, log: Log) -> RunError {
        self.emit(Event::Log(log));
        RunError::new(
            Reason::BuildFailed,
            "The build failed.",
            "Fix the build; its log is shown here.",
        )
    }
}

/// Runs the build's commands in order, within one time limit. If one fails, the inner error is the
/// log of all of them so far.
async fn run_commands(workspace: &Workspace, build: &Build) -> Result<Result<(), Log>, RunError> {
    let deadline = Instant::now() + build.timeout;
    let mut text = ForeignText::default();
    for command in &build.commands {
        let running = workspace.run(command, build.timeout, &mut text);
        let how = match timeout_at(deadline, running).await {
            Err(_elapsed) => format!("ran past the build's limit of {:?}", build.timeout),
            Ok(ended) => match ended? {
                Ok(0) => continue,
                Ok(code) => format!("exited with code {code}"),
                Err(how) => how.to_owned(),
            },
        };
        let title = format!("The build command {} {how}.", quoted(command.join(" ")));
        return Ok(Err(Log { title, text }));
    }
    Ok(Ok(()))
}
