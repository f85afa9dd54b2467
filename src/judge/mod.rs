//! Sends a judge's request to a model, and brings the transcript back.
//!
//! This folder may use the network and start a program on the host, and its requests may hold
//! hidden inputs. It only carries them: it knows neither which code wrote an output, nor what the
//! model's answer means. `holdout-core` builds the requests and reads the transcripts.
//!
//! | file | its job |
//! |---|---|
//! | `provider` | opens the provider that the launcher chose, and is the interface to both kinds |
//! | `endpoint` | asks an OpenAI-compatible API |
//! | `codex` | asks the `codex` program, with its tools turned off |
//! | `process` | runs that program under a deadline, and ends all that it started |

mod codex;
mod endpoint;
mod process;
mod provider;

pub(crate) use self::provider::{Choice, Place, Provider};
