//! The driver for `runtime: command`, which starts a program for each case.
//!
//! The container's first process is a shell that prepares each case and tidies up after it. That
//! shell does not start the command: the engine does, so that the exit code is the engine's report.
//!
//! | file | its job |
//! |---|---|
//! | `case.rs` | the steps of one case, from writing its files to tidying up |
//! | `process.rs` | has the engine run one process, and collects its output and exit code |
//! | `program.rs` | finds the files that a command names, and checks that it can start |
//! | `shell.rs` | gives commands to the container's shell |

mod case;
mod process;
mod program;
mod shell;

use async_trait::async_trait;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Input, Question, Target};
use holdout_protocol::setting::Setting;
use holdout_protocol::text::ForeignText;

use super::driver::{AskResult, Driver, Module};
use crate::channel::Channel;
use crate::engine::PodProfile;
use crate::workspace::Workspace;

pub(super) struct CommandDriver;

#[async_trait]
impl Driver for CommandDriver {
    fn pod<'a>(&self, workspace: &'a Workspace, _keeps_output: bool) -> PodProfile<'a> {
        PodProfile::of_one(workspace.profile_for_cases(vec!["sh".to_owned()]))
    }

    fn injected_code(&self, _setting: &Setting) -> Vec<String> {
        vec![process::WRAPPER.to_owned()]
    }

    async fn wait_until_ready(
        &self,
        channel: &mut Channel,
        _keeps_output: bool,
    ) -> Result<(), RunError> {
        let has_tools = "command -v rm && command -v mkdir && command -v cat";
        channel.greet(|id| shell::request(id, has_tools)).await
    }

    async fn probe(
        &self,
        channel: &mut Channel,
        module: &Module,
        log: &mut ForeignText,
    ) -> Result<Vec<Target>, RunError> {
        let Some(Target::Command(words)) = module.targets.first() else {
            return Err(RunError::bug("a call was sent to a command"));
        };
        if program::can_start(channel, &words[0], log).await? {
            Ok(Vec::new())
        } else {
            Ok(module.targets.clone())
        }
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult {
        let (Target::Command(words), Input::Command(input)) = (&*question.target, &question.input)
        else {
            return Err(RunError::bug("a call was sent to a command"));
        };
        let answer = case::run(channel, words, input, question.timeout, output).await?;
        if answer.is_err() {
            channel.mark_spent();
        }
        if !channel.is_spent() {
            let is_tidy = case::tidy_up(channel).await?;
            if !is_tidy {
                channel.mark_spent();
            }
        }
        Ok(answer)
    }
}
