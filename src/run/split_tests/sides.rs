//! Copies a group's trees into the engine, and builds those that hold code.

use holdout_core::evidence::Log;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::ForeignText;
use holdout_sandbox::snapshot::Tree;
use holdout_sandbox::split::{Job, TestSuite};
use holdout_sandbox::workspace::Workspace;

use super::files::paths;
use super::group::GroupRun;
use crate::run::prepare::{BuildOutcome, PreparedTree, Purpose};

/// The most round trips of one test while public tests are sorted. A test that needs more is run
/// in process, where it is quick.
const ROUND_TRIPS_TO_SORT: u64 = 30_000;
/// The most round trips of a test that has no other way to run.
pub(super) const MAX_ROUND_TRIPS: u64 = 1_000_000;

/// The tests and the trusted code, in the engine.
pub(crate) struct TrustedSide {
    tests: PreparedTree,
    code: PreparedTree,
    /// It is `None` for hidden tests, and where `tests` has the very same files.
    plain: Option<PreparedTree>,
    is_hidden: bool,
    /// The job with which the tests are sorted.
    pub(super) job: Job,
}

/// The candidate's code, in the engine.
pub(super) struct CandidateSide {
    pub(super) suites: Suites,
    /// A built tree stays in the engine only for as long as this is held.
    _trees: (PreparedTree, Option<PreparedTree>),
}

/// Why the candidate cannot be tested.
pub(super) enum Untestable {
    BuildFailed(Log),
    LacksCode(Log),
}

/// The two ways of running a suite on one version of the code.
pub(crate) struct Suites {
    pub(super) split: TestSuite,
    /// It is `None` for hidden tests.
    pub(super) plain: Option<TestSuite>,
}

impl Suites {
    /// Starts the containers of both. They wait for their jobs.
    pub(super) async fn start_ahead(&mut self) -> Result<(), RunError> {
        let start_plain = async {
            match &mut self.plain {
                Some(plain) => plain.start_ahead().await,
                None => Ok(()),
            }
        };
        tokio::try_join!(self.split.start_ahead(), start_plain)?;
        Ok(())
    }
}

impl TrustedSide {
    pub(crate) fn suites(&self) -> Suites {
        Suites {
            split: self.split(),
            plain: self.plain(),
        }
    }

    pub(super) fn split(&self) -> TestSuite {
        self.split_with(&self.code.workspace)
    }

    /// Gives the suite with other code beside the tests.
    pub(crate) fn split_with(&self, code: &Workspace) -> TestSuite {
        TestSuite::split(self.job.runner, &self.tests.workspace, code)
    }

    /// Gives `None` for hidden tests, which never share a process with code.
    fn plain(&self) -> Option<TestSuite> {
        let tree = self.plain.as_ref().unwrap_or(&self.tests);
        (!self.is_hidden).then(|| TestSuite::plain(self.job.runner, &tree.workspace))
    }
}

