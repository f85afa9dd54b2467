//! What the baseline and the mutants both need in order to run code.

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Question, Visibility};
use holdout_sandbox::snapshot::Tree;

use crate::run::{PreparedTree, Session};

/// Copies `tree` into the sandbox and builds it. If the build fails, its log is shown, and the
/// error has this `cause` and `advice`.
pub(super) async fn prepare(
    session: &Session<'_>,
    tree: &Tree,
    cause: &str,
    advice: &str,
) -> Result<PreparedTree, RunError> {
    match session.prepare_proved(tree).await? {
        Ok(prepared) => Ok(prepared),
        Err(log) => {
            session.emit(Event::Log(log));
            Err(RunError::new(Reason::BuildFailed, cause, advice))
        }
    }
}

/// Gives a case's question, marked as hidden. Nothing that a calibration's containers print is
/// shown, so public cases may share them with hidden ones.
pub(super) fn hidden_question(case_set: &CaseSet, id: CaseId) -> Question {
    Question {
        visibility: Visibility::Hidden,
        ..case_set.case(id).question.clone()
    }
}
