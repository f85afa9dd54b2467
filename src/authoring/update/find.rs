//! Runs a plan's written cases on new code, and proposes a change for each one that fails.

use holdout_core::cases::expectation_of;
use holdout_core::plan::{Case, GroupKind, Plan};
use holdout_core::{cases, inspect};
use holdout_protocol::answer::{Answer, NoAnswer};
use holdout_protocol::error::RunError;

use super::change::{Change, Edit};
use super::edits::{OldAnswer, UNWRITABLE_RESULT, edits_between, with_expectation};
use crate::authoring::twice;
use crate::authoring::twice::{AnswerPair, OnLoadFailure};
use crate::run::Session;

/// Runs each counted case that needs no reference twice, and gives a change for each that fails
/// either time. With `either`, the edits keep the old answers right too.
pub(crate) async fn changes(session: &Session<'_>, either: bool) -> Result<Vec<Change>, RunError> {
    let plan = session.plan();
    let ids: Vec<_> = cases::of_kind(plan, GroupKind::Counted)
        .filter(|id| !id.needs_reference(plan))
        .collect();
    let questions = ids
        .iter()
        .map(|id| id.planned(plan).question.clone())
        .collect();
    let answer_of = |index: usize, observation| {
        inspect::answer_unless_calls_failed(ids[index].planned(plan), plan, observation)
    };
    let asked = twice::ask(session, questions, OnLoadFailure::Fail, answer_of).await?;

    let old_answer = if either {
        OldAnswer::Keep
    } else {
        OldAnswer::Replace
    };
    let mut changes = Vec::new();
    for (id, answers) in ids.into_iter().zip(asked.answers) {
        let case = id.planned(plan);
        if let [Ok(first), Ok(second)] = &answers
            && passes(plan, case, first)
            && passes(plan, case, second)
        {
            continue;
        }
        let edits = edits_for(plan, case, answers, old_answer);
        changes.push(Change { id, edits });
    }
    Ok(changes)
}

/// Gives the edits that make a failing case expect the new answers, or says why there are none.
fn edits_for(
    plan: &Plan,
    case: &Case,
    answers: AnswerPair,
    old_answer: OldAnswer,
) -> Result<Vec<Edit>, &'static str> {
    let (first, second) = match answers {
        [Ok(Answer::Entries(_)), _] => {
            return Err("the package's import and require entry points answer differently");
        }
        [Ok(Answer::Scenario(_)), _] => return Err("a scenario has to be changed by hand"),
        [Ok(first), Ok(second)] => (first, second),
        [Err(NoAnswer::Unscripted), _] | [_, Err(NoAnswer::Unscripted)] => {
            return Err("its calls have to be changed by hand");
        }
        _ => return Err("the new code crashes or hangs on it"),
    };
    let expectation =
        expectation_of(&case.question.input, &first, |_| true).ok_or(UNWRITABLE_RESULT)?;
    let new_case = with_expectation(case, expectation);
    if !passes(plan, &new_case, &second) {
        return Err("two runs of the new code gave different answers");
    }
    edits_between(plan, case, &new_case, &first, old_answer)
}

fn passes(plan: &Plan, case: &Case, answer: &Answer) -> bool {
    inspect::passes(case, plan.setting.runtime, answer.clone())
}
