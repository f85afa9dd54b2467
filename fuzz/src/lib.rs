//! What must hold for any bytes that holdout's parsers are given.

pub mod checks;
