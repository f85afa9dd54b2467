//! What a fault or a note about a reference may say of hidden cases.
//!
//! Faults and notes are public. An approved commit is its author's code and chooses how it ends each input, so an
//! index or a count in them would be a channel for hidden inputs.

use holdout_core::cases;
use holdout_core::evidence::Event;
use holdout_core::plan::Show;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::quoted;

use crate::run::Run;
use crate::run::journal::{Journal, Silence};

pub(crate) const ASK_THE_OWNER: &str = "The plan's owner can see more with the flag --reveal.";

impl Run {
    /// Whether a case's index, or a count of inputs, may be told.
    pub(crate) fn may_detail(&self, visibility: Visibility) -> bool {
        visibility == Visibility::Public || self.options.is_private
    }

    /// Names the group if `show` allows that. `exposure` is that of the cases that the sentence is about.
    pub(crate) fn group_in_words(&self, group: usize, visibility: Visibility) -> String {
        match self.shown_name(group, visibility) {
            Some(name) => format!("the group {name}"),
            None => "a group with hidden cases".to_owned(),
        }
    }

    /// The fault for a reference that cannot supply a group's cases. `how` must keep to [`Self::may_detail`].
    pub(crate) fn unusable(
        &self,
        group: usize,
        visibility: Visibility,
        how: &str,
        advice: &str,
    ) -> RunError {
        let cause = format!(
            "The reference of {} {how}.",
            self.group_in_words(group, visibility)
        );
        let advice = if self.may_detail(visibility) {
            advice.to_owned()
        } else {
            format!("{advice} {ASK_THE_OWNER}")
        };
        RunError::new(Reason::ReferenceUnusable, cause, advice)
    }

    /// Turns a fault in a pending group's reference into a note, and passes any other fault on.
    pub(crate) fn excuse_if_pending(
        &self,
        events: &Journal<'_>,
        group: usize,
        visibility: Visibility,
        error: RunError,
    ) -> Result<(), RunError> {
        if !self.plan.groups[group].pending || !error.reason.is_about_reference() {
            return Err(error);
        }
        events.emit(Event::Note(match self.shown_name(group, visibility) {
            Some(name) => format!("The pending group {name} could not run. {}", error.cause),
            None => format!("A pending group could not run. {}", error.cause),
        }));
        Ok(())
    }

    /// For work that is done only because a certain hidden case failed. A note from it would tell that much.
    pub(crate) fn silence_if_hidden<'a>(
        &self,
        events: &'a Journal<'_>,
        visibility: Visibility,
    ) -> Option<Silence<'a>> {
        (!self.may_detail(visibility)).then(|| events.silence())
    }

    fn shown_name(&self, group: usize, visibility: Visibility) -> Option<String> {
        let has_public_case = cases::of_group(&self.plan, group).any(|id| id.is_public(&self.plan));
        let is_public = visibility == Visibility::Public && has_public_case;
        let is_shown = is_public || self.plan.show == Show::Groups || self.options.is_private;
        is_shown.then(|| quoted(&self.plan.groups[group].name))
    }
}
