//! Decides what an error or a note about a reference may say of hidden cases.
//!
//! Errors and notes are public. An approved commit is its author's code and chooses how it ends
//! each input, so an index or a count in them would be a channel for hidden inputs.
//!
//! In this file, `visibility` is that of the cases that the sentence is about.

use holdout_core::cases;
use holdout_core::evidence::Event;
use holdout_core::plan::Show;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::quoted;

use crate::run::definition::Run;
use crate::run::journal::{Journal, Silence};

pub(super) const ASK_THE_OWNER: &str = "The plan's owner can see more with the flag --reveal.";

impl Run {
    /// Tells whether a case's index, or a count of inputs, may be shown.
    pub(super) fn may_detail(&self, visibility: Visibility) -> bool {
        visibility == Visibility::Public || self.options.is_private
    }

    /// Gives the words for a group in a sentence. They have its name only if that may be shown.
    pub(super) fn group_in_words(&self, group: usize, visibility: Visibility) -> String {
        match self.shown_name(group, visibility) {
            Some(name) => format!("the group {name}"),
            None => "a group with hidden cases".to_owned(),
        }
    }

    /// Makes the error for a reference that cannot answer a group's cases. The caller must keep
    /// `how` within what [`Self::may_detail`] allows.
    pub(super) fn unusable_reference(
        &self,
        group: usize,
        visibility: Visibility,
        how: &str,
        advice: &str,
    ) -> RunError {
        let group = self.group_in_words(group, visibility);
        let cause = format!("The reference of {group} {how}.");
        let advice = if self.may_detail(visibility) {
            advice.to_owned()
        } else {
            format!("{advice} {ASK_THE_OWNER}")
        };
        RunError::new(Reason::ReferenceUnusable, cause, advice)
    }

    /// Turns an error of a pending group's reference into a note, because a pending group is no
    /// part of the verdict. Any other error is passed on.
    pub(in crate::run) fn excuse_if_pending(
        &self,
        journal: &Journal<'_>,
        group: usize,
        visibility: Visibility,
        error: RunError,
    ) -> Result<(), RunError> {
        let is_excused = self.plan.groups[group].pending && error.reason.is_about_reference();
        if !is_excused {
            return Err(error);
        }
        let note = match self.shown_name(group, visibility) {
            Some(name) => format!("The pending group {name} could not run. {}", error.cause),
            None => format!("A pending group could not run. {}", error.cause),
        };
        journal.emit(Event::Note(note));
        Ok(())
    }

    /// Silences notes and logs during work that is done only because a certain hidden case failed.
    /// A note from that work would give the failure away.
    pub(crate) fn silence_if_hidden<'a>(
        &self,
        journal: &'a Journal<'_>,
        visibility: Visibility,
    ) -> Option<Silence<'a>> {
        if self.may_detail(visibility) {
            None
        } else {
            Some(journal.silence())
        }
    }

    /// Gives a group's name in quotes, if it may be shown.
    fn shown_name(&self, group: usize, visibility: Visibility) -> Option<String> {
        let has_public_case = self.plan.groups[group].tests.is_some()
            || cases::of_group(&self.plan, group).any(|id| id.is_public(&self.plan));
        let is_public = visibility == Visibility::Public && has_public_case;
        let is_shown = is_public || self.plan.show == Show::Groups || self.options.is_private;
        is_shown.then(|| quoted(&self.plan.groups[group].name))
    }
}
