//! A calibration, for people.

use holdout_protocol::text::{counted, one_line};

use super::result::{Calibration, Fate, Score};

impl Calibration {
    /// The outcome comes last, where the eye is when the output stops.
    pub(crate) fn summary(&self) -> String {
        let mut lines = Vec::new();
        for mutant in self
            .mutants
            .iter()
            .filter(|mutant| mutant.fate == Fate::Survived)
        {
            let new = if mutant.replacement.is_empty() {
                "(removed)"
            } else {
                &mutant.replacement
            };
            lines.push(format!(
                "survived  {}:{}: {}  ->  {new}",
                mutant.file, mutant.line, mutant.original
            ));
        }
        for mutants in self.mutants.chunk_by(|left, right| left.file == right.file) {
            let mut numbers: Vec<_> = mutants
                .iter()
                .filter(|mutant| mutant.fate == Fate::Unreached)
                .map(|mutant| mutant.line)
                .collect();
            numbers.dedup();
            let runs = numbers
                .chunk_by(|left, right| left + 1 == *right)
                .map(|run| match run {
                    [first, .., last] => format!("{first}-{last}"),
                    _ => run[0].to_string(),
                });
            let runs = runs.collect::<Vec<_>>().join(", ");
            lines.extend(
                (!numbers.is_empty()).then(|| format!("unreached {}:{runs}", mutants[0].file)),
            );
        }
        for group in &self.groups {
            lines.extend(
                group
                    .wrong
                    .iter()
                    .map(|case| format!("wrong     {}, {case}", group.name)),
            );
            lines.extend(
                group
                    .unstable
                    .iter()
                    .map(|case| format!("unstable  {}, {case}", group.name)),
            );
        }
        lines.extend(lines.first().map(|_| String::new()));

        let width = self
            .groups
            .iter()
            .map(|group| group.name.chars().count())
            .max()
            .unwrap_or(0)
            .max("group".len());
        lines.push(format!(
            "{:width$}  cases  killed  survived  unreached  score",
            "group"
        ));
        let row = |name: &str,
                   cases: usize,
                   Score {
                       score,
                       killed,
                       survived,
                       unreached,
                   }: &Score| {
            let score = score.map_or("none".to_owned(), |score| format!("{score:.1}"));
            format!("{name:width$}  {cases:5}  {killed:6}  {survived:8}  {unreached:9}  {score:>5}")
        };
        lines.extend(
            self.groups
                .iter()
                .map(|group| row(&group.name, group.cases, &group.score)),
        );
        if self.groups.len() > 1 {
            lines.push(row(
                "(all)",
                self.groups.iter().map(|group| group.cases).sum(),
                &self.total,
            ));
        }
        lines.push(String::new());
        if self.mutants.len() < self.mutants_found {
            let sample = counted(self.mutants.len(), "mutant");
            lines.push(format!(
                "This is a sample of {sample} out of {}. --max-mutants sets its size.",
                self.mutants_found
            ));
        }
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("Warning: {warning}")),
        );
        lines.extend(
            self.problems
                .iter()
                .map(|problem| format!("FAIL: {problem}")),
        );
        if self.groups.iter().any(|group| !group.wrong.is_empty()) {
            lines.push("holdout oracle --reveal shows what the trusted code answers.".to_owned());
        }
        if self.problems.is_empty() {
            lines.push("The plan passes the trusted code, and fails every control.".to_owned());
        }
        lines
            .iter()
            .map(|line| one_line(line))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
