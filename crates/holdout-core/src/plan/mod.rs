//! From pinned bytes to a checked [`Plan`]. Both protocols end in the same type.

mod dockerfile;
mod expectation;
mod globs;
mod pin;
mod plan_copy;
mod read;
pub mod syntax;
mod write;

use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Question, Visibility};
use holdout_protocol::setting::{ImageRef, Setting};
use holdout_protocol::value::Secrets;

pub use self::expectation::{CHECK_KEYS, Check, CommandExpectation, Comparison, Expectation};
pub use self::globs::Globs;
pub use self::pin::{Pin, PlanText};
pub use self::read::{
    Exemplars, ExpectedCall, ExpectedCalls, Generate, JUDGED_BYTES, Judge, MAX_REVISIONS, Origin,
    Reference,
};

/// The most bytes that any plan may have.
pub const PLAN_BYTES: usize = 64 << 20;

/// The most problems that are listed for one plan.
pub const PROBLEMS: usize = 200;

/// The private field means that a plan can be made only by [`Plan::read`], from bytes that matched the pin.
pub struct Plan {
    pinned: pin::Pinned,
    pub protocol: Protocol,
    pub image: ImageSource,
    pub setting: Setting,
    pub budget: Duration,
    pub build: Option<Build>,
    /// Symbolic links to add to the copy of the tree, as path and target.
    pub links: Vec<(String, String)>,
    /// Files to add to a tree that lacks them, such as a generated one that git ignores.
    pub files: Vec<(String, Vec<u8>)>,
    /// As written, the fields that say where a case runs.
    pub settings: Vec<(
        holdout_protocol::value::Text,
        holdout_protocol::value::Value,
    )>,
    pub show: Show,
    /// Empty only in a plan that has a suite alone.
    pub groups: Vec<Group>,
    pub suite: Option<Suite>,
    /// Whether a canary that is unsupported stops the run.
    pub requires_canaries: bool,
    /// Its own, and once it has been opened those of the launcher too.
    pub secrets: Secrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    JsonRpc,
    HoldoutV1,
}

pub enum ImageSource {
    Pinned(ImageRef),
    Built(ImageRecipe),
}

pub struct ImageRecipe {
    pub dockerfile: dockerfile::Dockerfile,
    pub context: Globs,
    pub context_from_candidate: bool,
}

pub struct Build {
    pub commands: Vec<Vec<String>>,
    pub outputs: Globs,
    pub restore: Globs,
    pub timeout: Duration,
    pub size_mib: i64,
}

impl Build {
    pub const DEFAULT_SIZE_MIB: i64 = 1024;
}

/// The repository's own tests, for `holdout verify`.
pub struct Suite {
    pub command: Vec<String>,
    pub restore: Globs,
}

/// Which of a plan's two checks is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Oracle,
    Suite,
}

/// What the public sees of hidden cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Show {
    Verdict,
    Counts,
    Groups,
}

pub struct Group {
    pub name: String,
    /// A pending group runs, but is no part of the counts or the verdict.
    pub pending: bool,
    pub cases: Vec<Case>,
    pub reference: Option<Reference>,
    pub generate: Option<Generate>,
    pub judge: Option<Judge>,
}

/// What a group's cases are for. Each kind has a budget of its own, so that none can cost another its answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    /// They make the counts, and a green.
    Counted,
    /// They are judged, and can withhold a green.
    Required,
    /// They are judged, and only inform.
    Advisory,
    Pending,
}

pub struct Case {
    pub name: Option<String>,
    pub question: Question,
    pub expectation: Expectation,
    pub comparison: std::sync::Arc<Comparison>,
    /// What its calls to tools must be.
    pub expected_calls: Option<std::sync::Arc<ExpectedCalls>>,
    /// Whether new cases may be made from it. A secret that has been varied could no longer be redacted.
    pub can_seed: bool,
}

impl Case {
    pub fn new(
        question: Question,
        expectation: Expectation,
        comparison: std::sync::Arc<Comparison>,
    ) -> Self {
        Self {
            name: None,
            question,
            expectation,
            comparison,
            expected_calls: None,
            can_seed: true,
        }
    }
}

impl Plan {
    pub fn read(text: PlanText, pin: &Pin) -> Result<Self, RunError> {
        let pinned = pin.check(text)?;
        let document = syntax::Document::parse(pinned.text())?;
        Self::from_root(read::Node::root(&document), pinned)
            .map_err(|problem| document.error(&problem))
    }

