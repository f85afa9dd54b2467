//! Puts inputs to a group's references, and works out which outcomes are accepted for each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use holdout_core::cases::{CaseId, ReferenceAnswers};
use holdout_core::plan::{Origin, Plan, Reference};
use holdout_core::verdict;
use holdout_protocol::answer::{Answer, NoAnswer, Observation, Reply};
use holdout_protocol::error::RunError;
use holdout_protocol::question::Question;
use holdout_protocol::text::ForeignText;

use super::prepared::{PreparedReferences, Source, sources};
use crate::run::cases::{WorkerPool, WorkerQueue};

/// The containers of all references, for cases of one exposure. Every group uses the same ones.
pub(crate) struct ReferenceSet {
    members: BTreeMap<Source, Member>,
    /// For each group, the first case whose result could not be written, with the container's words for why.
    unwritable: Mutex<BTreeMap<usize, (CaseId, ForeignText)>>,
}

/// One reference, with two sets of containers so that it can be asked twice.
struct Member {
    pool: Arc<WorkerPool>,
    first: WorkerQueue,
    second: WorkerQueue,
}

/// Why a reference has no usable outcome for an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unusable {
    Threw,
    Unstable,
    Slow,
    Unwritable,
    NoAnswer,
}

/// An input with the outcomes that are accepted for it.
pub(crate) struct Answered {
    pub(crate) reference_answers: ReferenceAnswers,
    /// Why one of several references has no outcome among them, if one has none.
    pub(crate) gap: Option<Unusable>,
}

/// What each reference that has the target made of one input, by its place in the plan's list.
type Outcomes = BTreeMap<usize, Result<Answer, Unusable>>;

impl ReferenceSet {
    /// Containers start only once there is a question for them.
    pub(crate) fn new(references: &PreparedReferences) -> Self {
        let members = references.all().map(|(source, loaded)| {
            let member = Member {
                pool: Arc::clone(&loaded.pool),
                first: WorkerQueue::new(&loaded.pool, loaded.take_spare()),
                second: WorkerQueue::new(&loaded.pool, None),
            };
            (source.clone(), member)
        });
        Self {
            members: members.collect(),
            unwritable: Mutex::default(),
        }
    }

    /// Why a result of this group could not be written, in a container's words.
    pub(crate) fn why_unwritable(&self, group: usize) -> Option<ForeignText> {
        self.unwritable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&group)
            .map(|(_, why)| why.clone())
    }

    /// The answer, if an expectation can be made of it.
    fn usable_answer(
        &self,
        plan: &Plan,
        input: &ReferenceAnswers,
        observation: Observation,
    ) -> Result<Answer, Unusable> {
        let answer = answer_in(observation)?;
        if expecting(input, &answer).case(plan).is_some() {
            return Ok(answer);
        }
        let why = answer
            .replies()
            .into_iter()
            .find_map(Reply::why_not_whole)
            .ok_or(Unusable::NoAnswer)?;
        let mut unwritable = self
            .unwritable
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if unwritable
            .get(&input.id.group)
            .is_none_or(|(first, _)| input.id < *first)
        {
            unwritable.insert(input.id.group, (input.id, why));
        }
        Err(Unusable::Unwritable)
    }

    /// Fills in the outcomes that a reference gives twice alike, in other containers and in the reverse order.
    pub(crate) async fn answer(
        &self,
        plan: &Plan,
        reference: &Reference,
        batch: Vec<ReferenceAnswers>,
    ) -> Result<Vec<Result<Answered, Unusable>>, RunError> {
        let members: Option<Vec<_>> = sources(reference)
            .map(|source| self.members.get(&source))
            .collect();
        let members =
            members.ok_or_else(|| RunError::bug("a reference was asked before it was copied"))?;
        let base = reference
            .origins
            .iter()
            .position(|origin| *origin == Origin::Base);
        let questions: Vec<_> = batch
            .iter()
            .map(|input| question(plan, reference, input))
            .collect();
        let pick = |positions: &[usize]| {
            positions
                .iter()
                .map(|&at| questions[at].clone())
                .collect::<Vec<_>>()
        };
        let mut outcomes = vec![Outcomes::new(); batch.len()];

        for (place, member) in members.iter().enumerate() {
            let positions: Vec<_> = (0..batch.len())
                .filter(|&at| member.pool.has(&questions[at].target))
                .collect();
            let usable = |asked: usize, observation| {
                Ok(self.usable_answer(plan, &batch[positions[asked]], observation))
            };
            let answers = member.first.ask_all(&pick(&positions), usable).await?;
            for (&at, answer) in positions.iter().zip(answers) {
                outcomes[at].insert(place, answer);
            }
        }

        outcomes
            .iter_mut()
            .for_each(|outcomes| reject_unchecked_steps(outcomes, base));

        for (place, member) in members.iter().enumerate() {
            let is_worth_asking = |&at: &usize| {
                matches!(outcomes[at].get(&place), Some(Ok(_)))
                    && reason_to_drop(plan, &batch[at], &outcomes[at], base).is_none()
            };
            let positions: Vec<_> = (0..batch.len()).rev().filter(is_worth_asking).collect();
            let compare = |asked: usize, observation| {
                let at = positions[asked];
                Ok(check_repeats(
                    plan,
                    &batch[at],
                    &outcomes[at][&place],
                    observation,
                ))
            };
            let repeats = member.second.ask_all(&pick(&positions), compare).await?;
            for (&at, repeated) in positions.iter().zip(repeats) {
                if let Err(flaw) = repeated {
                    outcomes[at].insert(place, Err(flaw));
                }
            }
        }
        Ok(batch
            .into_iter()
            .zip(outcomes)
            .map(|(input, outcomes)| combine(plan, input, outcomes, base))
            .collect())
    }
}

