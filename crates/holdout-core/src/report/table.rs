//! The rows of the table of groups, and the sentences that several renderers show alike.

use holdout_protocol::text::counted;

use super::cause::Cause;
use super::split_tests;
use super::view::{GroupView, PublicView};
use crate::plan::Mode;
use crate::verdict::Counts;

const ORACLE_LIMITS: &str = "A pass covers these cases only. It does not rule out hard-coded \
                             answers, and the report is unsigned, so it is worth what the job that \
                             made it is worth.";
const SUITE_LIMITS: &str = "This is suite-exit-only: the code under test shares a process with the \
                            tests, and can make it exit 0. Only holdout oracle gives a result that \
                            cannot be forged.";

/// A group, or a sum of cases from several groups.
pub(super) struct Row {
    pub(super) name: String,
    pub(super) pending: bool,
    pub(super) counts: Counts,
    /// For a group: whether it is pending, and the causes of its failures.
    pub(super) remarks: String,
    /// Whether something that is no part of the counts did not pass.
    has_other_failures: bool,
}

impl PublicView {
    /// Lists the groups that may be shown, and then sums of the remaining cases. The list is empty
    /// where its only row would be a sum that repeats the total.
    pub(super) fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<_> = self.groups.iter().map(Row::of_group).collect();
        if !self.shows_all_groups() {
            rows.extend(self.sums_of_unlisted_cases());
        }
        if self.groups.is_empty() && rows.len() == 1 {
            return Vec::new();
        }
        rows
    }

    /// Says what a pass does not prove. Every job summary ends with it.
    pub(super) fn limits(&self) -> String {
        match self.mode {
            Mode::Oracle if self.tests.is_some() => {
                format!("{ORACLE_LIMITS} {}", split_tests::CAVEAT)
            }
            Mode::Oracle => ORACLE_LIMITS.to_owned(),
            Mode::Suite => SUITE_LIMITS.to_owned(),
        }
    }

    /// Gives the run's counts as they follow the verdict in a title.
    pub(super) fn counts_in_words(&self) -> String {
        match self.counts {
            Some(counts) => match self.uncounted_failures() {
                0 => in_words(counts),
                others => format!(
                    "{}; {} failed",
                    in_words(counts),
                    counted(others, "other test")
                ),
            },
            None if self.mode == Mode::Suite => "suite-exit-only".to_owned(),
            None if self.setting.is_none() => format!("{} planned", self.planned),
            None => format!("{} planned; the plan hides the other counts", self.planned),
        }
    }

    /// Says how many public failures there are beyond those `shown`, if there are any.
    pub(super) fn omitted_failures(&self, shown: usize) -> Option<String> {
        let all = self
            .public_cases
            .iter()
            .filter_map(|case| case.cause)
            .filter(|cause| !matches!(cause, Cause::NotRun | Cause::NotLoaded))
            .count();
        if all <= shown {
            return None;
        }
        let omitted = counted(all - shown, "more public failure");
        Some(format!("Not shown: {omitted}."))
    }

    /// Makes rows for the public, the hidden and the pending cases that no listed group has.
    fn sums_of_unlisted_cases(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        let public = self.unlisted_public_counts();
        if public.planned > 0 {
            let name = if self.groups.is_empty() {
                "(public cases)"
            } else {
                "(other public cases)"
            };
            rows.push(Row::sum(name, public));
        }
        if let Some(hidden) = self.hidden {
            rows.push(Row::sum("(hidden cases)", hidden));
        }
        let listed_pending: usize = self
            .groups
            .iter()
            .filter(|group| group.pending)
            .map(|group| group.counts.planned)
            .sum();
        if let Some(pending) = self.pending
            && pending.planned > listed_pending
        {
            rows.push(Row {
                pending: true,
                ..Row::sum("(all pending cases)", pending)
            });
        }
        rows
    }

    /// Counts the public cases that are not pending and whose group is not listed.
    fn unlisted_public_counts(&self) -> Counts {
        let mut counts = Counts::default();
        for case in &self.public_cases {
            if case.pending || self.groups.iter().any(|group| group.name == case.group) {
                continue;
            }
            counts.planned += 1;
            counts.completed += usize::from(case.cause.is_none_or(Cause::is_completed));
            counts.passed += usize::from(case.cause.is_none());
        }
        counts
    }
}

impl Row {
    pub(super) fn has_passed(&self) -> bool {
        self.counts.passed == self.counts.planned && !self.has_other_failures
    }

    fn of_group(group: &GroupView) -> Self {
        let mut remarks = Vec::new();
        if group.pending {
            remarks.push("pending".to_owned());
        }
        for (cause, count) in &group.causes {
            remarks.push(format!("{count} {}", cause.words()));
        }
        if group.in_process_failures > 0 {
            remarks.push(format!(
                "{} not passed in process",
                group.in_process_failures
            ));
        }
        if group.own_failures > 0 {
            remarks.push(format!(
                "{} of this change's own failed",
                group.own_failures
            ));
        }
        Self {
            has_other_failures: group.in_process_failures + group.own_failures > 0
                || group.is_unfit,
            name: group.name.clone(),
            pending: group.pending,
            counts: group.counts,
            remarks: remarks.join(", "),
        }
    }

    fn sum(name: &str, counts: Counts) -> Self {
        Self {
            name: name.to_owned(),
            pending: false,
            counts,
            remarks: String::new(),
            has_other_failures: false,
        }
    }
}

pub(super) fn in_words(counts: Counts) -> String {
    format!(
        "{} planned, {} completed, {} passed",
        counts.planned, counts.completed, counts.passed
    )
}
