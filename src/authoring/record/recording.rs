//! The result of a recording: its cases, and an account of every call that is not in one.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::value::Value;

use super::agreement::Agreed;
use super::call::{Call, name_of};
use super::coverage::Coverage;
use super::messages::Quotes;

#[derive(Default)]
pub(crate) struct Recording {
    /// Each module's cases, as a plan has them.
    pub(crate) cases: BTreeMap<String, Vec<Value>>,
    /// For each reason, how many calls of each name were left out.
    pub(crate) left_out: BTreeMap<String, BTreeMap<String, usize>>,
    /// How many calls got no case of their own, because an earlier case has the same input.
    pub(crate) repeats: usize,
    /// How many steps are in a case though their results are not compared.
    pub(crate) unchecked_steps: usize,
    /// The methods and properties of those steps.
    pub(crate) unchecked_names: BTreeSet<String>,
    pub(super) quotes: Quotes,
    pub(crate) coverage: Coverage,
    /// Whether code failed, outside the tests, because its tree was read-only.
    pub(crate) needs_writable_workspace: bool,
}

impl Recording {
    pub(crate) fn calls_left_out(&self) -> usize {
        self.left_out.values().flat_map(BTreeMap::values).sum()
    }

    pub(super) fn add_case(&mut self, call: &Call, agreed: Agreed) {
        self.note_coverage(call, &agreed);
        self.unchecked_steps += agreed.unchecked_steps.len();
        let class = name_of(&call.target);
        for step in &agreed.unchecked_steps {
            self.unchecked_names.insert(format!("{class}.{step}"));
        }
        let module = call.target.module().to_owned();
        self.cases.entry(module).or_default().push(agreed.written);
    }

    /// Counts a call whose input has a case already. That case covers this call's tests too.
    pub(super) fn add_repeat(&mut self, call: &Call, agreed: &Agreed) {
        self.note_coverage(call, agreed);
        self.repeats += call.traced_calls();
    }

    pub(super) fn leave_out(&mut self, why: &str, name: String, calls: usize) {
        let calls_by_name = self.left_out.entry(why.to_owned()).or_default();
        *calls_by_name.entry(name).or_default() += calls;
    }

    fn note_coverage(&mut self, call: &Call, agreed: &Agreed) {
        if agreed.checks_something {
            let export = name_of(&call.target);
            self.coverage.cover(
                call.target.module(),
                &export,
                &call.tests,
                call.traced_calls(),
            );
        }
        if !agreed.unchecked_steps.is_empty() {
            self.coverage.note_gap(&call.tests);
        }
    }
}
