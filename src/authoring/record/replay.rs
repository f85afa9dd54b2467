//! Makes each call twice more, outside the tests, because a case must not depend on anything that a
//! test has set up.

use std::collections::HashMap;

use holdout_core::inputs;
use holdout_protocol::answer::Observation;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;

use super::agreement;
use super::agreement::Agreed;
use super::call::{Call, name_of};
use super::reasons::{meets_read_only_tree, tells_of_read_only_tree};
use super::recording::Recording;
use crate::authoring::twice;
use crate::authoring::twice::{AnswerPair, OnLoadFailure};
use crate::run::Session;

/// Adds to `recording` a case for each call to which two new processes give the answer that the
/// tests saw, and notes why each other call is left out. `is_yaml` tells the plan's format.
pub(crate) async fn replay(
    session: &Session<'_>,
    calls: Vec<Call>,
    mut recording: Recording,
    is_yaml: bool,
) -> Result<Recording, RunError> {
    let calls_by_input = group_by_input(calls);
    if calls_by_input.is_empty() {
        return Ok(recording);
    }
    let questions = calls_by_input
        .iter()
        .map(|calls| calls[0].question())
        .collect();
    let answer_of = |_, observation: Observation| observation.result;
    let asked = twice::ask(session, questions, OnLoadFailure::Continue, answer_of).await?;
    recording.needs_writable_workspace = asked
        .load_errors
        .iter()
        .any(|log| tells_of_read_only_tree(&log.text));

    let runtime = session.plan().setting.runtime;
    for (calls, answers) in calls_by_input.iter().zip(asked.answers) {
        record_input(&mut recording, calls, &answers, runtime, is_yaml);
    }
    Ok(recording)
}

/// Groups the calls that have the same target and input, in the order of each group's first call.
/// None is dropped as a repeat, because the tests may have seen each of them end differently.
fn group_by_input(calls: Vec<Call>) -> Vec<Vec<Call>> {
    let mut group_indexes = HashMap::new();
    let mut groups = Vec::<Vec<Call>>::new();
    for call in calls {
        let key = (call.target.label(), inputs::digest(&call.input));
        let index = *group_indexes.entry(key).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(call);
    }
    groups
}

/// Records calls that share one input. The first that agrees with `answers` becomes their case.
fn record_input(
    recording: &mut Recording,
    calls: &[Call],
    answers: &AnswerPair,
    runtime: Runtime,
    is_yaml: bool,
) {
    let mut has_case = false;
    for call in calls {
        let mut agreed = agreement::case(call, answers, runtime, &recording.quotes);
        if is_yaml {
            agreed = agreed.and_then(check_fits_yaml);
        }
        match agreed {
            Ok(agreed) if has_case => recording.add_repeat(call, &agreed),
            Ok(agreed) => {
                recording.add_case(call, agreed);
                has_case = true;
            }
            Err(why) => {
                recording.leave_out(&why, name_of(&call.target), call.traced_calls());
                recording.coverage.note_gap(&call.tests);
                if answers.iter().flatten().any(meets_read_only_tree) {
                    recording.needs_writable_workspace = true;
                }
            }
        }
    }
}

fn check_fits_yaml(agreed: Agreed) -> Result<Agreed, String> {
    if agreed.written.holds(&has_lone_surrogate) {
        return Err("YAML cannot hold half a surrogate pair".to_owned());
    }
    Ok(agreed)
}

/// Tells whether a string, or one of an object's keys, holds half a surrogate pair.
fn has_lone_surrogate(value: &Value) -> bool {
    let keys = value
        .as_object()
        .unwrap_or_default()
        .iter()
        .map(|(key, _)| key);
    keys.chain(value.as_text())
        .any(|text| text.as_str().is_none())
}
