//! Runs a repository's own tests: split over a pod of two containers, or plain in one.
//!
//! This folder keeps the deadlines, and reports how each test ended. It does not know whose code it
//! runs, or what an outcome means for the verdict. `workers/split_python/README.md` has the format
//! of all that is sent and heard.
//!
//! | file | its job |
//! |---|---|
//! | `suite.rs` | runs a selection of tests, with a new pod after each hang or crash |
//! | `segment.rs` | follows the events of one pod, and says what is due next |
//! | `report.rs` | keeps what was heard, within bounds |
//! | `pod.rs` | starts the containers, and reads their streams |
//! | `marks.rs` | finds the marks by which code reports the lines that it runs |
//! | `programs.rs`, `job.rs`, `events.rs` | what the containers are sent, and what they send |

mod events;
mod job;
mod marks;
mod pod;
mod programs;
mod report;
mod segment;
mod suite;

pub use self::events::FatalCause;
pub use self::job::{Job, Selection};
pub use self::marks::{MAX_MARKS, mark};
pub(crate) use self::programs::injected_code;
pub use self::report::{Fatal, ReportedTest, Segment, SuiteReport};
pub use self::suite::TestSuite;

#[cfg(test)]
mod tests;
