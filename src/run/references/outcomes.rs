//! Works out, from what a group's references made of one input, which answers its case accepts.

use std::collections::{BTreeMap, BTreeSet};

use holdout_core::cases::ReferenceAnswers;
use holdout_core::inspect;
use holdout_core::inspect::OddNoise;
use holdout_core::inspect::scenarios::{Difference, difference};
use holdout_core::plan::Plan;
use holdout_protocol::answer::{Answer, NoAnswer, Observation, Reply};

/// Why a reference has no usable outcome for an input. Of several reasons, the first is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unusable {
    Threw,
    /// It gave another answer when it was asked again.
    Unstable,
    Slow,
    Unwritable,
    /// A service could not go on with a scenario.
    Stopped,
    /// A service answered a written scenario with a status of 500 or more.
    ServerError,
    NoAnswer,
}

/// An input with the answers that are accepted for it.
pub(crate) struct Answered {
    pub(crate) reference_answers: ReferenceAnswers,
    /// Why one of several references has no answer among them, if one has none.
    pub(super) gap: Option<Unusable>,
    /// Whether only the approved code gives one of the answers.
    pub(super) rests_on_approval: bool,
}

/// What the references that have the target made of one input.
#[derive(Clone)]
pub(super) struct Outcomes {
    /// Each reference's outcome, by its place in the plan's list of origins.
    by_place: BTreeMap<usize, Result<Answer, Unusable>>,
    /// The place of the base, if it is one of the references.
    base_place: Option<usize>,
    /// The place of the approved code, which is after all of the plan's references.
    approved_place: usize,
}

impl Unusable {
    /// Gives the words that complete "The reference ...".
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Threw => "threw or exited with an error",
            Self::Unstable => "disagreed with itself",
            Self::Slow => "was too slow",
            Self::Unwritable => "gave a result that cannot be written whole",
            Self::Stopped => "had no value to capture, or made a call that no stub answers,",
            Self::ServerError => "answered with a server error",
            Self::NoAnswer => "crashed or could not be called",
        }
    }
}

impl Outcomes {
    pub(super) fn new(base_place: Option<usize>, approved_place: usize) -> Self {
        Self {
            by_place: BTreeMap::new(),
            base_place,
            approved_place,
        }
    }

    pub(super) fn set(&mut self, place: usize, outcome: Result<Answer, Unusable>) {
        self.by_place.insert(place, outcome);
    }

    /// Gives the answer of the reference at this place, if it has a usable one.
    pub(super) fn answer_of(&self, place: usize) -> Option<&Answer> {
        self.by_place.get(&place)?.as_ref().ok()
    }

    /// Rejects an answer that has an unwritable step where another answer has a written one, unless
    /// it is the base's.
    ///
    /// A step whose result cannot be written accepts any result, and an approved commit must not be
    /// able to switch a step's check off in that way.
    pub(super) fn reject_unchecked_steps(&mut self) {
        let written_steps: BTreeSet<_> = self
            .answers()
            .flat_map(|answer| steps_where(answer, |reply| !is_unwritable(reply)))
            .collect();
        for (&place, outcome) in &mut self.by_place {
            if Some(place) != self.base_place
                && let Ok(answer) = outcome
                && !steps_where(answer, is_unwritable).is_disjoint(&written_steps)
            {
                *outcome = Err(Unusable::Unwritable);
            }
        }
    }

    /// Rejects a service's answer that has noise which another answer lacks, unless it is the base's
    /// or that noise is an ID, a time or a token. It would switch the check of a value, or of
    /// an order, off too.
    fn reject_odd_noise(&mut self, plan: &Plan, input: &ReferenceAnswers) {
        if self.answers().count() < 2 {
            return;
        }
        let noise = |answer: &Answer| OddNoise::of(plan, input, answer);
        let of_first = self.base_place.and_then(|it| self.answer_of(it));
        let allowed = of_first
            .or(self.answers().next())
            .map(noise)
            .unwrap_or_default();
        for outcome in self.by_place.values_mut() {
            if outcome
                .as_ref()
                .is_ok_and(|it| !noise(it).is_within(&allowed))
            {
                *outcome = Err(Unusable::Unstable);
            }
        }
    }

