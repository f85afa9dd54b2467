//! The host's end of the conversation with a running pod. Drivers send their requests through it.
//!
//! Everything that arrives here may have been written by the code under test, so every size and
//! every wait has a limit.
//!
//! | file | its job |
//! |---|---|
//! | `state.rs` | what the host remembers about a pod between requests |
//! | `frames.rs` | sends one request and reads its reply |
//! | `reply_reader.rs` | sorts what arrives into the reply, tool frames and printed output |
//! | `tool_frames.rs` | parses the tool frames |
//! | `tool_calls.rs` | answers and records the calls that a case makes to its tools |
//! | `held_replies.rs` | decides when those answers go out, if a case limits its calls in flight |
//! | `marked_stream.rs` | finds the end of one case's output |
//! | `mutant_selector.rs` | tells a container which mutant is on, for `plan calibrate` |

mod frames;
mod held_replies;
mod marked_stream;
mod mutant_selector;
mod reply_reader;
mod state;
mod tool_calls;
mod tool_frames;

pub(crate) use self::marked_stream::MarkedStream;
pub use self::mutant_selector::{MutantChoice, MutantSelector};
pub use self::state::EntryPoint;
pub(crate) use self::state::{Channel, PendingAnswer};
pub use self::tool_calls::Chooser;
pub(crate) use self::tool_calls::ToolCallRecorder;
