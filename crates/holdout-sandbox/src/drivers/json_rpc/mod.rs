//! The driver for `node-json-rpc-v1`. Each container reads one question on stdin, writes exactly
//! one object on stdout, and exits.

use std::time::Duration;

use async_trait::async_trait;
use holdout_protocol::answer::{Answer, Malformed, NoAnswer, Reply};
use holdout_protocol::error::RunError;
use holdout_protocol::frame::envelope::{JSON_RPC, json_rpc_value};
use holdout_protocol::question::{Input, Question, Target};
use holdout_protocol::setting::Setting;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;

use super::driver::{AskResult, Driver};
use crate::channel::Channel;
use crate::engine::{Chunk, Container, PodProfile};
use crate::workspace::Workspace;

const SCRIPT: &str = concat!(
    include_str!("../../../workers/node/src/plain_scope.cjs"),
    include_str!("../../../workers/node/src/json_rpc.cjs")
);
const MAX_ANSWER_BYTES: usize = 1 << 20;

// The exit codes of `json_rpc.cjs`. A candidate that fakes one changes only the words of a refusal.
const EXIT_NOT_LOADED: i64 = 70;
const EXIT_THREW: i64 = 71;
const EXIT_NOT_JSON: i64 = 72;

pub(super) struct JsonRpcDriver;

#[async_trait]
impl Driver for JsonRpcDriver {
    fn pod<'a>(&self, workspace: &'a Workspace, _keeps_output: bool) -> PodProfile<'a> {
        let mut profile = workspace.profile_for_cases(command(workspace.budget));
        // Once the container has read its question, it cannot tell whether holdout is still there.
        profile.lifetime = Some(workspace.budget);
        PodProfile::of_one(profile)
    }

    fn injected_code(&self, _setting: &Setting) -> Vec<String> {
        command(Duration::ZERO)
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult {
        let Target::Export {
            module,
            export: Some(export),
        } = &*question.target
        else {
            return Err(not_a_call());
        };
        let Input::Call { arguments, .. } = &question.input else {
            return Err(not_a_call());
        };
        let nonce = channel.take_nonce()?;
        let request = Value::object([
            ("protocol", JSON_RPC.into()),
            ("nonce", nonce.as_str().into()),
            ("module", module.as_str().into()),
            ("export", export.as_str().into()),
            ("args", arguments.args.clone()),
        ])
        .to_json();

        let mut stdout = Vec::new();
        let collect = |chunk| {
            match chunk {
                Chunk::Stdout(bytes) => stdout.extend_from_slice(&bytes),
                Chunk::Stderr(bytes) => output.push(&bytes),
            }
            let is_too_large = stdout.len() > MAX_ANSWER_BYTES;
            is_too_large.then_some(NoAnswer::Invalid(Malformed::TooLarge))
        };
        let main = &mut channel.pod.main;
        let result = match main
            .streams
            .exchange(request.as_bytes(), true, collect)
            .await?
        {
            Some(too_large) => Err(too_large),
            None => value_after_exit(&main.container, &stdout, &nonce).await?,
        };
        if result.is_err() {
            output.push(&stdout);
        }
        Ok(result.map(|value| Answer::Call {
            reply: Reply::Returned(value),
            args_after: None,
        }))
    }
}

/// Gives the container's command. The script ends itself a little after the budget, in case holdout
/// has been killed.
fn command(budget: Duration) -> Vec<String> {
    let seconds = (budget.as_secs() + 5).to_string();
    ["node", "-e", SCRIPT, &seconds].map(str::to_owned).into()
}

/// Waits for the container to end. Gives the value in `stdout` only if it exited with 0.
async fn value_after_exit(container: &Container, stdout: &[u8], nonce: &str) -> AskResult<Value> {
    let exit = container.wait().await?;
    Ok(match exit.code {
        0 => json_rpc_value(stdout, nonce).map_err(NoAnswer::Invalid),
        _ if exit.out_of_memory => Err(NoAnswer::OutOfMemory),
        EXIT_NOT_LOADED => Err(NoAnswer::NotLoaded),
        EXIT_THREW => Err(NoAnswer::Threw),
        EXIT_NOT_JSON => Err(NoAnswer::NotJson),
        _ => Err(NoAnswer::Crashed),
    })
}

fn not_a_call() -> RunError {
    RunError::bug("a node-json-rpc-v1 case is not a call")
}
