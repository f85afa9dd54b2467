//! Turns the action's inputs into a run's options, and refuses inputs that do not go together.

use std::path::PathBuf;
use std::time::Duration;

use holdout_core::plan::{Mode, Plan};
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::Login;

use super::inputs::Inputs;
use super::runner::runner_variable;
use super::shards;
use crate::attest::{Signer, SigningKey};
use crate::packages::PackageAccess;
use crate::run::{Destination, Options, Readers};

/// How to run the plan, and whether to sign the verdict afterwards.
pub(super) struct Settings {
    pub(super) options: Options,
    pub(super) signing: Option<Signing>,
}

/// A signer, and the file that it is to write the attestation to.
pub(super) struct Signing {
    pub(super) signer: Signer,
    pub(super) path: PathBuf,
}

pub(super) fn read(inputs: &Inputs, plan: &Plan) -> Result<Settings, RunError> {
    let mode = inputs.mode()?;
    let evidence = evidence_destination(inputs)?;
    if let Some(evidence) = &evidence {
        evidence.check(plan, inputs.candidate())?;
    }
    let mut signing = signing(inputs)?;
    if mode == Mode::Suite && (signing.is_some() || evidence.is_some()) {
        return Err(RunError::launcher(
            "Code under test can forge a suite's exit code, so mode: verify signs and records \
             nothing.",
            "Leave the inputs for evidence and signing out.",
        ));
    }
    let mut options = Options {
        mode,
        engine: inputs.engine(),
        judge: inputs.judge(),
        keeps_hidden_output: evidence.is_some(),
        compares_with_head: signing.is_some(),
        evidence,
        pull: inputs.flag("pull")?,
        login: registry_login(inputs)?,
        packages: PackageAccess {
            cache: inputs.optional("package-cache").map(PathBuf::from),
            logins: inputs
                .optional("package-logins")
                .unwrap_or_default()
                .to_owned(),
        },
        ..Options::default()
    };
    shards::apply(inputs, plan, &mut options)?;
    // A shard signs nothing, because only the merge has a verdict.
    if inputs.is_set("shard") {
        signing = None;
    }
    Ok(Settings { options, signing })
}

/// Gives the file for the evidence record and those who may read it, if a record is wanted.
fn evidence_destination(inputs: &Inputs) -> Result<Option<Destination>, RunError> {
    let recipients: Vec<_> = inputs
        .optional("evidence-recipient")
        .unwrap_or_default()
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    if recipients.is_empty() && !inputs.is_set("evidence") {
        return Ok(None);
    }
    Ok(Some(Destination {
        path: inputs.required("evidence")?.into(),
        readers: Readers::Recipients(recipients),
        limit_mib: Destination::DEFAULT_LIMIT_MIB,
    }))
}

fn registry_login(inputs: &Inputs) -> Result<Option<Login>, RunError> {
    let Some(username) = inputs.optional("registry-username") else {
        return Ok(None);
    };
    Ok(Some(Login {
        username: username.to_owned(),
        password: inputs.required("registry-password")?.to_owned(),
    }))
}

/// Reads the inputs for signing. Any one of the four makes the key and the file required.
fn signing(inputs: &Inputs) -> Result<Option<Signing>, RunError> {
    let is_wanted = ["sign-key", "attestation", "audience", "nonce"]
        .iter()
        .any(|name| inputs.is_set(name));
    if !is_wanted {
        return Ok(None);
    }
    let lifetime = attestation_lifetime(inputs)?;
    let signer = Signer {
        key: SigningKey::parse(inputs.required("sign-key")?)?,
        repository: runner_variable("GITHUB_REPOSITORY")?,
        audience: inputs.optional("audience").map(str::to_owned),
        nonce: inputs.optional("nonce").map(str::to_owned),
        lifetime,
    };
    let path = inputs.required("attestation")?.into();
    Ok(Some(Signing { signer, path }))
}

fn attestation_lifetime(inputs: &Inputs) -> Result<Duration, RunError> {
    let seconds = match inputs.optional("lifetime-secs") {
        Some(text) => text.parse(),
        None => Ok(Signer::DEFAULT_LIFETIME_SECS),
    };
    match seconds {
        Ok(seconds @ 1..=Signer::MAX_LIFETIME_SECS) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(RunError::launcher(
            "The input lifetime-secs is not a whole number of seconds, from 1 to a year.",
            "Correct it.",
        )),
    }
}
