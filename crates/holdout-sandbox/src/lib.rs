//! TODO-HEADER

mod canary;
pub mod clock;
pub mod drivers;
pub mod engine;
pub mod snapshot;
pub mod worker;
