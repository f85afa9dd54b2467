//! Generated cases that repeat the written ones, or that all throw, would let a table pass.

use std::collections::HashSet;

use super::Journal;
use super::supply::{could_not_run, unusable};
use crate::cases;
use crate::digest::Digest;
use crate::evidence::Event;
use crate::fault::Fault;
use crate::text::quoted;

/// It needs all of a group's cases, so a shard leaves it to the merge.
pub(super) fn check(events: &Journal<'_>, tree: Digest) -> Result<(), Fault> {
    let book = std::sync::Arc::clone(events.tally().book());
    let (plan, mut seed) = (book.plan(), None);
    for (number, group) in plan.groups.iter().enumerate() {
        let ids = cases::of_group(plan, number).filter(|id| id.is_generated(plan));
        let Some(generate) = group.generate.as_ref().filter(|_| ids.clone().all(|id| book.is_ready(id))) else {
            continue;
        };
        let seed = *seed.get_or_insert_with(|| cases::seed(plan, tree));
        let Some(generator) = cases::generator(plan, number, seed) else { continue };
        let new: HashSet<_> = ids.clone().filter_map(|id| generator.novelty(&book.case(id).question.input)).collect();
        let returned = ids.filter(|&id| !book.expects_error(id)).count();
        let weakness = match (4 * new.len() < generate.count, 10 * returned < generate.count) {
            _ if new.is_empty() && generate.rules().shapes.is_empty() => {
                let how = "could answer no input but the written ones";
                let fault = unusable(plan, number, how, "Give schemas for the inputs, or more varied cases.");
                events.emit(if group.pending { could_not_run(group, &fault) } else { return Err(fault) });
                continue;
            }
            (true, _) => "Under a quarter of them are new and distinct",
            (_, true) => "The reference threw on over nine tenths of them",
            _ => continue,
        };
        events.emit(Event::Note(format!("The generated cases of {} test little. {weakness}.", quoted(&group.name))));
    }
    Ok(())
}
