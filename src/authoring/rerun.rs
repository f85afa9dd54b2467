//! Runs one case again on a checkout, so that the plan's owner can see why it fails.

use std::sync::Arc;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::report::{FailureView, Owner};
use holdout_protocol::error::RunError;

use crate::run::{Session, WorkerPool};

/// Runs the case `id` and gives the owner's view of its failure, or `None` if it passes.
pub(crate) async fn one(
    session: &Session<'_>,
    case_set: Arc<CaseSet>,
    id: CaseId,
    owner: Owner,
) -> Result<Option<FailureView>, RunError> {
    let prepared = session
        .prepare_proved(&session.tree)
        .await?
        .map_err(|log| session.build_failed(log))?;
    let question = &case_set.case(id).question;
    let pool = WorkerPool::new(
        session,
        &prepared,
        case_set.plan().setting.isolation,
        [(&*question.target, question.timeout)],
    );
    for log in &pool.failures {
        session.emit(Event::Log(log.clone()));
    }
    let mut worker = None;
    let observation = pool.ask(&mut worker, question).await?;
    Ok(owner.failure(&case_set, id, observation))
}
