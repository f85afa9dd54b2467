//! Puts a mismatch into words: what was expected, what came, and how the two differ.
//!
//! The texts hold what a container sent, so the caller must escape them.

use std::time::Duration;

use holdout_protocol::answer::Reply;
use holdout_protocol::text::shortened;
use holdout_protocol::value::Value;
use similar::TextDiff;

use crate::failure::{Mismatch, Wanted};

pub(super) fn expected(mismatch: &Mismatch) -> String {
    match &mismatch.wanted {
        Wanted::OneOf(values) => {
            let values: Vec<_> = values.iter().map(Value::to_json).collect();
            values.join("\nor ")
        }
        Wanted::Throw {
            class,
            message,
            fields,
        } => {
            let class = class.as_deref().unwrap_or("any error");
            let mut text = format!("a throw of {class}{}", with_fields(fields.as_ref()));
            if let Some(pattern) = message {
                text += &format!(" whose message matches /{pattern}/");
            }
            text
        }
        Wanted::Schema(schema) => format!("a value valid under {}", schema.to_json()),
        Wanted::NoThrow => "no throw".to_owned(),
        Wanted::Said(words) => words.clone(),
    }
}

pub(super) fn actual(mismatch: &Mismatch) -> String {
    match &mismatch.actual {
        Reply::Returned(value) => value.to_json(),
        Reply::Threw(thrown) => {
            let class = thrown.types.first().map_or("a value", String::as_str);
            let fields = with_fields(thrown.fields.as_ref());
            format!("threw {class}{fields}: {}", thrown.message)
        }
        Reply::NotCalled(thrown) => format!("the call could not be made: {}", thrown.message),
        Reply::Unwritable(why) => why.escaped(),
    }
}

/// Shows how a result differs from a single expected value, or what a schema objects to. The text
/// is empty unless both values are strings, or both are lists or objects.
pub(super) fn difference(mismatch: &Mismatch) -> String {
    let (Wanted::OneOf(accepted), Reply::Returned(actual)) = (&mismatch.wanted, &mismatch.actual)
    else {
        return mismatch.violation.clone().unwrap_or_default();
    };
    let [expected] = &accepted[..] else {
        return String::new();
    };
    if !expected.is_small() {
        return String::new();
    }
    if let (Some(expected), Some(actual)) = (expected.as_str(), actual.as_str()) {
        return text_difference(expected, actual);
    }
    if expected.depth() > 0 && actual.depth() > 0 {
        let expected = expected.to_pretty_json() + "\n";
        let actual = actual.to_pretty_json() + "\n";
        return text_difference(&expected, &actual);
    }
    String::new()
}

/// Writes an error's fields after ` with `, or nothing if it has none.
fn with_fields(fields: Option<&Value>) -> String {
    match fields {
        Some(fields) if fields.children().next().is_some() => {
            format!(" with {}", shortened(&fields.to_json(), 2000))
        }
        _ => String::new(),
    }
}

fn text_difference(expected: &str, actual: &str) -> String {
    // A diff of single lines would only repeat them.
    if expected.lines().count() <= 1 && actual.lines().count() <= 1 {
        return first_difference(expected, actual);
    }
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(expected, actual);
    diff.unified_diff()
        .context_radius(2)
        .missing_newline_hint(expected.ends_with('\n') != actual.ends_with('\n'))
        .header("expected", "actual")
        .to_string()
}

/// Shows a piece of each line, from the first character at which they differ.
fn first_difference(expected: &str, actual: &str) -> String {
    if expected == actual {
        return String::new();
    }
    let common = expected
        .chars()
        .zip(actual.chars())
        .take_while(|(expected, actual)| expected == actual)
        .count();
    let from_there = |text: &str| {
        let piece: String = text.chars().skip(common).take(40).collect();
        Value::from(piece.as_str()).to_json()
    };
    format!(
        "from character {}:\n-{}\n+{}",
        common + 1,
        from_there(expected),
        from_there(actual)
    )
}
