//! Says why a suite cannot be sorted, and what to do about it. The errors are public, so they name
//! no hidden test and quote no container. What a container said goes into a log.

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Globs;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::runtime::Language;
use holdout_protocol::split::TestOutcome;
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Found, Listing};
use holdout_sandbox::split::{FatalCause, SuiteReport};

use super::group::GroupRun;
use super::sides::Untestable;

/// How many files that do not collect have their errors shown.
const SHOWN_FILES: usize = 3;

impl GroupRun<'_> {
    /// Refuses a `code` that matches nothing in the test container's tree, or names a path that is
    /// not there.
    pub(super) fn check_code_exists(&self, listing: &Listing) -> Result<(), RunError> {
        let mut literals = self.tests.code.literals();
        let what = match literals.find(|path| listing.find(path) == Found::Nothing) {
            Some(path) => format!("names {}, which the trusted code lacks", quoted(path)),
            None if listing.after(b"").any(|path| self.files.is_code(path)) => return Ok(()),
            None => "matches no file of the trusted code but tests".to_owned(),
        };
        Err(RunError::new(
            Reason::ReferenceUnavailable,
            format!("For {}, the key code {what}.", self.in_words()),
            "Set code to the folder or the file that the tests import, such as src/slug.",
        ))
    }

    /// Refuses a run in which the runner or the pod could not work at all.
    pub(super) fn check_setup(&self, report: &SuiteReport) -> Result<(), RunError> {
        let Some(fatal) = &report.fatal else {
            return Ok(());
        };
        let error = match fatal.cause {
            FatalCause::NoRunner => {
                let name = self.tests.runner.name();
                let cause = match self.tests.runner.language() {
                    Language::Python => format!("The image's python3 cannot import {name}."),
                    Language::JavaScript => format!("The image's node cannot find {name}."),
                };
                RunError::new(
                    Reason::ReferenceUnavailable,
                    cause,
                    "List it with the other dependencies of the tests, or under dependencies.add \
                     in the plan. Or install it in the plan's image.",
                )
            }
            FatalCause::Sandbox => RunError::new(
                Reason::BackendUnavailable,
                "The code's container could not be kept from making symbolic links.",
                "Use an image whose Python has ctypes, on a runtime that allows a seccomp filter.",
            ),
            FatalCause::Runner | FatalCause::Crashed | FatalCause::TimedOut => return Ok(()),
        };
        self.log_of_trusted_code("The runner could not start.".to_owned(), fatal.text.clone());
        Err(error)
    }

    /// Refuses a suite that does not collect on the trusted code. `report` is of the plain run, or
    /// of the split run where there is no other.
    pub(super) fn check_collection(&self, report: &SuiteReport) -> Result<(), RunError> {
        let broken_files: Vec<_> = report
            .uncollected
            .iter()
            .filter(|(file, result)| {
                result.outcome != TestOutcome::Skipped && !self.excludes_file(file)
            })
            .collect();
        if broken_files.is_empty() && report.fatal.is_none() {
            return Ok(());
        }
        for (file, result) in broken_files.into_iter().take(SHOWN_FILES) {
            let title = format!("{} was not collected: {}", quoted(file), result.reason);
            self.log_of_trusted_code(title, result.text.clone());
        }
        if let Some(fatal) = &report.fatal {
            self.log_of_trusted_code(stop_in_words(fatal.cause, ""), fatal.text.clone());
        }
        Err(RunError::new(
            Reason::ReferenceUnusable,
            format!(
                "The runner cannot collect {} on the trusted code.",
                self.in_words()
            ),
            format!(
                "Add what they import to the dependencies or the image, and check out any submodule \
                 that they read. Or correct tests.args in the plan, or list the file in \
                 tests.exclude, and then run holdout plan pin. {}",
                self.where_logs_are()
            ),
        ))
    }

    /// Tells whether `exclude` names a whole file.
    pub(super) fn excludes_file(&self, file: &str) -> bool {
        self.tests.exclude.iter().any(|pattern| {
            let pattern = pattern.trim_end_matches("::*");
            Globs::new(&[pattern]).is_ok_and(|globs| globs.matches(file.as_bytes()))
        })
    }

    pub(super) fn does_not_build(&self, log: Log) -> RunError {
        if !self.is_hidden() {
            return self
                .session
                .broken_reference(self.origin, "does not build", vec![log]);
        }
        // The build has seen the data of the hidden tests.
        self.log_of_trusted_code(log.title, log.text);
        RunError::new(
            Reason::ReferenceUnavailable,
            "The trusted code of the hidden tests does not build.",
            format!("Mend it. {}", self.where_logs_are()),
        )
    }

    /// Says why the candidate was not tested. The group's tests stay as not run.
    pub(super) fn give_up(&self, why: Untestable) {
        let (log, event, may_hold_hidden_data) = match why {
            Untestable::BuildFailed(log) => (log, Event::BuildFailed, self.is_hidden()),
            Untestable::LacksCode(log) => (log, Event::LoadFailed, false),
        };
        if !may_hold_hidden_data || self.session.run.options.is_private {
            self.session.emit(Event::Log(log));
        }
        if !self.is_pending() {
            self.session.emit(event);
            self.session.emit(Event::StoppedEarly);
        }
    }

    pub(super) fn sorting_ran_out_of_time(&self) -> RunError {
        RunError::new(
            Reason::ReferenceUnusable,
            format!(
                "The time budget ran out while the trusted code ran {}.",
                self.in_words()
            ),
            "Raise budget_secs in the plan, exclude slow tests, or run the check in shards.",
        )
    }

    fn where_logs_are(&self) -> &'static str {
        if self.is_hidden() || !self.may_quote_trusted_code() {
            "The plan's owner can see the error with the flag --reveal."
        } else {
            "The error is shown here."
        }
    }
}

/// Gives the title of the log of a runner that stopped. `when` may add a clause to it.
pub(super) fn stop_in_words(cause: FatalCause, when: &str) -> String {
    let how = match cause {
        FatalCause::Crashed => "crashed",
        FatalCause::TimedOut => "hung",
        FatalCause::NoRunner | FatalCause::Runner | FatalCause::Sandbox => "stopped with an error",
    };
    format!("The runner {how}{when}.")
}
