//! What the Node and Python drivers share: both call the exports of a module, through the same
//! requests.
//!
//! The container's first process is a supervisor. It starts a process that loads the module, and
//! passes requests on to it. `loading.rs` loads modules, and `request.rs` sends a request and reads
//! its reply.

mod loading;
mod request;

use std::time::Duration;

use async_trait::async_trait;
use holdout_protocol::answer::{Answer, Malformed, NoAnswer};
use holdout_protocol::error::RunError;
use holdout_protocol::frame::body;
use holdout_protocol::question::{Question, Target};
use holdout_protocol::setting::{Isolation, Setting};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;

use super::driver::{AskResult, Driver, Module};
use super::sources::Files;
use crate::channel::Channel;
use crate::engine::PodProfile;
use crate::workspace::Workspace;

/// The programs of one language. They travel as command-line arguments, so they need no mount and
/// no place in the image.
pub(super) struct FunctionDriver {
    /// The command that starts the supervisor, with its source.
    pub(super) supervisor: &'static [&'static str],
    /// Further sources that the supervisor itself runs.
    pub(super) supervisor_parts: &'static [&'static str],
    /// The files of the process that loads the module.
    pub(super) worker_files: &'static [Files],
}

impl FunctionDriver {
    fn command(&self, setting: &Setting, keeps_output: bool) -> Vec<String> {
        let mode = if setting.isolation == Isolation::Process {
            "process"
        } else {
            "shared"
        };
        let output = if keeps_output { "keep" } else { "drop" };
        let access = if setting.is_writable {
            "writable"
        } else {
            "read-only"
        };

        let mut words = self.supervisor.to_vec();
        words.extend([mode, output, access]);
        words.extend(self.supervisor_parts);
        for &(name, source) in self.worker_files.iter().copied().flatten() {
            words.extend([name, source]);
        }
        words.into_iter().map(str::to_owned).collect()
    }
}

#[async_trait]
impl Driver for FunctionDriver {
    fn pod<'a>(&self, workspace: &'a Workspace, keeps_output: bool) -> PodProfile<'a> {
        let command = self.command(&workspace.setting, keeps_output);
        PodProfile::of_one(workspace.profile_for_cases(command))
    }

    fn injected_code(&self, setting: &Setting) -> Vec<String> {
        self.command(setting, true)
    }

    async fn wait_until_ready(
        &self,
        channel: &mut Channel,
        keeps_output: bool,
    ) -> Result<(), RunError> {
        channel.has_output_marker = keeps_output;
        channel
            .greet(|id| format!("{id} hello null\n").into_bytes())
            .await
    }

    async fn probe(
        &self,
        channel: &mut Channel,
        module: &Module,
        log: &mut ForeignText,
    ) -> Result<Vec<Target>, RunError> {
        loading::load(channel, module, log).await
    }

    async fn load(
        &self,
        channel: &mut Channel,
        module: &Module,
        log: &mut ForeignText,
    ) -> Result<bool, RunError> {
        if loading::is_loaded(channel, module) {
            return Ok(true);
        }
        loading::unload(channel).await?;
        if channel.is_spent() {
            return Ok(false);
        }
        let failed = loading::load(channel, module, log).await?;
        Ok(failed.is_empty() && !channel.is_spent())
    }

    async fn unload(&self, channel: &mut Channel) -> Result<(), RunError> {
        loading::unload(channel).await
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult {
        let Some(case) = body::request(question) else {
            return Err(RunError::bug("a command was sent to a worker"));
        };
        let mut case = request::with_entry_point(case, channel.entry_point);
        let mut operation = "ask";
        if let Some(recorder) = channel
            .pending_answer
            .as_mut()
            .and_then(|pending| pending.call_recorder.as_mut())
        {
            recorder.hand_out(&mut case, None);
            operation = "ask-with-tools";
        }

        let reply = request::send(channel, operation, case, question.timeout, output).await?;
        let answer =
            reply.and_then(|reply| body::answer(reply, &question.input).map_err(NoAnswer::Invalid));
        if let Err(NoAnswer::Invalid(_)) = answer {
            channel.mark_spent();
        }
        Ok(answer)
    }

    async fn ask_together(
        &self,
        channel: &mut Channel,
        questions: &[&Question],
        timeout: Duration,
    ) -> AskResult<Vec<Answer>> {
        let Some(batch) = questions
            .iter()
            .map(|question| body::request(question))
            .collect()
        else {
            return Err(RunError::bug(
                "only a tree with mutants is asked in batches",
            ));
        };
        let batch = Value::object([("batch", batch)]);
        let reply =
            request::send(channel, "ask", batch, timeout, &mut ForeignText::default()).await?;
        Ok(reply.and_then(|reply| answers_in(reply, questions).map_err(NoAnswer::Invalid)))
    }
}

/// Reads the reply to a batch, which is a list with one answer for each question.
fn answers_in(reply: Value, questions: &[&Question]) -> Result<Vec<Answer>, Malformed> {
    let Value::List(bodies) = reply else {
        return Err(Malformed::Envelope);
    };
    if bodies.len() != questions.len() {
        return Err(Malformed::Envelope);
    }
    bodies
        .into_iter()
        .zip(questions)
        .map(|(reply, question)| body::answer(reply, &question.input))
        .collect()
}
