//! The host's side of the native worker, which is the program in `workers/native/`.
//!
//! | file | its job |
//! |---|---|
//! | `program.rs` | embeds the program, and puts it into a volume |
//! | `relay.rs` | passes frames between a container's streams and its [`Link`] |
//! | `link.rs` | gives orders to a worker, and waits for what comes of them |
//! | `connection.rs` | is one relayed connection, which an HTTP client or server can use |
//! | `notes.rs` | reads what the worker noted of a test suite |

mod connection;
#[allow(dead_code, reason = "the worker uses the rest of this file")]
#[path = "../../workers/native/frames.rs"]
mod frames;
mod link;
pub mod notes;
mod program;
mod relay;

pub(crate) use self::connection::Connection;
pub(crate) use self::link::{Link, Process};
pub use self::program::program;
pub(crate) use self::program::{CLIENT_HOOKS, PROGRAM_NAME, digest, upload};
pub(crate) use self::relay::{Relay, relaying};
