//! How a report refers to a case: by its place in the plan, and by the call that it makes.

use holdout_protocol::question::{Input, Question, Step, Target};
use holdout_protocol::text::one_line;
use holdout_protocol::value::Secrets;

use crate::cases::CaseId;
use crate::plan::Plan;

/// Names a case within its group, such as `cases[2] empty list` or `generated[0]`. Positions count
/// from 0, as they do in the errors about a plan.
pub fn label(plan: &Plan, id: CaseId) -> String {
    if id.is_generated(plan) {
        let written = plan.groups[id.group].cases.len();
        return format!("generated[{}]", id.index - written);
    }
    match &id.planned(plan).name {
        Some(name) => format!("cases[{}] {}", id.index, one_line(name)),
        None => format!("cases[{}]", id.index),
    }
}

/// Writes a question as a call or a command line. The text is redacted, and not yet escaped.
pub fn call(question: &Question, secrets: &Secrets) -> String {
    secrets.string(&unredacted_call(question))
}

fn unredacted_call(question: &Question) -> String {
    match (&*question.target, &question.input) {
        (Target::Export { module, export }, Input::Call { arguments, .. }) => {
            let export = export.as_deref().unwrap_or_default();
            format!("{module}: {export}({})", arguments.listed())
        }
        (Target::Export { module, export }, Input::Steps { arguments, steps }) => {
            let start = match export {
                Some(export) => format!("{module}: {export}({})", arguments.listed()),
                None => module.clone(),
            };
            start + &numbered_steps(steps)
        }
        (Target::Command(words), Input::Command(input)) => {
            let space = if input.args.is_empty() { "" } else { " " };
            format!("{}{space}{}", words.join(" "), question.input.described())
        }
        (_, Input::Scenario(scenario)) => scenario.listed(),
        (target, _) => target.label(),
    }
}

/// Writes each step on a new line, such as `1. .add(2)`.
fn numbered_steps(steps: &[Step]) -> String {
    let mut text = String::new();
    for (index, step) in steps.iter().enumerate() {
        text += &format!("\n{}. .{}", index + 1, step.name);
        if let Some(arguments) = &step.arguments {
            text += &format!("({})", arguments.listed());
        }
    }
    text
}
