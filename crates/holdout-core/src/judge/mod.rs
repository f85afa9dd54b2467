//! TODO-HEADER

pub mod blinding;
pub mod results;

#[cfg(test)]
pub mod tests;
