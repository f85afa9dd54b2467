//! Tests that a secret is found however it is spelt or cut, and that other text is left alone.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine as _};

use super::Secrets;
use super::search::REDACTED;
use crate::text::ForeignText;
use crate::value::testing::json;

const SECRET: &str = "s3 \"k/é+😀\\y>?~";

fn secrets(known: &[&str]) -> Secrets {
    Secrets::default()
        .with(known.iter().map(|&secret| secret.to_owned()))
        .unwrap()
}

#[test]
fn a_secret_is_found_in_each_spelling() {
    for spelling in [
        SECRET,
        r#"s3 \"k/é+😀\\y>?~"#,
        r#"s3 \"k\/\u00e9+\ud83d\uDE00\\y\u003e?~"#,
        r#"s3 \\\"k/é+😀\\\\y>?~"#,
        r#"s3 "k/\xc3\xa9+\xf0\x9f\x98\x80\\y>?~"#,
        "s3%20%22k%2F%C3%A9%2B%F0%9F%98%80%5Cy%3E%3F~",
        "s3+%22k/%c3%a9%2b%f0%9f%98%80%5cy%3e%3f%7e",
    ] {
        assert_eq!(
            secrets(&[SECRET]).string(&format!("<{spelling}>")),
            "<[redacted]>",
            "{spelling}"
        );
    }
}

#[test]
fn a_secret_is_found_in_base64_at_any_offset_and_across_lines() {
    for (before, alphabet) in ["", "a", "ab"]
        .into_iter()
        .flat_map(|it| [(it, BASE64_STANDARD), (it, BASE64_URL_SAFE)])
    {
        let encoded = alphabet.encode(format!("{before}{SECRET}!"));
        let in_url = encoded.replace('+', "%2B").replace('/', "%2F");
        for text in [
            format!("{}\r\n{}", &encoded[..12], &encoded[12..]),
            in_url,
            encoded,
        ] {
            let kept = secrets(&[SECRET]).string(&text);
            assert!(
                kept.contains(REDACTED) && kept.len() <= REDACTED.len() + 8,
                "{text} became {kept}"
            );
        }
    }
}

#[test]
fn other_text_is_left_as_it_is() {
    let text = "s3 \"k/é 100% a+b \\u12 \\ud83d %zz\nend\\";
    assert_eq!(secrets(&[SECRET]).string(text), text);
    assert_eq!(secrets(&["abc"]).string("abc"), "abc");
    assert!(!secrets(&[SECRET]).are_in(&json(r#"{"a": [1, "s3"]}"#)));
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    assert_eq!(
        secrets(&["abcdef", "defghi", "bcde"]).string("-abcdefghi-abcdef"),
        "-[redacted]-[redacted]"
    );
}

#[test]
fn no_part_of_a_secret_is_left_at_a_cut() {
    let secrets = secrets(&["TOPSECRET"]);
    let spelt = "%54%4F%50%53%45%43%52%45%54";
    for inside in 0..200 {
        let text = format!(
            "{}{spelt}{}",
            ".".repeat(ForeignText::LIMIT - inside),
            ".".repeat(300)
        );
        let kept = secrets
            .text(&ForeignText::new(&text))
            .escaped()
            .replace(REDACTED, "");
        assert!(
            !kept.contains('%') && kept.len() > ForeignText::LIMIT - 200,
            "{inside}"
        );

        let mut log = ForeignText::default();
        let start = ".".repeat(ForeignText::LIMIT / 4 - inside);
        let middle = ".".repeat(ForeignText::LIMIT);
        let end = ".".repeat(ForeignText::LIMIT / 2 - inside);
        log.push_keeping_end(format!("{start}{spelt}{middle}{spelt}{end}").as_bytes());
        let kept = secrets.text(&log).escaped();
        let is_of_secret = |character: char| character == '%' || character.is_ascii_digit();
        assert!(!kept.contains(is_of_secret), "{inside}");
    }
}

#[test]
fn a_value_keeps_its_form() {
    let secrets = secrets(&["1234", "value", "hold"]);
    for (given, kept) in [
        (
            r#"{"a1234":[91234,"x1234",1.5]}"#,
            r#"{"a[redacted]":["9[redacted]","x[redacted]",1.5]}"#,
        ),
        (
            r#"{"$holdout":"bytes","value":"eDEyMzQ="}"#,
            r#"{"$holdout":"bytes","value":"eFtyZWRhY3RlZF0="}"#,
        ),
        (
            r#"{"$holdout":"set","value":["1234"]}"#,
            r#"{"$holdout":"set","value":["[redacted]"]}"#,
        ),
        (r#"{"$holdout":"bigint","value":"1234"}"#, r#""[redacted]""#),
        (
            r#"{"$holdout":"object","value":{"$holdout":"1234"}}"#,
            r#"{"$holdout":"object","value":{"$holdout":"[redacted]"}}"#,
        ),
        (r#"{"1234":1,"value":2}"#, r#""[redacted]""#),
    ] {
        assert_eq!(secrets.value(&json(given)).to_json(), kept);
    }
}

#[test]
fn base64_around_another_spelling_a_pointer_and_single_lines_are_found() {
    let secret = "p@ss/w\"örd+9Zq";
    let lines = "-----BEGIN-----\nthe first long line\nshort";
    let secrets = secrets(&[secret, lines]);
    let encoded = [
        "id:p%40ss%2Fw%22%C3%B6rd%2B9Zq",
        r#"{"s":"p@ss/w\"örd+9Zq"}"#,
        &BASE64_STANDARD.encode(secret),
    ];
    let others = [
        "/p@ss~1w\"örd+9Zq",
        r#"p@ss/w"\xf6rd+9Zq"#,
        "'the first long line\\n' +",
    ]
    .map(str::to_owned);
    for text in encoded
        .map(|text| BASE64_STANDARD.encode(text))
        .into_iter()
        .chain(others)
    {
        assert!(secrets.string(&text).contains("[redacted]"), "{text}");
    }
    assert_eq!(
        secrets.string("-----BEGIN----- short"),
        "-----BEGIN----- short"
    );
}
