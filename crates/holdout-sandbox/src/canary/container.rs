//! Runs the canaries, in a container with the profile and the volume of the candidate's own.

use std::collections::HashMap;

use holdout_protocol::digest::{Digest, nonce};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::Proof;
use holdout_protocol::question::WORKSPACE;

use super::rules;
use super::rules::CanaryOutput;
use crate::engine::{Chunk, Pod, PodProfile, StartError};
use crate::workspace::Workspace;

pub(crate) const SCRIPT: &str = include_str!("../../workers/canary.sh");
const OUTPUT_BYTES: usize = 8 << 20;

/// The canaries' container. It can start while the snapshot is still on its way.
pub struct CanaryContainer {
    /// `None` where the image has no shell.
    pod: Option<Pod>,
    profile: serde_json::Value,
    variables: std::collections::BTreeSet<String>,
    engine: crate::engine::Engine,
}

impl CanaryContainer {
    /// Starts the container. It lacks the plan's variables, which could make the shell load the candidate's code.
    pub async fn start(workspace: &Workspace) -> Result<Self, RunError> {
        let command = ["/bin/sh", "-c", SCRIPT].map(str::to_owned).into();
        let profile = PodProfile::of_one(workspace.profile(command, &[]));
        let pod = match Pod::start(&workspace.sandbox, &profile).await {
            Ok(pod) => Some(pod),
            Err(StartError::NoSuchProgram(_)) => None,
            Err(StartError::Other(error)) => return Err(error),
        };
        Ok(Self {
            pod,
            profile: workspace.sandbox.declared(&profile.main),
            variables: profile.main.variables(),
            engine: workspace.sandbox.engine().clone(),
        })
    }

    /// `sample` is a small file of the snapshot, with its digest.
    pub async fn prove(mut self, sample: Option<(&str, Digest)>) -> Result<Proof, RunError> {
        let engine = self.engine.facts();
        let Some(pod) = &mut self.pod else {
            let canaries = rules::all_unsupported("the image has no /bin/sh");
            return Ok(Proof {
                engine,
                profile: self.profile,
                canaries,
            });
        };
        let (mark, mut printed) = (nonce()?, Vec::new());
        let request = format!(
            "{mark}\n{WORKSPACE}/{}\n",
            sample.map_or("", |(path, _)| path)
        );
        let take = |chunk| {
            if let Chunk::Stdout(bytes) = chunk {
                printed.extend_from_slice(&bytes);
            }
            (printed.len() > OUTPUT_BYTES || sections(&printed, &mark).contains_key("status"))
                .then_some(())
        };
        let exchange = tokio::time::timeout(
            self.engine.patience(),
            pod.main.streams.exchange(request.as_bytes(), false, take),
        );
        exchange.await.unwrap_or(Ok(None))?;
        let sections = sections(&printed, &mark);
        if !sections.contains_key("status") {
            let advice = "Check the engine, and run holdout doctor --image with the plan's image.";
            return Err(RunError::new(
                Reason::InfrastructureFailed,
                "The sandbox's canaries did not finish.",
                advice,
            ));
        }
        let sample = sample.map(|(_, digest)| digest);
        let output = CanaryOutput {
            sections,
            sample,
            variables: &self.variables,
            runtime: &engine.runtime,
        };
        Ok(Proof {
            canaries: output.judge(),
            engine,
            profile: self.profile,
        })
    }
}

/// Each probe that has ended, with its exit code and what it printed.
fn sections<'a>(printed: &'a [u8], mark: &str) -> HashMap<&'a str, (u8, &'a [u8])> {
    let separator = format!("\n{mark} ");
    let starts: Vec<_> = memchr::memmem::find_iter(printed, &separator).collect();
    let line = |start: usize| {
        let rest = &printed[start + separator.len()..];
        let length = memchr::memchr(b'\n', rest)?;
        Some((
            std::str::from_utf8(&rest[..length]).ok()?,
            start + separator.len() + length + 1,
        ))
    };
    let section = |&[start, end]: &[usize; 2]| {
        let ((name, body), (exit, _)) = (line(start)?, line(end)?);
        Some((name, (exit.parse().ok()?, printed.get(body..end)?)))
    };
    starts.as_chunks().0.iter().filter_map(section).collect()
}
