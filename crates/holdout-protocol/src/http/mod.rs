//! What is asked of a service over HTTP, and what the host saw when it asked.
//!
//! | file | its job |
//! |---|---|
//! | `service.rs` | describes the service, its side containers and its stubs |
//! | `scenario.rs` | defines a [`Scenario`], which is the input of one case |
//! | `template.rs` | puts captured values into the texts of a scenario |
//! | `filling.rs` | turns a step's request into the bytes that are sent |
//! | `query.rs` | picks a value out of a response |
//! | `transcript.rs` | defines a [`Transcript`], which is the answer to a scenario |
//! | `curl.rs` | writes a request as a command |

mod curl;
mod filling;
mod query;
mod scenario;
mod service;
pub mod template;
mod transcript;

pub use self::filling::{Unsendable, local_target};
pub use self::query::{Filter, Query, Source};
pub use self::scenario::{Body, Capture, HttpStep, MAX_STEPS, Part, Request, Scenario};
pub use self::service::{Service, SideContainer, Stub, StubReply};
pub use self::template::Variables;
pub use self::transcript::{
    Message, OutgoingCall, Pairs, Readings, Response, RoundTrip, SentRequest, Transcript,
    decoded_pairs, grouped,
};

#[cfg(test)]
mod tests;
