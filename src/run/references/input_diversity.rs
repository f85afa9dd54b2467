//! Generated cases that repeat the written ones, or that nearly all have one answer, would let a table pass.

use std::collections::{HashMap, HashSet};

use holdout_core::cases;
use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::plan::{Check, Expectation, Show};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;

use super::disclosure::ASK_THE_OWNER;
use crate::run::Run;
use crate::run::journal::Journal;

/// With fewer cases than this, one answer to nearly all of them may be chance.
const FEWEST_TO_TELL: usize = 5;

impl Run {
    /// Looks at each group whose generated cases have this exposure and have all been supplied.
    pub(crate) fn check_input_diversity(
        &self,
        events: &Journal<'_>,
        case_set: &CaseSet,
        tree: Digest,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let plan = case_set.plan();
        let mut seed = None;
        for (number, group) in plan.groups.iter().enumerate() {
            let Some(generate) = &group.generate else {
                continue;
            };
            let ids: Vec<_> = cases::of_group(plan, number)
                .filter(|id| id.is_generated(plan))
                .collect();
            if generate.blank.question.visibility != visibility
                || !ids.iter().all(|&id| case_set.is_ready(id))
            {
                continue;
            }
            let seed = *seed.get_or_insert_with(|| cases::seed(plan, tree));
            let Some(generator) = cases::generator(plan, number, seed) else {
                continue;
            };
            let inputs = ids.iter().map(|&id| &case_set.case(id).question.input);
            let new: HashSet<_> = inputs
                .filter_map(|input| generator.novelty(input))
                .collect();
            if new.is_empty() && generate.rules().shapes.is_empty() {
                let advice = "Give schemas for the inputs, or more varied cases.";
                let error = self.unusable(
                    number,
                    visibility,
                    "could answer no input but the written ones",
                    advice,
                );
                self.excuse_if_pending(events, number, visibility, error)?;
                continue;
            }
            let weaknesses = weaknesses(case_set, &ids, new.len());
            if weaknesses.is_empty() {
                continue;
            }
            let may_say_why = self.may_detail(visibility) || plan.show > Show::Verdict;
            let why = if may_say_why {
                weaknesses.join(" ")
            } else {
                ASK_THE_OWNER.to_owned()
            };
            let group = self.group_in_words(number, visibility);
            events.emit(Event::Note(format!(
                "The generated cases of {group} test little. {why}"
            )));
        }
        Ok(())
    }
}

/// `new` is the number of distinct inputs that no written case has.
fn weaknesses(case_set: &CaseSet, ids: &[CaseId], new: usize) -> Vec<&'static str> {
    let mut weaknesses = Vec::new();
    if 4 * new < ids.len() {
        weaknesses.push("Under a quarter of them are new and distinct.");
    }
    let returned = ids
        .iter()
        .filter(|&&id| !case_set.expects_error(id))
        .count();
    if 10 * returned < ids.len() {
        weaknesses.push("The reference threw on over nine tenths of them.");
    } else if ids.len() >= FEWEST_TO_TELL
        && 10 * count_of_commonest_answer(case_set, ids) >= 9 * ids.len()
    {
        weaknesses.push("The reference gave one answer to nearly every input.");
    }
    weaknesses
}

/// With several references a case accepts several answers, and counts for each.
fn count_of_commonest_answer(case_set: &CaseSet, ids: &[CaseId]) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    for &id in ids {
        let answers = accepted_answers(&case_set.case(id).expectation);
        let digests: HashSet<_> = answers
            .iter()
            .map(|answer| Digest::of(answer.as_bytes()).0)
            .collect();
        for digest in digests {
            *counts.entry(digest).or_default() += 1;
        }
    }
    counts.into_values().max().unwrap_or(0)
}

/// A text for each answer, which is the same only for the same answer.
fn accepted_answers(expectation: &Expectation) -> Vec<String> {
    let text = |check: &Check| {
        let (kind, value) = check.written();
        format!("{kind} {}", value.to_json())
    };
    match expectation {
        Expectation::Call {
            check: Check::OneOf(values),
            args_after: None,
        } => values.iter().map(|value| value.to_json()).collect(),
        Expectation::Call { check, args_after } => {
            vec![format!(
                "{} {:?}",
                text(check),
                args_after.as_ref().map(|args| args.to_json())
            )]
        }
        Expectation::Steps(checks) => vec![
            checks
                .iter()
                .flatten()
                .map(text)
                .collect::<Vec<_>>()
                .join("\n"),
        ],
        Expectation::Command(results) => results
            .iter()
            .map(|it| format!("{} {:?} {:?} {:?}", it.exit, it.stdout, it.stderr, it.files))
            .collect(),
        Expectation::Either(expectations) => {
            expectations.iter().flat_map(accepted_answers).collect()
        }
        _ => Vec::new(),
    }
}
