//! How the code must call a case's tools.
//!
//! Like an expectation, these types cannot be printed, and the sandbox cannot name them.

use holdout_protocol::question::Arguments;

pub struct ExpectedCalls {
    /// The calls that must be made. `None` accepts any calls that have replies.
    pub calls: Option<Vec<ExpectedCall>>,
    pub in_any_order: bool,
    /// The most calls that may be in flight at once.
    pub max_concurrent: Option<usize>,
}

pub struct ExpectedCall {
    pub tool: String,
    /// The arguments that the call must have. `None` accepts any.
    pub arguments: Option<Arguments>,
}
