//! Runs the trusted code twice, to find the cases that are wrong or unstable. Only the other cases
//! can tell anything about a control or a mutant.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::inspect;
use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Question;

use super::sandbox::hidden_question;
use super::settings::Settings;
use crate::run::{PreparedTree, Session, WorkerPool, WorkerQueue};

#[derive(Default)]
pub(super) struct Baseline {
    /// The cases that passed both times, in the plan's order.
    pub(super) sound: Vec<SoundCase>,
    /// One answer for each digest in `sound`.
    pub(super) answers: HashMap<Digest, Answer>,
    /// The cases that failed twice in the same way.
    pub(super) wrong: Vec<CaseId>,
    /// The cases that failed once, or twice in different ways.
    pub(super) unstable: Vec<CaseId>,
}

pub(super) struct SoundCase {
    pub(super) id: CaseId,
    /// The digest of the trusted code's first answer.
    pub(super) answer: Digest,
}

/// How one run of one case ended.
enum Attempt {
    Passed(Digest, Box<Answer>),
    /// It holds the digest of the wrong answer, if there was an answer.
    Failed(Option<Digest>),
}

impl Baseline {
    /// Asks `trusted` each of the cases `ids` twice, and sorts them by how that went.
    pub(super) async fn measure(
        session: &Session<'_>,
        trusted: &PreparedTree,
        case_set: &CaseSet,
        ids: &[CaseId],
        settings: &Settings,
    ) -> Result<Self, RunError> {
        let mut questions: Vec<_> = ids
            .iter()
            .map(|&id| hidden_question(case_set, id))
            .collect();
        let pool = Arc::new(loaded_pool(session, trusted, &questions).await?);

        let finished = AtomicUsize::new(0);
        let assess = |id: CaseId, observation: Observation| {
            let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
            (settings.progress)("running the trusted code twice", done, 2 * ids.len());
            Ok(Attempt::of(case_set, id, observation))
        };
        let forwards = WorkerQueue::new(&pool, None)
            .ask_all(&questions, |index, observation| {
                assess(ids[index], observation)
            })
            .await?;
        // The second round runs backwards, to expose a case that depends on the one before it.
        questions.reverse();
        let backwards = WorkerQueue::new(&pool, None)
            .ask_all(&questions, |from_end, observation| {
                assess(ids[ids.len() - 1 - from_end], observation)
            })
            .await?;

        let mut baseline = Self::default();
        let attempts = forwards.into_iter().zip(backwards.into_iter().rev());
        for (&id, (first, second)) in ids.iter().zip(attempts) {
            baseline.add(id, first, second);
        }
        Ok(baseline)
    }

    fn add(&mut self, id: CaseId, first: Attempt, second: Attempt) {
        match (first, second) {
            (Attempt::Passed(digest, answer), Attempt::Passed(..)) => {
                self.sound.push(SoundCase { id, answer: digest });
                self.answers.insert(digest, *answer);
            }
            (Attempt::Failed(first), Attempt::Failed(second)) if first == second => {
                self.wrong.push(id);
            }
            _ => self.unstable.push(id),
        }
    }
}

impl Attempt {
    fn of(case_set: &CaseSet, id: CaseId, observation: Observation) -> Self {
        let case = case_set.case(id);
        let plan = case_set.plan();
        let Ok(answer) = inspect::answer_unless_calls_failed(case, plan, observation) else {
            return Self::Failed(None);
        };
        let digest = digest(&answer);
        if inspect::passes(case, plan.setting.runtime, answer.clone()) {
            Self::Passed(digest, Box::new(answer))
        } else {
            Self::Failed(Some(digest))
        }
    }
}

/// Makes a worker pool for the questions, and fails if any code that they call does not load.
async fn loaded_pool(
    session: &Session<'_>,
    trusted: &PreparedTree,
    questions: &[Question],
) -> Result<WorkerPool, RunError> {
    let setting = &session.plan().setting;
    let targets: Vec<_> = questions
        .iter()
        .map(|question| (&*question.target, question.timeout))
        .collect();
    let mut pool = WorkerPool::new(session, trusted, setting.isolation, targets);
    if !setting.runtime.capabilities().is_one_shot {
        pool.probe(None).await?;
    }
    if pool.failures.is_empty() {
        return Ok(pool);
    }
    for log in pool.failures {
        session.emit(Event::Log(log));
    }
    Err(RunError::new(
        Reason::LoadFailed,
        "Code that the plan calls is missing from the trusted checkout, or does not load.",
        "Fix the error shown here.",
    ))
}

/// Gives a digest that equal answers share. Errors of one class count as equal.
fn digest(answer: &Answer) -> Digest {
    match answer {
        Answer::Call { reply, args_after } => {
            Digest::of_parts([reply].into_iter().chain(args_after).map(reply_text))
        }
        Answer::Entries(answers) => Digest::of_parts(answers.iter().map(|answer| digest(answer).0)),
        Answer::Scenario(_) | Answer::Readings(_) => {
            let trips = answer.transcripts().iter().flat_map(|it| &it.trips);
            let responses = trips.flat_map(|trip| &trip.response);
            Digest::of_parts(
                responses.map(|it| [&it.status.to_be_bytes()[..], &it.message.body].concat()),
            )
        }
        Answer::Dropped(_) => Digest::of(b""),
        Answer::Steps(replies) => {
            Digest::of_parts(replies.iter().map(|reply| reply_text(reply) + "\n"))
        }
        Answer::Command(result) => {
            let parts = (result.exit, &result.stdout, &result.stderr, &result.files);
            Digest::of(format!("{parts:?}").as_bytes())
        }
    }
}

fn reply_text(reply: &Reply) -> String {
    match reply {
        Reply::Returned(value) => value.to_json(),
        Reply::Threw(thrown) | Reply::NotCalled(thrown) => {
            format!("throw {:?}", thrown.types.first())
        }
        Reply::Unwritable(_) => "unwritable".to_owned(),
    }
}
