//! What the host saw of a run, as events, and the record that stores them.
//!
//! A run only emits events. The verdict, the record and the progress bar only consume them. A
//! record is the same events as lines of JSON, so a verdict can be reached again from it alone.
//! This folder opens no file and compares no answer.
//!
//! | module | its job |
//! |---|---|
//! | `event` | defines the events, and knows nothing of how they are stored |
//! | `redact` | takes the secrets out of an event's words |
//! | `flaw` | names what can be wrong with evidence |
//! | `record` | writes events as lines, and reads them back |

mod event;
mod flaw;
mod record;
mod redact;

pub use self::event::{Binding, Event, FoundTest, Gaps, Log, Role, Steadiness, TestEvent};
pub use self::flaw::{EvidenceFlaw, EvidenceStatus};
pub use self::record::{
    Ending, Header, Line, Reader, Recorded, Unwritten, Writer, earlier_trees_of,
};
