//! What may be said of judged groups. A judge's words quote the output, so only a public case's are shown.

use std::collections::BTreeMap;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{ForeignText, one_line};
use serde::Serialize;

use super::failure::label;
use crate::cases;
use crate::cases::CaseId;
use crate::judge::blinding::{Block, Grade, Objection};
use crate::judge::results::{JudgedGroup, Judgement};
use crate::plan::{Judge, Plan, Show};
use crate::verdict::Tally;

/// For each row.
const OBJECTIONS: usize = 20;

pub(super) const CAVEAT: &str =
    "Model-judged, and no part of the counts. A judged result is weaker than a compared one.";

#[derive(Serialize)]
pub struct JudgedView {
    pub(super) name: String,
    /// Always `model-judged`.
    basis: &'static str,
    model: String,
    pub(super) required: bool,
    pub(super) result: Judgement,
    cases: BTreeMap<Judgement, usize>,
    /// Why the judge says nothing, in the host's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) findings: Vec<ObjectionView>,
}

#[derive(Serialize)]
pub(super) struct ObjectionView {
    case: String,
    dimension: String,
    grade: Grade,
    /// Whether its dimension lacks a control, so that it decides nothing.
    advisory: bool,
    quote: String,
    reason: String,
}

/// A group that may not be named has its public cases in a row, and its hidden ones in a sum with others.
pub(super) fn views(tally: &Tally) -> Vec<JudgedView> {
    let (plan, mut named, mut sums) = (tally.plan(), Vec::new(), BTreeMap::<_, JudgedView>::new());
    for (group, judge) in plan.judges() {
        let is_public = |id: CaseId| id.is_public(plan);
        let is_named = plan.show == Show::Groups || cases::of_group(plan, group).all(is_public);
        let finding = tally.finding(
            group,
            if is_named {
                Visibility::Hidden
            } else {
                Visibility::Public
            },
        );
        let shown = finding
            .objections
            .iter()
            .filter(|(id, _)| is_public(*id))
            .take(OBJECTIONS);
        let findings = shown
            .map(|&(id, objection)| ObjectionView::new(plan, judge, id, objection))
            .collect();
        let mut row = JudgedView {
            findings,
            ..JudgedView::new(&plan.groups[group].name, judge)
        };
        row.add(&finding, |_| true);
        named.extend((!row.cases.is_empty()).then_some(row));
        if !is_named && plan.show == Show::Counts {
            let sum = sums
                .entry((std::cmp::Reverse(judge.required), &judge.model))
                .or_insert(JudgedView::new("(hidden cases)", judge));
            sum.add(&tally.finding(group, Visibility::Hidden), |id| {
                !is_public(id)
            });
        }
    }
    named.into_iter().chain(sums.into_values()).collect()
}

/// For the plan's owner, as titles and texts: the objections to hidden cases, and what a blocked judge said.
pub(super) fn private_words(tally: &Tally) -> Vec<(String, String)> {
    let (plan, mut words) = (tally.plan(), Vec::new());
    for (group, judge) in plan.judges() {
        let (name, finding) = (
            one_line(&plan.groups[group].name),
            tally.finding(group, Visibility::Hidden),
        );
        if let Some((block, said)) = finding.block.filter(|(block, _)| *block != Block::Unheard) {
            words.push((
                format!("The judge of {name} is blocked, as {block}."),
                ForeignText::new(said).escaped(),
            ));
        }
        let hidden = finding
            .objections
            .iter()
            .filter(|(id, _)| id.visibility(plan) == Visibility::Hidden);
        let told = hidden
            .take(OBJECTIONS)
            .map(|&(id, objection)| ObjectionView::new(plan, judge, id, objection));
        words.extend(told.map(|view| (format!("Hidden: {}", view.title(&name)), view.body())));
    }
    words
}

/// Why required groups withhold a green, as far as these rows tell. `None` where they do not.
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
            "Improve its output. If the model looks wrong, stop and ask the maintainer; do not write to the judge.",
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
            "That says nothing about the code. Check the provider, use a stronger model, or make the controls plainer.",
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

    fn add(&mut self, finding: &JudgedGroup<'_>, is_included: impl Fn(CaseId) -> bool) {
        for &(_, judgement) in finding.cases.iter().filter(|(id, _)| is_included(*id)) {
            *self.cases.entry(judgement).or_default() += 1;
            self.result = self.result.max(judgement);
        }
        self.blocked = self
            .blocked
            .take()
            .or(finding.block.map(|(block, _)| block.to_string()));
    }

    /// One line, which names the model.
    pub(super) fn summary(&self) -> String {
        let counts: Vec<_> = self
            .cases
            .iter()
            .map(|(judgement, count)| format!("{count} {}", word(judgement)))
            .collect();
        let why = self
            .blocked
            .as_ref()
            .map(|why| format!(", as {why}"))
            .unwrap_or_default();
        format!(
            "{}, by {}: {}{why}",
            if self.required {
                "required"
            } else {
                "advisory"
            },
            self.model,
            counts.join(", ")
        )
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
            word(&self.grade),
            self.dimension
        )
    }

    pub(super) fn body(&self) -> String {
        format!("quote     {}\nreason    {}", self.quote, self.reason)
    }
}

pub(super) fn word(name: &impl Serialize) -> String {
    serde_json::to_value(name)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}
