//! Lays the expected tool calls of a failing case beside the observed ones, to be shown as a table.

use holdout_protocol::text::shortened;
use holdout_protocol::tools::{Call, Calls, Moment, ToolScript};
use holdout_protocol::value::{Secrets, Value};

use super::calls::{CallPair, expected_text, observed_text};
use crate::plan::{Case, ExpectedCall};

const ROWS: usize = 30;
const CELL_BYTES: usize = 120;

pub struct Timeline {
    /// The rows around the first wrong one, or the last rows if none is wrong.
    pub rows: Vec<Row>,
    /// How many rows were left out before these.
    pub before: usize,
    /// How many rows were left out after these.
    pub after: usize,
    /// Whether the case answered, so that these are all the calls that it would make.
    pub is_whole: bool,
}

/// One call of a timeline. Its texts are redacted, and not yet escaped.
pub struct Row {
    pub is_wrong: bool,
    pub expected: String,
    pub observed: String,
    pub reply: String,
    /// When the observed call started, and when it ended if it did.
    pub span: Option<(Moment, Option<Moment>)>,
    /// The row of the call whose reply held the tool.
    pub parent: Option<usize>,
}

impl Timeline {
    /// Makes the timeline of a case. Gives `None` for a case that has no tools.
    pub(super) fn of(
        case: &Case,
        calls: &Calls,
        pairs: &[CallPair],
        secrets: &Secrets,
    ) -> Option<Self> {
        let expected = &case.expected_calls.as_deref()?.calls;
        let writer = RowWriter {
            expected: expected.as_deref().unwrap_or_default(),
            observed: &calls.list,
            script: case.question.script.as_deref()?,
            secrets,
        };
        let first_wrong = pairs.iter().position(|pair| pair.is_wrong);
        let centre = first_wrong.unwrap_or(pairs.len());
        let latest_start = pairs.len().saturating_sub(ROWS);
        let before = centre.saturating_sub(ROWS / 2).min(latest_start);
        let shown = pairs.iter().skip(before).take(ROWS);
        let rows: Vec<_> = shown.map(|pair| writer.row(pair)).collect();
        Some(Self {
            after: pairs.len() - before - rows.len(),
            rows,
            before,
            is_whole: calls.end.is_some(),
        })
    }
}

struct RowWriter<'a> {
    expected: &'a [ExpectedCall],
    observed: &'a [Call],
    script: &'a ToolScript,
    secrets: &'a Secrets,
}

impl RowWriter<'_> {
    fn row(&self, pair: &CallPair) -> Row {
        let expected = pair.expected.and_then(|place| self.expected.get(place));
        let call = pair.observed.map(|place| &self.observed[place]);
        let cell = |text: Option<String>| shortened(&text.unwrap_or_default(), CELL_BYTES);
        Row {
            is_wrong: pair.is_wrong,
            expected: cell(expected.map(|expected| expected_text(expected, self.secrets))),
            observed: cell(call.map(|call| observed_text(call, self.secrets))),
            reply: cell(call.map(|call| self.reply_text(call))),
            span: call.map(|call| (call.start, call.end)),
            parent: call.and_then(|call| self.parent_row(call)),
        }
    }

    fn parent_row(&self, call: &Call) -> Option<usize> {
        let parent = call.parent?;
        self.observed.iter().position(|other| other.id == parent)
    }

    fn reply_text(&self, call: &Call) -> String {
        let Some(reply) = self.script.reply(call) else {
            return "the plan has no reply".to_owned();
        };
        if call.end.is_none() {
            return "still in flight".to_owned();
        }
        match &reply.result {
            Ok(None) => "returned".to_owned(),
            Ok(Some(value)) => format!("returned {}", self.secrets.value(value).to_json()),
            Err(error) => self.secrets.string(&throw_text(error)),
        }
    }
}

fn throw_text(error: &Value) -> String {
    let field = |key| error.get(key).and_then(Value::as_str);
    let class = field("type").unwrap_or("an error");
    match field("message") {
        Some(message) => format!("threw {class}: {message}"),
        None => format!("threw {class}"),
    }
}
