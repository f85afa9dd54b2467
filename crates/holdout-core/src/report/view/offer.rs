//! Works out the approval to offer for a run that is not green.
//!
//! The offer is public. So it depends only on the changed files, on the public results and on the
//! verdict.

use holdout_protocol::error::Reason;
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{counted, one_line};
use serde::Serialize;

use super::disclosure::Disclosure;
use crate::cases::CaseId;
use crate::changes::{ApprovalDigest, ChangedFile, Edit, FileRole, Scope, TestReview};
use crate::plan::{Origin, Show};
use crate::report::changes::{self, Block, Effects};
use crate::verdict::{Decision, Status, Tally};

/// How many of the files to be trusted a summary for people lists.
const LISTED_FILES: usize = 100;

/// Its texts are escaped.
#[derive(Serialize)]
pub struct ApprovalOffer {
    digest: String,
    /// The paths of the files that would be trusted.
    covers: Vec<String>,
    clears: Outlook,
    #[serde(skip_serializing_if = "Effects::is_empty")]
    tests: Effects,
    /// Each of `covers`, after what the change does to it.
    #[serde(skip)]
    edits: Vec<String>,
    /// What else would follow from the approval, in the host's words.
    #[serde(skip)]
    consequence: Option<&'static str>,
}

/// How much of what keeps the run from being green the approval would clear.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outlook {
    All,
    /// The run stopped early, or a hidden case may have failed for another reason.
    Unknown,
    Part,
}

/// What is in need of an approval.
struct Need {
    is_covered: Box<dyn Fn(&ChangedFile) -> bool>,
    scope: Scope,
    outlook: Outlook,
    consequence: Option<&'static str>,
}

impl ApprovalOffer {
    pub(super) fn of(run: Disclosure<'_>, decision: &Decision) -> Option<Self> {
        let tally = run.tally;
        let changes = tally.details().changes.as_ref()?;
        let need = match decision {
            Decision::Verified | Decision::SuiteExited(_) => return None,
            Decision::Errored(error) => need_after_error(tally, error.reason)?,
            _ => need_after_run(run, decision)?,
        };
        let files = changes.files.iter();
        let files: Vec<_> = files.filter(|file| (need.is_covered)(file)).collect();
        let digest = ApprovalDigest::of(tally.plan().digest(), need.scope, &files).to_string();
        let is_in_force = changes.approvals.iter().any(|it| it.digest == digest);
        if files.is_empty() || is_in_force {
            return None;
        }
        Some(Self {
            digest,
            covers: files.iter().map(|file| one_line(&file.path)).collect(),
            clears: need.outlook,
            tests: changes::effects(reviews(tally), |review| &review.offered),
            edits: files.iter().map(|file| edit_in_words(file)).collect(),
            consequence: need.consequence,
        })
    }

    pub(in crate::report) fn headline(&self) -> &'static str {
        match self.clears {
            Outlook::All => "A maintainer's approval would clear this.",
            Outlook::Unknown => "A maintainer's approval may clear this.",
            Outlook::Part => "A maintainer's approval would clear only a part of this.",
        }
    }

    /// Says what the approval would trust, and what it would do.
    pub(in crate::report) fn blocks(&self) -> Vec<Block> {
        let title = format!("It would trust {}.", counted(self.covers.len(), "file"));
        let mut blocks = vec![(title, changes::listed_up_to(&self.edits, LISTED_FILES))];
        blocks.extend(
            self.consequence
                .map(|text| (text.to_owned(), String::new())),
        );
        blocks.extend(changes::effect_blocks("With it", &self.tests));
        blocks
    }

    pub(in crate::report) fn comment(&self) -> String {
        format!("/holdout approve {}", self.digest)
    }

    pub(in crate::report) fn flag(&self) -> String {
        format!("--approve {}", self.digest)
    }
}

