//! What a calibration found. Its JSON form is described by `schemas/calibration-v1.json`.

use std::collections::BTreeMap;

use holdout_core::cases::CaseId;
use holdout_core::plan::Plan;
use holdout_core::report::label;
use holdout_protocol::text::{counted, quoted};
use serde::Serialize;

use super::baseline::Baseline;
use super::controls::Control;
use crate::authoring::mutants::Mutant;

#[derive(Serialize)]
pub(crate) struct Calibration {
    schema_version: u8,
    /// Why the plan has not earned trust. Empty where it has.
    pub(crate) problems: Vec<String>,
    pub(super) warnings: Vec<String>,
    #[serde(flatten)]
    pub(super) total: Score,
    /// More than were tested, where those are a sample.
    pub(super) mutants_found: usize,
    pub(super) groups: Vec<GroupResult>,
    pub(super) mutants: Vec<MutantResult>,
    #[serde(skip)]
    min_score: Option<f64>,
}

#[derive(Default, Serialize)]
pub(super) struct Score {
    /// The percentage of the reached mutants that were killed. Absent where none was reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) score: Option<f64>,
    /// Those that hung too.
    pub(super) killed: usize,
    pub(super) survived: usize,
    pub(super) unreached: usize,
}

#[derive(Serialize)]
pub(super) struct GroupResult {
    #[serde(skip)]
    number: usize,
    pub(super) name: String,
    pub(super) cases: usize,
    pub(super) wrong: Vec<String>,
    pub(super) unstable: Vec<String>,
    pub(super) passing_controls: Vec<Control>,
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

/// Over several groups, a mutant has the first of these that it has in any.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Killed,
    Hung,
    Survived,
    Unreached,
}

impl Calibration {
    pub(super) fn new(plan: &Plan, baseline: &Baseline, min_score: Option<f64>) -> Self {
        let groups = plan.groups.iter().enumerate().map(|(number, group)| {
            let labels = |ids: &[CaseId]| {
                ids.iter()
                    .filter(|id| id.group == number)
                    .map(|&id| label(plan, id))
                    .collect::<Vec<_>>()
            };
            let (wrong, unstable) = (labels(&baseline.wrong), labels(&baseline.unstable));
            let cases = baseline
                .sound
                .iter()
                .filter(|(id, _)| id.group == number)
                .count()
                + wrong.len()
                + unstable.len();
            GroupResult {
                number,
                name: group.name.clone(),
                cases,
                wrong,
                unstable,
                passing_controls: Vec::new(),
                score: Score::default(),
            }
        });
        Self {
            schema_version: 1,
            problems: Vec::new(),
            warnings: Vec::new(),
            total: Score::default(),
            mutants_found: 0,
            groups: groups.filter(|group| group.cases > 0).collect(),
            mutants: Vec::new(),
            min_score,
        }
    }

    pub(super) fn group_mut(&mut self, number: usize) -> Option<&mut GroupResult> {
        self.groups.iter_mut().find(|group| group.number == number)
    }

    /// `fates` is by group, for those that reach it.
    pub(super) fn add_mutant(
        &mut self,
        file: &str,
        mutant: &Mutant,
        fates: &BTreeMap<usize, Fate>,
    ) {
        let fate = fates.values().copied().min().unwrap_or(Fate::Unreached);
        self.total.count(fate);
        for group in &mut self.groups {
            group
                .score
                .count(fates.get(&group.number).copied().unwrap_or(Fate::Unreached));
        }
        let Mutant {
            line,
            column,
            original,
            replacement,
            ..
        } = mutant.clone();
        self.mutants.push(MutantResult {
            file: file.to_owned(),
            line,
            column,
            original,
            replacement,
            fate,
        });
    }

    pub(super) fn finished(mut self) -> Self {
        self.mutants
            .sort_by_cached_key(|mutant| (mutant.file.clone(), mutant.line, mutant.column));
        let sum = |of: fn(&GroupResult) -> usize| self.groups.iter().map(of).sum::<usize>();
        for (count, how) in [
            (sum(|group| group.wrong.len()), "fails"),
            (sum(|group| group.unstable.len()), "is unstable on"),
        ] {
            self.problems.extend(
                (count > 0).then(|| format!("The trusted code {how} {}.", counted(count, "case"))),
            );
        }
        for control in Control::ALL {
            let passed: Vec<_> = self
                .groups
                .iter()
                .filter(|group| group.passing_controls.contains(&control))
                .collect();
            if passed.len() == self.groups.len() {
                self.problems.push(format!(
                    "Code that returns only {} passes the whole plan.",
                    control.words()
                ));
            } else {
                let warning = |group: &&GroupResult| {
                    format!(
                        "Code that returns only {} passes {}.",
                        control.words(),
                        quoted(&group.name)
                    )
                };
                self.warnings.extend(passed.iter().map(warning));
            }
        }
        match (self.min_score, self.total.score) {
            (Some(least), Some(score)) if score < least => {
                self.problems.push(format!(
                    "The score of {score:.1} is below the least allowed, {least}."
                ));
            }
            (Some(_), None) => self
                .problems
                .push("No case reached a mutant, so there is no score.".to_owned()),
            _ => {}
        }
        self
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
        self.score = (reached > 0).then(|| (1000 * self.killed / reached) as f64 / 10.0);
    }
}
