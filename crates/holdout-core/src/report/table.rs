//! Pieces of a view that several renderers show alike.

use holdout_protocol::text::counted;

use super::explain::Cause;
use super::view::PublicView;
use crate::plan::{Mode, Show};
use crate::verdict::Counts;

pub(super) struct Row {
    pub(super) name: String,
    pub(super) pending: bool,
    pub(super) counts: Counts,
    pub(super) remarks: String,
}

impl PublicView {
    /// The groups that may be shown, then the remaining cases together. Empty where one row would be the total.
    pub(super) fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<_> = (self.groups.iter())
            .map(|group| {
                let causes = group
                    .causes
                    .iter()
                    .map(|(cause, count)| format!("{count} {}", cause.words()));
                let remarks = group
                    .pending
                    .then(|| "pending".to_owned())
                    .into_iter()
                    .chain(causes)
                    .collect::<Vec<_>>();
                Row {
                    name: group.name.clone(),
                    pending: group.pending,
                    counts: group.counts,
                    remarks: remarks.join(", "),
                }
            })
            .collect();
        if !matches!(self.setting, Some((_, _, Show::Groups))) {
            let is_listed = |name: &String| self.groups.iter().any(|group| group.name == *name);
            let mut others = Counts::default();
            for case in self
                .public_cases
                .iter()
                .filter(|case| !case.pending && !is_listed(&case.group))
            {
                others.planned += 1;
                others.completed += usize::from(case.cause.is_none_or(Cause::is_completed));
                others.passed += usize::from(case.cause.is_none());
            }
            let public = if self.groups.is_empty() {
                "(public cases)"
            } else {
                "(other public cases)"
            };
            let has_hidden_pending = self.pending.map_or(0, |all| all.planned)
                > self
                    .groups
                    .iter()
                    .filter(|group| group.pending)
                    .map(|group| group.counts.planned)
                    .sum();
            let sums = [
                (
                    public,
                    false,
                    Some(others).filter(|counts| counts.planned > 0),
                ),
                ("(hidden cases)", false, self.hidden),
                (
                    "(all pending cases)",
                    true,
                    self.pending.filter(|_| has_hidden_pending),
                ),
            ];
            rows.extend(sums.into_iter().filter_map(|(name, pending, counts)| {
                Some(Row {
                    name: name.to_owned(),
                    pending,
                    counts: counts?,
                    remarks: String::new(),
                })
            }));
        }
        if rows.len() == 1 && self.groups.is_empty() {
            Vec::new()
        } else {
            rows
        }
    }

    pub(super) fn limits(&self) -> &'static str {
        if self.mode == Mode::Suite {
            super::SUITE_LIMITS
        } else {
            super::LIMITS
        }
    }

    pub fn counts_in_words(&self) -> String {
        match self.counts {
            Some(Counts {
                planned,
                completed,
                passed,
            }) => {
                format!("{planned} planned, {completed} completed, {passed} passed")
            }
            None if self.mode == Mode::Suite => "suite-exit-only".to_owned(),
            None if self.setting.is_none() => format!("{} planned", self.planned),
            None => format!("{} planned; the plan hides the other counts", self.planned),
        }
    }

    /// Says how many public failures there are beyond those shown.
    pub(super) fn omitted_failures(&self, shown: usize) -> Option<String> {
        let is_failure = |cause: Cause| !matches!(cause, Cause::NotRun | Cause::NotLoaded);
        let all = self
            .public_cases
            .iter()
            .filter(|case| case.cause.is_some_and(is_failure))
            .count();
        (all > shown).then(|| {
            format!(
                "Not shown: {}.",
                counted(all - shown, "more public failure")
            )
        })
    }
}
