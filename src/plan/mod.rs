//! From pinned bytes to a checked [`Plan`]. Both protocols end in the same type.

mod case;
pub(crate) mod dockerfile;
mod document;
mod edit;
mod encoding;
mod expectation;
mod fresh;
mod globs;
mod group;
mod holdout_v1;
mod json_rpc;
mod judged;
mod node;
mod pin;
mod secrets;
mod sheet;
mod table;
mod text;
mod tools;
mod twin;
mod values;
mod write;
mod yaml;

use std::time::Duration;

pub(crate) use edit::{Editor, Step};
pub(crate) use encoding::decode;
pub(crate) use expectation::{CHECK_KEYS, Check, CommandExpectation, Comparison, Expectation};
pub(crate) use fresh::{Generate, MAX_REVISIONS, Origin, Reference};
pub(crate) use globs::Globs;
pub(crate) use judged::{Exemplars, JUDGED_BYTES, Judge};
pub(crate) use pin::{Pin, PlanText};
pub(crate) use sheet::{Sheet, SheetRow};
pub(crate) use table::{parse_table, read_table};
pub(crate) use text::{flow, plan_text, with_groups};
pub(crate) use tools::{Conduct, ExpectedCall};

use crate::digest::Digest;
use crate::fault::Fault;
use crate::question::{Exposure, ImageRef, Question, Setting};
use crate::value::Secrets;

/// The most bytes that any plan may have.
pub(crate) const PLAN_BYTES: usize = 64 << 20;

/// The most problems that are listed for one plan.
pub(crate) const PROBLEMS: usize = 200;

/// The private field means that a plan can be made only by [`Plan::read`], from bytes that matched the pin.
pub(crate) struct Plan {
    pinned: pin::Pinned,
    pub(crate) protocol: Protocol,
    pub(crate) image: ImageSource,
    pub(crate) setting: Setting,
    pub(crate) budget: Duration,
    pub(crate) build: Option<Build>,
    /// Symbolic links to add to the copy of the tree, as path and target.
    pub(crate) links: Vec<(String, String)>,
    /// Files to add to a tree that lacks them, such as a generated one that git ignores.
    pub(crate) files: Vec<(String, Vec<u8>)>,
    /// As written, the fields that say where a case runs.
    pub(crate) settings: Vec<(crate::value::Text, crate::value::Value)>,
    pub(crate) show: Show,
    /// Empty only in a plan that has a suite alone.
    pub(crate) groups: Vec<Group>,
    pub(crate) suite: Option<Suite>,
    /// Whether a canary that is unsupported stops the run.
    pub(crate) requires_canaries: bool,
    /// Its own, and once it has been opened those of the launcher too.
    pub(crate) secrets: Secrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    JsonRpc,
    HoldoutV1,
}

pub(crate) enum ImageSource {
    Pinned(ImageRef),
    Built(ImageRecipe),
}

pub(crate) struct ImageRecipe {
    pub(crate) dockerfile: dockerfile::Dockerfile,
    pub(crate) context: Globs,
    pub(crate) context_from_candidate: bool,
}

pub(crate) struct Build {
    pub(crate) commands: Vec<Vec<String>>,
    pub(crate) outputs: Globs,
    pub(crate) restore: Globs,
    pub(crate) timeout: Duration,
    pub(crate) size_mib: i64,
}

impl Build {
    pub(crate) const DEFAULT_SIZE_MIB: i64 = 1024;
}

/// The repository's own tests, for `holdout verify`.
pub(crate) struct Suite {
    pub(crate) command: Vec<String>,
    pub(crate) restore: Globs,
}

/// Which of a plan's two checks is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Oracle,
    Suite,
}

/// What the public sees of hidden cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Show {
    Verdict,
    Counts,
    Groups,
}

pub(crate) struct Group {
    pub(crate) name: String,
    /// A pending group runs, but is no part of the counts or the verdict.
    pub(crate) pending: bool,
    pub(crate) cases: Vec<Case>,
    pub(crate) reference: Option<Reference>,
    pub(crate) generate: Option<Generate>,
    pub(crate) judge: Option<Judge>,
}

/// What a group's cases are for. Each kind has a budget of its own, so that none can cost another its answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// They make the counts, and a green.
    Counted,
    /// They are judged, and can withhold a green.
    Required,
    /// They are judged, and only inform.
    Advisory,
    Pending,
}

pub(crate) struct Case {
    pub(crate) name: Option<String>,
    pub(crate) question: Question,
    pub(crate) expectation: Expectation,
    pub(crate) comparison: std::sync::Arc<Comparison>,
    /// What its calls to tools must be.
    pub(crate) conduct: Option<std::sync::Arc<Conduct>>,
    /// Whether new cases may be made from it. A secret that has been varied could no longer be redacted.
    pub(crate) lends: bool,
}

impl Case {
    pub(crate) fn new(question: Question, expectation: Expectation, comparison: std::sync::Arc<Comparison>) -> Self {
        Self { name: None, question, expectation, comparison, conduct: None, lends: true }
    }
}

