//! The types in which a report reads what the judges found. They are defined in `verdict`, because
//! the verdict depends on them.

pub use crate::verdict::{JudgedGroup, Judgement};
