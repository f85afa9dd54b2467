//! One module for each target. A check panics where an invariant is broken.

pub mod answer;
pub mod plan;
pub mod record;
