//! Finds a file's changed lines, and gives each the probes that tell whether it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use holdout_core::changes::LineRange;
use similar::{ChangeTag, TextDiff};

use super::sites::{self, Site};
use crate::authoring::mutants::{Grammar, switch_off_type_checks};

/// After this long, a diff counts more lines as changed than it needs to.
const DIFF_TIME: Duration = Duration::from_millis(200);

pub(super) struct ChangedFile {
    pub(super) path: String,
    grammar: Grammar,
    source: String,
    /// The sites that get a probe, by its number.
    probes: BTreeMap<usize, Site>,
    /// The probes of each changed line, which is counted from 0. It has run if any of them has.
    lines: BTreeMap<usize, Vec<usize>>,
}

impl ChangedFile {
    /// Numbers the probes from `first_number`. Gives `None` if the file does not parse.
    pub(super) fn new(
        path: String,
        grammar: Grammar,
        old: &str,
        source: String,
        first_number: usize,
    ) -> Option<Self> {
        let sites = sites::find(grammar, &source)?;
        let mut starting_on = BTreeMap::<_, Vec<_>>::new();
        let mut innermost = BTreeMap::new();
        let mut lines: BTreeMap<_, _> = changed_lines(old, &source)
            .map(|it| (it, Vec::new()))
            .collect();
        for (position, site) in sites.iter().enumerate() {
            starting_on
                .entry(*site.lines.start())
                .or_default()
                .push(position);
            innermost.extend(
                lines
                    .range(site.lines.clone())
                    .map(|(&line, _)| (line, position)),
            );
        }

        let mut numbers = BTreeMap::new();
        for (line, probes) in &mut lines {
            let around = innermost.get(line).map(std::slice::from_ref);
            for &position in starting_on
                .get(line)
                .map(Vec::as_slice)
                .or(around)
                .unwrap_or_default()
            {
                let next = first_number + numbers.len();
                probes.push(*numbers.entry(position).or_insert(next));
            }
        }
        lines.retain(|_, probes| !probes.is_empty());
        let numbered = sites.into_iter().enumerate();
        let probes = numbered.filter_map(|(position, site)| Some((*numbers.get(&position)?, site)));
        Some(Self {
            path,
            grammar,
            source,
            probes: probes.collect(),
            lines,
        })
    }

    pub(super) fn probe_count(&self) -> usize {
        self.probes.len()
    }

    pub(super) fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Gives the source with its probes. `probe` writes the expression that reports a number.
    pub(super) fn with_probes(&self, probe: fn(Grammar, usize) -> String) -> String {
        // At one offset, inner sites end first, then outer ones, and then others start.
        let mut insertions = Vec::new();
        for (&number, site) in &self.probes {
            let [before, between, after] = site.joints;
            let opening = format!("{before}{}{between}", probe(self.grammar, number));
            insertions.push((site.bytes.start, 1, usize::MAX - site.bytes.end, opening));
            insertions.push((
                site.bytes.end,
                0,
                usize::MAX - site.bytes.start,
                after.to_owned(),
            ));
        }
        insertions.sort();

        let mut text = String::new();
        let mut copied = 0;
        for (offset, _, _, insertion) in insertions {
            text += &self.source[copied..offset];
            text += &insertion;
            copied = offset;
        }
        text += &self.source[copied..];
        if matches!(self.grammar, Grammar::TypeScript | Grammar::Tsx) {
            switch_off_type_checks(&mut text);
        }
        text
    }

    /// Gives the number of the changed lines that did not run, and where they are. A range may span
    /// blank lines and comments.
    pub(super) fn not_run(&self, reached: &BTreeSet<usize>) -> (usize, Vec<LineRange>) {
        let texts: Vec<_> = self.source.lines().collect();
        let mut ranges = Vec::<LineRange>::new();
        let mut count = 0;
        for (&line, probes) in &self.lines {
            if probes.iter().any(|it| reached.contains(it)) {
                continue;
            }
            count += 1;
            let number = line as u32 + 1;
            match ranges.last_mut() {
                Some(range)
                    if texts[range.last as usize..line]
                        .iter()
                        .all(|it| has_no_code(it)) =>
                {
                    range.last = number;
                }
                _ => ranges.push(LineRange {
                    path: self.path.clone(),
                    first: number,
                    last: number,
                }),
            }
        }
        (count, ranges)
    }
}

/// Lists the lines of `new` that `old` lacks and that have code, counted from 0.
fn changed_lines(old: &str, new: &str) -> impl Iterator<Item = usize> + use<> {
    // `lines` takes a line's end off, so a file that git gave other ends is no change.
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_slices(&old, &new);
    let added = diff
        .iter_all_changes()
        .filter(|it| it.tag() == ChangeTag::Insert);
    let with_code = added.filter(|it| !has_no_code(it.value()));
    Vec::from_iter(with_code.filter_map(|it| it.new_index())).into_iter()
}

fn has_no_code(line: &str) -> bool {
    let line = line.trim();
    line.chars().all(|it| "(){}[];,".contains(it))
        || ["#", "//", "/*"].iter().any(|it| line.starts_with(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probed(path: &str, old: &str, new: &str) -> ChangedFile {
        let grammar = Grammar::of(path).unwrap();
        ChangedFile::new(path.to_owned(), grammar, old, new.to_owned(), 0).unwrap()
    }

    fn text(path: &str, new: &str) -> String {
        probed(path, "", new).with_probes(|_, number| format!("P{number}"))
    }

    #[test]
    fn probes_leave_python_as_it_was() {
        assert_eq!(
            text(
                "a.py",
                "from __future__ import a\ndef f():\n    'doc'\n    if x := g(): return\n    for y in 1, 2: pass\n"
            ),
            "from __future__ import a\ndef f():\n    'doc'\n    if (P0, (x := g()))[1]: P1; return\n    for y in (P2, (1, 2))[1]: P3; pass\n"
        );
    }

    #[test]
    fn probes_leave_javascript_as_it_was() {
        assert_eq!(
            text(
                "a.js",
                "'use strict'\nif (a) b = x => x\nelse c()\nl: for (let i;;) continue l"
            ),
            "'use strict'\nP0; if (a) {P1; b = x => (P2, x)\n}\nelse {P3; c()\n}\nl: for (let i;;) {P4; continue l\n}"
        );
        let declaration = "declare global { var a: number }";
        assert!(text("a.ts", declaration).ends_with(declaration));
    }

    #[test]
    fn only_changed_lines_count_and_each_goes_with_its_statement() {
        let file = probed(
            "a.py",
            "a()\r\nb(1,\r\n  2)\r\n",
            "a()\nb(1,\n  3)\n\n# why\nc()\nd()\n",
        );
        assert_eq!((file.line_count(), file.probe_count()), (3, 3));
        let lines = |reached: &[usize]| {
            let (count, ranges) = file.not_run(&reached.iter().copied().collect());
            (
                count,
                Vec::from_iter(ranges.iter().map(|it| (it.first, it.last))),
            )
        };
        assert_eq!(lines(&[]), (3, vec![(3, 7)]));
        assert_eq!(lines(&[1]), (2, vec![(3, 3), (7, 7)]));
        assert_eq!(lines(&[0, 1, 2]), (0, vec![]));
    }
}
