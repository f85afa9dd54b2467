//! TODO-HEADER

mod container;
mod rules;

pub(crate) use self::container::SCRIPT;
