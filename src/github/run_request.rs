//! Turns the action's inputs and its event into the run that they ask for, and executes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdout_core::plan::{Mode, Origin, Plan};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::approvals::add_approvals;
use super::base::BaseRules;
use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;
use super::options::{self, Settings, Signing};
use super::red_trees::RedTrees;
use super::{commits, plan_source};
use crate::run::{Base, CompletedRun, Observer, Options, Refusal, Run, interrupted};

pub(super) struct RunRequest<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) trigger: &'a Trigger,
    pub(super) client: &'a Client,
    pub(super) observer: Observer<'a>,
}

impl RunRequest<'_> {
    /// Reads the plan, runs it and signs the verdict. The error is for a plan that could not be
    /// read. Any later error is recorded in the completed run.
    pub(super) async fn run(&self, cancel: &CancellationToken) -> Result<CompletedRun, Refusal> {
        let reading = plan_source::read(self.inputs, self.client);
        let mut plan = match cancel.run_until_cancelled(reading).await {
            Some(plan) => plan?,
            None => return Err(interrupted().into()),
        };
        let reading = cancel
            .run_until_cancelled(self.read_settings(&mut plan))
            .await;
        let plan = Arc::new(plan);
        let Settings { options, signing } = match reading.unwrap_or_else(|| Err(interrupted())) {
            Ok(settings) => settings,
            Err(error) => return Ok(CompletedRun::refused(&plan, &Options::default(), error)),
        };
        let preparing = self.prepare(&plan, options.clone());
        let mut run = match cancel.run_until_cancelled(preparing).await {
            Some(Ok(run)) => run.execute(cancel, self.observer).await,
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

    /// Reads the inputs, and what the pull request's past adds to them: its approvals, and the trees
    /// on which it was red.
    async fn read_settings(&self, plan: &mut Plan) -> Result<Settings, RunError> {
        let mut settings = options::read(self.inputs, plan)?;
        let options = &mut settings.options;
        let Some(branch) = self
            .protected_branch()
            .filter(|_| options.mode == Mode::Oracle)
        else {
            return Ok(settings);
        };
        if let Some(rules) = plan.approvals {
            add_approvals(self.client, self.trigger, branch, rules, options).await;
        }
        if plan.generates_cases() {
            plan.also_ask(&self.red_trees(branch, options).await?)?;
        }
        Ok(settings)
    }

    async fn red_trees(
        &self,
        branch: &str,
        options: &mut Options,
    ) -> Result<Vec<Digest>, RunError> {
        let inputs = self.inputs;
        let Some(app) = App::new(
            inputs.optional("app-id"),
            inputs.optional("app-private-key"),
        )?
        else {
            return Ok(Vec::new());
        };
        let search = RedTrees {
            client: self.client,
            trigger: self.trigger,
            branch,
            app: &app,
            check_name: &inputs.check_name(),
        };
        let trees = search.find(&mut options.notes).await?;
        let Some(shards) = &options.shards else {
            return Ok(trees);
        };
        // A merge can only decide on what its shards have asked.
        let asked = shards.earlier_trees();
        if !trees.iter().all(|tree| asked.contains(tree)) {
            options.notes.push(
                "The shards did not ask the inputs of every earlier red tree. Give their step \
                 app-id and app-private-key too."
                    .to_owned(),
            );
        }
        Ok(asked)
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
    pub(super) fn protected_branch(&self) -> Option<&str> {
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
