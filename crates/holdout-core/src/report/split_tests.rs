//! What is said of split tests besides their failures: how they were sorted, why some are not
//! split, and what their counts rest on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use holdout_protocol::question::Visibility;
use holdout_protocol::text::{counted, one_line, shortened};
use serde::Serialize;

use crate::verdict::{Sort, Tally};

/// What the outcome of a split test rests on, as reports and attestations name it.
pub const TESTS_REST_ON: &str = "test-container";

pub(super) const CAVEAT: &str = "The results of split tests rest on the test container, which \
                                 reads what the code sends, and not on a comparison on the host.";

/// How many reasons a summary for people lists.
const LISTED_REASONS: usize = 10;

/// How the tests of the groups that count were sorted.
pub struct TestsView {
    pub counts: TestCounts,
    /// The public tests that are not split, those of pending groups included.
    pub not_split: Vec<UnsplitTest>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct TestCounts {
    pub split: usize,
    pub in_process: usize,
    pub left_out: usize,
}

/// A public test that is not split. Its texts are escaped.
#[derive(Serialize)]
pub struct UnsplitTest {
    pub group: String,
    pub id: String,
    pub sort: Sort,
    pub reason: String,
}

impl TestsView {
    /// Gives `None` for a run that has sorted no test.
    pub(super) fn of(tally: &Tally) -> Option<Self> {
        if tally
            .test_groups()
            .iter()
            .all(|group| group.tests().is_empty())
        {
            return None;
        }
        let mut counts = TestCounts::default();
        for test in tally.counted_tests() {
            match test.sort {
                Sort::Split => counts.split += 1,
                Sort::InProcess => counts.in_process += 1,
                Sort::LeftOut => counts.left_out += 1,
            }
        }
        let mut not_split = Vec::new();
        for group in tally.test_groups() {
            if group.visibility == Visibility::Hidden {
                continue;
            }
            for test in group.tests().iter().filter(|test| test.sort != Sort::Split) {
                not_split.push(UnsplitTest {
                    group: one_line(&tally.plan().groups[group.position].name),
                    id: one_line(&test.found.id),
                    sort: test.sort,
                    reason: one_line(&test.found.reason),
                });
            }
        }
        Some(Self { counts, not_split })
    }

    pub(super) fn counts_in_words(&self) -> String {
        let TestCounts {
            split,
            in_process,
            left_out,
        } = self.counts;
        let mut text = format!("{split} split, {in_process} in process, {left_out} left out.");
        if in_process > 0 {
            text += " A test in process can fail the run, but its pass could be forged and does \
                     not count.";
        }
        text
    }

    /// Gives a line for each of the commonest reasons why tests are not split. The lines hold
    /// foreign text, but never start with it.
    pub(super) fn reason_lines(&self) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<&str>>::new();
        for test in &self.not_split {
            let ids = by_reason.entry((test.sort, &test.reason)).or_default();
            ids.push(&test.id);
        }
        let mut reasons = Vec::from_iter(by_reason);
        reasons.sort_by_key(|(_, ids)| Reverse(ids.len()));

        let mut lines = Vec::new();
        for ((sort, reason), ids) in reasons.iter().take(LISTED_REASONS) {
            let such_as = if ids.len() > 1 { "such as " } else { "" };
            lines.push(format!(
                "{} {}: {} ({such_as}{})",
                ids.len(),
                sort.words(),
                shortened(reason, 200),
                shortened(ids[0], 150)
            ));
        }
        if reasons.len() > LISTED_REASONS {
            let more = counted(reasons.len() - LISTED_REASONS, "more reason");
            lines.push(format!("The JSON report has {more}."));
        }
        lines
    }
}

impl Sort {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Split => "split",
            Self::InProcess => "in process",
            Self::LeftOut => "left out",
        }
    }
}
