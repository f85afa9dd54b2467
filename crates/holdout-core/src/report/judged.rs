//! What may be said of judged groups. A judge's words quote the output, so the public reads them
//! only for a public case.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{ForeignText, one_line};
use serde::Serialize;

use super::naming::label;
use crate::cases;
use crate::cases::CaseId;
use crate::judge::blinding::{Block, Grade, Objection};
use crate::plan::{Judge, Plan, Show};
use crate::verdict::{JudgedGroup, Judgement, Tally};

/// The most objections that are shown for one group.
const OBJECTIONS: usize = 20;

/// The sentence that stands before every list of judged rows.
pub(super) const CAVEAT: &str =
    "Model-judged, and no part of the counts. A judged result is weaker than a compared one.";

/// One row of a report: a judged group, its public part, or a sum of hidden judged cases.
#[derive(Serialize)]
pub struct JudgedView {
    pub(super) name: String,
    /// The text `model-judged`, so that no program takes the row for a compared one.
    basis: &'static str,
    model: String,
    pub(super) required: bool,
    /// The worst judgement among the row's cases.
    pub(super) result: Judgement,
    /// How many cases got each judgement.
    cases: BTreeMap<Judgement, usize>,
    /// Why the judge says nothing, in the host's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) findings: Vec<ObjectionView>,
}

/// What a judge found wrong with one output, in one dimension.
#[derive(Serialize)]
pub(super) struct ObjectionView {
    case: String,
    dimension: String,
    grade: Grade,
    /// Whether the dimension lacks a control, so that the objection decides nothing.
    advisory: bool,
    quote: String,
    reason: String,
}

/// Makes the public rows. Under `show: groups`, and where all its cases are public, a group has one
/// row. Any other group has a row for its public cases only, and under `show: counts` its hidden
/// cases join a sum with those of other groups.
pub(super) fn views(tally: &Tally) -> Vec<JudgedView> {
    let plan = tally.plan();
    let mut rows = Vec::new();
    let mut hidden_sums = BTreeMap::new();
    for (group, judge) in plan.judges() {
        let is_shown_whole =
            plan.show == Show::Groups || cases::of_group(plan, group).all(|id| id.is_public(plan));
        let most_hidden = if is_shown_whole {
            Visibility::Hidden
        } else {
            Visibility::Public
        };
        let shown = tally.judged_group(group, most_hidden);
        let mut row = JudgedView::new(&plan.groups[group].name, judge);
        row.findings = objections(plan, judge, &shown, Visibility::Public);
        row.add(&shown, |_| true);
        if !row.cases.is_empty() {
            rows.push(row);
        }

        if !is_shown_whole && plan.show == Show::Counts {
            // The key puts the sums of required groups first.
            let sum = hidden_sums
                .entry((Reverse(judge.required), &judge.model))
                .or_insert(JudgedView::new("(hidden cases)", judge));
            let whole = tally.judged_group(group, Visibility::Hidden);
            sum.add(&whole, |id| !id.is_public(plan));
        }
    }
    rows.extend(hidden_sums.into_values());
    rows
}

/// Gives what only the plan's owner may read, as titles and texts: what a blocked judge said, and
/// the objections to hidden cases.
pub(super) fn private_words(tally: &Tally) -> Vec<(String, String)> {
    let plan = tally.plan();
    let mut words = Vec::new();
    for (group, judge) in plan.judges() {
        let name = one_line(&plan.groups[group].name);
        let whole = tally.judged_group(group, Visibility::Hidden);
        if let Some((block, said)) = whole.block
            && block != Block::Unheard
        {
            let title = format!("The judge of {name} is blocked, as {block}.");
            words.push((title, ForeignText::new(said).escaped()));
        }
        for objection in objections(plan, judge, &whole, Visibility::Hidden) {
            let title = format!("Hidden: {}", objection.title(&name));
            words.push((title, objection.body()));
        }
    }
    words
}