impl Plan {
    pub(crate) fn read(text: PlanText, pin: &Pin) -> Result<Self, Fault> {
        let pinned = pin.check(text)?;
        let document = document::Document::parse(pinned.text())?;
        Self::from_root(node::Node::root(&document), pinned).map_err(|problem| document.fault(&problem))
    }

    /// Every problem that can be told apart, in the order of the text. What is read on the way is no plan, and is dropped.
    pub(crate) fn problems(text: PlanText) -> Vec<Fault> {
        let problems = std::cell::RefCell::default();
        let parsed = Pin::from(Digest::of(&text.bytes))
            .check(text)
            .and_then(|pinned| Ok((document::Document::parse(pinned.text())?, pinned)));
        let (document, pinned) = match parsed {
            Ok(parsed) => parsed,
            Err(fault) => return vec![fault],
        };
        let last = Self::from_root(node::Node::root(&document).collecting(&problems), pinned).err();
        let mut problems: Vec<_> = problems.into_inner().into_iter().chain(last).collect();
        problems.sort_by(|left, right| left.route.cmp(&right.route));
        problems.dedup_by(|left, right| left.route == right.route && left.message == right.message);
        problems.iter().take(PROBLEMS).map(|problem| document.fault(problem)).collect()
    }

    fn from_root(root: node::Node<'_>, pinned: pin::Pinned) -> node::Read<Self> {
        match root.protocol()? {
            (root, Protocol::JsonRpc) => json_rpc::read(&root, pinned),
            (root, Protocol::HoldoutV1) => holdout_v1::read(&root, pinned),
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        self.pinned.digest()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.pinned.text().bytes
    }

    /// The keys that it was opened with, if it was sealed.
    pub(crate) fn keys(&self) -> &[String] {
        &self.pinned.text().keys
    }

    /// The written cases, and for the generated ones of each group the blank that stands for them.
    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        self.groups
            .iter()
            .flat_map(|group| group.cases.iter().chain(group.generate.iter().map(|generate| &generate.blank)))
    }

    /// Generated, judged and pending ones too.
    pub(crate) fn case_count(&self) -> usize {
        self.groups.iter().map(Group::size).sum()
    }

    /// Each once.
    pub(crate) fn origins(&self) -> std::collections::BTreeSet<&Origin> {
        self.groups.iter().flat_map(|group| &group.reference).flat_map(|reference| &reference.origins).collect()
    }

    /// With their groups' positions.
    pub(crate) fn judges(&self) -> impl Iterator<Item = (usize, &Judge)> {
        self.groups.iter().enumerate().filter_map(|(position, group)| Some((position, group.judge.as_ref()?)))
    }

    pub(crate) fn has_hidden_cases(&self) -> bool {
        self.cases().any(|case| case.question.exposure == Exposure::Hidden)
    }

    /// Whether the base can change how a case ends.
    pub(crate) fn cases_use_base(&self) -> bool {
        self.need_for_base(Mode::Oracle).is_some() || self.origins().contains(&Origin::Base)
    }

    /// Why the plan cannot run without the base commit, if it cannot.
    pub(crate) fn need_for_base(&self, mode: Mode) -> Option<&'static str> {
        match (&self.image, &self.build) {
            (ImageSource::Built(recipe), _) if !recipe.context_from_candidate && !recipe.context.is_empty() => {
                Some("builds its image from the base commit's files")
            }
            (_, Some(build)) if !build.restore.is_empty() => Some("restores files from the base commit"),
            _ if mode == Mode::Suite && self.suite.as_ref().is_some_and(|suite| !suite.restore.is_empty()) => {
                Some("restores its tests from the base commit")
            }
            _ => None,
        }
    }
}

impl Group {
    pub(crate) fn kind(&self) -> Kind {
        match (self.pending, &self.judge) {
            (true, _) => Kind::Pending,
            (_, Some(judge)) if judge.required => Kind::Required,
            (_, Some(_)) => Kind::Advisory,
            _ => Kind::Counted,
        }
    }

    /// Generated cases are numbered after the written ones.
    pub(crate) fn size(&self) -> usize {
        self.cases.len() + self.generate.as_ref().map_or(0, |generate| generate.count)
    }
}

impl Protocol {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "node-json-rpc-v1",
            Self::HoldoutV1 => "holdout-v1",
        }
    }
}

impl ImageSource {
    pub(crate) fn is_built_from_candidate(&self) -> bool {
        matches!(self, Self::Built(recipe) if recipe.context_from_candidate)
    }
}

/// Any YAML document that has a JSON form, such as a workflow.
pub(crate) fn read_yaml(bytes: &[u8]) -> Option<serde_json::Value> {
    let document = document::Document::parse(&PlanText::new(".yaml", bytes.to_vec())).ok()?;
    serde_json::from_str(&document.root.to_json()).ok()
}

#[cfg(test)]
pub(crate) mod tests;
