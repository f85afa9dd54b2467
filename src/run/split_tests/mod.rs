//! Runs the groups of split tests: a repository's own suite, with the tests in one container and
//! the code in another.
//!
//! This folder may touch the engine. It reports how each test ended on the trusted code and on the
//! candidate, and the tally decides what that means.
//!
//! | file | its job |
//! |---|---|
//! | `steps.rs` | lists the steps of one group, in order |
//! | `own_tests.rs` | runs the pull request's own version of the tests, and weighs the change |
//! | `approved.rs` | sorts the tests again, where an approval changes the suite or the code |
//! | `marks.rs` | runs the tests on code with probes, to see which changed lines they reach |
//! | `replay.rs` | runs the sorted tests again, on the candidate or on trusted code |
//! | `control.rs` | tries the tests on a stand-in that agrees to everything |
//! | `sorting.rs` | runs the suite on trusted code, split and plain |
//! | `refusals.rs` | says why a suite cannot be sorted |
//! | `sides.rs` | copies and builds the trees of the trusted code and of the candidate |
//! | `files.rs` | decides which files each container gets |
//! | `group.rs` | defines [`GroupRun`], to which the others add their methods |

mod approved;
mod control;
mod files;
mod group;
mod marks;
mod own_tests;
mod refusals;
mod replay;
mod sides;
mod sorting;
mod steps;

pub(crate) use self::group::GroupRun;
pub(crate) use self::sides::TrustedSide;
pub(crate) use self::sorting::Sorting;
pub(super) use self::steps::Progress;
