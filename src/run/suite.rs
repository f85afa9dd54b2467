//! Runs the base's own tests on the candidate's code, for `holdout verify`. All that comes of it is
//! an exit code.

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Suite;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{ForeignText, counted, quoted};
use holdout_sandbox::snapshot::{Found, Tree};
use holdout_sandbox::workspace::{KILLED, Workspace};

use super::prepare::Purpose;
use super::session::Session;

impl Session<'_> {
    /// Restores the suite's files from the base, builds the result, and runs the suite in it.
    pub(super) async fn run_suite(&self) -> Result<(), RunError> {
        let Some(suite) = &self.plan().suite else {
            return Err(RunError::bug("the plan has lost its suite"));
        };
        let tree = self.tree_with_restored_files(suite);
        let copy = self.copy_candidate(&tree, Purpose::Suite).await?;
        let built = self.build(copy).await?;
        let mut prepared = built.map_err(|log| self.build_failed(log))?;
        // A suite is a command, so it gets a command's variables whatever runtime the cases have.
        prepared.workspace.setting.runtime = Runtime::Command;
        let exit_code = self.run_suite_command(suite, &prepared.workspace).await?;
        self.emit(Event::SuiteExited(exit_code));
        Ok(())
    }

    /// Gives the candidate's tree, with the base's version of each file that the suite restores.
    fn tree_with_restored_files(&self, suite: &Suite) -> Tree {
        let restored = match &self.base_tree {
            Some(base) => files_to_restore(suite, base),
            None => Tree::default(),
        };
        self.note_restored_files(suite, &restored);
        let mut tree = Tree::clone(&self.tree);
        tree.retain(|path| !suite.restore.matches(path));
        tree.overlay(restored);
        tree
    }

    /// Tells a reviewer what restoring did, and which restored paths the base lacks.
    fn note_restored_files(&self, suite: &Suite, restored: &Tree) {
        let listing = restored.listing();
        let count = listing.after(b"").count();
        if count == 0 {
            let note =
                "The plan restores no file that the base has, so the candidate chose the tests.";
            self.emit(Event::Note(note.to_owned()));
            return;
        }

        let files = counted(count, "file");
        let note = match files_to_restore(suite, &self.tree).difference_from_committed(restored) {
            Some(path) => format!(
                "The suite ran with {files} from the base, which undid changes such as to {}.",
                quoted(path)
            ),
            None => format!("The suite ran with {files} from the base, none of them changed."),
        };
        self.emit(Event::Note(note));

        for path in suite.restore.literals() {
            if listing.find(path) == Found::Nothing {
                self.emit(Event::Note(format!(
                    "The plan restores {}, which the base does not have. Is it misspelt?",
                    quoted(path)
                )));
            }
        }
    }

    /// Runs the suite's command within the budget, emits its output, and gives its exit code.
    async fn run_suite_command(
        &self,
        suite: &Suite,
        workspace: &Workspace,
    ) -> Result<i64, RunError> {
        self.emit(Event::Stage("running the suite"));
        let budget = self.plan().budget;
        let mut text = ForeignText::default();
        let running = workspace.run(&suite.command, budget, &mut text);
        let in_time = tokio::time::timeout(budget, running).await;
        self.emit(Event::Log(Log {
            title: format!("The output of {}.", quoted(suite.command.join(" "))),
            text,
        }));

        let Ok(ended) = in_time else {
            return Err(RunError::new(
                Reason::BudgetExceeded,
                "The suite ran out of time.",
                "Look for a hang or slow code, or raise budget_secs in the plan.",
            ));
        };
        let how = match ended? {
            Ok(KILLED) => "was killed",
            Ok(exit_code) => return Ok(exit_code),
            Err(how) => how,
        };
        Err(RunError::new(
            Reason::ExecutionFailed,
            format!("The suite's command {how}."),
            "Correct the command or its script. If it was killed or ran out of memory, raise the \
             plan's limits.",
        ))
    }
}

/// Gives the files of a tree that the suite's `restore` patterns match.
fn files_to_restore(suite: &Suite, tree: &Tree) -> Tree {
    let mut tree = tree.clone();
    tree.retain(|path| suite.restore.matches(path));
    tree
}
