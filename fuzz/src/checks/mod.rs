//! The checks of the fuzz targets, one module for each. A check takes any bytes, touches no engine
//! and no file, and panics where an invariant is broken.

pub mod answer;
pub mod plan;
pub mod record;
