//! What a record says about a case, besides what the host saw of it.

use std::collections::BTreeMap;

use holdout_protocol::answer::{Assertion, AssertionOutcome, Availability};

/// How the run judged a case, before its record lost anything. Only a replay reads this.
pub struct Recorded {
    /// How much of the answer the record has.
    pub answer: Availability,
    pub outcomes: BTreeMap<Assertion, AssertionOutcome>,
}

impl Recorded {
    /// Stands for a line that states no outcomes, so that nothing in it can pass on trust.
    pub const NOTHING: Self = Self {
        answer: Availability::Available,
        outcomes: BTreeMap::new(),
    };
}
