//! Questions for the Node and Python workers of `holdout-v1`.

use std::time::Duration;

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::error::RunError;
use holdout_protocol::frame::body;
use holdout_protocol::question::{Question, Target, VALUE_DEPTH};
use holdout_protocol::setting::{Isolation, Runtime, Setting};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value;
use holdout_protocol::value::Value;

use crate::drivers::sources;
use crate::worker::{AskResult, EntryPoint, Module, Worker};

/// The workers travel as arguments, so that they need no mount and no place in the image.
pub fn command(setting: &Setting, keeps_output: bool) -> Vec<String> {
    let mode = if setting.isolation == Isolation::Process { "process" } else { "shared" };
    let output = if keeps_output { "keep" } else { "drop" };
    let access = if setting.is_writable { "writable" } else { "read-only" };
    let (start, files): (&[&str], _) = match setting.runtime {
        Runtime::Python => (
            &["python3", "-u", "-c", include_str!("../../../workers/python/src/supervisor.py"), mode, output, access],
            [sources::PYTHON_VALUES, sources::PYTHON_WORKER],
        ),
        _ => (
            &[
                "node",
                "-e",
                include_str!("../../../workers/node/src/supervisor.cjs"),
                mode,
                output,
                access,
                include_str!("../../../workers/node/src/plain_scope.cjs"),
                include_str!("../../../workers/node/src/workspace.cjs"),
            ],
            [sources::NODE_VALUES, sources::NODE_WORKER],
        ),
    };
    let files = files.into_iter().flatten().flat_map(|&(name, source)| [name, source]);
    start.iter().copied().chain(files).map(str::to_owned).collect()
}

impl Worker {
    pub async fn ask_worker(&mut self, question: &Question, output: &mut ForeignText) -> AskResult {
        let mut request = body::request(question).ok_or_else(|| RunError::bug("a command was sent to a worker"))?;
        request = self.with_entry(request);
        let call_recorder = self.pending_answer.as_mut().and_then(|case| case.call_recorder.as_mut());
        let operation = call_recorder
            .map(|call_recorder| call_recorder.hand_out(&mut request, None))
            .map_or("ask", |()| "ask-with-tools");
        let reply = self.call(operation, request, question.timeout, output).await?;
        let answer = reply.and_then(|reply| body::answer(reply, &question.input).map_err(NoAnswer::Invalid));
        self.is_spent |= matches!(answer, Err(NoAnswer::Invalid(_)));
        Ok(answer)
    }

    /// The worker takes the first entry point unless it is told otherwise.
    fn with_entry(&self, request: Value) -> Value {
        match (self.entry, request) {
            (EntryPoint::Second, Value::Object(fields)) => {
                Value::Object(fields.into_iter().chain([("entry".into(), 1.into())]).collect())
            }
            (_, request) => request,
        }
    }

    /// Ends the process that has a module loaded. Gives whether the lane can go on.
    pub async fn unload(&mut self) -> Result<bool, RunError> {
        if self.loaded.is_some() {
            let reply = self.call("hello", Value::Null, Duration::from_secs(10), &mut ForeignText::default()).await?;
            self.is_spent |= reply != Ok(Value::Bool(true)) || self.loaded.is_some();
        }
        Ok(!self.is_spent)
    }

    /// Gives the targets that failed, if any did.
    pub async fn load_module(
        &mut self,
        module: &Module,
        text: &mut ForeignText,
    ) -> Result<Option<Vec<Target>>, RunError> {
        let (targets, timeout) = (&module.targets, module.timeout);
        let module = targets.first().map_or("", Target::module);
        self.loaded = Some((module.to_owned(), self.entry));
        let exports = targets.iter().map(|target| match target {
            Target::Export { export: Some(export), .. } => export.as_str().into(),
            _ => Value::Null,
        });
        let request = Value::object([("module", module.into()), ("exports", Value::List(exports.collect()))]);
        let reply = self.call("load", self.with_entry(request), timeout, text).await?;
        // The worker gives a message for each export that is missing, and null for the others. A package with two entry
        // points adds true.
        let mut problems = reply.as_ref().map(Value::as_list);
        self.has_two_entries = false;
        if let Ok(Some([others @ .., Value::Bool(true)])) = problems {
            self.has_two_entries = true;
            problems = Ok(Some(others));
        }
        match problems {
            Ok(Some(problems)) if problems.len() == targets.len() => {
                let missing =
                    targets.iter().zip(problems).filter_map(|(target, problem)| Some((target, problem.as_text()?)));
                let missing = missing.map(|(target, problem)| {
                    text.push(&[problem.as_bytes(), b"\n"].concat());
                    target.clone()
                });
                return Ok(Some(missing.collect::<Vec<_>>()).filter(|missing| !missing.is_empty()));
            }
            Err(NoAnswer::NotLoaded) => {}
            Err(NoAnswer::TimedOut) => {
                let advice = "Do less on import, or raise case_timeout_secs in the plan: a module has as long to load as \
                              its slowest case has to run, and at least 10 seconds.";
                let seconds = timeout.as_secs_f64();
                text.push_keeping_end(format!("\nLoading passed its limit of {seconds} seconds. {advice}").as_bytes());
            }
            Err(NoAnswer::OutOfMemory) => {
                let mebibytes = self.workspace.setting.limits.memory_mib;
                let advice = "Do less on import, or raise limits.memory_mib in the plan.";
                text.push_keeping_end(format!("\nLoading ran out of memory, at {mebibytes} MiB. {advice}").as_bytes());
            }
            _ => text.push(b"The module ended or disturbed its process while it loaded."),
        }
        self.is_spent = true;
        Ok(Some(targets.to_vec()))
    }

    pub async fn call(
        &mut self,
        operation: &str,
        request: Value,
        timeout: Duration,
        output: &mut ForeignText,
    ) -> Result<Result<Value, NoAnswer>, RunError> {
        let request = self.mutant_selector.request(request);
        let body = self
            .round_trip(|id| format!("{id} {operation} {}\n", request.to_json()).into_bytes(), timeout, output)
            .await?;
        // A map takes three levels of JSON for one of its own.
        let reply = body
            .map(|body| value::parse(&body, 4 * VALUE_DEPTH).map(|reply| self.mutant_selector.reply(operation, reply)));
        Ok(match reply {
            Err(no_answer) => Err(no_answer),
            Ok(Ok(Value::Null)) => Err(NoAnswer::Crashed),
            Ok(Ok(Value::String(error))) => {
                output.push(error.as_bytes());
                Err(NoAnswer::NotLoaded)
            }
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(_)) => {
                self.is_spent = true;
                Err(NoAnswer::Invalid(holdout_protocol::answer::Malformed::Syntax))
            }
        })
    }
}
