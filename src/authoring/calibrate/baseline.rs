//! Runs the trusted code twice, to find the cases that are wrong or unstable.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::verdict;
use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};

use super::{Settings, question};
use crate::run::{PreparedTree, Session, WorkerPool, WorkerQueue};

#[derive(Default)]
pub(super) struct Baseline {
    /// The cases that passed both times, with the digest of their first answer.
    pub(super) sound: Vec<(CaseId, Digest)>,
    /// One answer for each of those digests.
    pub(super) answers: std::collections::HashMap<Digest, Answer>,
    pub(super) wrong: Vec<CaseId>,
    pub(super) unstable: Vec<CaseId>,
}

impl Baseline {
    pub(super) async fn measure(
        session: &Session<'_>,
        trusted: &PreparedTree,
        case_set: &CaseSet,
        ids: &[CaseId],
        settings: &Settings,
    ) -> Result<Self, RunError> {
        let setting = &session.plan().setting;
        let mut questions: Vec<_> = ids.iter().map(|&id| question(case_set, id)).collect();
        let wanted: Vec<_> = questions
            .iter()
            .map(|question| (&*question.target, question.timeout))
            .collect();
        let mut pool = WorkerPool::new(session, trusted, setting.isolation, wanted);
        if !setting.runtime.capabilities().is_one_shot {
            pool.probe(None).await?;
        }
        if !pool.failures.is_empty() {
            pool.failures
                .into_iter()
                .for_each(|log| session.emit(Event::Log(log)));
            let cause =
                "Code that the plan calls is missing from the trusted checkout, or does not load.";
            return Err(RunError::new(
                Reason::LoadFailed,
                cause,
                "Fix the error shown here.",
            ));
        }

        let (pool, done) = (Arc::new(pool), AtomicUsize::new(0));
        let judged = |id: CaseId, observation: Observation| {
            (settings.progress)(
                "running the trusted code twice",
                done.fetch_add(1, Ordering::Relaxed) + 1,
                2 * ids.len(),
            );
            let answer =
                verdict::answer_if_well_called(case_set.case(id), case_set.plan(), observation)
                    .ok();
            let digest = answer.as_ref().map(digest);
            Ok((
                digest,
                answer.filter(|answer| {
                    verdict::passes(case_set.case(id), setting.runtime, answer.clone())
                }),
            ))
        };
        let first = WorkerQueue::new(&pool, None)
            .ask_all(&questions, |at, seen| judged(ids[at], seen))
            .await?;
        // In another order, so that a case which leans on the one before it shows.
        questions.reverse();
        let second = WorkerQueue::new(&pool, None)
            .ask_all(&questions, |at, seen| judged(ids[ids.len() - 1 - at], seen))
            .await?;

        let mut baseline = Self::default();
        for ((&id, first), second) in ids.iter().zip(first).zip(second.into_iter().rev()) {
            match (first, second) {
                ((Some(digest), Some(answer)), (_, Some(_))) => {
                    baseline.sound.push((id, digest));
                    baseline.answers.insert(digest, answer);
                }
                ((first, None), (second, None)) if first == second => baseline.wrong.push(id),
                _ => baseline.unstable.push(id),
            }
        }
        Ok(baseline)
    }
}

/// Errors of one class are one answer.
fn digest(answer: &Answer) -> Digest {
    let of = |reply: &Reply| match reply {
        Reply::Returned(value) => value.to_json(),
        Reply::Threw(thrown) | Reply::NotCalled(thrown) => {
            format!("throw {:?}", thrown.types.first())
        }
        Reply::Unwritable(_) => "unwritable".to_owned(),
    };
    match answer {
        Answer::Call { reply, args_after } => {
            Digest::of_parts([reply].into_iter().chain(args_after).map(of))
        }
        Answer::Entries(answers) => Digest::of_parts(answers.iter().map(|answer| digest(answer).0)),
        Answer::Dropped(_) => Digest::of(b""),
        Answer::Steps(replies) => Digest::of_parts(replies.iter().map(|reply| of(reply) + "\n")),
        Answer::Command(result) => Digest::of(
            format!(
                "{:?}",
                (result.exit, &result.stdout, &result.stderr, &result.files)
            )
            .as_bytes(),
        ),
    }
}
