//! Builds answers for tests from a few words.

use super::{Answer, Reply, Thrown};
use crate::text::ForeignText;
use crate::value::testing::json;

/// Builds a reply. The words are `unwritable`, `not called`, `throw CLASS` with an optional object
/// of fields, or the JSON of a returned value.
pub fn reply(words: &str) -> Reply {
    let thrown = |class: &str, fields: &str| Thrown {
        types: vec![class.to_owned(), "Error".to_owned()],
        message: "words".to_owned(),
        stack: ForeignText::new("stack"),
        fields: Some(json(fields)),
    };
    if let Some(error) = words.strip_prefix("throw ") {
        let (class, fields) = error.split_once(' ').unwrap_or((error, "{}"));
        return Reply::Threw(thrown(class, fields));
    }
    match words {
        "unwritable" => Reply::Unwritable(ForeignText::new("why")),
        "not called" => Reply::NotCalled(thrown("TypeError", "{}")),
        _ => Reply::Returned(json(words)),
    }
}

pub fn call(words: &str) -> Answer {
    Answer::Call {
        reply: reply(words),
        args_after: None,
    }
}

pub fn steps(words: &[&str]) -> Answer {
    Answer::Steps(words.iter().copied().map(reply).collect())
}

pub fn entries(imported: Answer, required: Answer) -> Answer {
    Answer::Entries(Box::new([imported, required]))
}

/// The JSON of a value that has a part which could not be seen.
pub const UNSEEN: &str = r#"{"a":{"$holdout":"unseen","value":"why"}}"#;
