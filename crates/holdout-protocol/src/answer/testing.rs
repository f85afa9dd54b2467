//! Answers for tests, told in a few words.

use super::{Answer, Reply, Thrown};
use crate::text::ForeignText;
use crate::value::testing::json;

/// JSON for a returned value; `throw CLASS` with an optional object of fields; `unwritable`; or `not called`.
pub fn reply(words: &str) -> Reply {
    let thrown = |class: &str, fields: &str| Thrown {
        types: vec![class.to_owned(), "Error".to_owned()],
        message: "words".to_owned(),
        stack: ForeignText::new("stack"),
        fields: Some(json(fields)),
    };
    match words
        .strip_prefix("throw ")
        .map(|rest| rest.split_once(' ').unwrap_or((rest, "{}")))
    {
        Some((class, fields)) => Reply::Threw(thrown(class, fields)),
        None if words == "unwritable" => Reply::Unwritable(ForeignText::new("why")),
        None if words == "not called" => Reply::NotCalled(thrown("TypeError", "{}")),
        None => Reply::Returned(json(words)),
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

pub const UNSEEN: &str = r#"{"a":{"$holdout":"unseen","value":"why"}}"#;
