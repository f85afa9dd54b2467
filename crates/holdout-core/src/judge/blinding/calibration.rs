//! Believes a judge about the candidate only if it was right about every output whose worth is known.

use super::bundle::{Bundle, Origin};
use super::ruling::Mark;
use super::{Block, Grade, Objection, ensure};

pub(super) fn objections(
    bundle: &Bundle<'_>,
    ruling: Vec<Vec<Mark>>,
) -> Result<Vec<Objection>, Block> {
    let mut objections = Vec::new();
    for (dimension, marks) in ruling.iter().enumerate() {
        let marked = || bundle.outputs.iter().zip(marks);
        let from = |origin| marked().filter(move |(output, _)| output.origin == origin);
        let controls = || from(Origin::Control(dimension));
        ensure(
            controls().all(|(_, mark)| mark.grade != Grade::Pass),
            Block::PassedControl,
        )?;
        // The candidate's output may be the very same text.
        let is_good = |text| from(Origin::Good).any(|(good, _)| good.text == text);
        ensure(
            marked().all(|(output, mark)| mark.grade == Grade::Pass || !is_good(&*output.text)),
            Block::FailedGood,
        )?;
        let last_pass = marks
            .iter()
            .filter(|mark| mark.grade == Grade::Pass)
            .map(|mark| mark.rank)
            .max();
        ensure(
            controls().all(|(_, mark)| Some(mark.rank) > last_pass),
            Block::Misranked,
        )?;

        for (candidate, own) in from(Origin::Candidate) {
            // The very text of a control is no better for being the candidate's.
            let plan_copies = controls()
                .filter(|(control, _)| control.text == candidate.text)
                .map(|(_, mark)| mark);
            let Mark {
                grade,
                quote,
                reason,
                ..
            } = plan_copies.max_by_key(|mark| mark.grade).unwrap_or(own);
            if *grade != Grade::Pass {
                let (gates, quote, reason) =
                    (controls().next().is_some(), quote.clone(), reason.clone());
                objections.push(Objection {
                    dimension,
                    grade: *grade,
                    gates,
                    quote,
                    reason,
                });
            }
        }
    }
    Ok(objections)
}
