//! Makes a case of an input and what the references answered to it. A reference is trusted code
//! whose answers the candidate must match.

use std::sync::Arc;

use holdout_protocol::answer::Answer;
use holdout_protocol::http::Scenario;
use holdout_protocol::question::{Input, Question};
use holdout_protocol::value::Value;

use super::case_id::CaseId;
use super::expectation::ExpectationRules;
use crate::compare::scenario::Baseline;
use crate::inputs::Draft;
use crate::plan::{Case, Check, Comparison, Expectation, Plan, ScenarioExpectation, StepCheck};

/// What the references answered to the input of one case.
#[derive(Clone)]
pub struct ReferenceAnswers {
    pub id: CaseId,
    /// The generated input, or `None` for a written case, whose input is in the plan.
    pub draft: Option<Draft>,
    /// The answers, any one of which is right.
    pub answers: Vec<Answer>,
    /// Whether the answers are whole forms, which are compared strictly. A record may have plain
    /// ones, which its run compared loosely.
    pub is_whole: bool,
    /// Whether these are a scenario's first answers together with those of a later time.
    pub is_reread: bool,
}

impl ReferenceAnswers {
    /// Starts with an input that no reference has answered yet.
    pub fn unanswered(id: CaseId, draft: Option<Draft>) -> Self {
        Self {
            id,
            draft,
            answers: Vec::new(),
            is_whole: true,
            is_reread: false,
        }
    }

    /// Makes the case's question. A generated case takes its target and its timeout from its
    /// parent, but its visibility from its group, whatever the parent's is.
    pub fn question(&self, plan: &Plan) -> Question {
        let planned = &self.id.planned(plan).question;
        let model = &self.model(plan).question;
        let input = match &self.draft {
            Some(draft) => &draft.input,
            None => &planned.input,
        };
        Question {
            target: Arc::clone(&model.target),
            visibility: planned.visibility,
            timeout: model.timeout,
            input: input.clone(),
            script: planned.script.clone(),
        }
    }

    /// Makes the case that accepts any one of the answers. Gives `None` if there is no answer, or
    /// if one cannot serve as an expectation.
    pub fn case(&self, plan: &Plan) -> Option<Case> {
        let question = self.question(plan);
        let comparison = Comparison {
            strict: self.is_whole,
            ..Comparison::clone(&self.model(plan).comparison)
        };
        let is_compared =
            |step: &str| self.draft.is_none() || is_checked_exactly(plan, self.id, step);
        let rules = ExpectationRules {
            is_compared: &is_compared,
            // A part that was not seen equals nothing, so it can serve only if the plan may ignore
            // it.
            allows_unseen_parts: !comparison.ignore.is_empty(),
        };
        let mut expectations = Vec::new();
        for answer in &self.answers {
            expectations.push(match &question.input {
                Input::Scenario(scenario) => self.scenario_expectation(plan, scenario, answer)?,
                input => rules.expectation(input, answer)?,
            });
        }
        let case = Case::new(question, any_of(expectations)?, Arc::new(comparison));
        let planned = self.id.planned(plan);
        Some(Case {
            name: planned.name.clone(),
            expected_calls: planned.expected_calls.clone(),
            ..case
        })
    }

    /// Gives the check of each step of the case's scenario. A generated one is all compared with
    /// the references, and ignores what any step of its parent does.
    pub fn step_checks(&self, plan: &Plan, scenario: &Scenario) -> Arc<[StepCheck]> {
        let model = self.model(plan);
        let written = match &model.expectation {
            Expectation::Scenario(expectation) => Arc::clone(&expectation.steps),
            _ => Arc::default(),
        };
        if self.draft.is_none() {
            return written;
        }
        let mut comparison = Comparison::clone(&model.comparison);
        comparison
            .ignore
            .extend(written.iter().flat_map(|it| it.comparison.ignore.clone()));
        comparison.unordered |= written.iter().any(|it| it.comparison.unordered);
        let comparison = Arc::new(comparison);
        let check = |_| StepCheck {
            uses_reference: true,
            comparison: Arc::clone(&comparison),
            ..StepCheck::default()
        };
        scenario.steps.iter().map(check).collect()
    }

    fn scenario_expectation(
        &self,
        plan: &Plan,
        scenario: &Scenario,
        answer: &Answer,
    ) -> Option<Expectation> {
        let steps = self.step_checks(plan, scenario);
        let baseline = Baseline::of(scenario, &steps, answer.transcripts()).ok()?;
        Some(Expectation::Scenario(Box::new(ScenarioExpectation {
            steps,
            baseline: Some(baseline),
        })))
    }

    /// Gives the case whose target and comparison apply: the draft's parent if it has one, and
    /// otherwise the case as the plan has it.
    fn model<'a>(&self, plan: &'a Plan) -> &'a Case {
        let written = &plan.groups[self.id.group].cases;
        let parent = self
            .draft
            .as_ref()
            .and_then(|draft| written.get(draft.parent?));
        parent.unwrap_or(self.id.planned(plan))
    }
}

/// Joins expectations into one that accepts what any of them does. Plain returned values become a
/// single `one_of`. Gives `None` if there are no expectations.
fn any_of(mut expectations: Vec<Expectation>) -> Option<Expectation> {
    if expectations.len() <= 1 {
        return expectations.pop();
    }
    let values: Option<Vec<_>> = expectations.iter().map(plain_value).collect();
    Some(match values {
        Some(values) => Expectation::Call {
            check: Check::OneOf(values),
            args_after: None,
        },
        None => Expectation::Either(expectations),
    })
}

/// Gives the value that a call must return, if that is all that is expected of the call.
fn plain_value(expectation: &Expectation) -> Option<Value> {
    match expectation {
        Expectation::Call {
            check: Check::OneOf(values),
            args_after: None,
        } => values.first().cloned(),
        _ => None,
    }
}

/// Tells whether the group's seed cases check the result of a step of this name, and none checks it
/// loosely.
///
/// Only such a step is compared in a generated case. One whose result no written case checks may
/// return anything, such as the object with its private state.
fn is_checked_exactly(plan: &Plan, id: CaseId, step_name: &str) -> bool {
    let group = &plan.groups[id.group];
    let Some(generate) = &group.generate else {
        return false;
    };
    let mut is_checked = false;
    for (_, case) in generate.seed_cases(&group.cases) {
        let Input::Steps { steps, .. } = &case.question.input else {
            continue;
        };
        let checks = match &case.expectation {
            Expectation::Steps(checks) => checks.as_slice(),
            _ => &[],
        };
        for (index, step) in steps.iter().enumerate() {
            if step.name != step_name {
                continue;
            }
            match checks.get(index) {
                Some(Some(check)) if check.is_loose() => return false,
                Some(Some(_)) => is_checked = true,
                // The case has the step, but does not check its result.
                Some(None) => {}
                // The case lists no checks because the references answer it, and that checks every
                // step.
                None => is_checked = true,
            }
        }
    }
    is_checked
}
