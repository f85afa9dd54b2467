//! The trait that every driver implements.

use std::time::Duration;

use async_trait::async_trait;
use holdout_protocol::answer::{Answer, NoAnswer};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Question, Target};
use holdout_protocol::setting::Setting;
use holdout_protocol::text::ForeignText;

use crate::channel::Channel;
use crate::engine::PodProfile;
use crate::workspace::Workspace;

/// How a question ended. The outer error is the engine's failure, and stops the run. The inner one
/// is the code's failure to answer, and costs only that case.
pub(crate) type AskResult<T = Answer> = Result<Result<T, NoAnswer>, RunError>;

/// Targets that are loaded together: the exports of one module, or the commands of one program.
pub struct Module {
    pub targets: Vec<Target>,
    /// How long loading may take.
    pub timeout: Duration,
}

/// One way of putting questions to code.
///
/// A driver only carries a question in and an answer out. It never sees an expectation, and the
/// [`Worker`](crate::worker::Worker) above it decides which questions a pod may get.
#[async_trait]
pub(crate) trait Driver: Sync {
    /// Describes the containers to start. Unless `keeps_output`, what the code prints need not
    /// leave them.
    fn pod<'a>(&self, workspace: &'a Workspace, keeps_output: bool) -> PodProfile<'a>;

    /// Gives all the code that this driver puts into containers. An evidence record states its
    /// digest.
    fn injected_code(&self, setting: &Setting) -> Vec<String>;

    /// Waits until a new pod answers, so that no case's time goes to starting it.
    async fn wait_until_ready(
        &self,
        _channel: &mut Channel,
        _keeps_output: bool,
    ) -> Result<(), RunError> {
        Ok(())
    }

    /// Tries the module in a pod that has had no case. Gives the targets that cannot be asked, and
    /// says why in `log`.
    async fn probe(
        &self,
        _channel: &mut Channel,
        _module: &Module,
        _log: &mut ForeignText,
    ) -> Result<Vec<Target>, RunError> {
        Ok(Vec::new())
    }

    /// Loads the module, so that no case's time goes to that. Gives whether the pod is ready for
    /// the module's cases.
    async fn load(
        &self,
        _channel: &mut Channel,
        _module: &Module,
        _log: &mut ForeignText,
    ) -> Result<bool, RunError> {
        Ok(true)
    }

    /// Ends the process that has a module loaded, if there is one.
    async fn unload(&self, _channel: &mut Channel) -> Result<(), RunError> {
        Ok(())
    }

    /// Sends one question, and appends what the code prints to `output`.
    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult;

    /// Sends several questions to one process. Only a runtime that can switch mutants needs this.
    async fn ask_together(
        &self,
        _channel: &mut Channel,
        _questions: &[&Question],
        _timeout: Duration,
    ) -> AskResult<Vec<Answer>> {
        Err(RunError::bug(
            "only a tree with mutants is asked in batches",
        ))
    }
}
