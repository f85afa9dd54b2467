//! The format of a record: a header, a line of JSON for each event, and an ending with the digest
//! of all that came before it.
//!
//! This folder writes to the stream and reads the bytes that it is given. It redacts what it
//! writes, so a record holds no secret, but a record does hold hidden cases. Reading checks only
//! the form of each line: whether the lines make a run is for `audit` to say.
//!
//! | module | its job |
//! |---|---|
//! | `envelope` | defines the header and the ending |
//! | `unwritten` | makes the line of one event |
//! | `write` | writes the lines, and keeps the record within its size |
//! | `read` | reads each line back into an event |
//! | `recorded` | holds what a line says of how the run judged its case |
//! | `forms` | writes and reads the larger parts of a line |
//! | `fields` | takes an object apart, and refuses a key that the format lacks |

mod envelope;
mod fields;
mod forms;
mod read;
mod recorded;
mod unwritten;
mod write;

pub use self::envelope::{Ending, Header};
pub use self::read::{Line, Reader, earlier_trees_of};
pub use self::recorded::Recorded;
pub use self::unwritten::Unwritten;
pub use self::write::Writer;
