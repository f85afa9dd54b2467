//! What recording a program or a service gives.

use std::collections::BTreeMap;

use holdout_core::evidence::{Event, Log};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;

use crate::run::Session;

const SHOWN_LINES: usize = 40;

#[derive(Default)]
pub(crate) struct BoundaryRecording {
    pub(crate) cases: Vec<Value>,
    /// How many runs or requests the tests made.
    pub(crate) seen: usize,
    /// How many of them are in the cases.
    pub(crate) kept: usize,
    /// How many of them repeated an earlier one.
    pub(crate) repeats: usize,
    /// For each reason, a short form of each one that was left out.
    pub(crate) left_out: BTreeMap<&'static str, Vec<String>>,
}

impl BoundaryRecording {
    pub(super) fn leave_out(&mut self, why: &'static str, what: String) {
        self.left_out.entry(why).or_default().push(what);
    }
}

/// Shows the end of what the tests printed, if they failed or gave nothing to record.
pub(super) fn report_tests(
    session: &Session<'_>,
    exit: Result<i64, &str>,
    output: ForeignText,
    seen: usize,
) {
    if exit == Ok(0) && seen > 0 {
        return;
    }
    let ending = match exit {
        Ok(code) => format!("exited with code {code}"),
        Err(ending) => ending.to_owned(),
    };
    let (printed, _) = output.stored();
    let start = printed.rmatch_indices('\n').nth(SHOWN_LINES);
    session.emit(Event::Log(Log {
        title: format!("The test command {ending}."),
        text: ForeignText::new(&printed[start.map_or(0, |(at, _)| at + 1)..]),
    }));
    if seen > 0 {
        let note = "The tests did not pass. A case from a failing test may pin a wrong answer.";
        session.emit(Event::Note(note.to_owned()));
    }
}
