//! TODO-HEADER

mod manifest;
mod secrets;

pub(crate) use self::manifest::{Manifest, Refusal, read_key};