/// Explains why required groups withhold a green, as far as these rows tell. Gives `None` where the
/// rows show no reason.
pub(super) fn problem(rows: &[JudgedView]) -> Option<RunError> {
    const REVEAL: &str = "The plan's owner can read more with the flag --reveal.";
    let worst = rows
        .iter()
        .filter(|row| row.required)
        .max_by_key(|row| row.result)?;
    let (reason, cause, advice) = match worst.result {
        Judgement::Pass => return None,
        Judgement::Fail => (
            Reason::AssertionFailed,
            "A required judged case failed.".to_owned(),
            "Improve its output. If the model looks wrong, stop and ask the maintainer; do not \
             write to the judge.",
        ),
        Judgement::Unanswered => (
            Reason::ExecutionFailed,
            "The code gave no answer to a required judged case.".to_owned(),
            "Make it load, and return or throw in time.",
        ),
        Judgement::Blocked => (
            Reason::JudgeBlocked,
            format!(
                "The judge of a required group is blocked, as {}.",
                worst.blocked.as_deref().unwrap_or_default()
            ),
            "That says nothing about the code. Check the provider, use a stronger model, or make \
             the controls plainer.",
        ),
        Judgement::Borderline => (
            Reason::JudgeBorderline,
            "The judge found an output of a required group borderline.".to_owned(),
            "Improve it, or ask the maintainer to sharpen the rubric.",
        ),
    };
    Some(RunError::new(reason, cause, format!("{advice} {REVEAL}")))
}

impl JudgedView {
    fn new(name: &str, judge: &Judge) -> Self {
        Self {
            name: one_line(name),
            basis: "model-judged",
            model: judge.model.clone(),
            required: judge.required,
            result: Judgement::Pass,
            cases: BTreeMap::new(),
            blocked: None,
            findings: Vec::new(),
        }
    }

    /// Counts in those of a group's cases that `is_included` accepts. The row keeps the first block
    /// that it meets.
    fn add(&mut self, group: &JudgedGroup<'_>, is_included: impl Fn(CaseId) -> bool) {
        for &(id, judgement) in &group.cases {
            if is_included(id) {
                *self.cases.entry(judgement).or_default() += 1;
                self.result = self.result.max(judgement);
            }
        }
        if self.blocked.is_none() {
            self.blocked = group.block.map(|(block, _)| block.to_string());
        }
    }

    /// Sums the row up in one line, which names the model.
    pub(super) fn summary(&self) -> String {
        let role = if self.required {
            "required"
        } else {
            "advisory"
        };
        let counts: Vec<_> = self
            .cases
            .iter()
            .map(|(judgement, count)| format!("{count} {}", serialized_name(judgement)))
            .collect();
        let mut summary = format!("{role}, by {}: {}", self.model, counts.join(", "));
        if let Some(why) = &self.blocked {
            summary += &format!(", as {why}");
        }
        summary
    }
}

impl ObjectionView {
    fn new(plan: &Plan, judge: &Judge, id: CaseId, objection: &Objection) -> Self {
        let shown = |text: &str| one_line(&plan.secrets.string(text));
        Self {
            case: label(plan, id),
            dimension: judge.dimensions[objection.dimension].0.clone(),
            grade: objection.grade,
            advisory: !objection.gates,
            quote: shown(&objection.quote),
            reason: shown(&objection.reason),
        }
    }

    pub(super) fn title(&self, group: &str) -> String {
        let advisory = if self.advisory {
            " (advisory: it has no control)"
        } else {
            ""
        };
        format!(
            "{group}, {}: model-judged {} in {}{advisory}",
            self.case,
            serialized_name(&self.grade),
            self.dimension
        )
    }

    pub(super) fn body(&self) -> String {
        format!("quote     {}\nreason    {}", self.quote, self.reason)
    }
}

/// Gives the word that the JSON report has for a judgement or a grade, so that all reports agree.
pub(super) fn serialized_name(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// Tells the first objections to those of a group's cases that have this visibility.
fn objections(
    plan: &Plan,
    judge: &Judge,
    group: &JudgedGroup<'_>,
    visibility: Visibility,
) -> Vec<ObjectionView> {
    group
        .objections
        .iter()
        .filter(|(id, _)| id.visibility(plan) == visibility)
        .take(OBJECTIONS)
        .map(|&(id, objection)| ObjectionView::new(plan, judge, id, objection))
        .collect()
}
