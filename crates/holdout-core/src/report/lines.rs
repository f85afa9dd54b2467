//! What a green run says of the changed lines that nothing public has run.

use holdout_protocol::text::{counted, one_line};

use crate::changes::{ChangedLines, LineRange};

/// How many ranges a summary for people lists.
pub(super) const LISTED_RANGES: usize = 20;
pub(super) const CAVEAT: &str = "That is the code's own word, and no part of the verdict.";

impl ChangedLines {
    pub(super) fn escaped(&self) -> Self {
        let mut lines = self.clone();
        for range in &mut lines.ranges {
            range.path = one_line(&range.path);
        }
        lines
    }

    pub(super) fn sentence(&self) -> String {
        let all = counted(self.measured, "changed line");
        match self.not_run {
            0 => format!("Public tests and cases ran {} of {all}.", self.measured),
            count => format!("Public tests and cases missed {count} of {all}."),
        }
    }
}

impl LineRange {
    pub(super) fn in_words(&self) -> String {
        let Self { path, first, last } = self;
        if first == last {
            format!("{path}:{first}")
        } else {
            format!("{path}:{first}-{last}")
        }
    }
}
