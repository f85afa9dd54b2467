//! What a fault or a note about a reference may say of hidden cases.
//!
//! Faults and notes are public. An approved commit is its author's code and chooses how it ends each input, so an
//! index or a count in them would be a channel for hidden inputs.

use super::Run;
use super::journal::{Journal, Silence};
use crate::cases;
use crate::evidence::Event;
use crate::fault::{Fault, Reason};
use crate::plan::Show;
use crate::question::Exposure;
use crate::text::quoted;

pub(super) const ASK_THE_OWNER: &str = "The plan's owner can see more with the flag --reveal.";

impl Run {
    /// Whether a case's index, or a count of inputs, may be told.
    pub(super) fn may_detail(&self, exposure: Exposure) -> bool {
        exposure == Exposure::Public || self.options.is_private
    }

    /// Names the group if `show` allows that. `exposure` is that of the cases that the sentence is about.
    pub(super) fn group_in_words(&self, group: usize, exposure: Exposure) -> String {
        match self.shown_name(group, exposure) {
            Some(name) => format!("the group {name}"),
            None => "a group with hidden cases".to_owned(),
        }
    }

    /// The fault for a reference that cannot supply a group's cases. `how` must keep to [`Self::may_detail`].
    pub(super) fn unusable(&self, group: usize, exposure: Exposure, how: &str, advice: &str) -> Fault {
        let cause = format!("The reference of {} {how}.", self.group_in_words(group, exposure));
        let advice = if self.may_detail(exposure) { advice.to_owned() } else { format!("{advice} {ASK_THE_OWNER}") };
        Fault::new(Reason::ReferenceUnusable, cause, advice)
    }

    /// Turns a fault in a pending group's reference into a note, and passes any other fault on.
    pub(super) fn excuse_if_pending(
        &self,
        events: &Journal<'_>,
        group: usize,
        exposure: Exposure,
        fault: Fault,
    ) -> Result<(), Fault> {
        if !self.plan.groups[group].pending || !fault.reason.is_about_reference() {
            return Err(fault);
        }
        events.emit(Event::Note(match self.shown_name(group, exposure) {
            Some(name) => format!("The pending group {name} could not run. {}", fault.cause),
            None => format!("A pending group could not run. {}", fault.cause),
        }));
        Ok(())
    }

    /// For work that is done only because a certain hidden case failed. A note from it would tell that much.
    pub(super) fn silence_if_hidden<'a>(&self, events: &'a Journal<'_>, exposure: Exposure) -> Option<Silence<'a>> {
        (!self.may_detail(exposure)).then(|| events.silence())
    }

    fn shown_name(&self, group: usize, exposure: Exposure) -> Option<String> {
        let has_public_case = cases::of_group(&self.plan, group).any(|id| id.is_public(&self.plan));
        let is_public = exposure == Exposure::Public && has_public_case;
        let is_shown = is_public || self.plan.show == Show::Groups || self.options.is_private;
        is_shown.then(|| quoted(&self.plan.groups[group].name))
    }
}
