//! From the action's inputs and its event to the run that they ask for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::base;
use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;
use crate::fault::{Fault, Reason};
use crate::oracle::{Manifest, Options, Refusal, Run, interrupted};
use crate::plan::Plan;
use crate::sandbox::{EngineAddress, Login, blocking};
use crate::seal::Key;
use crate::snapshot::Checkout;
use crate::text::quoted;
use crate::verdict::Tally;

pub(super) struct Request<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) trigger: &'a Trigger,
    pub(super) client: &'a Client,
}

impl Request<'_> {
    pub(super) async fn run(&self, cancel: &CancellationToken) -> Result<Tally, Refusal> {
        let plan = Arc::new(cancel.run_until_cancelled(self.plan()).await.ok_or_else(interrupted)??);
        Ok(match cancel.run_until_cancelled(self.prepare(&plan)).await.unwrap_or_else(|| Err(interrupted())) {
            Ok((run, note)) => {
                let mut tally = run.execute(cancel, &|_| {}).await;
                tally.notes.extend(note);
                tally
            }
            Err(fault) => Tally::faulted(plan, fault),
        })
    }

    async fn plan(&self) -> Result<Plan, Refusal> {
        let path = self.inputs.required("manifest")?;
        let refusal = |fault| Refusal::of_name(path, fault);
        let pin = self.inputs.required("sha256").map_err(refusal)?.to_owned();
        let fetched = self.fetch(path).await.map_err(refusal)?;
        let key = Key::parse(self.inputs.optional("plan-key").unwrap_or_default());
        let (path, candidate) = (PathBuf::from(path), self.inputs.candidate().to_owned());
        let open = move || fetched.map_or_else(|| Manifest::read(&path, &candidate), Ok)?.open(&pin, || key);
        blocking(move || Ok(open())).await?
    }

    /// `None` where the plan is a file of this job's.
    async fn fetch(&self, path: &str) -> Result<Option<Manifest>, Fault> {
        let Some(repository) = self.inputs.optional("plan-repository") else {
            return match ["plan-ref", "plan-token"].into_iter().find(|name| self.inputs.optional(name).is_some()) {
                Some(name) => {
                    Err(Fault::launcher(format!("The input {name} is set, but plan-repository is not."), "Set it."))
                }
                None => Ok(None),
            };
        };
        let token = self.inputs.optional("plan-token");
        let client =
            token.map_or(self.client.clone(), |token| self.client.with_token(token)).for_repository(repository)?;
        let bytes = client.file(path, self.inputs.optional("plan-ref")).await.map_err(|error| {
            Fault::new(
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

    /// Also gives a note for the summary, where a base was named but is not used.
    async fn prepare(&self, plan: &Arc<Plan>) -> Result<(Run, Option<String>), Fault> {
        let options = self.options()?;
        let checkout = Checkout::open(self.inputs.candidate()).map_err(|fault| Fault {
            advice: "Check the pull request out with a path, and name that folder in the input candidate.".to_owned(),
            ..fault
        })?;
        let branch = self.inputs.optional("branch").or(self.trigger.default_branch.as_deref());
        let branch = branch.map(|branch| branch.trim_start_matches("refs/heads/"));
        let commit = self.trigger.accept(&checkout, branch)?;
        let rules =
            base::Rules { client: self.client, trigger: self.trigger, branch, candidate: &checkout, commit: &commit };
        let (base, note) = match self.inputs.optional("base") {
            None => (None, None),
            Some(folder) => match rules.open(Path::new(folder)).await {
                Ok(base) => (Some(base), None),
                Err(fault) if plan.need_for_base().is_some() => return Err(fault),
                Err(fault) => (None, Some(format!("The base was not used. {}", fault.cause))),
            },
        };
        Ok((Run { plan: Arc::clone(plan), checkout, required_commit: Some(commit), base, options }, note))
    }

    fn options(&self) -> Result<Options, Fault> {
        if self.inputs.optional("mode").is_some_and(|mode| mode != "oracle") {
            return Err(Fault::launcher("This version of holdout has only mode: oracle.", "Leave the input mode out."));
        }
        let login = self.inputs.optional("registry-username").map(|username| {
            Ok(Login { username: username.to_owned(), password: self.inputs.required("registry-password")?.to_owned() })
        });
        Ok(Options {
            engine: EngineAddress(self.inputs.optional("engine").map(str::to_owned)),
            pull: self.inputs.flag("pull")?,
            login: login.transpose()?,
            ..Options::default()
        })
    }
}