    /// Tells why the input cannot be a case, if it cannot.
    ///
    /// An approved commit cannot make an input vanish, because any answer would then pass there.
    /// Only the base can: unchanged code would fail on an input that the base cannot answer.
    pub(super) fn reason_to_drop(&self, plan: &Plan, input: &ReferenceAnswers) -> Option<Unusable> {
        if let Some(base_place) = self.base_place
            && let Some(Err(reason)) = self.by_place.get(&base_place)
        {
            return Some(*reason);
        }
        if self.answers().next().is_none() {
            return Some(self.first_reason().unwrap_or(Unusable::NoAnswer));
        }
        let generate = plan.groups[input.id.group].generate.as_ref();
        let skips_errors =
            input.draft.is_some() && generate.is_some_and(|generate| !generate.compares_errors);
        if skips_errors && self.answers().all(Answer::is_error) {
            return Some(Unusable::Threw);
        }
        None
    }

    /// Adds each distinct answer to the input, or tells why the input cannot be a case.
    pub(super) fn combine(
        mut self,
        plan: &Plan,
        mut input: ReferenceAnswers,
    ) -> Result<Answered, Unusable> {
        self.reject_odd_noise(plan, &input);
        if let Some(reason) = self.reason_to_drop(plan, &input) {
            return Err(reason);
        }
        let gap = self.first_reason();
        let mut rests_on_approval = false;
        for (place, outcome) in self.by_place {
            if let Ok(answer) = outcome
                && !accepts(plan, &input, &answer)
            {
                rests_on_approval |= place == self.approved_place;
                input.answers.push(answer);
            }
        }
        Ok(Answered {
            reference_answers: input,
            gap,
            rests_on_approval,
        })
    }

    fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.by_place.values().flatten()
    }

    fn first_reason(&self) -> Option<Unusable> {
        self.by_place
            .values()
            .filter_map(|outcome| outcome.as_ref().err().copied())
            .min()
    }
}

/// Gives the answer in an observation, or the reason why there is none.
pub(super) fn answer_in(observation: Observation) -> Result<Answer, Unusable> {
    match observation.result {
        Ok(answer) => Ok(answer),
        Err(NoAnswer::TimedOut) => Err(Unusable::Slow),
        Err(_) => Err(Unusable::NoAnswer),
    }
}

/// Checks that a reference's second answer agrees with those so far, and gives the answer to keep.
/// Of a service, all answers are kept, because what differs between them is its noise.
pub(super) fn with_reading(
    plan: &Plan,
    input: &ReferenceAnswers,
    first: &Answer,
    again: Answer,
) -> Result<Answer, Unusable> {
    let mut kept = first.clone();
    let agrees = match (&mut kept, again) {
        (Answer::Readings(readings), Answer::Scenario(again)) => {
            readings.transcripts.push(again.without_logs());
            with_only_answer(input, &kept).case(plan).is_some()
        }
        (_, again) => accepts(plan, &with_only_answer(input, first), &again),
    };
    if agrees {
        Ok(kept)
    } else {
        Err(Unusable::Unstable)
    }
}

/// Gives the input with this answer as the only accepted one.
pub(super) fn with_only_answer(input: &ReferenceAnswers, answer: &Answer) -> ReferenceAnswers {
    ReferenceAnswers {
        answers: vec![answer.clone()],
        ..ReferenceAnswers::unanswered(input.id, input.draft.clone())
    }
}

pub(super) fn is_unwritable(reply: &Reply) -> bool {
    matches!(reply, Reply::Unwritable(_))
}

/// Tells whether `answer` would pass the case that the references' answers make.
fn accepts(plan: &Plan, reference_answers: &ReferenceAnswers, answer: &Answer) -> bool {
    let Some(case) = reference_answers.case(plan) else {
        return false;
    };
    match answer {
        Answer::Readings(readings) => {
            let mut transcripts = readings.transcripts.iter();
            transcripts.all(|seen| difference(&case, seen) == Difference::None)
        }
        _ => inspect::passes(&case, plan.setting.runtime, answer.clone()),
    }
}

/// Gives the positions of the steps whose reply is wanted, in either entry point's answer.
fn steps_where(answer: &Answer, is_wanted: fn(&Reply) -> bool) -> BTreeSet<usize> {
    let entry_answers = match answer {
        Answer::Entries(answers) => &answers[..],
        _ => std::slice::from_ref(answer),
    };
    entry_answers
        .iter()
        .flat_map(|answer| answer.replies().into_iter().enumerate())
        .filter(|(_, reply)| is_wanted(reply))
        .map(|(step, _)| step)
        .collect()
}
