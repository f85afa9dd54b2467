//! What is asked of the code in one case. Nothing here can hold an expected value, so a question is
//! safe to hand to the code that talks to containers.
//!
//! | file | its job |
//! |---|---|
//! | `model.rs` | defines a [`Question`], its [`Target`] and its [`Visibility`] |
//! | `../input.rs` | defines the [`Input`] that a question carries |
//! | `fit.rs` | holds the limits on values, and checks that a value fits a runtime |

mod fit;
mod model;

pub use self::fit::{TOO_LARGE, VALUE_BYTES, VALUE_DEPTH, ValueRole, WORD_BYTES, check_value};
pub use self::model::{Question, SNAPSHOT, Target, Visibility, WORKSPACE};
pub use crate::input::{Arguments, CommandInput, Input, Step};
