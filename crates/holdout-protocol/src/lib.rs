//! TODO-HEADER

pub mod answer;
pub mod digest;
pub mod error;
pub mod frame;
pub mod judge;
pub mod proof;
pub mod question;
pub mod runtime;
pub mod setting;
pub mod text;
pub mod tools;
pub mod value;
