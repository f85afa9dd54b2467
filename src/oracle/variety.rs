//! Generated cases that repeat the written ones, or that nearly all have one answer, would let a table pass.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::disclosure::ASK_THE_OWNER;
use super::{Journal, Run};
use crate::cases::{self, Book, CaseId};
use crate::digest::Digest;
use crate::evidence::Event;
use crate::fault::Fault;
use crate::plan::{Check, Expectation, Show};
use crate::question::Exposure;

/// With fewer cases than this, one answer to nearly all of them may be chance.
const FEWEST_TO_TELL: usize = 5;

impl Run {
    /// Looks at each group whose generated cases have this exposure and have all been supplied.
    pub(super) fn check_variety(&self, events: &Journal<'_>, tree: Digest, exposure: Exposure) -> Result<(), Fault> {
        let book = Arc::clone(events.tally().book());
        let plan = book.plan();
        let mut seed = None;
        for (number, group) in plan.groups.iter().enumerate() {
            let Some(generate) = &group.generate else { continue };
            let ids: Vec<_> = cases::of_group(plan, number).filter(|id| id.is_generated(plan)).collect();
            if generate.blank.question.exposure != exposure || !ids.iter().all(|&id| book.is_ready(id)) {
                continue;
            }
            let seed = *seed.get_or_insert_with(|| cases::seed(plan, tree));
            let Some(generator) = cases::generator(plan, number, seed) else { continue };
            let inputs = ids.iter().map(|&id| &book.case(id).question.input);
            let new: HashSet<_> = inputs.filter_map(|input| generator.novelty(input)).collect();
            if new.is_empty() && generate.rules().shapes.is_empty() {
                let advice = "Give schemas for the inputs, or more varied cases.";
                let fault = self.unusable(number, exposure, "could answer no input but the written ones", advice);
                self.excuse_if_pending(events, number, exposure, fault)?;
                continue;
            }
            let weaknesses = weaknesses(&book, &ids, new.len());
            if weaknesses.is_empty() {
                continue;
            }
            let may_say_why = self.may_detail(exposure) || plan.show > Show::Verdict;
            let why = if may_say_why { weaknesses.join(" ") } else { ASK_THE_OWNER.to_owned() };
            let group = self.group_in_words(number, exposure);
            events.emit(Event::Note(format!("The generated cases of {group} test little. {why}")));
        }
        Ok(())
    }
}

/// `new` is the number of distinct inputs that no written case has.
fn weaknesses(book: &Book, ids: &[CaseId], new: usize) -> Vec<&'static str> {
    let mut weaknesses = Vec::new();
    if 4 * new < ids.len() {
        weaknesses.push("Under a quarter of them are new and distinct.");
    }
    let returned = ids.iter().filter(|&&id| !book.expects_error(id)).count();
    if 10 * returned < ids.len() {
        weaknesses.push("The reference threw on over nine tenths of them.");
    } else if ids.len() >= FEWEST_TO_TELL && 10 * count_of_commonest_answer(book, ids) >= 9 * ids.len() {
        weaknesses.push("The reference gave one answer to nearly every input.");
    }
    weaknesses
}

/// With several references a case accepts several answers, and counts for each.
fn count_of_commonest_answer(book: &Book, ids: &[CaseId]) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    for &id in ids {
        let answers = accepted_answers(&book.case(id).expectation);
        let digests: HashSet<_> = answers.iter().map(|answer| Digest::of(answer.as_bytes()).0).collect();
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
        Expectation::Call { check: Check::OneOf(values), args_after: None } => {
            values.iter().map(|value| value.to_json()).collect()
        }
        Expectation::Call { check, args_after } => {
            vec![format!("{} {:?}", text(check), args_after.as_ref().map(|args| args.to_json()))]
        }
        Expectation::Steps(checks) => vec![checks.iter().flatten().map(text).collect::<Vec<_>>().join("\n")],
        Expectation::Command(results) => {
            results.iter().map(|it| format!("{} {:?} {:?} {:?}", it.exit, it.stdout, it.stderr, it.files)).collect()
        }
        Expectation::Either(expectations) => expectations.iter().flat_map(accepted_answers).collect(),
        _ => Vec::new(),
    }
}
