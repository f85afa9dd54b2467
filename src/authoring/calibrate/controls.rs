//! Programs that are plainly wrong. Their answers are known without running them, so they are compared at once.

use std::collections::BTreeMap;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::verdict;
use holdout_protocol::answer::{Answer, CommandResult, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::question::{Input, Target, Visibility};
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;
use serde::Serialize;

use super::baseline::Baseline;
use super::result::Calibration;

/// Past this share of one answer, generated cases test little.
const NEARLY_ALL: f64 = 0.9;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Control {
    /// For each function, the trusted code's most common answer.
    Constant,
    FirstArgument,
    /// The answers to the public written cases, and the constant for any other input.
    PublicTable,
}

impl Control {
    pub(super) const ALL: [Self; 3] = [Self::Constant, Self::FirstArgument, Self::PublicTable];

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Constant => "a constant",
            Self::FirstArgument => "the first argument",
            Self::PublicTable => "a table of the public cases",
        }
    }
}

pub(super) fn run(case_set: &CaseSet, baseline: &Baseline, calibration: &mut Calibration) {
    let plan = case_set.plan();
    let is_known = |id: CaseId| {
        !id.is_generated(plan) && case_set.case(id).question.visibility == Visibility::Public
    };
    let key = |id: CaseId| {
        let question = &case_set.case(id).question;
        (
            question.target.clone(),
            holdout_core::inputs::digest(&question.input),
        )
    };
    let table: BTreeMap<_, _> = baseline
        .sound
        .iter()
        .filter(|(id, _)| is_known(*id))
        .map(|&(id, digest)| (key(id), digest))
        .collect();
    for cases in baseline
        .sound
        .chunk_by(|(left, _), (right, _)| left.group == right.group)
    {
        let mut by_target = BTreeMap::<&Target, Vec<_>>::new();
        cases.iter().for_each(|&(id, digest)| {
            by_target
                .entry(&case_set.case(id).question.target)
                .or_default()
                .push(digest)
        });
        let constants: BTreeMap<_, _> = by_target
            .into_iter()
            .map(|(target, all)| (target, most_common(all)))
            .collect();
        let answer = |control, id: CaseId| {
            let question = &case_set.case(id).question;
            let constant = constants[&*question.target].map(|(digest, _)| digest);
            let digest = match control {
                Control::FirstArgument => return Some(echo(&question.input)),
                Control::Constant => constant,
                Control::PublicTable => table.get(&key(id)).copied().or(constant),
            };
            baseline.answers.get(&digest?).cloned()
        };
        let passes = |control, id| {
            // A control calls nothing.
            let mut calls = case_set
                .case(id)
                .expected_calls
                .iter()
                .flat_map(|expected_calls| expected_calls.calls.iter().flatten());
            calls.next().is_none()
                && answer(control, id).is_some_and(|answer| {
                    verdict::passes(case_set.case(id), plan.setting.runtime, answer)
                })
        };
        let Some(group) = calibration.group_mut(cases[0].0.group) else {
            continue;
        };
        group.passing_controls = Control::ALL
            .into_iter()
            .filter(|&control| cases.iter().all(|&(id, _)| passes(control, id)))
            .collect();

        let generated: Vec<_> = cases
            .iter()
            .filter(|(id, _)| id.is_generated(plan))
            .map(|(_, digest)| *digest)
            .collect();
        let all = generated.len();
        if let Some((_, count)) = most_common(generated)
            .filter(|&(_, count)| all > 1 && count as f64 >= NEARLY_ALL * all as f64)
        {
            let name = quoted(&group.name);
            calibration.warnings.push(format!(
                "In {name}, {count} of {all} generated inputs get the same answer. Narrow the schemas, or use mutate."
            ));
        }
    }
}

fn most_common(mut digests: Vec<Digest>) -> Option<(Digest, usize)> {
    digests.sort();
    digests
        .chunk_by(PartialEq::eq)
        .map(|run| (run[0], run.len()))
        .max_by_key(|(_, count)| *count)
}

/// A command gives back its input, or else its first argument.
fn echo(input: &Input) -> Answer {
    let first = |args: Option<&Value>| {
        Reply::Returned(
            args.and_then(|args| args.children().next())
                .cloned()
                .unwrap_or(Value::Null),
        )
    };
    match input {
        Input::Call {
            arguments,
            wants_args,
        } => Answer::Call {
            reply: first(Some(&arguments.args)),
            args_after: wants_args.then(|| Reply::Returned(arguments.args.clone())),
        },
        Input::Steps { steps, .. } => Answer::Steps(
            steps
                .iter()
                .map(|step| first(step.arguments.as_ref().map(|arguments| &arguments.args)))
                .collect(),
        ),
        Input::Command(input) => Answer::Command(Box::new(CommandResult {
            exit: 0,
            stdout: input
                .args
                .first()
                .filter(|_| input.stdin.is_empty())
                .map_or(input.stdin.clone(), |arg| format!("{arg}\n").into_bytes()),
            stderr: Vec::new(),
            files: (input.wanted_files.iter())
                .map(|name| {
                    (
                        name.clone(),
                        input
                            .files
                            .iter()
                            .find(|(given, _)| given == name)
                            .map(|(_, content)| content.clone()),
                    )
                })
                .collect(),
        })),
    }
}
