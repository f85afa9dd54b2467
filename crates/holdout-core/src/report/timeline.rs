//! A failing case's expected and observed calls to tools, side by side in a table.

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::text::{counted, one_line};
use holdout_protocol::tools::{Breach, Moment};

use crate::failure::Timeline;
use crate::verdict::Status;

const HEADER: [&str; 7] = ["", "#", "expected", "observed", "order", "ms", "reply"];

/// An observed call that is longer than this, and reads as the expected one does, is not repeated.
const LONGEST_REPEATED: usize = 24;

/// The start of a call, and its end unless it was still in flight.
type Span = (Moment, Option<Moment>);

/// Writes the table, with a line for rows that were left out and for a case that ended early.
pub(super) fn render(timeline: &Timeline, status: Status) -> String {
    let mut lines = if timeline.rows.is_empty() {
        vec!["No call was seen.".to_owned()]
    } else {
        aligned(&cells(timeline))
    };
    if timeline.before > 0 {
        lines.insert(1, format!("({} earlier)", counted(timeline.before, "row")));
    }
    if timeline.after > 0 {
        lines.push(format!("({} more)", counted(timeline.after, "row")));
    }
    if !timeline.is_whole {
        lines.push(early_ending(status).to_owned());
    }
    lines.join("\n")
}

/// Gives the header, and then the cells of each row.
fn cells(timeline: &Timeline) -> Vec<[String; HEADER.len()]> {
    let moments = shown_moments(timeline);
    let mut table = vec![HEADER.map(str::to_owned)];
    for (row, number) in timeline.rows.iter().zip(timeline.before + 1..) {
        let mark = if row.is_wrong { "!" } else { "" };
        let is_as_expected = !row.is_wrong && row.observed == row.expected;
        let mut observed = if is_as_expected && row.observed.len() > LONGEST_REPEATED {
            "the same".to_owned()
        } else {
            one_line(&row.observed)
        };
        if let Some(parent) = row.parent {
            observed += &format!(" from #{}", parent + 1);
        }
        table.push([
            mark.to_owned(),
            number.to_string(),
            one_line(&row.expected),
            observed,
            row.span.map(|span| bar(span, &moments)).unwrap_or_default(),
            row.span.map(milliseconds).unwrap_or_default(),
            one_line(&row.reply),
        ]);
    }
    table
}

/// Lists the numbers of all the starts and ends in the table, in order.
fn shown_moments(timeline: &Timeline) -> Vec<usize> {
    let mut numbers = Vec::new();
    for (start, end) in timeline.rows.iter().filter_map(|row| row.span) {
        numbers.push(start.number);
        if let Some(end) = end {
            numbers.push(end.number);
        }
    }
    numbers.sort_unstable();
    numbers
}

/// Draws a call as `[--]`, or as `[-->` if it never ended. Each of the `moments` has one column, so
/// that calls which overlap are seen to overlap.
fn bar((start, end): Span, moments: &[usize]) -> String {
    let column = |moment: Moment| moments.partition_point(|&number| number < moment.number);
    let first = column(start);
    let last = end.map_or(moments.len(), column);
    let indent = " ".repeat(first);
    let dashes = "-".repeat(last.saturating_sub(first + 1));
    let close = if end.is_some() { ']' } else { '>' };
    format!("{indent}[{dashes}{close}")
}

fn milliseconds((start, end): Span) -> String {
    let start = start.after.as_millis();
    match end {
        Some(end) => format!("{start}-{}", end.after.as_millis()),
        None => format!("{start}-"),
    }
}

/// Says why the table may lack calls that the code would have made.
fn early_ending(status: Status) -> &'static str {
    match status {
        Status::Incomplete(NoAnswer::Breach(Breach::RepeatedIdentity)) => {
            "Invalid: then a call had an earlier one's identity."
        }
        Status::Incomplete(NoAnswer::Breach(Breach::ForeignParent)) => {
            "Invalid: then came a call to a tool that this case was not handed, such as an earlier \
             case's."
        }
        Status::Incomplete(NoAnswer::Breach(Breach::AfterTheAnswer)) => {
            "Invalid: a call came after the answer."
        }
        Status::Incomplete(NoAnswer::TooManyCalls) => {
            "The case passed its limit of 10,000 calls, or of 32 MiB for them."
        }
        _ => "The case ended without an answer, so the number of its calls is unknown.",
    }
}

/// Pads the cells so that the columns line up. A column that is empty throughout is left out.
fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            if width > 0 {
                line += &format!("{cell:<width$}  ");
            }
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}
