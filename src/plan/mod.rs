//! From pinned bytes to a checked [`Plan`]. Both protocols end in the same type.

mod case;
pub(crate) mod dockerfile;
mod document;
mod expectation;
mod group;
mod holdout_v1;
mod json_rpc;
mod node;
mod pin;
pub(crate) mod schema;
mod twin;
mod values;
mod yaml;

use std::time::Duration;

pub(crate) use expectation::{Check, CommandExpectation, Comparison, Expectation};
pub(crate) use pin::{Pin, PlanText};

use crate::digest::Digest;
use crate::fault::Fault;
use crate::question::{Exposure, ImageRef, Question, Setting};

/// The most bytes that any plan may have.
pub(crate) const PLAN_BYTES: usize = 64 << 20;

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
    pub(crate) show: Show,
    pub(crate) groups: Vec<Group>,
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

/// Patterns for paths in a tree. One that matches a folder matches all that is in it.
#[derive(Clone, Default)]
pub(crate) struct Globs(globset::GlobSet);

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
}

pub(crate) struct Case {
    pub(crate) name: Option<String>,
    pub(crate) question: Question,
    pub(crate) expectation: Expectation,
    pub(crate) comparison: std::sync::Arc<Comparison>,
}

impl Plan {
    pub(crate) fn read(text: PlanText, pin: &Pin) -> Result<Self, Fault> {
        let pinned = pin.check(text)?;
        let document = document::Document::parse(pinned.text())?;
        let plan = node::Node::root(&document).protocol().and_then(|(root, protocol)| match protocol {
            Protocol::JsonRpc => json_rpc::read(&root, pinned),
            Protocol::HoldoutV1 => holdout_v1::read(&root, pinned),
        });
        plan.map_err(|problem| document.fault(&problem))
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

    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        self.groups.iter().flat_map(|group| &group.cases)
    }

    pub(crate) fn has_hidden_cases(&self) -> bool {
        self.cases().any(|case| case.question.exposure == Exposure::Hidden)
    }

    /// Why the plan cannot run without the base commit, if it cannot.
    pub(crate) fn need_for_base(&self) -> Option<&'static str> {
        match (&self.image, &self.build) {
            (ImageSource::Built(recipe), _) if !recipe.context_from_candidate && !recipe.context.is_empty() => {
                Some("builds its image from the base commit's files")
            }
            (_, Some(build)) if !build.restore.is_empty() => Some("restores files from the base commit"),
            _ => None,
        }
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

impl Globs {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn matches(&self, path: &[u8]) -> bool {
        self.0.is_match_candidate(&globset::Candidate::from_bytes(path))
    }
}

/// Any YAML document that has a JSON form, such as a workflow.
pub(crate) fn read_yaml(bytes: &[u8]) -> Option<serde_json::Value> {
    let document = document::Document::parse(&PlanText::new(".yaml", bytes.to_vec())).ok()?;
    serde_json::from_str(&document.root.to_json()).ok()
}

#[cfg(test)]
pub(crate) mod tests;
