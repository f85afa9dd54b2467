//! What is said about a run, to people and to programs.
//!
//! [`PublicView`] decides what the public may learn, and the renderers of a report get only that
//! view. Hidden cases are told only to an [`Owner`]. This folder reads expected values, and touches
//! no file, network or engine: each renderer returns a string.
//!
//! | files | job |
//! |---|---|
//! | `view/` | turns a run's results into the public view, or into the owner's |
//! | `cause`, `explain`, `references` | the host's own words for why a case or a run did not pass |
//! | `failure`, `naming`, `mismatch`, `timeline` | one failing case, told in full |
//! | `reproduce`, `repeat_test`, `approval` | commands for the reader to run |
//! | `base`, `judged` | what is said of the base commit, and of judged groups |
//! | `split_tests`, `test_problems` | how split tests were sorted, and why they gave no green |
//! | `changes` | the pull request's own tests, and the approvals in force |
//! | `lines` | the changed lines that nothing public has run |
//! | `headline` | what happened, in one plain line |
//! | `table` | the rows and sentences that several renderers share |
//! | `terminal`, `markdown`, `json`, `junit` | the renderers |
//! | `markup` | keeps foreign text from being read as Markdown |

mod approval;
mod base;
mod cause;
mod changes;
mod explain;
mod failure;
mod headline;
pub mod json;
mod judged;
pub mod junit;
mod lines;
pub mod markdown;
mod markup;
mod mismatch;
mod naming;
mod references;
mod repeat_test;
mod reproduce;
mod split_tests;
mod table;
pub mod terminal;
mod test_problems;
mod timeline;
mod view;

pub use self::approval::PlanFiles;
pub use self::failure::FailureView;
pub use self::naming::{call, label};
pub use self::reproduce::BASE_ALLOWS_SHADOW;
pub use self::split_tests::TESTS_REST_ON;
pub use self::test_problems::tests_in_words;
pub use self::view::{Owner, PublicView};

#[cfg(test)]
mod snapshot_tests;
