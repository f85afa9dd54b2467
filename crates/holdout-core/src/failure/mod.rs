//! Describes a case that did not pass, so that a report can show it.
//!
//! Nothing here decides anything. `compare` and `verdict` call this folder once they have found
//! that something is wrong, and every value that it makes stands for a case that did not pass. It
//! reads expected values and secrets, and does no I/O. A [`Failure`] holds no secret, but it does
//! hold hidden cases: `report` decides who may see those.
//!
//! | file | its job |
//! |---|---|
//! | `failed_case` | gathers all that there is to say about one case |
//! | `mismatch` | says where an answer falls short, and what was wanted there |
//! | `scenario` | does the same for a step of a scenario |
//! | `calls` | puts tool calls, and what is wrong with them, into words |
//! | `timeline` | lays the expected tool calls beside the observed ones |

mod calls;
mod failed_case;
mod mismatch;
pub(crate) mod scenario;
mod timeline;

pub(crate) use self::calls::CallPair;
pub use self::failed_case::Failure;
pub(crate) use self::mismatch::Part;
pub use self::mismatch::{Mismatch, Wanted};
pub use self::timeline::{Row, Timeline};
