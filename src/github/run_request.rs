//! Turns the action's inputs and its event into the run that they ask for, and executes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdout_core::plan::{Mode, Origin, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::base::BaseRules;
use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;
use super::options::{self, Settings, Signing};
use super::{commits, plan_source};
use crate::run::{Base, CompletedRun, Options, Refusal, Run, interrupted};

pub(super) struct RunRequest<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) trigger: &'a Trigger,
    pub(super) client: &'a Client,
}

impl RunRequest<'_> {
    /// Reads the plan, runs it and signs the verdict. The error is for a plan that could not be
    /// read. Any later error is recorded in the completed run.
    pub(super) async fn run(&self, cancel: &CancellationToken) -> Result<CompletedRun, Refusal> {
        let reading = plan_source::read(self.inputs, self.client);
        let plan = match cancel.run_until_cancelled(reading).await {
            Some(plan) => Arc::new(plan?),
            None => return Err(interrupted().into()),
        };
        let Settings { options, signing } = match options::read(self.inputs, &plan) {
            Ok(settings) => settings,
            Err(error) => return Ok(CompletedRun::refused(&plan, &Options::default(), error)),
        };
        let preparing = self.prepare(&plan, options.clone());
        let mut run = match cancel.run_until_cancelled(preparing).await {
            Some(Ok(run)) => run.execute(cancel, &|_| {}).await,
            Some(Err(error)) => CompletedRun::refused(&plan, &options, error),
            None => CompletedRun::refused(&plan, &options, interrupted()),
        };
        if let Some(Signing { signer, path }) = signing
            && let Err(error) = signer.write(&run, &path)
        {
            run.tally.fail(error);
        }
        Ok(run)
    }

    /// Gathers the code that the run needs: the candidate, the base and the references' commits.
    async fn prepare(&self, plan: &Arc<Plan>, mut options: Options) -> Result<Run, RunError> {
        let checkout = self.open_candidate()?;
        let protected_branch = self.protected_branch();
        let commit = self.trigger.accept(&checkout, protected_branch)?;
        let rules = BaseRules {
            client: self.client,
            trigger: self.trigger,
            protected_branch,
            candidate: &checkout,
            tested_commit: &commit,
        };
        let base = self.open_base(&rules, plan, &mut options).await?;

        let checkouts = match &base {
            Some(base) => vec![&base.checkout, &checkout],
            None => vec![&checkout],
        };
        let fetched = match options.mode {
            Mode::Oracle => commits::fetch(self.client, plan, &checkouts).await?,
            Mode::Suite => BTreeMap::new(),
        };
        Ok(Run {
            plan: Arc::clone(plan),
            checkout,
            required_commit: Some(commit),
            base,
            plan_folder: self.plan_folder(),
            fetched,
            options,
        })
    }

    fn open_candidate(&self) -> Result<Checkout, RunError> {
        let advice =
            "Check the pull request out with a path, and name that folder in the input candidate.";
        Checkout::open(self.inputs.candidate()).map_err(|error| RunError {
            advice: advice.to_owned(),
            ..error
        })
    }

    /// Gives the branch that the input `branch` names, or else the repository's default branch.
    fn protected_branch(&self) -> Option<&str> {
        let default_branch = self.trigger.default_branch.as_deref();
        let branch = self.inputs.optional("branch").or(default_branch)?;
        Some(branch.trim_start_matches("refs/heads/"))
    }

    /// Opens the base, if the inputs name one. A base that cannot be used is an error if the plan
    /// needs it, and otherwise only adds a note to `options`.
    async fn open_base(
        &self,
        rules: &BaseRules<'_>,
        plan: &Plan,
        options: &mut Options,
    ) -> Result<Option<Base>, RunError> {
        // The branch may move between the jobs, so a shard takes no base that it can do without.
        if self.inputs.is_set("shard") && !plan.cases_use_base() {
            return Ok(None);
        }
        let Some(folder) = self.inputs.optional("base") else {
            return Ok(None);
        };
        let error = match rules.open(Path::new(folder)).await {
            Ok(base) => return Ok(Some(base)),
            Err(error) => error,
        };
        if plan.need_for_base(options.mode).is_some() {
            return Err(error);
        }
        if options.mode == Mode::Oracle && plan.origins().contains(&Origin::Base) {
            return Err(RunError {
                reason: Reason::ReferenceUnavailable,
                ..error
            });
        }
        let note = format!("The base was not used. {}", error.cause);
        options.notes.push(note);
        Ok(None)
    }

    /// Gives the folder that holds the plan. A plan from another repository has none.
    fn plan_folder(&self) -> Option<PathBuf> {
        if self.inputs.is_set("plan-repository") {
            return None;
        }
        let manifest = Path::new(self.inputs.optional("manifest")?);
        manifest.parent().map(Path::to_owned)
    }
}
