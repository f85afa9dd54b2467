//! Finds groups whose cases test little. If generated ones repeat the written ones, or nearly all
//! have one answer, a table of answers could pass them.

use std::collections::{HashMap, HashSet};

use holdout_core::cases;
use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::Event;
use holdout_core::plan::{Check, Expectation, Show};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;

use super::disclosure::ASK_THE_OWNER;
use crate::run::definition::Run;
use crate::run::journal::Journal;

/// With fewer cases than this, one answer to nearly all of them may be chance.
const FEWEST_TO_TELL: usize = 5;

impl Run {
    /// Looks at each group whose generated cases have this visibility and all have expectations.
    /// Emits a note for a weak group, and fails for one that only varies its written cases and got
    /// no new input from that.
    pub(crate) fn check_input_diversity(
        &self,
        journal: &Journal<'_>,
        case_set: &CaseSet,
        tree: Digest,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        self.check_service_answers(journal, case_set, visibility)?;
        let plan = case_set.plan();
        // The seed is a hash of the whole plan, so it is computed only if needed, and only once.
        let mut cached_seed = None;
        for (number, group) in plan.groups.iter().enumerate() {
            let Some(generate) = &group.generate else {
                continue;
            };
            if generate.template.question.visibility != visibility {
                continue;
            }
            let ids: Vec<_> = cases::of_group(plan, number)
                .filter(|id| id.is_generated(plan))
                .collect();
            if !ids.iter().all(|&id| case_set.is_ready(id)) {
                continue;
            }
            let seed = *cached_seed.get_or_insert_with(|| cases::seed(plan, tree));
            let Some(generator) = cases::generator(plan, number, seed) else {
                continue;
            };
            let new_inputs: HashSet<_> = ids
                .iter()
                .filter_map(|&id| generator.novelty(&case_set.case(id).question.input))
                .collect();

            if new_inputs.is_empty() && !generate.has_schemas() {
                let how = "could answer no input but the written ones";
                let advice = "Give schemas for the inputs, or more varied cases.";
                let error = self.unusable_reference(number, visibility, how, advice);
                self.excuse_if_pending(journal, number, visibility, error)?;
                continue;
            }
            let weaknesses = weaknesses(case_set, &ids, new_inputs.len());
            if !weaknesses.is_empty() {
                let note = self.weakness_note(number, visibility, &weaknesses);
                journal.emit(Event::Note(note));
            }
        }
        Ok(())
    }

    /// Fails for a group whose last cases have this visibility, if its service turned them all away.
    fn check_service_answers(
        &self,
        journal: &Journal<'_>,
        case_set: &CaseSet,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let plan = case_set.plan();
        for number in 0..plan.groups.len() {
            let ids = || cases::of_group(plan, number);
            if ids().all(|id| case_set.is_turned_away(id))
                && ids().map(|id| id.visibility(plan)).max() == Some(visibility)
            {
                let error = self.unusable_reference(
                    number,
                    visibility,
                    "answered every request with 400, 404 or an error, so a comparison would check nothing",
                    "Check the paths, and that the service accepts the host name localhost. holdout plan \
                     record adds the requests of the project's tests. If such a status is meant, write it \
                     under expected.",
                );
                self.excuse_if_pending(journal, number, visibility, error)?;
            }
        }
        Ok(())
    }

    fn weakness_note(&self, group: usize, visibility: Visibility, weaknesses: &[&str]) -> String {
        let may_say_why = self.may_detail(visibility) || self.plan.show > Show::Verdict;
        let why = if may_say_why {
            weaknesses.join(" ")
        } else {
            ASK_THE_OWNER.to_owned()
        };
        let group = self.group_in_words(group, visibility);
        format!("The generated cases of {group} test little. {why}")
    }
}

/// Gives a sentence for each way in which these cases are weak. `new_inputs` is the number of their
/// distinct inputs that no written case has.
fn weaknesses(case_set: &CaseSet, ids: &[CaseId], new_inputs: usize) -> Vec<&'static str> {
    let mut weaknesses = Vec::new();
    if 4 * new_inputs < ids.len() {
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

/// Counts the cases that accept the commonest answer. With several references a case accepts
/// several answers, and counts for each of them.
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

/// Gives a text for each accepted answer. Two texts are equal only if their answers are.
fn accepted_answers(expectation: &Expectation) -> Vec<String> {
    match expectation {
        Expectation::Call {
            check: Check::OneOf(values),
            args_after: None,
        } => values.iter().map(|value| value.to_json()).collect(),
        Expectation::Call { check, args_after } => {
            let args_after = args_after.as_ref().map(|args| args.to_json());
            vec![format!("{} {args_after:?}", check_text(check))]
        }
        Expectation::Steps(checks) => {
            let steps: Vec<_> = checks.iter().flatten().map(check_text).collect();
            vec![steps.join("\n")]
        }
        Expectation::Command(results) => results
            .iter()
            .map(|result| {
                format!(
                    "{} {:?} {:?} {:?}",
                    result.exit, result.stdout, result.stderr, result.files
                )
            })
            .collect(),
        Expectation::Either(expectations) => {
            expectations.iter().flat_map(accepted_answers).collect()
        }
        _ => Vec::new(),
    }
}

fn check_text(check: &Check) -> String {
    let (kind, value) = check.written();
    format!("{kind} {}", value.to_json())
}
