//! The events of a run: all that the host saw and did, and all that a verdict may rest on.

use std::time::Duration;

use holdout_protocol::answer::Observation;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::judge::JudgeResponse;
use holdout_protocol::proof::Proof;
use holdout_protocol::split::{TestOutcome, TestResult, Way};
use holdout_protocol::text::ForeignText;
use serde::{Deserialize, Serialize};

use crate::cases::{CaseId, ReferenceAnswers, ShardIndex};
use crate::changes::{ChangedLines, Changes, PackageChanges, TestReview};

pub enum Event {
    /// A step began. The text is the host's own.
    Stage(&'static str),
    /// The events from here on are those of the machine that ran this share, by its clock.
    Shard(ShardIndex),
    /// Every shard has been entered. The events from here on are those of the merging machine,
    /// which asks the candidate no case.
    Merged {
        /// The merging machine's own base. Where no case needs a base, comparing with one only
        /// informs, so the shards may have had none.
        base: Option<String>,
    },
    /// The candidate differs from the base in these files. Only a plan with approvals has this.
    Changes(Changes),
    /// The candidate's packages have been chosen. Only a plan with dependencies has this.
    Packages(PackageChanges),
    /// The public cases and tests were run once more, to see which changed lines they reach.
    LinesRun(ChangedLines),
    /// A case accepts an answer that only approved code gives.
    AnswerApproved(CaseId),
    /// The copy of the candidate's tree is in the engine, and equals its source. This ties the run
    /// to one commit, tree and image.
    Bound(Binding),
    /// The canaries have run.
    Proved(Box<Proof>),
    /// Something that a reviewer should know of the checkout.
    Note(String),
    /// Text from a container that was sent no case, or the host's reason for not starting one.
    Log(Log),
    /// The references have answered a case, each of them twice alike.
    ReferenceAnswered(ReferenceAnswers),
    /// Inputs of a group on which a reference had no usable outcome.
    Gaps(Gaps),
    /// The candidate and the references were asked again about these differences between them.
    Rechecked {
        cases: Vec<CaseId>,
        finding: Steadiness,
    },
    /// The candidate also failed a smaller form of a generated case. This is no part of the
    /// verdict.
    Shrunk {
        reference_answers: ReferenceAnswers,
        observation: Observation,
    },
    /// A case was put to the candidate or to the base.
    Asked {
        role: Role,
        id: CaseId,
        /// When a worker took the case from the queue.
        taken: Duration,
        observation: Observation,
    },
    /// Something happened to the split tests of the group at this position.
    Tests { group: usize, event: TestEvent },
    /// A judge was given the candidate's output for a case, among others.
    JudgeResponded {
        id: CaseId,
        round: usize,
        /// The nonce from which the bundle's order and labels follow.
        salt: String,
        response: JudgeResponse,
    },
    /// The candidate's build failed, so no case was asked.
    BuildFailed,
    /// Code that a counted case needs is missing or does not load. This was found before any case
    /// was sent.
    LoadFailed,
    /// The budget ran out before every case had its answer.
    BudgetSpent,
    /// A case failed, and the run asks no more.
    StoppedEarly,
    /// The suite of `holdout verify` ended with this exit code.
    SuiteExited(i64),
    /// The base has been asked all that it will be.
    BaseCompared,
    /// The checkout and its head are as they were before the run.
    SourceUnchanged,
    /// Nothing of this run is left in the engine.
    CleanedUp,
    /// The run itself went wrong.
    Failed(RunError),
}

/// What happens to a group's split tests, in this order.
pub enum TestEvent {
    /// A test was run on trusted code, which decides how it counts.
    Found(FoundTest),
    /// This machine has found all its tests.
    SortingEnded {
        /// Whether a split test failed on a stand-in that agrees to everything.
        fails_control: bool,
    },
    /// A test was run on the candidate, or on the trusted code again after the candidate failed it.
    Ran {
        role: Role,
        way: Way,
        id: String,
        result: TestResult,
    },
    /// The pull request's own version of the tests has been weighed.
    Reviewed(Box<TestReview>),
    /// Text from the group's containers. It is as hidden as the tests are.
    Log(Log),
}

/// A test, and how it ended on trusted code.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoundTest {
    /// The runner's name for the test. A file that gave no tests is named by its path.
    pub id: String,
    pub file: String,
    pub line: Option<u32>,
    pub is_excluded: bool,
    pub split: TestOutcome,
    pub plain: TestOutcome,
    /// What kept the test from passing split. It is not escaped.
    pub reason: String,
    /// The ways in which the candidate must pass the test although trusted code does not. Only an
    /// approval brings that about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub must_pass: Vec<Way>,
}

/// Whose code a case was put to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Candidate,
    Base,
}

/// What asking again showed of a difference from a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Steadiness {
    /// The candidate repeated the difference and the reference its answer, so the failure stands.
    Steady,
    /// The reference did not repeat its answer.
    Unsteady,
    /// The candidate repeated the difference too seldom to tell, or time ran out.
    Unconfirmed,
}

/// Counts the inputs on which a reference crashed, was too slow, disagreed with itself or gave no
/// writable result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gaps {
    /// Identifies the group and the visibility that these totals cover, by their first case that
    /// needs a reference.
    pub first: CaseId,
    /// Inputs in whose place others were drawn.
    pub replaced: usize,
    /// Inputs that were kept, as another reference answered them.
    pub partly_answered: usize,
}

/// The commit, tree and image that a verdict is about. Reports show these as `binding`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub head: String,
    pub tree: Digest,
    /// Whether the tree is exactly the head's. `None` where nobody asked.
    pub is_head: Option<bool>,
    pub image: String,
    pub base: Option<String>,
    /// The digests of the approvals that are in force, in order.
    pub approvals: Vec<String>,
    /// The digest of the packages that were chosen for the base and for the candidate.
    pub packages: Option<String>,
}

/// Text that is worth showing, such as the output of a failed build.
#[derive(Clone)]
pub struct Log {
    /// One sentence in the host's words.
    pub title: String,
    pub text: ForeignText,
}
