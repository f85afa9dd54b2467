//! Reads and opens a plan, which every launcher does before it has a run.
//!
//! This folder reads the plan's file, its key and the launcher's environment. It holds expected
//! values and secrets in clear, in memory only, and never touches the engine.
//!
//! | file | its job |
//! |---|---|
//! | `manifest.rs` | reads a plan's file, unseals it, and checks it against its pin |
//! | `refusal.rs` | describes a run that ended before it had a plan |
//! | `secrets.rs` | adds the launcher's own tokens and keys to what is redacted |

mod manifest;
mod refusal;
mod secrets;

pub(crate) use self::manifest::{Manifest, read_key};
pub(crate) use self::refusal::Refusal;
