//! The vocabulary that holdout's host and its containers share: values, the questions that are put
//! to code, and the answers that come back.
//!
//! Nothing in this crate can name an expectation. A [`question::Question`] has no field for the
//! right answer, and an [`answer::Answer`] cannot tell whether it is right. `holdout-sandbox`
//! depends on this crate and never on `holdout-core`, so the code that talks to containers has no
//! expected value that it could leak.
//!
//! The crate opens no file and no connection, and reads no clock. All that it asks of the system is
//! the random bytes of a [`digest::nonce`].
//!
//! From the bottom up:
//!
//! | module | its job |
//! |---|---|
//! | [`error`] | says why a run is not green, and who has to act |
//! | [`digest`] | makes SHA-256 digests and random identifiers |
//! | [`text`] | keeps untrusted text harmless wherever it is shown |
//! | [`value`] | reads and writes exact JSON, with tags for the values that JSON lacks |
//! | [`runtime`] | lists the ways of asking code a question, and what each can do |
//! | [`http`] | describes a service, the scenarios that it is asked, and its responses |
//! | [`setting`] | holds the isolation, the environment and the limits of a run |
//! | [`tools`] | describes the functions that a case hands to the code, and the calls to them |
//! | [`question`] | describes what is asked of the code in one case |
//! | [`answer`] | describes what the host saw when it asked |
//! | [`frame`] | turns a question into a request, and a container's bytes into an answer |
//! | [`split`] | names the ways in which a repository's own test runs and ends |
//! | [`proof`] | holds what a run observed of its own sandbox |
//! | [`judge`] | describes a request to a judge, and its response |
//!
//! The crate is internal to `holdout`, and has no stable API.
#![forbid(unsafe_code)]

pub mod answer;
mod availability;
pub mod digest;
pub mod error;
pub mod frame;
pub mod http;
mod input;
pub mod judge;
pub mod proof;
pub mod question;
pub mod runtime;
pub mod setting;
pub mod split;
pub mod text;
pub mod tools;
pub mod value;
