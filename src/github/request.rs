//! From the action's inputs and its event to the run that they ask for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdout_core::plan::{Mode, Origin, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::{Login, blocking};
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;
use super::{base, commits, shards};
use crate::attest::{Signer, SigningKey};
use crate::run::{
    CompletedRun, Destination, Manifest, Options, Readers, Refusal, Run, interrupted,
};
use crate::seal::Key;

pub(super) struct Request<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) trigger: &'a Trigger,
    pub(super) client: &'a Client,
}

impl Request<'_> {
    pub(super) async fn run(&self, cancel: &CancellationToken) -> Result<CompletedRun, Refusal> {
        let plan = Arc::new(
            cancel
                .run_until_cancelled(self.plan())
                .await
                .ok_or_else(interrupted)??,
        );
        let (options, signer) = match self.options(&plan) {
            Ok(read) => read,
            Err(error) => return Ok(CompletedRun::refused(&plan, &Options::default(), error)),
        };
        let prepared = cancel
            .run_until_cancelled(self.prepare(&plan, options.clone()))
            .await;
        let mut run = match prepared.unwrap_or_else(|| Err(interrupted())) {
            Ok(run) => run.execute(cancel, &|_| {}).await,
            Err(error) => CompletedRun::refused(&plan, &options, error),
        };
        if let Some(Err(error)) = signer.map(|(signer, path)| signer.write(&run, &path)) {
            run.tally.fail(error);
        }
        Ok(run)
    }

    async fn plan(&self) -> Result<Plan, Refusal> {
        let path = self.inputs.required("manifest")?;
        let refusal = |error| Refusal::of_name(path, error);
        let pin = self.inputs.required("sha256").map_err(refusal)?.to_owned();
        let fetched = self.fetch(path).await.map_err(refusal)?;
        let key = Key::parse(self.inputs.optional("plan-key").unwrap_or_default());
        let (path, candidate) = (PathBuf::from(path), self.inputs.candidate().to_owned());
        let open = move || {
            fetched
                .map_or_else(|| Manifest::read(&path, &candidate), Ok)?
                .open(&pin, || key)
        };
        blocking(move || Ok(open())).await?
    }

    /// `None` where the plan is a file of this job's.
    async fn fetch(&self, path: &str) -> Result<Option<Manifest>, RunError> {
        let Some(repository) = self.inputs.optional("plan-repository") else {
            return match ["plan-ref", "plan-token"]
                .into_iter()
                .find(|name| self.inputs.optional(name).is_some())
            {
                Some(name) => Err(RunError::launcher(
                    format!("The input {name} is set, but plan-repository is not."),
                    "Set it.",
                )),
                None => Ok(None),
            };
        };
        let token = self.inputs.optional("plan-token");
        let client = token
            .map_or(self.client.clone(), |token| self.client.with_token(token))
            .for_repository(repository)?;
        let bytes = client.file(path, self.inputs.optional("plan-ref")).await.map_err(|error| {
            RunError::new(
                if error.is_uncertain() { Reason::InfrastructureFailed } else { Reason::ManifestInvalid },
                format!("The plan {} could not be read from {}: {error}.", quoted(path), quoted(repository)),
                match token {
                    Some(_) => "Check the path and plan-ref, and that plan-token may read that repository's contents.",
                    None => {
                        "The input plan-token is empty, and the workflow's own token reads no other private repository."
                    }
                },
            )
        })?;
        Ok(Some(Manifest::new(path, bytes)))
    }

    async fn prepare(&self, plan: &Arc<Plan>, mut options: Options) -> Result<Run, RunError> {
        let checkout = Checkout::open(self.inputs.candidate()).map_err(|error| RunError {
            advice: "Check the pull request out with a path, and name that folder in the input candidate.".to_owned(),
            ..error
        })?;
        let branch = self
            .inputs
            .optional("branch")
            .or(self.trigger.default_branch.as_deref());
        let branch = branch.map(|branch| branch.trim_start_matches("refs/heads/"));
        let commit = self.trigger.accept(&checkout, branch)?;
        let rules = base::Rules {
            client: self.client,
            trigger: self.trigger,
            branch,
            candidate: &checkout,
            commit: &commit,
        };
        // The branch may move between the jobs, so a shard takes no base that it can do without.
        let has_use = self.inputs.optional("shard").is_none() || plan.cases_use_base();
        let (base, note) = match self.inputs.optional("base").filter(|_| has_use) {
            None => (None, None),
            Some(folder) => match rules.open(Path::new(folder)).await {
                Ok(base) => (Some(base), None),
                Err(error) if plan.need_for_base(options.mode).is_some() => return Err(error),
                Err(error)
                    if options.mode == Mode::Oracle && plan.origins().contains(&Origin::Base) =>
                {
                    return Err(RunError {
                        reason: Reason::ReferenceUnavailable,
                        ..error
                    });
                }
                Err(error) => (
                    None,
                    Some(format!("The base was not used. {}", error.cause)),
                ),
            },
        };
        let checkouts: Vec<_> = base
            .iter()
            .map(|base| &base.checkout)
            .chain([&checkout])
            .collect();
        let fetched = match options.mode {
            Mode::Oracle => commits::fetch(self.client, plan, &checkouts).await?,
            Mode::Suite => [].into(),
        };
        options.notes.extend(note);
        let manifest = self
            .inputs
            .optional("manifest")
            .filter(|_| self.inputs.optional("plan-repository").is_none());
        let plan_folder = manifest
            .and_then(|path| Path::new(path).parent())
            .map(Into::into);
        let required_commit = Some(commit);
        Ok(Run {
            plan: Arc::clone(plan),
            checkout,
            required_commit,
            base,
            plan_folder,
            fetched,
            options,
        })
    }

    /// Also gives the signer, with the file that it is to write.
    fn options(&self, plan: &Plan) -> Result<(Options, Option<(Signer, PathBuf)>), RunError> {
        let (inputs, mode) = (self.inputs, self.inputs.mode()?);
        let login = inputs
            .optional("registry-username")
            .map(|username| -> Result<_, RunError> {
                Ok(Login {
                    username: username.to_owned(),
                    password: inputs.required("registry-password")?.to_owned(),
                })
            });
        let recipients: Vec<_> = inputs
            .optional("evidence-recipient")
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect();
        let path = if recipients.is_empty() {
            inputs.optional("evidence")
        } else {
            Some(inputs.required("evidence")?)
        };
        let evidence = path.map(|path| Destination {
            path: path.into(),
            readers: Readers::Recipients(recipients),
            limit_mib: Destination::DEFAULT_LIMIT_MIB,
        });
        evidence
            .as_ref()
            .map_or(Ok(()), |evidence| evidence.check(plan, inputs.candidate()))?;
        let signer = self.signer()?;
        if mode == Mode::Suite && (signer.is_some() || evidence.is_some()) {
            let cause = "Code under test can forge a suite's exit code, so mode: verify signs and records nothing.";
            return Err(RunError::launcher(
                cause,
                "Leave the inputs for evidence and signing out.",
            ));
        }
        let mut options = Options {
            mode,
            engine: inputs.engine(),
            judge: inputs.judge(),
            keeps_hidden_output: evidence.is_some(),
            compares_with_head: signer.is_some(),
            evidence,
            pull: inputs.flag("pull")?,
            login: login.transpose()?,
            ..Options::default()
        };
        shards::apply(inputs, plan, &mut options)?;
        Ok((
            options,
            signer.filter(|_| inputs.optional("shard").is_none()),
        ))
    }

    fn signer(&self) -> Result<Option<(Signer, PathBuf)>, RunError> {
        let inputs = self.inputs;
        if ["sign-key", "attestation", "audience", "nonce"]
            .iter()
            .all(|name| inputs.optional(name).is_none())
        {
            return Ok(None);
        }
        let lifetime = inputs
            .optional("lifetime-secs")
            .map_or(Some(Signer::DEFAULT_LIFETIME_SECS), |text| {
                text.parse().ok()
            });
        let lifetime = lifetime
            .filter(|seconds| (1..=Signer::MAX_LIFETIME_SECS).contains(seconds))
            .ok_or_else(|| {
                RunError::launcher(
                    "The input lifetime-secs is not a whole number of seconds, from 1 to a year.",
                    "Correct it.",
                )
            })?;
        let signer = Signer {
            key: SigningKey::parse(inputs.required("sign-key")?)?,
            repository: super::runner_variable("GITHUB_REPOSITORY")?,
            audience: inputs.optional("audience").map(str::to_owned),
            nonce: inputs.optional("nonce").map(str::to_owned),
            lifetime: std::time::Duration::from_secs(lifetime.into()),
        };
        Ok(Some((signer, inputs.required("attestation")?.into())))
    }
}