impl GroupRun<'_> {
    pub(crate) async fn prepare_trusted_side(&self) -> Result<TrustedSide, RunError> {
        let plan = self.session.plan();
        let reference = plan.groups[self.position].reference.as_ref();
        let builds = plan.build.is_some() && reference.is_none_or(|reference| reference.builds);
        let code_tree = self.files.for_code(&self.trusted_tree);
        let plain = async {
            if self.is_hidden() || (self.is_sorted_on_base && !builds) {
                return Ok(None);
            }
            let tree = self.files.for_plain_run(&self.trusted_tree);
            self.prepare_code(&tree, builds).await.map(Some)
        };
        let (tests, code, plain) = tokio::try_join!(
            self.prepare_tests(),
            self.prepare_code(&code_tree, builds),
            plain
        )?;
        self.check_code_exists(&tests.listing)?;
        Ok(TrustedSide {
            job: self.sorting_job(&tests),
            tests,
            code,
            plain,
            is_hidden: self.is_hidden(),
        })
    }

    /// Gives the tree that a code container has, if it is to run `code`.
    pub(crate) fn tree_for_code(&self, code: &Tree) -> Tree {
        self.files.for_code(code)
    }

    /// Copies and builds the candidate, and starts its containers. They wait for their jobs.
    pub(super) async fn prepare_candidate_side(
        &self,
        trusted: &TrustedSide,
    ) -> Result<Result<CandidateSide, Untestable>, RunError> {
        let session = self.session;
        let code_tree = self.files.for_code(&session.tree);
        let plain = async {
            if self.is_hidden() {
                return Ok(None);
            }
            let tree = self.files.for_plain_run(&session.tree);
            session.prepare_untrusted(&tree).await.map(Some)
        };
        let (code, plain) = tokio::try_join!(self.prepare_candidate_code(&code_tree), plain)?;
        let (code, plain_tree) = match (code, plain.transpose()) {
            (Ok(code), Ok(plain)) => (code, plain),
            (Err(log), _) | (_, Err(log)) => return Ok(Err(Untestable::BuildFailed(log))),
        };
        if !code.listing.after(b"").any(|path| self.files.is_code(path)) {
            return Ok(Err(Untestable::LacksCode(Log {
                title: "No file of this change matches code in the plan.".to_owned(),
                text: ForeignText::default(),
            })));
        }

        let mut suites = Suites {
            split: trusted.split_with(&code.workspace),
            plain: plain_tree
                .as_ref()
                .map(|tree| TestSuite::plain(self.tests.runner, &tree.workspace)),
        };
        suites.start_ahead().await?;
        Ok(Ok(CandidateSide {
            suites,
            _trees: (code, plain_tree),
        }))
    }

    /// Tells whether preparing the candidate runs none of its code. A build does, and so do new
    /// packages. So may a container's first program if the plan's variables say where to find it,
    /// or what it is to load.
    pub(super) fn can_prepare_candidate_early(&self) -> bool {
        let plan = self.session.plan();
        let finds_programs =
            |name: &str| matches!(name, "PATH" | "NODE_OPTIONS") || name.starts_with("LD_");
        plan.build.is_none()
            && self.session.has_packages_of_base()
            && !plan
                .setting
                .env
                .iter()
                .any(|(name, _)| finds_programs(name))
    }

    /// Copies and builds the candidate's code. A build that has seen the data of hidden tests could
    /// put it into the name of a file, so no note or error may then quote its result.
    async fn prepare_candidate_code(&self, tree: &Tree) -> Result<BuildOutcome, RunError> {
        let session = self.session;
        let may_quote = session.plan().build.is_none() || session.run.options.is_private;
        if !self.is_hidden() || may_quote {
            return session.prepare_untrusted(tree).await;
        }
        let _silence = session.journal.silence();
        session
            .prepare_untrusted(tree)
            .await
            .map_err(|error| RunError {
                cause: "The code could not be prepared for the hidden tests.".to_owned(),
                advice: "The plan's owner can see why with the flag --reveal.".to_owned(),
                ..error
            })
    }

    async fn prepare_tests(&self) -> Result<PreparedTree, RunError> {
        let preparing = self
            .session
            .prepare_trusted(&self.files.tree, Purpose::CasesWithoutBuild);
        preparing.await?.map_err(|log| self.does_not_build(log))
    }

    async fn prepare_code(&self, tree: &Tree, builds: bool) -> Result<PreparedTree, RunError> {
        let purpose = if builds {
            Purpose::Cases
        } else {
            Purpose::CasesWithoutBuild
        };
        let built = if self.has_approved_code {
            self.session.prepare_approved(tree, purpose).await?
        } else {
            self.session.prepare_trusted(tree, purpose).await?
        };
        built.map_err(|log| self.does_not_build(log))
    }

    pub(super) fn sorting_job(&self, tests: &PreparedTree) -> Job {
        let files = &self.files;
        Job {
            seed: self.seed(),
            runner: self.tests.runner,
            args: self.tests.args.clone(),
            exclude: self.tests.exclude.clone(),
            code_files: paths(&tests.listing, |path| files.is_code(path)),
            test_files: paths(&tests.listing, |path| files.is_test(path)),
            withheld_files: paths(&tests.listing, |path| files.is_withheld(path)),
            permits: None,
            is_control: false,
            can_run_plain: !self.is_hidden(),
            max_round_trips: if self.is_hidden() {
                MAX_ROUND_TRIPS
            } else {
                ROUND_TRIPS_TO_SORT
            },
        }
    }

    /// Derives the seed from trusted files alone. If it depended on the candidate, its author could
    /// search for a seed with which a test fails on the base, and so is left out.
    fn seed(&self) -> u32 {
        let tree = self.files.tree.digest();
        let plan = self.session.plan().bytes();
        let Digest([a, b, c, d, ..]) = Digest::of_parts([b"split tests\0", &tree.0[..], plan]);
        u32::from_be_bytes([a, b, c, d])
    }
}
