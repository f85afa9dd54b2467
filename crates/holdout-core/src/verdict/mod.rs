//! Turns the events of a run into its verdict. [`Tally::decide`] is the one place that can say
//! VERIFIED.
//!
//! This is one of the three folders that decide a verdict, with `compare` and `audit`. It reads the
//! plan and does no I/O. The tally takes events one at a time, so that answers need not be kept: a
//! candidate may send 4 MiB for each case.
//!
//! In the order in which an event meets them:
//!
//! | file | its job |
//! |---|---|
//! | `entry` | compares the answer in an event, and drops it |
//! | `assess`, `status` | give one case its status |
//! | `split_test`, `test_group` | sort a repository's own tests, and give each its status |
//! | `tally` | has each event audited, keeps what the verdict depends on, and decides |
//! | `preconditions` | says what a verdict needs besides right answers |
//! | `judgement` | turns a judge's grades into a result for each judged case |
//! | `decision` | lists what a run can come to, with the name and the exit code of each |
//!
//! What a tally keeps only for reports is in `details`. The questions that reports ask of a tally
//! are in `inspect`, which can read it and cannot change it.

mod assess;
mod decision;
mod entry;
mod judgement;
mod preconditions;
mod split_test;
mod status;
mod tally;
mod test_group;

pub(crate) use self::assess::Findings;
pub use self::assess::{Assessment, assess};
pub use self::decision::{Conclusion, Decision, Verdict};
pub use self::entry::Entry;
pub use self::judgement::{JudgedGroup, Judgement};
pub use self::split_test::{Sort, SplitTest};
pub use self::status::{Counts, Status};
pub use self::tally::Tally;
pub use self::test_group::{TestGroup, Unfit};

#[cfg(test)]
mod split_tests;
#[cfg(test)]
mod tally_tests;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
