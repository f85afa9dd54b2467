//! TODO-HEADER

pub mod cases;
pub mod compare;
pub mod evidence;
pub mod inputs;
pub mod judge;
pub mod plan;
pub mod replay;
pub mod report;
pub mod verdict;
