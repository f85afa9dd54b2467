//! Gathers what is kept of a case that did not pass, and takes the secrets out of it.

use holdout_protocol::text::ForeignText;
use holdout_protocol::tools::Calls;

use super::calls::CallPair;
use super::mismatch::Mismatch;
use super::timeline::Timeline;
use crate::plan::{Case, Plan};

/// A case that did not pass, with all that there is to say about it. It holds no secret.
pub struct Failure {
    /// `None` where the case has no answer, and nothing was seen to be wrong.
    pub mismatch: Option<Box<Mismatch>>,
    pub output: ForeignText,
    /// `None` for a case that has no tools.
    pub timeline: Option<Timeline>,
}

impl Failure {
    pub(crate) fn new(
        case: &Case,
        plan: &Plan,
        mismatch: Option<Box<Mismatch>>,
        output: &ForeignText,
        calls: &Calls,
        pairs: &[CallPair],
    ) -> Self {
        let secrets = &plan.secrets;
        Self {
            mismatch: mismatch.map(|mismatch| mismatch.redacted(secrets)),
            output: secrets.text(output),
            timeline: Timeline::of(case, calls, pairs, secrets),
        }
    }
}
