//! What the plan's owner asks of a calibration.

use holdout_core::cases::CaseId;
use holdout_core::plan::{Globs, Plan};

pub(crate) struct Settings {
    /// The files to mutate. `None` means all that the modules load, less tests and vendored code.
    pub(crate) files: Option<Globs>,
    pub(crate) max_mutants: usize,
    /// The one kind of case to measure. `None` means both kinds.
    pub(crate) only: Option<CaseOrigin>,
    /// The lowest score, as a percentage, that is not reported as a problem.
    pub(crate) min_score: Option<f64>,
    /// Is called with a step's name, the number of its items that are done, and their total.
    pub(crate) progress: Box<dyn Fn(&'static str, usize, usize) + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CaseOrigin {
    Written,
    Generated,
}

impl CaseOrigin {
    pub(super) fn of(id: CaseId, plan: &Plan) -> Self {
        if id.is_generated(plan) {
            Self::Generated
        } else {
            Self::Written
        }
    }
}
