//! Builds values for tests, from JSON or at random.
#![allow(clippy::unwrap_used, reason = "only tests call these functions")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Integer, Text, Value, parse};

/// Reads JSON, and panics if it is not valid.
pub fn json(text: &str) -> Value {
    parse(text.as_bytes(), 200).unwrap()
}

/// Gives settings under which a property test draws the same values on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Draws a small value of any plain kind.
pub fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        (-3..3i64).prop_map(Value::from),
        "-?[1-9][0-9]{0,40}".prop_map(|digits| Value::Integer(Integer::parse(&digits).unwrap())),
        any::<f64>()
            .prop_filter("finite", |float| float.is_finite())
            .prop_map(Value::Float),
        any_text().prop_map(Value::String),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(|items| Value::List(items.into())),
            prop::collection::btree_map(any_text(), inner, 0..5)
                .prop_map(|fields| Value::Object(fields.into_iter().rev().collect())),
        ]
    })
}

/// Draws a string of any UTF-16 code units, with unpaired surrogates and control characters made
/// likely.
fn any_text() -> impl Strategy<Value = Text> {
    let unit = prop_oneof![0..128u16, 0xd7f0..0xe010u16, any::<u16>()];
    prop::collection::vec(unit, 0..6).prop_map(|units| {
        let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
        json(&format!("\"{escapes}\"")).as_text().unwrap().clone()
    })
}
