//! Runs one case on a checkout, for the plan's owner.

use std::sync::Arc;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::report::{FailureView, Owner};
use holdout_protocol::error::RunError;

use crate::run::{Session, WorkerPool};

/// `None` where it passes.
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
    pool.failures
        .iter()
        .for_each(|log| session.emit(Event::Log(log.clone())));
    Ok(owner.failure(&case_set, id, pool.ask(&mut None, question).await?))
}