fn need_after_error(tally: &Tally, reason: Reason) -> Option<Need> {
    let has_unusable_suite = tally.counted_test_groups().any(|group| {
        group.visibility == Visibility::Public && (!group.is_sorted() || group.unfit().is_some())
    });
    let changes_suite = tally
        .details()
        .changes
        .as_ref()?
        .files
        .iter()
        .any(ChangedFile::changes_suite);
    match reason {
        Reason::ContextChanged if tally.plan().approvals?.context => Some(Need {
            is_covered: Box::new(|file| file.has(FileRole::Context)),
            scope: Scope::Files,
            outlook: Outlook::Unknown,
            consequence: Some("The code's image would be built from them, with a network."),
        }),
        // The second lets a pull request mend a list that no longer works on the base.
        Reason::DependencyUntrusted | Reason::DependenciesUnusable => Some(Need {
            is_covered: Box::new(|file| file.has(FileRole::Dependencies)),
            scope: Scope::Files,
            outlook: Outlook::Unknown,
            consequence: Some(
                "The sources that they name would be used, and the tests would run with their \
                 packages.",
            ),
        }),
        // Otherwise no pull request could ever mend a suite that is broken on the base.
        Reason::ReferenceUnusable if has_unusable_suite && changes_suite => Some(Need {
            is_covered: Box::new(|_| true),
            scope: Scope::Code,
            outlook: Outlook::Unknown,
            consequence: Some(
                "The tests would be sorted with them. Which tests that would remove, leave out or \
                 run in process cannot be told beforehand.",
            ),
        }),
        _ => None,
    }
}

fn need_after_run(run: Disclosure<'_>, decision: &Decision) -> Option<Need> {
    let tally = run.tally;
    // Trusting code may excuse tests too, and the reviewer has to see which.
    let are_effects_known =
        reviews(tally).all(|review| !review.is_unfinished && !review.is_beyond_approval);
    let offers = || reviews(tally).filter_map(|review| review.offer);
    let needs_all = are_effects_known && offers().any(|scope| scope == Scope::Code);
    let needs_tests = needs_all || offers().any(|scope| scope == Scope::Files);
    let hides_failure = run.may_hide_wrong_answer();
    let needs_answers = *decision == Decision::Red
        && are_effects_known
        && tally
            .counted()
            .any(|id| expects_answer_of_base(tally, id) && run.may_be_wrong(id, hides_failure));
    if !needs_tests && !needs_answers {
        return None;
    }
    // Docs are left out, unless nothing else that lacks an approval can explain the difference.
    let is_code = |file: &ChangedFile| !file.has(FileRole::Test) && !file.has(FileRole::Prose);
    let changes = tally.details().changes.as_ref()?;
    let has_unapproved_code = changes
        .scopes()
        .any(|(file, scope)| is_code(file) && scope != Some(Scope::Code));
    let covers_all = needs_all || (needs_answers && !has_unapproved_code);
    Some(Need {
        is_covered: Box::new(move |file| {
            covers_all || (needs_tests && file.changes_suite()) || (needs_answers && is_code(file))
        }),
        scope: if needs_all || needs_answers {
            Scope::Code
        } else {
            Scope::Files
        },
        outlook: outlook(run),
        consequence: needs_answers
            .then_some("The answers of the base with these files would be accepted too."),
    })
}

fn outlook(run: Disclosure<'_>) -> Outlook {
    let tally = run.tally;
    let is_beyond_approval = |id| {
        let is_approvable = expects_answer_of_base(tally, id) && tally.differs_from_reference(id);
        run.is_public(id) && tally.did_not_pass(id) && !is_approvable
    };
    if reviews(tally).any(|review| review.is_beyond_approval)
        || tally.counted().any(is_beyond_approval)
    {
        return Outlook::Part;
    }
    let plan = tally.plan();
    let is_concealed = plan.show == Show::Verdict && plan.has_hidden_cases();
    let has_hidden_failure = run
        .hidden_counts()
        .is_some_and(|counts| counts.passed < counts.planned);
    let is_whole = !tally
        .counted()
        .any(|id| run.is_public(id) && tally.status(id) == Status::NotRun);
    if is_concealed || has_hidden_failure || !is_whole || plan.judges().next().is_some() {
        return Outlook::Unknown;
    }
    Outlook::All
}

fn expects_answer_of_base(tally: &Tally, id: CaseId) -> bool {
    let plan = tally.plan();
    let reference = plan.groups[id.group].reference.as_ref();
    reference.is_some_and(|reference| reference.origins.contains(&Origin::Base))
        && id.needs_reference(plan)
}

/// Lists the reviews of the groups that count.
fn reviews(tally: &Tally) -> impl Iterator<Item = &TestReview> {
    let all = tally.details().reviews.iter();
    all.filter(|(group, _)| !tally.plan().groups[*group].pending)
        .map(|(_, review)| review)
}

fn edit_in_words(file: &ChangedFile) -> String {
    let edit = match file.edit {
        Edit::Added => "added",
        Edit::Changed => "changed",
        Edit::Removed => "removed",
    };
    format!("{edit:<7} {}", one_line(&file.path))
}
