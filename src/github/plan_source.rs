//! Reads the action's plan, from a file of this job or from another repository, and checks it
//! against its pin.

use std::path::PathBuf;

use holdout_core::plan::Plan;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::blocking;

use super::client::Client;
use super::inputs::Inputs;
use super::request_error::RequestError;
use crate::run::{Manifest, Refusal};
use crate::seal::Key;

/// Reads the plan that the inputs name, and decrypts it if it is sealed.
pub(super) async fn read(inputs: &Inputs, client: &Client) -> Result<Plan, Refusal> {
    let path = inputs.required("manifest")?;
    let refusal = |error| Refusal::of_name(path, error);
    let pin = inputs.required("sha256").map_err(refusal)?.to_owned();
    let fetched = fetch(inputs, client, path).await.map_err(refusal)?;
    let key = Key::parse(inputs.optional("plan-key").unwrap_or_default());

    let path = PathBuf::from(path);
    let candidate = inputs.candidate().to_owned();
    let open = move || -> Result<Plan, Refusal> {
        let manifest = match fetched {
            Some(manifest) => manifest,
            None => Manifest::read(&path, &candidate)?,
        };
        manifest.open(&pin, || key)
    };
    blocking(move || Ok(open())).await?
}

/// Downloads the plan from `plan-repository`. Gives `None` if the plan is a file of this job.
async fn fetch(inputs: &Inputs, client: &Client, path: &str) -> Result<Option<Manifest>, RunError> {
    let Some(repository) = inputs.optional("plan-repository") else {
        refuse_inputs_for_fetching(inputs)?;
        return Ok(None);
    };
    let mut client = client.for_repository(repository)?;
    if let Some(token) = inputs.optional("plan-token") {
        client = client.with_token(token);
    }
    match client.file(path, inputs.optional("plan-ref")).await {
        Ok(bytes) => Ok(Some(Manifest::new(path, bytes))),
        Err(error) => Err(not_fetched(inputs, path, repository, &error)),
    }
}

/// Refuses the inputs that mean nothing without `plan-repository`.
fn refuse_inputs_for_fetching(inputs: &Inputs) -> Result<(), RunError> {
    for name in ["plan-ref", "plan-token"] {
        if inputs.is_set(name) {
            return Err(RunError::launcher(
                format!("The input {name} is set, but plan-repository is not."),
                "Set it.",
            ));
        }
    }
    Ok(())
}

fn not_fetched(inputs: &Inputs, path: &str, repository: &str, error: &RequestError) -> RunError {
    let reason = if error.is_uncertain() {
        Reason::InfrastructureFailed
    } else {
        Reason::ManifestInvalid
    };
    let cause = format!(
        "The plan {} could not be read from {}: {error}.",
        quoted(path),
        quoted(repository)
    );
    let advice = if inputs.is_set("plan-token") {
        "Check the path and plan-ref, and that plan-token may read that repository's contents."
    } else {
        "The input plan-token is empty, and the workflow's own token reads no other private \
         repository."
    };
    RunError::new(reason, cause, advice)
}
