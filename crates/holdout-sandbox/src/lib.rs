//! The part of holdout that runs code: it copies a tree into the Docker engine, starts locked-down
//! containers on it, and puts questions to them.
//!
//! This crate may touch the engine, the checkout and the clock. It depends on `holdout-protocol`
//! and never on `holdout-core`, so it cannot name an expectation. Nothing here can send an expected
//! value to a container, or tell whether an answer is right.
//!
//! From the bottom up:
//!
//! | module | its job |
//! |---|---|
//! | [`snapshot`] | reads a work tree or a commit, and gives its digest and a tar stream |
//! | [`engine`] | talks to Docker: images, volumes, the lock-down, pods and clean-up |
//! | [`workspace`] | holds a tree in a volume, with the image and the settings that run it |
//! | [`packages`] | resolves and installs a project's dependencies, without a network |
//! | [`canary`] | checks from inside a container that the lock-down holds |
//! | [`native`] | talks to the static worker, which needs no interpreter in the image |
//! | `channel` | carries requests to a running pod and replies from it |
//! | [`drivers`] | asks a question in the way that its runtime needs |
//! | [`worker`] | holds the rules that apply to every driver |
//! | [`split`] | runs a repository's own tests in one container, and its code in another |
//!
//! The programs that answer inside the containers are in `workers/`, beside `src/`.
//!
//! The crate is internal to `holdout`, and has no stable API.
#![forbid(unsafe_code)]

pub mod canary;
mod channel;
pub mod clock;
pub mod drivers;
pub mod engine;
mod line_ends;
pub mod native;
pub mod packages;
pub mod snapshot;
pub mod split;
pub mod worker;
pub mod workspace;