    /// Every problem that can be told apart, in the order of the text. What is read on the way is no plan, and is dropped.
    pub fn problems(text: PlanText) -> Vec<RunError> {
        let problems = std::cell::RefCell::default();
        let parsed = Pin::from(Digest::of(&text.bytes))
            .check(text)
            .and_then(|pinned| Ok((syntax::Document::parse(pinned.text())?, pinned)));
        let (document, pinned) = match parsed {
            Ok(parsed) => parsed,
            Err(error) => return vec![error],
        };
        let last = Self::from_root(read::Node::root(&document).collecting(&problems), pinned).err();
        let mut problems: Vec<_> = problems.into_inner().into_iter().chain(last).collect();
        problems.sort_by(|left, right| left.route.cmp(&right.route));
        problems.dedup_by(|left, right| left.route == right.route && left.message == right.message);
        problems
            .iter()
            .take(PROBLEMS)
            .map(|problem| document.error(problem))
            .collect()
    }

    fn from_root(root: read::Node<'_>, pinned: pin::Pinned) -> read::Read<Self> {
        match root.protocol()? {
            (root, Protocol::JsonRpc) => read::json_rpc::read(&root, pinned),
            (root, Protocol::HoldoutV1) => read::holdout_v1::read(&root, pinned),
        }
    }

    pub fn digest(&self) -> Digest {
        self.pinned.digest()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pinned.text().bytes
    }

    /// The keys that it was opened with, if it was sealed.
    pub fn keys(&self) -> &[String] {
        &self.pinned.text().keys
    }

    /// The written cases, and for the generated ones of each group the blank that stands for them.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.groups.iter().flat_map(|group| {
            group
                .cases
                .iter()
                .chain(group.generate.iter().map(|generate| &generate.blank))
        })
    }

    /// Generated, judged and pending ones too.
    pub fn case_count(&self) -> usize {
        self.groups.iter().map(Group::size).sum()
    }

    /// Each once.
    pub fn origins(&self) -> std::collections::BTreeSet<&Origin> {
        self.groups
            .iter()
            .flat_map(|group| &group.reference)
            .flat_map(|reference| &reference.origins)
            .collect()
    }

    /// With their groups' positions.
    pub fn judges(&self) -> impl Iterator<Item = (usize, &Judge)> {
        self.groups
            .iter()
            .enumerate()
            .filter_map(|(position, group)| Some((position, group.judge.as_ref()?)))
    }

    pub fn has_hidden_cases(&self) -> bool {
        self.cases()
            .any(|case| case.question.visibility == Visibility::Hidden)
    }

    /// Whether the base can change how a case ends.
    pub fn cases_use_base(&self) -> bool {
        self.need_for_base(Mode::Oracle).is_some() || self.origins().contains(&Origin::Base)
    }

    /// Why the plan cannot run without the base commit, if it cannot.
    pub fn need_for_base(&self, mode: Mode) -> Option<&'static str> {
        match (&self.image, &self.build) {
            (ImageSource::Built(recipe), _)
                if !recipe.context_from_candidate && !recipe.context.is_empty() =>
            {
                Some("builds its image from the base commit's files")
            }
            (_, Some(build)) if !build.restore.is_empty() => {
                Some("restores files from the base commit")
            }
            _ if mode == Mode::Suite
                && self
                    .suite
                    .as_ref()
                    .is_some_and(|suite| !suite.restore.is_empty()) =>
            {
                Some("restores its tests from the base commit")
            }
            _ => None,
        }
    }
}

impl Group {
    pub fn kind(&self) -> GroupKind {
        match (self.pending, &self.judge) {
            (true, _) => GroupKind::Pending,
            (_, Some(judge)) if judge.required => GroupKind::Required,
            (_, Some(_)) => GroupKind::Advisory,
            _ => GroupKind::Counted,
        }
    }

    /// Generated cases are numbered after the written ones.
    pub fn size(&self) -> usize {
        self.cases.len() + self.generate.as_ref().map_or(0, |generate| generate.count)
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "node-json-rpc-v1",
            Self::HoldoutV1 => "holdout-v1",
        }
    }
}

impl ImageSource {
    pub fn is_built_from_candidate(&self) -> bool {
        matches!(self, Self::Built(recipe) if recipe.context_from_candidate)
    }
}

/// Any YAML document that has a JSON form, such as a workflow.
pub fn read_yaml(bytes: &[u8]) -> Option<serde_json::Value> {
    let document = syntax::Document::parse(&PlanText::new(".yaml", bytes.to_vec())).ok()?;
    serde_json::from_str(&document.root.to_json()).ok()
}

#[cfg(test)]
pub mod tests;
