//! Gives each value a digest that equal values share, so that few pairs need to be compared.

use holdout_protocol::digest::Digest;

use super::normal::Normal;
use crate::plan::Comparison;

/// Gives the shape of a value. Values that may be equal have the same shape, unless the actual one
/// [`holds_instance`]: an instance has the shape of its fields, and can also equal a value that
/// names some of its properties.
pub(super) fn shape(value: &Normal, comparison: &Comparison) -> Digest {
    let shape_of = |part: &Normal| shape(part, comparison).0;
    match value {
        Normal::Integer(_) | Normal::Float(_) if comparison.has_tolerance() => Digest::of(b""),
        Normal::Integer(integer) => Digest::of(&integer.to_f64().to_be_bytes()),
        // Adding zero turns -0.0 into 0.0.
        Normal::Float(float) => Digest::of(&(float + 0.0).to_be_bytes()),
        Normal::Atom(_, bytes) => Digest::of(bytes),
        Normal::List(_, items) => Digest::of_parts(items.iter().map(shape_of)),
        Normal::Object(fields) => Digest::of_parts(fields.iter().map(|(_, field)| shape_of(field))),
        Normal::Bag(_, items) => {
            let mut shapes: Vec<_> = items.iter().map(shape_of).collect();
            shapes.sort_unstable();
            Digest::of_parts(shapes)
        }
        Normal::Detailed(..) | Normal::Instance(_) | Normal::Printed(_) => {
            shape(value.plain(), comparison)
        }
        Normal::Unseen => Digest::of(b""),
    }
}

pub(super) fn holds_instance(value: &Normal) -> bool {
    match value {
        Normal::Instance(_) => true,
        Normal::List(_, items) | Normal::Bag(_, items) => items.iter().any(holds_instance),
        Normal::Object(fields) => fields.iter().any(|(_, field)| holds_instance(field)),
        _ => false,
    }
}
