//! Asks trusted code everything twice, in other containers and in another order.

use std::sync::Arc;

use holdout_core::evidence::{Event, Log};
use holdout_protocol::answer::{Answer, NoAnswer, Observation};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Question, Visibility};

use crate::run::{Session, WorkerPool, WorkerQueue};

pub(super) type RepeatedAnswer = Result<Answer, NoAnswer>;

pub(super) struct Asked {
    /// For each question.
    pub(super) outcomes: Vec<[RepeatedAnswer; 2]>,
    pub(super) load_errors: Vec<Log>,
}

/// With `must_load`, code that is missing or does not load is an error. Otherwise its questions have no answer.
/// `keep` gets each question's place.
pub(super) async fn ask(
    session: &Session<'_>,
    questions: Vec<Question>,
    must_load: bool,
    keep: impl Fn(usize, Observation) -> RepeatedAnswer + Sync,
) -> Result<Asked, RunError> {
    let prepared = session
        .prepare_proved(&session.tree)
        .await?
        .map_err(|log| session.build_failed(log))?;
    // Nothing that these containers print is shown, so public cases may share them.
    let mut questions: Vec<_> = questions
        .into_iter()
        .map(|question| Question {
            visibility: Visibility::Hidden,
            ..question
        })
        .collect();
    let wanted: Vec<_> = questions
        .iter()
        .map(|question| (&*question.target, question.timeout))
        .collect();
    let is_one_shot = session.plan().setting.runtime.capabilities().is_one_shot;
    let isolation = session.plan().setting.isolation;
    let mut pool = WorkerPool::new(
        session,
        &prepared,
        if is_one_shot {
            isolation
        } else {
            isolation.warm()
        },
        wanted,
    );
    let spare = if is_one_shot {
        None
    } else {
        pool.probe(None).await?
    };
    pool.failures
        .iter()
        .for_each(|log| session.emit(Event::Log(log.clone())));
    if must_load && !pool.failures.is_empty() {
        return Err(RunError::new(
            Reason::LoadFailed,
            "Code that the plan calls is missing or does not load.",
            "Fix the error shown here.",
        ));
    }
    session.emit(Event::Stage("running each case twice"));
    let pool = Arc::new(pool);
    let first = WorkerQueue::new(&pool, spare)
        .ask_all(&questions, |at, seen| Ok(keep(at, seen)))
        .await?;
    questions.reverse();
    let second = WorkerQueue::new(&pool, None)
        .ask_all(&questions, |at, seen| {
            Ok(keep(questions.len() - 1 - at, seen))
        })
        .await?;
    let outcomes = first
        .into_iter()
        .zip(second.into_iter().rev())
        .map(Into::into)
        .collect();
    Ok(Asked {
        outcomes,
        load_errors: pool.failures.clone(),
    })
}
