//! Decides whether a service's responses to a scenario are what its case expects.
//!
//! | file | its job |
//! |---|---|
//! | `steps.rs` | goes through the steps, and gives the first that falls short |
//! | `view.rs` | turns a response and its calls into one value, without what is ignored |
//! | `written.rs`, `assertion.rs` | check what the plan itself writes down |
//! | `baseline.rs`, `learner.rs` | find the noise in a reference's answers |
//! | `fitting.rs` | compares a response with those answers |
//! | `forms.rs` | says what a noisy value must still look like |
//! | `order.rs` | notices a list whose order is noise |
//! | `pattern.rs` | defines what is learned from the reference |
//! | `words.rs` | cuts a text into the pieces that can each be noise |

mod assertion;
mod baseline;
mod fitting;
mod forms;
mod learner;
mod order;
mod pattern;
mod steps;
mod view;
mod words;
mod written;

pub(crate) use self::baseline::{Baseline, Unusable};
pub(crate) use self::fitting::Fitting;
pub(crate) use self::learner::type_of;
pub(crate) use self::order::MOST_READINGS;
pub(super) use self::steps::check;
pub(crate) use self::view::{same, shown_body, view};

#[cfg(test)]
mod tests;
