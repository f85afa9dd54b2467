//! A `node-json-rpc-v1` case: one question on stdin, and exactly one object on stdout.

use super::{Lane, Outcome};
use crate::digest::nonce;
use crate::fault::Fault;
use crate::question::{Answer, Input, Lapse, Malformed, Question, Reply, Target, VALUE_DEPTH};
use crate::sandbox::Chunk;
use crate::text::ForeignText;
use crate::value::{self, Value};

const PROTOCOL: &str = "node-json-rpc-v1";
const ANSWER_BYTES: usize = 1 << 20;

pub(super) fn command() -> Vec<String> {
    ["node", "-e", concat!(include_str!("workers/plain_scope.cjs"), include_str!("workers/json_rpc.cjs"))]
        .map(str::to_owned)
        .into()
}

impl Lane<'_> {
    pub(super) async fn ask_json_rpc(&mut self, question: &Question, output: &mut ForeignText) -> Outcome {
        let (Target::Export { module, export: Some(export) }, Input::Call { arguments, .. }) =
            (&*question.target, &question.input)
        else {
            return Err(Fault::bug("a node-json-rpc-v1 case is not a call"));
        };
        let nonce = nonce()?;
        let request = Value::object([
            ("protocol", PROTOCOL.into()),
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
                exit if exit.code == 0 => read_answer(&stdout, &nonce).map_err(Lapse::Invalid),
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

fn read_answer(stdout: &[u8], nonce: &str) -> Result<Value, Malformed> {
    if stdout.is_empty() {
        return Err(Malformed::Missing);
    }
    // White space around the object is "other bytes" too, but for one line end after it.
    let object = stdout.strip_suffix(b"\n").unwrap_or(stdout);
    let answer = value::parse(object, 4 * VALUE_DEPTH).ok().filter(|_| object.trim_ascii() == object);
    let mut answer = answer.filter(|answer| !answer.overflows_double()).ok_or(Malformed::Syntax)?;
    let is_ours = answer.children().count() == 3
        && answer.get("protocol").and_then(Value::as_str) == Some(PROTOCOL)
        && answer.get("nonce").and_then(Value::as_str) == Some(nonce);
    answer.take("value").filter(|_| is_ours).ok_or(Malformed::Envelope)
}
