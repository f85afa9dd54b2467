//! The report for programs. `schemas/` describes each version.

use std::collections::BTreeMap;

use holdout_protocol::error::{Blame, Reason};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Isolation;
use serde::Serialize;

use super::base::BaseView;
use super::explain::Cause;
use super::failure::FailureView;
use super::judged::JudgedView;
use super::view::PublicView;
use crate::evidence::{EvidenceFlaw, EvidenceStatus};
use crate::plan::{Mode, Protocol, Show};
use crate::verdict::Counts;

impl Protocol {
    pub fn default_report_version(self) -> u8 {
        if self == Self::JsonRpc { 1 } else { 3 }
    }
}

/// One line.
pub fn render(view: &PublicView, version: u8) -> String {
    let is_suite = view.mode == Mode::Suite;
    let (is_full, version) = if is_suite {
        (true, 3)
    } else {
        (version >= 3, version)
    };
    // Versions 1 and 2 have no way to leave a count out.
    let counts = view.counts.or((!is_full).then(Counts::default));
    let report = Report {
        schema_version: if is_suite { 1 } else { version },
        verdict: view.verdict.name(),
        planned: (!is_suite).then_some(view.planned),
        completed: counts.map(|counts| counts.completed),
        passed: counts.map(|counts| counts.passed),
        reason: view
            .problem
            .as_ref()
            .map(|problem| known_reason(problem.reason, version)),
        binding: view.binding.as_ref().map(|(binding, manifest)| Binding {
            head: &binding.head,
            tree: binding.tree.to_string(),
            manifest,
            image: &binding.image,
            base: binding.base.as_deref().filter(|_| is_full),
        }),
        oracle_assurance: (!is_suite).then(|| assurance(view, is_full)),
        assurance: is_suite.then_some("suite-exit-only"),
        details: is_full.then(|| details(view)),
    };
    // Nothing in a report can fail to be written, and an empty one would fail its reader.
    serde_json::to_string(&report).unwrap_or_default()
}

#[derive(Serialize)]
struct Report<'a> {
    schema_version: u8,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    planned: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    completed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binding: Option<Binding<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    oracle_assurance: Option<Assurance>,
    /// In the report of `holdout verify`, which has versions of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    assurance: Option<&'static str>,
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
struct Binding<'a> {
    head: &'a str,
    tree: String,
    manifest: &'a str,
    image: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'a str>,
}

#[derive(Serialize)]
struct Assurance {
    level: &'static str,
    assertions_outside_candidate: bool,
    candidate_controls_rpc_response: bool,
    scope: &'static str,
    #[serde(flatten)]
    run: Option<RunAssurance>,
}

#[derive(Serialize)]
struct RunAssurance {
    runtime: Runtime,
    isolation: Isolation,
    cases_isolated_by_engine: bool,
    show: Show,
}

/// What version 3 adds.
#[derive(Serialize)]
struct Details<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Group<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<Counts>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    judged: &'a [JudgedView],
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'a BaseView>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    failures: &'a [FailureView],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logs: Vec<Log<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    container_runtime: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Evidence>,
}

#[derive(Serialize)]
struct Evidence {
    status: EvidenceStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<EvidenceFlaw>,
}

#[derive(Serialize)]
struct Problem<'a> {
    blame: Blame,
    cause: &'a str,
    advice: &'a str,
}

#[derive(Serialize)]
struct Group<'a> {
    name: &'a str,
    #[serde(flatten)]
    counts: Counts,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pending: bool,
    causes: &'a BTreeMap<Cause, usize>,
}

#[derive(Serialize)]
struct Log<'a> {
    title: &'a str,
    text: &'a str,
}

fn details(view: &PublicView) -> Details<'_> {
    Details {
        problem: (view.problem.as_ref()).map(|problem| Problem {
            blame: problem.reason.blame(),
            cause: &problem.cause,
            advice: &problem.advice,
        }),
        groups: (view.groups.iter())
            .map(|group| Group {
                name: &group.name,
                counts: group.counts,
                pending: group.pending,
                causes: &group.causes,
            })
            .collect(),
        pending: view.pending,
        judged: &view.judged,
        base: view.base.as_ref(),
        failures: &view.failures,
        logs: view
            .logs
            .iter()
            .map(|(title, text)| Log { title, text })
            .collect(),
        notes: &view.notes,
        container_runtime: view.runtime.as_deref(),
        evidence: view
            .evidence
            .map(|(status, code)| Evidence { status, code }),
    }
}

fn assurance(view: &PublicView, is_full: bool) -> Assurance {
    Assurance {
        level: "external-json-rpc",
        assertions_outside_candidate: true,
        candidate_controls_rpc_response: true,
        scope: match is_full {
            true => {
                "the plan's cases only; no guarantee for other inputs, and none against hard-coded answers"
            }
            false => {
                "CommonJS JSON function-response cases only; no framework-wide or exhaustive semantic guarantee"
            }
        },
        run: view
            .setting
            .filter(|_| is_full)
            .map(|(runtime, isolation, show)| RunAssurance {
                runtime,
                isolation,
                cases_isolated_by_engine: isolation == Isolation::Container,
                show,
            }),
    }
}

/// The nearest reason that a version has.
fn known_reason(reason: Reason, version: u8) -> Reason {
    use Reason::*;
    match (reason, version) {
        (AssertionFailed | ExecutionFailed | InvalidResponse | BudgetExceeded, _) | (_, 3..) => {
            reason
        }
        (_, ..=1) => ExecutionFailed,
        (ManifestInvalid | BackendUnavailable | SnapshotChanged | CleanupFailed, _) => reason,
        _ => InfrastructureFailed,
    }
}
