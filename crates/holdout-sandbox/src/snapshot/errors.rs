//! The errors with which a checkout is refused.

use std::io;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;

pub(super) fn refusal(cause: impl Into<String>, advice: &str) -> RunError {
    RunError::new(Reason::CheckoutRefused, cause, advice)
}

pub(super) fn unreadable(path: &[u8], error: &io::Error) -> RunError {
    refusal(
        format!("{} in the checkout cannot be read: {error}.", quoted(path)),
        "Make it readable to the user who runs holdout, or have git ignore it.",
    )
}
