//! Believes a judge about the candidate only if it was right about every output of known worth.

use super::bundle::{Bundle, Origin, Output};
use super::grades::{Block, Grade, Objection};
use super::ruling::Mark;

/// Checks the judge in every dimension, and gives its objections to the candidate's output.
/// `ruling` has, for each dimension, a mark for each of the bundle's outputs.
pub(super) fn objections(
    bundle: &Bundle<'_>,
    ruling: &[Vec<Mark>],
) -> Result<Vec<Objection>, Block> {
    let mut objections = Vec::new();
    for (index, marks) in ruling.iter().enumerate() {
        let dimension = Dimension {
            index,
            outputs: &bundle.outputs,
            marks,
        };
        dimension.check_calibration()?;
        for (candidate, mark) in dimension.with_origin(Origin::Candidate) {
            objections.extend(dimension.objection(candidate, mark));
        }
    }
    Ok(objections)
}

/// The judge's marks in one dimension.
struct Dimension<'a> {
    index: usize,
    outputs: &'a [Output],
    marks: &'a [Mark],
}

impl Dimension<'_> {
    /// The judge must pass no control, pass the good output, and rank every control below every
    /// output that it passed.
    fn check_calibration(&self) -> Result<(), Block> {
        if self.controls().any(|(_, mark)| mark.grade == Grade::Pass) {
            return Err(Block::PassedControl);
        }
        for (output, mark) in self.marked() {
            if mark.grade != Grade::Pass && self.has_good_text(output) {
                return Err(Block::FailedGood);
            }
        }
        let passed = self.marks.iter().filter(|mark| mark.grade == Grade::Pass);
        if let Some(last_pass) = passed.map(|mark| mark.rank).max()
            && self.controls().any(|(_, mark)| mark.rank <= last_pass)
        {
            return Err(Block::Misranked);
        }
        Ok(())
    }

    /// Gives the objection to the candidate's output, unless it passed. The very text of a control
    /// is no better for being the candidate's, so such a copy gets the mark of that control.
    fn objection(&self, candidate: &Output, own_mark: &Mark) -> Option<Objection> {
        let mark_of_copied_control = self
            .controls()
            .filter(|(control, _)| control.text == candidate.text)
            .map(|(_, mark)| mark)
            .max_by_key(|mark| mark.grade);
        let mark = mark_of_copied_control.unwrap_or(own_mark);
        if mark.grade == Grade::Pass {
            return None;
        }
        Some(Objection {
            dimension: self.index,
            grade: mark.grade,
            gates: self.controls().next().is_some(),
            quote: mark.quote.clone(),
            reason: mark.reason.clone(),
        })
    }

    /// Goes by the text and not by the origin, because the candidate may give the very same text.
    fn has_good_text(&self, output: &Output) -> bool {
        self.with_origin(Origin::Good)
            .any(|(good, _)| good.text == output.text)
    }

    fn controls(&self) -> impl Iterator<Item = (&Output, &Mark)> {
        self.with_origin(Origin::Control(self.index))
    }

    fn with_origin(&self, origin: Origin) -> impl Iterator<Item = (&Output, &Mark)> {
        self.marked()
            .filter(move |(output, _)| output.origin == origin)
    }

    fn marked(&self) -> impl Iterator<Item = (&Output, &Mark)> {
        self.outputs.iter().zip(self.marks)
    }
}
