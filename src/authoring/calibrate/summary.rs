//! Writes a calibration as text for people.

use holdout_protocol::text::{counted, one_line};

use super::result::{Calibration, Fate, Score};

impl Calibration {
    /// Gives the findings, a table of scores, and the conclusion. The conclusion comes last,
    /// because that is where the reader looks when the output stops.
    pub(crate) fn summary(&self) -> String {
        let mut lines = self.survivor_lines();
        lines.extend(self.unreached_lines());
        lines.extend(self.bad_case_lines());
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend(self.score_table());
        lines.push(String::new());
        lines.extend(self.conclusion());
        let lines: Vec<_> = lines.iter().map(|line| one_line(line)).collect();
        lines.join("\n")
    }

    fn survivor_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for mutant in &self.mutants {
            if mutant.fate != Fate::Survived {
                continue;
            }
            let replacement = if mutant.replacement.is_empty() {
                "(removed)"
            } else {
                &mutant.replacement
            };
            lines.push(format!(
                "survived  {}:{}: {}  ->  {replacement}",
                mutant.file, mutant.line, mutant.original
            ));
        }
        lines
    }

    /// Gives a line for each file that has mutants which no case reaches.
    fn unreached_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for mutants in self.mutants.chunk_by(|left, right| left.file == right.file) {
            let mut line_numbers: Vec<_> = mutants
                .iter()
                .filter(|mutant| mutant.fate == Fate::Unreached)
                .map(|mutant| mutant.line)
                .collect();
            line_numbers.dedup();
            if !line_numbers.is_empty() {
                lines.push(format!(
                    "unreached {}:{}",
                    mutants[0].file,
                    ranges(&line_numbers)
                ));
            }
        }
        lines
    }

    fn bad_case_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for group in &self.groups {
            for case in &group.wrong {
                lines.push(format!("wrong     {}, {case}", group.name));
            }
            for case in &group.unstable {
                lines.push(format!("unstable  {}, {case}", group.name));
            }
            for test in &group.weak {
                lines.push(format!("weak      {}, {test}", group.name));
            }
            for test in &group.written_to {
                lines.push(format!("writable  {}, {test}", group.name));
            }
        }
        lines
    }

    fn score_table(&self) -> Vec<String> {
        let name_widths = self.groups.iter().map(|group| group.name.chars().count());
        let width = name_widths.fold("group".len(), usize::max);
        let mut rows = vec![format!(
            "{:width$}  cases  killed  survived  unreached  score",
            "group"
        )];
        for group in &self.groups {
            rows.push(score_row(&group.name, width, group.cases, &group.score));
        }
        if self.groups.len() > 1 {
            let cases = self.groups.iter().map(|group| group.cases).sum();
            rows.push(score_row("(all)", width, cases, &self.total));
        }
        rows
    }

    fn conclusion(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.mutants.len() < self.mutants_found {
            let sample = counted(self.mutants.len(), "mutant");
            lines.push(format!(
                "This is a sample of {sample} out of {}. --max-mutants sets its size.",
                self.mutants_found
            ));
        }
        for warning in &self.warnings {
            lines.push(format!("Warning: {warning}"));
        }
        for problem in &self.problems {
            lines.push(format!("FAIL: {problem}"));
        }
        if self.groups.iter().any(|group| !group.wrong.is_empty()) {
            lines.push("holdout oracle --reveal shows what the trusted code answers.".to_owned());
        }
        if self.problems.is_empty() {
            lines.push("The plan passes the trusted code, and fails every control.".to_owned());
        }
        lines
    }
}

fn score_row(name: &str, width: usize, cases: usize, score: &Score) -> String {
    let Score {
        score,
        killed,
        survived,
        unreached,
    } = score;
    let score = match score {
        Some(score) => format!("{score:.1}"),
        None => "none".to_owned(),
    };
    format!("{name:width$}  {cases:5}  {killed:6}  {survived:8}  {unreached:9}  {score:>5}")
}

/// Writes ascending numbers with their runs shortened, as in `3-5, 9`.
fn ranges(numbers: &[usize]) -> String {
    let runs: Vec<_> = numbers
        .chunk_by(|left, right| left + 1 == *right)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    runs.join(", ")
}
