//! Tells what a group will ask before its inputs have been drawn, so that the code which it needs
//! can be loaded while an error can still be shown.

use holdout_core::plan::Group;
use holdout_protocol::question::{Question, Visibility};

/// Gives the questions that stand for what a group asks its references at this visibility: the
/// written cases that await an expectation, and the cases from which generated ones are made.
pub(crate) fn template_questions(group: &Group, visibility: Visibility) -> Vec<&Question> {
    let mut questions = Vec::new();
    for case in &group.cases {
        let is_awaited = case.expectation.awaits_reference();
        if is_awaited && case.question.visibility == visibility {
            questions.push(&case.question);
        }
    }
    if let Some(generate) = &group.generate
        && generate.template.question.visibility == visibility
    {
        for (_, seed_case) in generate.seed_cases(&group.cases) {
            if generate.varies(seed_case) || generate.fills(seed_case) {
                questions.push(&seed_case.question);
            }
        }
        if generate.has_schemas() {
            questions.push(&generate.template.question);
        }
    }
    questions
}
