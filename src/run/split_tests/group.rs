//! Defines what every step of a group of split tests starts from.

use holdout_core::changes::{ChangedFile, FileRole, Scope};
use holdout_core::evidence::{Event, Log, TestEvent};
use holdout_core::plan::{HiddenTests, Origin, SplitTests};
use holdout_core::report::tests_in_words;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::text::ForeignText;
use holdout_sandbox::snapshot::Tree;

use super::files::TestFiles;
use crate::host::check_outside;
use crate::run::errors::bounded;
use crate::run::session::Session;

/// One group of split tests, whose files have been read.
pub(crate) struct GroupRun<'a> {
    pub(super) session: &'a Session<'a>,
    /// The group's position in the plan.
    pub(super) position: usize,
    pub(super) tests: &'a SplitTests,
    pub(super) files: TestFiles<'a>,
    /// Where the code on which the tests are sorted comes from.
    pub(super) origin: &'a Origin,
    pub(super) trusted_tree: Tree,
    /// Whether that code has exactly the base's files.
    pub(super) is_sorted_on_base: bool,
    /// Whether that code has files of the pull request's that are approved as code.
    pub(super) has_approved_code: bool,
}

impl<'a> GroupRun<'a> {
    /// Reads the base, the group's reference and its hidden tests.
    pub(crate) async fn open(
        session: &'a Session<'a>,
        position: usize,
        tests: &'a SplitTests,
    ) -> Result<Self, RunError> {
        let read =
            async |origin| bounded("Reading a reference", session.reference_tree(origin)).await;
        let reference = session.plan().groups[position].reference.as_ref();
        let origin = reference
            .and_then(|reference| reference.origins.first())
            .unwrap_or(&Origin::Base);
        let base = read(&Origin::Base).await?;
        let trusted_tree = match origin {
            // The owner's commands take the checkout to be right.
            _ if session.run.options.is_trusted => Tree::clone(&session.tree),
            Origin::Base => base.clone(),
            other => read(other).await?,
        };
        let hidden = match &tests.hidden {
            Some(hidden) => Some(read_hidden_tests(session, hidden).await?),
            None => None,
        };
        Ok(Self {
            session,
            position,
            tests,
            is_sorted_on_base: trusted_tree.digest() == base.digest(),
            files: TestFiles::new(tests, base, hidden, &trusted_tree),
            origin,
            trusted_tree,
            has_approved_code: false,
        })
    }

    /// Gives this group with another version of its suite, which has the changes that `is_taken`
    /// accepts. The trusted code gets those that are approved as code, if `takes_code` says so.
    pub(super) fn with_changes(
        &self,
        is_taken: impl Fn(Option<Scope>) -> bool,
        takes_code: bool,
    ) -> Self {
        let changes = &self.session.changes;
        let is_in_suite = |file: &ChangedFile, scope| file.changes_suite() && is_taken(scope);
        // A plain run takes its settings and its packages from the code's tree. But the base may not
        // build with them.
        let takes_settings = self.session.plan().build.is_none();
        let is_in_code = |file: &ChangedFile, scope| {
            let is_setting = file.has(FileRole::Setting) || file.has(FileRole::Dependencies);
            let is_setting = is_setting && takes_settings && is_taken(scope);
            is_setting || (takes_code && scope == Some(Scope::Code))
        };
        let is_on_base = *self.origin == Origin::Base;
        let trusted_tree = if is_on_base {
            changes.base_with(is_in_code)
        } else {
            self.trusted_tree.clone()
        };
        Self {
            files: self
                .files
                .with_tree(changes.base_with(is_in_suite), &trusted_tree),
            trusted_tree,
            is_sorted_on_base: false,
            has_approved_code: is_on_base && takes_code && changes.has_approved_code(),
            ..*self
        }
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.tests.visibility() == Visibility::Hidden
    }

    /// Tells whether the pull request's files may join this group's tests. They may not where the
    /// tests or the trusted code are secret, because a test of its author's could publish those.
    pub(super) fn takes_changes(&self) -> bool {
        !self.is_hidden() && !matches!(self.origin, Origin::Folder { .. })
    }

    pub(super) fn is_pending(&self) -> bool {
        self.session.plan().groups[self.position].pending
    }

    /// Names the tests in a public message.
    pub(super) fn in_words(&self) -> String {
        tests_in_words(self.session.plan(), self.position)
    }

    /// Tells whether what ran beside the trusted code may be quoted. A folder may hold a solution
    /// that is as secret as the plan. What is said of hidden tests is kept from the public anyway.
    pub(super) fn may_quote_trusted_code(&self) -> bool {
        let is_secret = matches!(self.origin, Origin::Folder { .. });
        !is_secret || self.is_hidden() || self.session.run.options.is_private
    }

    pub(super) fn emit(&self, event: TestEvent) {
        self.session.emit(Event::Tests {
            group: self.position,
            event,
        });
    }

    /// Emits what was printed beside the trusted code, if that may be quoted.
    pub(super) fn log_of_trusted_code(&self, title: String, text: ForeignText) {
        let log = Log { title, text };
        if self.session.run.options.is_trusted {
            // The owner's commands keep no tally of tests, and show everything.
            self.session.emit(Event::Log(log));
        } else if self.may_quote_trusted_code() {
            self.emit(TestEvent::Log(log));
        }
    }
}

async fn read_hidden_tests(session: &Session<'_>, hidden: &HiddenTests) -> Result<Tree, RunError> {
    if let Some(plan_folder) = &session.run.plan_folder {
        let folder = plan_folder.join(&hidden.path);
        check_outside(
            &folder,
            "folder of hidden tests",
            session.run.checkout.root(),
        )?;
    }
    let origin = Origin::Folder {
        path: hidden.path.clone(),
        digest: hidden.digest,
    };
    bounded("Reading the hidden tests", session.reference_tree(&origin)).await
}
