//! Puts a judge's response through every check. This is the only way for a judge to be believed.

use holdout_protocol::judge::JudgeResponse;

use super::bundle::Bundle;
use super::grades::{Block, Objection};
use super::{calibration, ruling, transcript};

impl Bundle<'_> {
    /// Gives the judge's objections to the candidate's output, or the reason why the judge is not
    /// believed. With no objection, the output has passed.
    pub fn weigh(&self, response: &JudgeResponse) -> Result<Vec<Objection>, Block> {
        // A judge's command may have left a process or a file behind that could not be removed.
        if response.leftovers.is_some() {
            return Err(Block::Leftovers);
        }
        if let Some(mishap) = response.mishap {
            return Err(Block::JudgeFailure(mishap));
        }
        let message = transcript::message(response, &self.judge.model)?;
        let marks = ruling::read(self, &response.setup, &message)?;
        calibration::objections(self, &marks)
    }
}