impl Unusable {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Threw => "threw or exited with an error",
            Self::Unstable => "disagreed with itself",
            Self::Slow => "was too slow",
            Self::Unwritable => "gave a result that cannot be written whole",
            Self::NoAnswer => "crashed or could not be called",
        }
    }
}

/// A step whose result cannot be written accepts any result. An approved commit must not make a step so.
fn reject_unchecked_steps(outcomes: &mut Outcomes, base: Option<usize>) {
    let steps_where = |answer: &Answer, is_written: bool| -> BTreeSet<usize> {
        let each = if let Answer::Entries(answers) = answer {
            &answers[..]
        } else {
            std::slice::from_ref(answer)
        };
        let replies = each
            .iter()
            .flat_map(|answer| answer.replies().into_iter().enumerate());
        replies
            .filter(|(_, reply)| matches!(reply, Reply::Unwritable(_)) != is_written)
            .map(|(step, _)| step)
            .collect()
    };
    let written: BTreeSet<_> = outcomes
        .values()
        .flatten()
        .flat_map(|answer| steps_where(answer, true))
        .collect();
    for (_, outcome) in outcomes
        .iter_mut()
        .filter(|(place, _)| Some(**place) != base)
    {
        if outcome
            .as_ref()
            .is_ok_and(|answer| !steps_where(answer, false).is_disjoint(&written))
        {
            *outcome = Err(Unusable::Unwritable);
        }
    }
}

/// Why an input cannot be a case, if it cannot.
///
/// An approved commit cannot make an input vanish, since any answer would then pass there. Only the base can: code
/// that has not changed would fail on an input that the base cannot answer.
fn reason_to_drop(
    plan: &Plan,
    input: &ReferenceAnswers,
    outcomes: &Outcomes,
    base: Option<usize>,
) -> Option<Unusable> {
    if let Some(Err(flaw)) = base.and_then(|base| outcomes.get(&base)) {
        return Some(*flaw);
    }
    let answers: Vec<_> = outcomes.values().flatten().collect();
    if answers.is_empty() {
        return Some(first_flaw(outcomes).unwrap_or(Unusable::NoAnswer));
    }
    let generate = plan.groups[input.id.group].generate.as_ref();
    let skips_errors =
        input.draft.is_some() && generate.is_some_and(|generate| !generate.compares_errors);
    (skips_errors && answers.iter().all(|answer| answer.is_error())).then_some(Unusable::Threw)
}

fn combine(
    plan: &Plan,
    mut input: ReferenceAnswers,
    outcomes: Outcomes,
    base: Option<usize>,
) -> Result<Answered, Unusable> {
    if let Some(flaw) = reason_to_drop(plan, &input, &outcomes, base) {
        return Err(flaw);
    }
    let gap = first_flaw(&outcomes);
    for answer in outcomes.into_values().flatten() {
        if !accepts(plan, &input, &answer) {
            input.answers.push(answer);
        }
    }
    Ok(Answered {
        reference_answers: input,
        gap,
    })
}

fn first_flaw(outcomes: &Outcomes) -> Option<Unusable> {
    outcomes
        .values()
        .filter_map(|outcome| outcome.as_ref().err().copied())
        .min()
}

/// A generated case leaves the candidate four times as long as the reference needs.
fn question(plan: &Plan, reference: &Reference, input: &ReferenceAnswers) -> Question {
    let question = input.question(plan);
    let timeout = question.timeout / if input.draft.is_some() { 4 } else { 1 };
    Question {
        target: reference.target(&question.target),
        timeout,
        ..question
    }
}

fn answer_in(observation: Observation) -> Result<Answer, Unusable> {
    observation.result.map_err(|no_answer| {
        if no_answer == NoAnswer::TimedOut {
            Unusable::Slow
        } else {
            Unusable::NoAnswer
        }
    })
}

fn check_repeats(
    plan: &Plan,
    input: &ReferenceAnswers,
    first: &Result<Answer, Unusable>,
    again: Observation,
) -> Result<(), Unusable> {
    let first = first.as_ref().map_err(|flaw| *flaw)?;
    let again = answer_in(again)?;
    if accepts(plan, &expecting(input, first), &again) {
        Ok(())
    } else {
        Err(Unusable::Unstable)
    }
}

/// The case that one answer alone would make.
fn expecting(input: &ReferenceAnswers, answer: &Answer) -> ReferenceAnswers {
    ReferenceAnswers {
        answers: vec![answer.clone()],
        ..ReferenceAnswers::unanswered(input.id, input.draft.clone())
    }
}

fn accepts(plan: &Plan, reference_answers: &ReferenceAnswers, answer: &Answer) -> bool {
    reference_answers
        .case(plan)
        .is_some_and(|case| verdict::passes(&case, plan.setting.runtime, answer.clone()))
}
