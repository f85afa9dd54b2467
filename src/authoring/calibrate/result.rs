//! What a calibration found. Its JSON form is described by `schemas/calibration-v1.json`.

use std::collections::BTreeMap;

use holdout_core::cases::CaseId;
use holdout_core::plan::Plan;
use holdout_core::report::label;
use holdout_protocol::text::{counted, quoted};
use serde::Serialize;

use super::baseline::Baseline;
use crate::authoring::mutants::Mutant;

#[derive(Serialize)]
pub(crate) struct Calibration {
    schema_version: u8,
    /// The reasons why the plan has not earned trust. It is empty for a plan that has.
    pub(crate) problems: Vec<String>,
    pub(super) warnings: Vec<String>,
    #[serde(flatten)]
    pub(super) total: Score,
    /// How many mutants the files that ran have. It exceeds `mutants` if only a sample was tested.
    pub(super) mutants_found: usize,
    pub(super) groups: Vec<GroupResult>,
    pub(super) mutants: Vec<MutantResult>,
    #[serde(skip)]
    min_score: Option<f64>,
}

#[derive(Default, Serialize)]
pub(super) struct Score {
    /// The percentage of the reached mutants that were killed. It is absent if none was reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) score: Option<f64>,
    /// The count of killed mutants, which includes those that hung.
    pub(super) killed: usize,
    pub(super) survived: usize,
    pub(super) unreached: usize,
}

#[derive(Serialize)]
pub(super) struct GroupResult {
    /// The group's index in the plan.
    #[serde(skip)]
    number: usize,
    pub(super) name: String,
    pub(super) cases: usize,
    pub(super) wrong: Vec<String>,
    pub(super) unstable: Vec<String>,
    pub(super) passing_controls: Vec<Control>,
    /// The split tests that pass on a stand-in which agrees to everything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) weak: Vec<String>,
    /// The split tests whose own objects the code writes to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) written_to: Vec<String>,
    #[serde(flatten)]
    pub(super) score: Score,
}

#[derive(Serialize)]
pub(super) struct MutantResult {
    pub(super) file: String,
    pub(super) line: usize,
    column: usize,
    pub(super) original: String,
    pub(super) replacement: String,
    pub(super) fate: Fate,
}

/// What became of a mutant. The order matters: a mutant's fate in the whole plan is the first of
/// these that it has in any group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Killed,
    Hung,
    Survived,
    Unreached,
}

/// A program that is plainly wrong, and that a useful plan must therefore fail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Control {
    /// Each function returns the trusted code's most common answer.
    Constant,
    FirstArgument,
    /// It looks up the answers to the public written cases, and otherwise acts like `Constant`.
    PublicTable,
}

impl Calibration {
    /// Starts a result from the baseline. A group with no measured case is left out.
    pub(super) fn new(plan: &Plan, baseline: &Baseline, min_score: Option<f64>) -> Self {
        let groups = (0..plan.groups.len())
            .map(|number| GroupResult::new(plan, baseline, number))
            .filter(|group| group.cases > 0)
            .collect();
        Self {
            schema_version: 1,
            problems: Vec::new(),
            warnings: Vec::new(),
            total: Score::default(),
            mutants_found: 0,
            groups,
            mutants: Vec::new(),
            min_score,
        }
    }

    /// Adds a group of split tests in its place, with what is wrong with it as a whole.
    pub(super) fn add_tests(&mut self, group: GroupResult) {
        let name = quoted(&group.name);
        if group.cases == 0 {
            self.problems
                .push(format!("No test of {name} passes split."));
        } else if group.weak.len() == group.cases {
            self.problems.push(format!(
                "A stand-in that agrees to everything passes {name}."
            ));
        } else if !group.weak.is_empty() {
            let tests = counted(group.weak.len(), "test");
            self.warnings.push(format!(
                "A stand-in that agrees to everything passes {tests} of {name}."
            ));
        }
        self.groups.push(group);
        self.groups.sort_by_key(|group| group.number);
    }

    pub(super) fn group_mut(&mut self, number: usize) -> Option<&mut GroupResult> {
        self.groups.iter_mut().find(|group| group.number == number)
    }

