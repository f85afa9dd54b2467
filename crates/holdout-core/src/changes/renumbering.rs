//! Tells a test whose ID has a new number from one that is removed.
//!
//! pytest names a parameter that has no short text by its position, as in `test_sum[items4-10]`. So
//! a new row in the middle of a table gives each later row another ID.

use std::collections::HashMap;

use holdout_protocol::split::TestOutcome;

use crate::evidence::FoundTest;
use crate::verdict::Sort;

pub(super) struct Renumbering {
    /// How many more tests pass after the change than counted before it, by ID without positions.
    gains: HashMap<String, isize>,
}

impl Renumbering {
    pub(super) fn between(before: &[FoundTest], after: &[FoundTest]) -> Self {
        let mut gains = HashMap::new();
        for test in before.iter().filter(|test| test.sort() != Sort::LeftOut) {
            *gains.entry(without_positions(&test.id)).or_default() -= 1;
        }
        for test in after.iter().filter(|it| it.plain == TestOutcome::Passed) {
            *gains.entry(without_positions(&test.id)).or_default() += 1;
        }
        Self { gains }
    }

    /// Tells whether there are still as many tests that differ from `test` only in positions.
    pub(super) fn keeps(&self, test: &FoundTest) -> bool {
        let gain = self.gains.get(&without_positions(&test.id));
        gain.is_some_and(|&gain| gain >= 0)
    }
}

/// Drops the number at the end of each parameter that starts as a name does.
fn without_positions(id: &str) -> String {
    let Some((function, parameters)) = id.strip_suffix(']').and_then(|it| it.split_once('['))
    else {
        return id.to_owned();
    };
    let names: Vec<_> = parameters.split('-').map(without_position).collect();
    format!("{function}[{}]", names.join("-"))
}

fn without_position(parameter: &str) -> &str {
    if parameter.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        parameter.trim_end_matches(|letter: char| letter.is_ascii_digit())
    } else {
        parameter
    }
}
