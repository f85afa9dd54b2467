//! Runs one case on a checkout, for the plan's owner.

use std::sync::Arc;

use crate::cases::{Book, CaseId};
use crate::evidence::Event;
use crate::fault::Fault;
use crate::oracle::{Desk, Session};
use crate::report::{FailureView, Owner};

/// `None` where it passes.
pub(crate) async fn one(
    session: &Session<'_>,
    book: Arc<Book>,
    id: CaseId,
    owner: Owner,
) -> Result<Option<FailureView>, Fault> {
    let staged = session.stage_proved(&session.tree).await?.map_err(|log| session.build_failed(log))?;
    let question = &book.case(id).question;
    let desk = Desk::new(session, &staged, book.plan().setting.isolation, [(&*question.target, question.timeout)]);
    desk.failures.iter().for_each(|log| session.emit(Event::Log(log.clone())));
    Ok(owner.failure(&book, id, desk.ask(&mut None, question).await?))
}
