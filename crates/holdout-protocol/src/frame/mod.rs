//! TODO-HEADER

pub mod body;
pub mod envelope;

#[cfg(test)]
mod tests;
