//! `holdout verify`: the base's own tests, on the candidate's code. All that comes of it is an exit code.

use holdout_core::evidence::{Event, Log};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{ForeignText, counted, quoted};
use holdout_sandbox::snapshot::{Found, Tree};
use holdout_sandbox::workspace::KILLED;

use super::prepare::Purpose;
use super::session::Session;

impl Session<'_> {
    pub(crate) async fn run_suite(&self) -> Result<(), RunError> {
        let plan = self.plan();
        let suite = plan
            .suite
            .as_ref()
            .ok_or_else(|| RunError::bug("the plan has lost its suite"))?;
        let selected = |tree: &Tree| {
            let mut tree = tree.clone();
            tree.retain(|path| suite.restore.matches(path));
            tree
        };
        let (mut tree, restored) = (
            Tree::clone(&self.tree),
            self.base_tree.as_ref().map(selected).unwrap_or_default(),
        );
        let count = restored.listing().after(b"").count();
        self.emit(Event::Note(
            match selected(&tree).difference_from_committed(&restored) {
                _ if count == 0 => {
                    "The plan restores no file that the base has, so the candidate chose the tests."
                        .to_owned()
                }
                Some(path) => format!(
                    "The suite ran with {} from the base, which undid changes such as to {}.",
                    counted(count, "file"),
                    quoted(path)
                ),
                None => format!(
                    "The suite ran with {} from the base, none of them changed.",
                    counted(count, "file")
                ),
            },
        ));
        for path in suite
            .restore
            .literals()
            .filter(|path| count > 0 && restored.listing().find(path) == Found::Nothing)
        {
            self.emit(Event::Note(format!(
                "The plan restores {}, which the base does not have. Is it misspelt?",
                quoted(path)
            )));
        }
        tree.retain(|path| !suite.restore.matches(path));
        tree.overlay(restored);

        let mut prepared = self
            .build(self.copy_candidate(&tree, Purpose::Suite).await?)
            .await?
            .map_err(|log| self.build_failed(log))?;
        // A suite is a command, and has a command's variables whatever runtime the plan's cases have.
        prepared.workspace.setting.runtime = Runtime::Command;
        self.emit(Event::Stage("running the suite"));
        let mut text = ForeignText::default();
        let ended = tokio::time::timeout(
            plan.budget,
            prepared
                .workspace
                .run(&suite.command, plan.budget, &mut text),
        )
        .await;
        self.emit(Event::Log(Log {
            title: format!("The output of {}.", quoted(suite.command.join(" "))),
            text,
        }));
        let advice = "Look for a hang or slow code, or raise budget_secs in the plan.";
        let how = match ended.map_err(|_| {
            RunError::new(Reason::BudgetExceeded, "The suite ran out of time.", advice)
        })?? {
            Ok(KILLED) => "was killed",
            Ok(code) => {
                self.emit(Event::SuiteExited(code));
                return Ok(());
            }
            Err(how) => how,
        };
        Err(RunError::new(
            Reason::ExecutionFailed,
            format!("The suite's command {how}."),
            "Correct the command or its script. If it was killed or ran out of memory, raise the plan's limits.",
        ))
    }
}
