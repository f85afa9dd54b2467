//! TODO-HEADER

mod cases;

pub use self::cases::command;
