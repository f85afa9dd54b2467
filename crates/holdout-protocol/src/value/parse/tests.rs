//! Tests that the parser accepts JSON and nothing else, and loses nothing of it.

use proptest::prelude::*;

use super::{Syntax, parse};
use crate::value::Value;
use crate::value::testing::{any_value, json, seeded};

#[test]
fn what_json_forbids_is_refused() {
    for (text, syntax) in [
        (r#"{"a":1,"\u0061":2}"#, Syntax::RepeatedKey),
        ("[1,]", Syntax::TrailingComma),
        ("[1] [2]", Syntax::Trailing),
        ("01", Syntax::Trailing),
        ("[1", Syntax::Cut),
        ("", Syntax::Cut),
        ("1e999", Syntax::NumberOverflow),
        ("[// no\n1]", Syntax::Comment),
        ("NaN", Syntax::NotFinite),
        ("[-Infinity]", Syntax::NotFinite),
        ("Nancy", Syntax::Expected("a value")),
        ("[1.]", Syntax::Expected("a digit")),
        (r#""\u+123""#, Syntax::Expected("four hexadecimal digits")),
        ("[[[[1]]]]", Syntax::TooDeep),
    ] {
        assert_eq!(
            parse(text.as_bytes(), 3).unwrap_err().syntax,
            syntax,
            "{text}"
        );
    }
    assert_eq!(
        parse(b"\"\xed\xa0\x80\"", 3).unwrap_err().syntax,
        Syntax::Encoding
    );
    assert!(parse(b"[[[1]]]", 3).is_ok());
}

#[test]
fn nothing_is_rounded_reordered_or_replaced() {
    let text = concat!(
        r#"{"b":9007199254740993,"#,
        r#""a":[1.0,-0.0,1.5777777777770001,123456789012345678901234567890],"#,
        r#""c":"\ud800"}"#,
    );
    assert_eq!(json(text).to_json(), text);
    assert_eq!(json("-0").to_json(), "-0.0");
    assert_eq!(json(r#""\ud83d\ude00""#), Value::from("😀"));
}

#[test]
fn a_repeated_key_is_reported_on_its_own_line() {
    assert_eq!(parse(b"{\"a\":1,\n\"a\":2\n}", 3).unwrap_err().line, 2);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_value_survives_being_written_and_read(value in any_value()) {
        prop_assert_eq!(&json(&value.to_json()), &value);
        prop_assert_eq!(&json(&value.to_pretty_json()), &value);
    }

    #[test]
    fn damaged_text_is_accepted_only_if_it_is_json(value in any_value(), at: usize, byte: u8) {
        let mut bytes = value.to_json().into_bytes();
        let at = at % bytes.len();
        bytes[at] = byte;
        if parse(&bytes, 64).is_ok() {
            prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok());
        }
    }
}

#[test]
fn a_bad_byte_is_told_by_its_line() {
    assert_eq!(
        [&b"\xff"[..], b"[\n1,\n\xff]"].map(|bytes| parse(bytes, 4).unwrap_err().line),
        [1, 3]
    );
}
