//! The report for programs. `schemas/` describes each version.

use std::collections::BTreeMap;

use holdout_protocol::error::{Blame, Reason};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Isolation;
use serde::Serialize;

use super::base::BaseView;
use super::cause::Cause;
use super::changes::ChangesView;
use super::failure::FailureView;
use super::judged::JudgedView;
use super::split_tests::{TESTS_REST_ON, TestCounts, UnsplitTest};
use super::view::{ApprovalOffer, GroupView, PublicView};
use crate::changes::ChangedLines;
use crate::evidence::{EvidenceFlaw, EvidenceStatus};
use crate::plan::{Mode, Protocol, Show};
use crate::verdict::Counts;

/// The first version of the oracle's report that has details, and that can leave a count out.
const FULL_VERSION: u8 = 3;

/// The version of the report of `holdout verify`, which has versions of its own.
const SUITE_VERSION: u8 = 1;

impl Protocol {
    /// Gives the version of the report for a launcher that asks for none.
    pub fn default_report_version(self) -> u8 {
        match self {
            Self::JsonRpc => 1,
            Self::HoldoutV1 => FULL_VERSION,
        }
    }
}

/// Writes the report on one line. A suite's report has only one version, and ignores `version`.
pub fn render(view: &PublicView, version: u8) -> String {
    let report = match view.mode {
        Mode::Oracle => oracle_report(view, version),
        Mode::Suite => suite_report(view),
    };
    // Nothing in a report can fail to be written, and an empty one would fail its reader.
    serde_json::to_string(&report).unwrap_or_default()
}

fn oracle_report(view: &PublicView, version: u8) -> Report<'_> {
    let is_full = version >= FULL_VERSION;
    let counts = if is_full {
        view.counts
    } else {
        // The older versions have no way to leave a count out.
        Some(view.counts.unwrap_or_default())
    };
    Report {
        schema_version: version,
        verdict: view.verdict.name(),
        planned: Some(view.planned),
        completed: counts.map(|counts| counts.completed),
        passed: counts.map(|counts| counts.passed),
        reason: view
            .problem
            .as_ref()
            .map(|problem| known_reason(problem.reason, version)),
        binding: binding(view, version),
        oracle_assurance: Some(assurance(view, version)),
        assurance: None,
        details: is_full.then(|| details(view)),
    }
}

/// Makes a suite's report, which is the oracle's full one without its claims about cases.
fn suite_report(view: &PublicView) -> Report<'_> {
    Report {
        schema_version: SUITE_VERSION,
        planned: None,
        oracle_assurance: None,
        assurance: Some("suite-exit-only"),
        ..oracle_report(view, FULL_VERSION)
    }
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
    /// What a suite's report has in place of `oracle_assurance`.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    tests_rest_on: Option<&'static str>,
}

/// The fields that [`FULL_VERSION`] adds.
#[derive(Serialize)]
struct Details<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<&'a ApprovalOffer>,
    #[serde(flatten)]
    changes: &'a ChangesView,
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_lines: Option<&'a ChangedLines>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Group<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<TestCounts>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tests_not_split: &'a [UnsplitTest],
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

fn binding(view: &PublicView, version: u8) -> Option<Binding<'_>> {
    let (binding, manifest) = view.binding.as_ref()?;
    let base = if version >= FULL_VERSION {
        binding.base.as_deref()
    } else {
        None
    };
    Some(Binding {
        head: &binding.head,
        tree: binding.tree.to_string(),
        manifest,
        image: &binding.image,
        base,
    })
}

fn details(view: &PublicView) -> Details<'_> {
    Details {
        problem: view.problem.as_ref().map(|problem| Problem {
            blame: problem.reason.blame(),
            cause: &problem.cause,
            advice: &problem.advice,
        }),
        approval: view.offer.as_ref(),
        changes: &view.changes,
        changed_lines: view.changed_lines.as_ref(),
        groups: view.groups.iter().map(group).collect(),
        pending: view.pending,
        tests: view.tests.as_ref().map(|tests| tests.counts),
        tests_not_split: view.tests.as_ref().map_or(&[], |tests| &tests.not_split),
        judged: &view.judged,
        base: view.base.as_ref(),
        failures: &view.failures,
        logs: view
            .logs
            .iter()
            .map(|(title, text)| Log { title, text })
            .collect(),
        notes: &view.notes,
        container_runtime: view.container_runtime.as_deref(),
        evidence: view
            .evidence
            .map(|(status, code)| Evidence { status, code }),
    }
}

fn group(group: &GroupView) -> Group<'_> {
    Group {
        name: &group.name,
        counts: group.counts,
        pending: group.pending,
        causes: &group.causes,
    }
}

fn assurance(view: &PublicView, version: u8) -> Assurance {
    let oldest = Assurance {
        level: "external-json-rpc",
        assertions_outside_candidate: true,
        candidate_controls_rpc_response: true,
        scope: "CommonJS JSON function-response cases only; no framework-wide or exhaustive \
                semantic guarantee",
        run: None,
    };
    if version < FULL_VERSION {
        return oldest;
    }
    Assurance {
        scope: "the plan's cases only; no guarantee for other inputs, and none against hard-coded \
                answers",
        run: view.setting.map(|setting| RunAssurance {
            runtime: setting.runtime,
            isolation: setting.isolation,
            // Split tests share their containers, whatever the plan's isolation.
            cases_isolated_by_engine: setting.isolation == Isolation::Container
                && view.tests.is_none(),
            show: setting.show,
            tests_rest_on: view.tests.as_ref().map(|_| TESTS_REST_ON),
        }),
        ..oldest
    }
}

/// Gives the nearest reason that a version of the report has.
fn known_reason(reason: Reason, version: u8) -> Reason {
    use Reason::*;
    let is_in_version_1 = matches!(
        reason,
        AssertionFailed | ExecutionFailed | InvalidResponse | BudgetExceeded
    );
    let is_added_in_version_2 = matches!(
        reason,
        ManifestInvalid | BackendUnavailable | SnapshotChanged | CleanupFailed
    );
    match version {
        ..=1 if !is_in_version_1 => ExecutionFailed,
        2 if !is_in_version_1 && !is_added_in_version_2 => InfrastructureFailed,
        _ => reason,
    }
}
