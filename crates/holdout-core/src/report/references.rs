//! What is said of references that were unsteady, or that left inputs without an answer.

use std::collections::BTreeSet;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{counted, quoted};

use super::explain::REVEAL;
use crate::cases::CaseId;
use crate::evidence::{Gaps, Steadiness};
use crate::plan::{Plan, Show};
use crate::verdict::Tally;

/// More names than this would crowd out the rest of the sentence.
const NAMED_GROUPS: usize = 5;

const STEADY_IT: &str = "Look for a clock, a random number or an order by address in what it returns. The maintainer \
                         can make that repeat, leave it out with compare.ignore, or give the cases expectations of \
                         their own.";

/// Why a run whose only failures are in doubt has no verdict.
pub(super) fn problem(tally: &Tally) -> RunError {
    let (cause, advice) = if let Some(groups) = groups_in_doubt(tally, Steadiness::Unsteady) {
        (
            format!(
                "The reference of {groups} is not steady. Asked again, it did not always give an accepted answer, so \
                 a difference from it says nothing of this change."
            ),
            STEADY_IT.to_owned(),
        )
    } else if let Some(groups) = groups_in_doubt(tally, Steadiness::Unconfirmed) {
        (
            format!(
                "A difference from the reference of {groups} came again too seldom, in the time for that, to tell \
                 whether the code or the reference is not steady."
            ),
            STEADY_IT.to_owned(),
        )
    } else {
        (
            "A hidden case differs from its reference, but the reference is not steady there, or the difference came \
             again too seldom to tell."
                .to_owned(),
            format!("{STEADY_IT} {REVEAL}"),
        )
    };
    RunError::new(Reason::ReferenceUnusable, cause, advice)
}

/// For a run that another failure has made red.
pub(super) fn note_on_doubts(tally: &Tally) -> Option<String> {
    let groups = groups_in_doubt(tally, Steadiness::Unsteady)?;
    Some(format!(
        "The reference of {groups} is not steady, so the differences from it may be no fault of this change."
    ))
}

/// Counts are given only for public cases: an approved commit could spell a hidden input in them.
pub(super) fn notes_on_gaps(tally: &Tally) -> Vec<String> {
    let plan = tally.plan();
    let mut notes = Vec::new();
    for &Gaps {
        first,
        replaced,
        partly_answered,
    } in tally.gaps()
    {
        let is_public = first.is_public(plan);
        if !is_public && plan.show == Show::Verdict {
            continue;
        }
        let group = match may_name(plan, first) {
            true => format!("the group {}", quoted(&plan.groups[first.group].name)),
            false => "a group with hidden cases".to_owned(),
        };
        let inputs = |count| {
            if is_public {
                counted(count, "input")
            } else {
                "some hidden inputs".to_owned()
            }
        };
        let trouble = "crashed, was too slow, disagreed with itself or gave no writable result";
        if replaced > 0 {
            notes.push(format!(
                "In {group}, the reference {trouble} on {}. Others were drawn.",
                inputs(replaced)
            ));
        }
        if partly_answered > 0 {
            let inputs = inputs(partly_answered);
            notes
                .push(format!("In {group}, one reference {trouble} on {inputs}. Only the others' answers pass there."));
        }
    }
    let mut seen = BTreeSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    notes
}

/// The groups with this finding that `show` allows to be named, in words.
fn groups_in_doubt(tally: &Tally, finding: Steadiness) -> Option<String> {
    let plan = tally.plan();
    let doubted = tally
        .counted()
        .filter(|&id| tally.doubt(id) == Some(finding) && may_name(plan, id));
    let groups: BTreeSet<_> = doubted.map(|id| id.group).collect();
    let names: Vec<_> = groups
        .iter()
        .take(NAMED_GROUPS)
        .map(|&group| quoted(&plan.groups[group].name))
        .collect();
    let names = names.join(", ");
    match groups.len() {
        0 => None,
        1 => Some(format!("the group {names}")),
        2..=NAMED_GROUPS => Some(format!("the groups {names}")),
        count => Some(format!(
            "the groups {names} and {} more",
            count - NAMED_GROUPS
        )),
    }
}

fn may_name(plan: &Plan, id: CaseId) -> bool {
    id.is_public(plan) || plan.show == Show::Groups
}
