//! Turns what trusted code does into cases: the calls that its own tests make, or its answers to a
//! list of inputs.
//!
//! The tests and the calls run in the sandbox, and the answers are compared on the host. A call
//! that cannot become a case is counted and named, with the reason. No file is written here.
//!
//! | file | its job |
//! |---|---|
//! | `run_tests.rs` | runs the tests under the tracer |
//! | `trace.rs` | reads the tracer's notes as calls |
//! | `listed.rs` | reads a list of inputs as calls |
//! | `call.rs` | a call, with what the tests saw of it |
//! | `replay.rs` | makes each call twice more, outside the tests |
//! | `agreement.rs` | makes a case of a call if all its answers agree |
//! | `reasons.rs` | words the reasons for leaving a call out |
//! | `messages.rs` | finds the parts of error messages that the tests quote |
//! | `recording.rs`, `coverage.rs` | the result, and how much of the tests and exports it covers |
//! | `program.rs`, `relocation.rs` | record the runs of a command-line program |
//! | `reads.rs` | chooses requests that show what a recorded write has done |
//! | `service.rs` | records the requests to a service |
//! | `boundary.rs` | the result of those two |

mod agreement;
mod boundary;
mod call;
mod coverage;
mod listed;
mod messages;
mod program;
mod reads;
mod reasons;
mod recording;
mod relocation;
mod replay;
mod run_tests;
mod service;
mod trace;

pub(crate) use self::boundary::BoundaryRecording;
pub(crate) use self::listed::listed_calls;
pub(crate) use self::program::program_cases;
pub(crate) use self::recording::Recording;
pub(crate) use self::replay::replay;
pub(crate) use self::run_tests::from_tests;
pub(crate) use self::service::service_cases;
