//! Asks a checkout's code every question twice, so that an unstable answer never becomes an
//! expectation. The second round runs in other containers and in the reverse order.

use std::sync::Arc;

use holdout_core::evidence::{Event, Log};
use holdout_protocol::answer::{Answer, NoAnswer, Observation};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Question, Visibility};

use crate::run::{Session, WorkerPool, WorkerQueue};

/// The results of one question in the first round and in the second.
pub(super) type AnswerPair = [Result<Answer, NoAnswer>; 2];

/// What to do about code that is missing or does not load.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnLoadFailure {
    /// Stop with an error.
    Fail,
    /// Go on, and give no answer to the questions for that code.
    Continue,
}

pub(super) struct Asked {
    /// One pair for each question, in the order of the questions.
    pub(super) answers: Vec<AnswerPair>,
    pub(super) load_errors: Vec<Log>,
}

/// Builds the session's tree and asks it each question twice.
///
/// `answer_of` gets the index of a question and what was observed of it, and picks out the answer.
pub(super) async fn ask(
    session: &Session<'_>,
    mut questions: Vec<Question>,
    on_load_failure: OnLoadFailure,
    answer_of: impl Fn(usize, Observation) -> Result<Answer, NoAnswer> + Sync,
) -> Result<Asked, RunError> {
    let prepared = session
        .prepare_proved(&session.tree)
        .await?
        .map_err(|log| session.build_failed(log))?;
    // Nothing that these containers print is shown, so public cases may share them.
    for question in &mut questions {
        question.visibility = Visibility::Hidden;
    }
    let targets: Vec<_> = questions
        .iter()
        .map(|question| (&*question.target, question.timeout))
        .collect();
    let setting = &session.plan().setting;
    let is_one_shot = setting.runtime.capabilities().is_one_shot;
    let isolation = if is_one_shot {
        setting.isolation
    } else {
        setting.isolation.reusing_containers()
    };
    let mut pool = WorkerPool::new(session, &prepared, isolation, targets);
    let spare_worker = if is_one_shot {
        None
    } else {
        pool.probe(None).await?
    };
    for log in &pool.failures {
        session.emit(Event::Log(log.clone()));
    }
    if on_load_failure == OnLoadFailure::Fail && !pool.failures.is_empty() {
        return Err(RunError::new(
            Reason::LoadFailed,
            "Code that the plan calls is missing or does not load.",
            "Fix the error shown here.",
        ));
    }

    session.emit(Event::Stage("running each case twice"));
    let pool = Arc::new(pool);
    let forwards = WorkerQueue::new(&pool, spare_worker)
        .ask_all(&questions, |index, observation| {
            Ok(answer_of(index, observation))
        })
        .await?;
    questions.reverse();
    let backwards = WorkerQueue::new(&pool, None)
        .ask_all(&questions, |from_end, observation| {
            Ok(answer_of(questions.len() - 1 - from_end, observation))
        })
        .await?;
    let answers = forwards
        .into_iter()
        .zip(backwards.into_iter().rev())
        .map(|(first, second)| [first, second])
        .collect();
    Ok(Asked {
        answers,
        load_errors: pool.failures.clone(),
    })
}
