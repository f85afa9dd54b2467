//! A `node-json-rpc-v1` case: one question on stdin, and exactly one object on stdout.

use super::envelope::{JSON_RPC, json_rpc_value};
use super::{Lane, Outcome};
use crate::fault::Fault;
use crate::question::{Answer, Input, Lapse, Malformed, Question, Reply, Target};
use crate::sandbox::Chunk;
use crate::text::ForeignText;
use crate::value::Value;

const ANSWER_BYTES: usize = 1 << 20;

pub(super) fn command(budget: std::time::Duration) -> Vec<String> {
    let script = concat!(include_str!("workers/plain_scope.cjs"), include_str!("workers/json_rpc.cjs"));
    ["node", "-e", script, &(budget.as_secs() + 5).to_string()].map(str::to_owned).into()
}

impl Lane {
    pub(super) async fn ask_json_rpc(&mut self, question: &Question, output: &mut ForeignText) -> Outcome {
        let (Target::Export { module, export: Some(export) }, Input::Call { arguments, .. }) =
            (&*question.target, &question.input)
        else {
            return Err(Fault::bug("a node-json-rpc-v1 case is not a call"));
        };
        let nonce = self.take_nonce()?;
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
        let result = match self.streams.exchange(request.to_json().as_bytes(), true, take).await? {
            Some(()) => Err(Lapse::Invalid(Malformed::TooLarge)),
            None => match self.container.wait().await? {
                exit if exit.code == 0 => json_rpc_value(&stdout, &nonce).map_err(Lapse::Invalid),
                exit if exit.out_of_memory => Err(Lapse::OutOfMemory),
                // These are the worker's codes. A candidate that fakes one changes only the words of a refusal.
                exit if exit.code == 70 => Err(Lapse::NotLoaded),
                exit if exit.code == 71 => Err(Lapse::Threw),
                exit if exit.code == 72 => Err(Lapse::NotJson),
                _ => Err(Lapse::Crashed),
            },
        };
        if result.is_err() {
            output.push(&stdout);
        }
        Ok(result.map(|value| Answer::Call { reply: Reply::Returned(value), args_after: None }))
    }
}
