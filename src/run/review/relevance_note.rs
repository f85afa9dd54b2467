//! Warns when a run is green but the change touches nothing that the plan loads.

use std::sync::Arc;

use holdout_core::evidence::Event;
use holdout_core::verdict::{Judgement, TestGroup};
use holdout_protocol::text::counted;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;

use crate::run::definition::Run;
use crate::run::journal::Journal;
use crate::run::trees::change_relevance;

impl Run {
    /// Emits the warning if it applies. It only informs, so an unreadable base is no error.
    pub(crate) async fn note_if_change_is_irrelevant(
        &self,
        tree: &Arc<Tree>,
        journal: &Journal<'_>,
    ) {
        let counts = journal.tally().counts();
        let have_tests_passed = journal
            .tally()
            .counted_test_groups()
            .all(TestGroup::has_passed);
        let is_green = counts.passed == counts.planned
            && have_tests_passed
            && journal.tally().judgement_of_all_cases() == Judgement::Pass;
        if !is_green {
            return;
        }
        let Some(base) = self.base.clone() else {
            return;
        };
        let plan = Arc::clone(&self.plan);
        let tree = Arc::clone(tree);
        let count_changes = move || {
            let base_tree = base.checkout.commit_tree(&base.commit)?;
            Ok(change_relevance::count_if_irrelevant(
                &plan, &tree, &base_tree,
            ))
        };
        if let Ok(Some(count)) = blocking(count_changes).await {
            let files = counted(count, "file");
            journal.emit(Event::Note(format!(
                "This change touches {files}, and none that the plan loads, so the green says \
                 little about it."
            )));
        }
    }
}