    /// Records a mutant. `fates` has its fate in each group that reaches it, by group number.
    pub(super) fn add_mutant(
        &mut self,
        file: &str,
        mutant: &Mutant,
        fates: &BTreeMap<usize, Fate>,
    ) {
        let fate = fates.values().copied().min().unwrap_or(Fate::Unreached);
        self.total.count(fate);
        for group in &mut self.groups {
            let fate_in_group = fates.get(&group.number).copied().unwrap_or(Fate::Unreached);
            group.score.count(fate_in_group);
        }
        self.mutants.push(MutantResult {
            file: file.to_owned(),
            line: mutant.line,
            column: mutant.column,
            original: mutant.original.clone(),
            replacement: mutant.replacement.clone(),
            fate,
        });
    }

    /// Sorts the mutants by their places, and draws the problems and warnings from the findings.
    pub(super) fn finished(mut self) -> Self {
        self.mutants
            .sort_by_cached_key(|mutant| (mutant.file.clone(), mutant.line, mutant.column));
        self.report_bad_cases();
        for control in Control::ALL {
            self.report_control(control);
        }
        self.report_low_score();
        self
    }

    fn report_bad_cases(&mut self) {
        let wrong: usize = self.groups.iter().map(|group| group.wrong.len()).sum();
        if wrong > 0 {
            let cases = counted(wrong, "case");
            self.problems
                .push(format!("The trusted code fails {cases}."));
        }
        let unstable: usize = self.groups.iter().map(|group| group.unstable.len()).sum();
        if unstable > 0 {
            let cases = counted(unstable, "case");
            self.problems
                .push(format!("The trusted code is unstable on {cases}."));
        }
    }

    /// Reports a problem if the control passes every group, or else warns of each that it passes.
    fn report_control(&mut self, control: Control) {
        let output = control.output();
        let passed: Vec<_> = self
            .groups
            .iter()
            .filter(|group| group.passing_controls.contains(&control))
            .collect();
        if passed.len() == self.groups.len() {
            self.problems.push(format!(
                "Code that returns only {output} passes the whole plan."
            ));
            return;
        }
        for group in passed {
            let name = quoted(&group.name);
            self.warnings
                .push(format!("Code that returns only {output} passes {name}."));
        }
    }

    fn report_low_score(&mut self) {
        let Some(least) = self.min_score else {
            return;
        };
        let problem = match self.total.score {
            Some(score) if score < least => {
                format!("The score of {score:.1} is below the least allowed, {least}.")
            }
            Some(_) => return,
            None => "No case reached a mutant, so there is no score.".to_owned(),
        };
        self.problems.push(problem);
    }
}

impl GroupResult {
    fn new(plan: &Plan, baseline: &Baseline, number: usize) -> Self {
        let labels = |ids: &[CaseId]| -> Vec<String> {
            let in_group = ids.iter().filter(|id| id.group == number);
            in_group.map(|&id| label(plan, id)).collect()
        };
        let wrong = labels(&baseline.wrong);
        let unstable = labels(&baseline.unstable);
        let sound = baseline
            .sound
            .iter()
            .filter(|case| case.id.group == number)
            .count();
        Self {
            number,
            name: plan.groups[number].name.clone(),
            cases: sound + wrong.len() + unstable.len(),
            wrong,
            unstable,
            passing_controls: Vec::new(),
            weak: Vec::new(),
            written_to: Vec::new(),
            score: Score::default(),
        }
    }

    /// Starts the result of a group that has this many split tests.
    pub(super) fn of_tests(number: usize, name: &str, split: usize) -> Self {
        Self {
            number,
            name: name.to_owned(),
            cases: split,
            wrong: Vec::new(),
            unstable: Vec::new(),
            passing_controls: Vec::new(),
            weak: Vec::new(),
            written_to: Vec::new(),
            score: Score::default(),
        }
    }
}

impl Control {
    pub(super) const ALL: [Self; 3] = [Self::Constant, Self::FirstArgument, Self::PublicTable];

    /// Says what the control returns, for use in a message.
    fn output(self) -> &'static str {
        match self {
            Self::Constant => "a constant",
            Self::FirstArgument => "the first argument",
            Self::PublicTable => "a table of the public cases",
        }
    }
}

impl Score {
    fn count(&mut self, fate: Fate) {
        match fate {
            Fate::Killed | Fate::Hung => self.killed += 1,
            Fate::Survived => self.survived += 1,
            Fate::Unreached => self.unreached += 1,
        }
        let reached = self.killed + self.survived;
        if let Some(per_thousand) = (1000 * self.killed).checked_div(reached) {
            self.score = Some(per_thousand as f64 / 10.0);
        }
    }
}
