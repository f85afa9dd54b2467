//! A failing case's expected and observed calls, side by side.

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::text::{counted, one_line};
use holdout_protocol::tools::{Breach, Moment};

use crate::compare::Timeline;
use crate::verdict::Status;

pub(super) fn render(timeline: &Timeline, status: Status) -> String {
    let Timeline {
        rows,
        before,
        after,
        is_whole,
    } = timeline;
    let numbers = rows
        .iter()
        .filter_map(|row| row.span)
        .flat_map(|(start, end)| [start].into_iter().chain(end));
    let mut numbers: Vec<_> = numbers.map(|moment| moment.number).collect();
    numbers.sort_unstable();
    let header = ["", "#", "expected", "observed", "order", "ms", "reply"].map(str::to_owned);
    let table = rows.iter().zip(before + 1..).map(|(row, number)| {
        let is_repeated = !row.is_wrong && row.observed == row.expected && row.observed.len() > 24;
        let parent = row
            .parent
            .map(|parent| format!(" from #{}", parent + 1))
            .unwrap_or_default();
        [
            if row.is_wrong { "!" } else { "" }.to_owned(),
            number.to_string(),
            one_line(&row.expected),
            if is_repeated {
                "the same".to_owned()
            } else {
                one_line(&row.observed)
            } + &parent,
            row.span.map(|span| bar(span, &numbers)).unwrap_or_default(),
            row.span.map(milliseconds).unwrap_or_default(),
            one_line(&row.reply),
        ]
    });
    let mut lines = aligned(&[header].into_iter().chain(table).collect::<Vec<_>>());
    if rows.is_empty() {
        lines = vec!["No call was seen.".to_owned()];
    }
    if *before > 0 {
        lines.insert(1, format!("({} earlier)", counted(*before, "row")));
    }
    lines.extend((*after > 0).then(|| format!("({} more)", counted(*after, "row"))));
    lines.extend((!is_whole).then(|| ending(status).to_owned()));
    lines.join("\n")
}

fn ending(status: Status) -> &'static str {
    match status {
        Status::Incomplete(NoAnswer::Breach(Breach::RepeatedIdentity)) => {
            "Invalid: then a call had an earlier one's identity."
        }
        Status::Incomplete(NoAnswer::Breach(Breach::ForeignParent)) => {
            "Invalid: then came a call to a tool that this case was not handed, such as an earlier case's."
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

/// One column for each start and end that is shown, so that calls which overlap are seen to.
fn bar((start, end): (Moment, Option<Moment>), numbers: &[usize]) -> String {
    let column = |moment: Moment| numbers.partition_point(|&number| number < moment.number);
    let (first, last) = (column(start), end.map_or(numbers.len(), column));
    let close = if end.is_some() { ']' } else { '>' };
    format!(
        "{}[{}{close}",
        " ".repeat(first),
        "-".repeat(last.saturating_sub(first + 1))
    )
}

fn milliseconds((start, end): (Moment, Option<Moment>)) -> String {
    format!(
        "{}-{}",
        start.after.as_millis(),
        end.map(|end| end.after.as_millis().to_string())
            .unwrap_or_default()
    )
}

fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, width)| format!("{cell:<width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
