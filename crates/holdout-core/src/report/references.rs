//! What is said of references that were unsteady, or that left inputs without an answer.

use std::collections::BTreeSet;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{counted, quoted, shortened};

use super::explain::REVEAL;
use crate::cases;
use crate::cases::CaseId;
use crate::evidence::{Gaps, Steadiness};
use crate::inspect::scenarios::noisy_places;
use crate::plan::{Plan, Show};
use crate::verdict::Tally;

/// The most groups that one sentence names. More would crowd out the rest of it.
const NAMED_GROUPS: usize = 5;

const MAKE_IT_STEADY: &str = "Look for a clock, a random number or an order by address in what it \
                              returns. The maintainer can make that repeat, leave it out with \
                              compare.ignore, or give the cases expectations of their own.";

/// Explains why a run whose only failures are in doubt has no verdict.
pub(super) fn problem(tally: &Tally) -> RunError {
    if let Some(groups) = groups_in_doubt(tally, Steadiness::Unsteady) {
        let cause = format!(
            "The reference of {groups} is not steady. Asked again, it did not always give an \
             accepted answer, so a difference from it says nothing of this change."
        );
        return RunError::new(Reason::ReferenceUnusable, cause, MAKE_IT_STEADY);
    }
    if let Some(groups) = groups_in_doubt(tally, Steadiness::Unconfirmed) {
        let cause = format!(
            "A difference from the reference of {groups} came again too seldom, in the time for \
             that, to tell whether the code or the reference is not steady."
        );
        return RunError::new(Reason::ReferenceUnusable, cause, MAKE_IT_STEADY);
    }
    // Only hidden cases are in doubt, and `show` hides both their groups and the kind of doubt.
    let cause = "A hidden case differs from its reference, but the reference is not steady there, \
                 or the difference came again too seldom to tell.";
    let advice = format!("{MAKE_IT_STEADY} {REVEAL}");
    RunError::new(Reason::ReferenceUnusable, cause, advice)
}

/// Makes the note on unsteady references, for a run that another failure has made red.
pub(super) fn note_on_doubts(tally: &Tally) -> Option<String> {
    let groups = groups_in_doubt(tally, Steadiness::Unsteady)?;
    Some(format!(
        "The reference of {groups} is not steady, so the differences from it may be no fault of \
         this change."
    ))
}

/// Makes the notes on inputs that a reference left without an answer. A note is not repeated.
pub(super) fn notes_on_gaps(tally: &Tally) -> Vec<String> {
    let plan = tally.plan();
    let mut notes = Vec::new();
    for gaps in tally.gaps() {
        if gaps.first.is_public(plan) || plan.show != Show::Verdict {
            notes.extend(describe_gaps(plan, gaps));
        }
    }
    let mut seen = BTreeSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    notes
}

/// Makes the notes that say which values of a service were compared only by their type.
pub(super) fn notes_on_noise(tally: &Tally) -> Vec<String> {
    let plan = tally.plan();
    if !plan.setting.runtime.sends_requests() {
        return Vec::new();
    }
    let mut notes = Vec::new();
    for (position, group) in plan.groups.iter().enumerate() {
        let public = cases::of_group(plan, position).filter(|id| id.is_public(plan));
        let places = public.flat_map(|id| noisy_places(tally.case_set().case(id)));
        let places = Vec::from_iter(places.collect::<BTreeSet<_>>());
        if !places.is_empty() {
            notes.push(format!(
                "In the group {}, the reference's own answers differ in these places, so only \
                 their form is compared: {}.",
                quoted(&group.name),
                shortened(&plan.secrets.string(&places.join(", ")), 1500)
            ));
        }
    }
    // An approved commit could spell a hidden input out in the places, or in whether there are any.
    if cases::all(plan).any(|id| !id.is_public(plan) && id.needs_reference(plan)) {
        notes.push(
            "In hidden scenarios, any value in which the reference's own answers differ is \
             compared only by its form."
                .to_owned(),
        );
    }
    notes
}

/// Describes the gaps of one group. It counts only public inputs, because an approved commit could
/// spell a hidden input out in the count.
fn describe_gaps(plan: &Plan, gaps: &Gaps) -> Vec<String> {
    const TROUBLE: &str = "crashed, was too slow, disagreed with itself or gave no writable result";
    let group = if may_name_group(plan, gaps.first) {
        format!("the group {}", quoted(&plan.groups[gaps.first.group].name))
    } else {
        "a group with hidden cases".to_owned()
    };
    let inputs = |count| {
        if gaps.first.is_public(plan) {
            counted(count, "input")
        } else {
            "some hidden inputs".to_owned()
        }
    };

    let mut notes = Vec::new();
    if gaps.replaced > 0 {
        notes.push(format!(
            "In {group}, the reference {TROUBLE} on {}. Others were drawn.",
            inputs(gaps.replaced)
        ));
    }
    if gaps.partly_answered > 0 {
        notes.push(format!(
            "In {group}, one reference {TROUBLE} on {}. Only the others' answers pass there.",
            inputs(gaps.partly_answered)
        ));
    }
    notes
}

/// Names the groups that have a case with this finding, as far as `show` allows. Gives `None` where
/// there is no group to name.
fn groups_in_doubt(tally: &Tally, finding: Steadiness) -> Option<String> {
    let plan = tally.plan();
    let groups: BTreeSet<_> = tally
        .counted()
        .filter(|&id| tally.doubt(id) == Some(finding) && may_name_group(plan, id))
        .map(|id| id.group)
        .collect();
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

/// Tells whether a remark on this case may name the case's group.
fn may_name_group(plan: &Plan, id: CaseId) -> bool {
    id.is_public(plan) || plan.show == Show::Groups
}
