//! Tells whether a value has changed in any way that its text would show.

use holdout_protocol::value::Value;

/// Compares two values like `==`, but also tells -0.0 from 0.0.
pub(super) fn is_identical(left: &Value, right: &Value) -> bool {
    left == right && signs_agree(left, right)
}

fn signs_agree(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        _ => left
            .children()
            .zip(right.children())
            .all(|(left, right)| signs_agree(left, right)),
    }
}
