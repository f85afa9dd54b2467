//! Describes a run that ended before it had a plan, so that it can still be given a report.

use std::time::Duration;

use holdout_core::plan::{PlanText, Protocol};
use holdout_core::report::PublicView;
use holdout_protocol::error::RunError;

use crate::run::journal::CompletedRun;

pub(crate) struct Refusal {
    /// The protocol whose form of report the caller is likely to expect.
    pub(crate) protocol: Protocol,
    pub(crate) error: RunError,
}

impl Refusal {
    /// Refuses a plan of which only the name is known. The protocol is guessed from that name.
    pub(crate) fn of_name(name: &str, error: RunError) -> Self {
        let empty_plan = PlanText::new(name.trim_end_matches(".age"), Vec::new());
        Self {
            protocol: empty_plan.likely_protocol(),
            error,
        }
    }

    /// Gives the public view of a run that either completed or was refused.
    pub(crate) fn view(outcome: &Result<CompletedRun, Self>, elapsed: Duration) -> PublicView {
        match outcome {
            Ok(run) => PublicView::of(&run.tally, elapsed),
            Err(refusal) => PublicView::refused(refusal.protocol, &refusal.error),
        }
    }
}

impl From<RunError> for Refusal {
    fn from(error: RunError) -> Self {
        Self {
            protocol: Protocol::JsonRpc,
            error,
        }
    }
}
