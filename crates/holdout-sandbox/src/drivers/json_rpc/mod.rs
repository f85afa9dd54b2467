//! A `node-json-rpc-v1` case: one question on stdin, and exactly one object on stdout.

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
use crate::engine::{Chunk, PodProfile};
use crate::workspace::Workspace;

const ANSWER_BYTES: usize = 1 << 20;

fn command(budget: Duration) -> Vec<String> {
    let script = concat!(
        include_str!("../../../workers/node/src/plain_scope.cjs"),
        include_str!("../../../workers/node/src/json_rpc.cjs")
    );
    ["node", "-e", script, &(budget.as_secs() + 5).to_string()]
        .map(str::to_owned)
        .into()
}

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
        let (
            Target::Export {
                module,
                export: Some(export),
            },
            Input::Call { arguments, .. },
        ) = (&*question.target, &question.input)
        else {
            return Err(RunError::bug("a node-json-rpc-v1 case is not a call"));
        };
        let nonce = channel.take_nonce()?;
        let request = Value::object([
            ("protocol", JSON_RPC.into()),
            ("nonce", nonce.as_str().into()),
            ("module", module.as_str().into()),
            ("export", export.as_str().into()),
            ("args", arguments.args.clone()),
        ]);
        let mut stdout = Vec::new();
        let take = |chunk| {
            match chunk {
                Chunk::Stdout(bytes) => stdout.extend_from_slice(&bytes),
                Chunk::Stderr(bytes) => output.push(&bytes),
            }
            (stdout.len() > ANSWER_BYTES).then_some(())
        };
        let result = match channel
            .pod
            .main
            .streams
            .exchange(request.to_json().as_bytes(), true, take)
            .await?
        {
            Some(()) => Err(NoAnswer::Invalid(Malformed::TooLarge)),
            None => match channel.pod.main.container.wait().await? {
                exit if exit.code == 0 => {
                    json_rpc_value(&stdout, &nonce).map_err(NoAnswer::Invalid)
                }
                exit if exit.out_of_memory => Err(NoAnswer::OutOfMemory),
                // These are the worker's codes. A candidate that fakes one changes only the words of a refusal.
                exit if exit.code == 70 => Err(NoAnswer::NotLoaded),
                exit if exit.code == 71 => Err(NoAnswer::Threw),
                exit if exit.code == 72 => Err(NoAnswer::NotJson),
                _ => Err(NoAnswer::Crashed),
            },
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
