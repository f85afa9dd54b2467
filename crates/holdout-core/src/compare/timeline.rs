//! What is kept of a failing case's calls, to be shown.

use holdout_protocol::text::shortened;
use holdout_protocol::tools::{Call, Moment};
use holdout_protocol::value::Value;

use super::calls::{Pair, Review};

const ROWS: usize = 30;
const CELL_BYTES: usize = 120;

pub struct Timeline {
    /// Those around the first that is wrong.
    pub rows: Vec<Row>,
    /// The numbers of rows that were left out.
    pub before: usize,
    pub after: usize,
    /// Whether the case answered, so that these are all the calls that it would make.
    pub is_whole: bool,
}

/// The texts are redacted, and not yet escaped.
pub struct Row {
    pub is_wrong: bool,
    pub expected: String,
    pub observed: String,
    pub reply: String,
    pub span: Option<(Moment, Option<Moment>)>,
    /// The row of the call whose reply held the tool.
    pub parent: Option<usize>,
}

impl Review<'_> {
    pub fn timeline(&self, pairs: &[Pair]) -> Timeline {
        let centre = pairs
            .iter()
            .position(|pair| pair.is_wrong)
            .unwrap_or(pairs.len());
        let before = centre
            .saturating_sub(ROWS / 2)
            .min(pairs.len().saturating_sub(ROWS));
        let rows: Vec<_> = pairs
            .iter()
            .skip(before)
            .take(ROWS)
            .map(|pair| self.row(pair))
            .collect();
        Timeline {
            after: pairs.len() - before - rows.len(),
            rows,
            before,
            is_whole: self.calls.end.is_some(),
        }
    }

    fn row(&self, pair: &Pair) -> Row {
        let expected = pair
            .expected
            .and_then(|place| self.expected_calls.calls.as_ref()?.get(place));
        let call = pair.observed.map(|place| &self.calls.list[place]);
        let cell = |text: Option<String>| shortened(&text.unwrap_or_default(), CELL_BYTES);
        Row {
            is_wrong: pair.is_wrong,
            expected: cell(expected.map(|expected| self.expected_text(expected))),
            observed: cell(call.map(|call| self.observed_text(call))),
            reply: cell(call.map(|call| self.reply_text(call))),
            span: call.map(|call| (call.start, call.end)),
            parent: call.and_then(|call| {
                self.calls
                    .list
                    .iter()
                    .position(|other| Some(other.id) == call.parent)
            }),
        }
    }

    fn reply_text(&self, call: &Call) -> String {
        match (self.script.reply(call).map(|reply| &reply.result), call.end) {
            (None, _) => "the plan has no reply".to_owned(),
            (_, None) => "still in flight".to_owned(),
            (Some(Ok(None)), _) => "returned".to_owned(),
            (Some(Ok(Some(value))), _) => {
                format!("returned {}", self.secrets.value(value).to_json())
            }
            (Some(Err(error)), _) => {
                let [class, message] =
                    ["type", "message"].map(|key| error.get(key).and_then(Value::as_str));
                let message = message
                    .map(|message| format!(": {message}"))
                    .unwrap_or_default();
                self.secrets
                    .string(&format!("threw {}{message}", class.unwrap_or("an error")))
            }
        }
    }
}
