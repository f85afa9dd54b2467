//! One case that did not pass, told in full.

use std::ops::Range;

use holdout_protocol::answer::{MismatchKind, Reply};
use holdout_protocol::question::Visibility;
use holdout_protocol::split::{TestResult, Way};
use holdout_protocol::text::{ForeignText, defuse, one_line, shortened};
use regex::Regex;
use serde::Serialize;

use super::cause::Cause;
use super::markup::both_ends;
use super::naming::{call, label};
use super::reproduce::Reproduction;
use super::{explain, mismatch, repeat_test, reproduce, timeline};
use crate::cases::{CaseId, CaseSet};
use crate::changes::OwnFailure;
use crate::details::KEPT_FAILURES;
use crate::failure::{Failure, Mismatch};
use crate::plan::{Case, GroupKind, Plan, Reference};
use crate::verdict::{SplitTest, Status, Tally, TestGroup};

/// How many generated failures without a counterexample are shown for one group.
const UNSHRUNK_FAILURES: usize = 3;

/// The numbers that an annotation can have as its line.
const LINES: Range<u32> = 1..10_000_000;

/// A case that did not pass. Each text is escaped, and empty where there is nothing to say.
#[derive(Serialize)]
pub struct FailureView {
    /// It is `None` for a split test.
    #[serde(skip)]
    pub id: Option<CaseId>,
    pub group: String,
    pub case: String,
    pub pending: bool,
    /// Whether the case is in a judged group that is not required.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub advisory: bool,
    pub cause: Cause,
    /// Which part of the answer is wrong, where it has several.
    part: String,
    call: String,
    expected: String,
    actual: String,
    difference: String,
    stack: String,
    output: String,
    /// The runner's own explanation of a failed test.
    #[serde(skip_serializing_if = "String::is_empty")]
    explanation: String,
    /// The runner's command that repeats a failed test.
    #[serde(skip_serializing_if = "String::is_empty")]
    command: String,
    /// The expected and the observed calls to tools, as a table.
    #[serde(skip_serializing_if = "String::is_empty")]
    calls: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fails_on_base: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<Counterexample>,
    /// The command that runs this case alone. Only a public case can have one.
    #[serde(skip)]
    pub reproduction: Option<Reproduction>,
    /// The file and the line of the innermost frame of the stack that is in the candidate's code.
    #[serde(skip)]
    pub location: Option<(String, u32)>,
}

/// A smaller input on which the candidate fails as it did on a generated case.
#[derive(Serialize)]
struct Counterexample {
    call: String,
    expected: String,
    actual: String,
}

/// Tells the failures of one visibility. Generated failures are much alike, so a group shows those
/// that were shrunk to a counterexample and only a few others.
pub(super) fn views(tally: &Tally, visibility: Visibility) -> Vec<FailureView> {
    let plan = tally.plan();
    let mut unshrunk_by_group = vec![0; plan.groups.len()];
    let mut views = Vec::new();
    for (id, failure) in tally.failures(visibility) {
        if id.is_generated(plan) && tally.counterexample(id).is_none() {
            unshrunk_by_group[id.group] += 1;
            if unshrunk_by_group[id.group] > UNSHRUNK_FAILURES {
                continue;
            }
        }
        views.push(FailureView::new(tally, id, Some(failure)));
    }
    for (&(group, index), (way, result)) in tally.details().test_failures(visibility) {
        if let Some(group) = tally.test_group(group) {
            let test = &group.tests()[index];
            views.push(FailureView::of_test(plan, group, test, *way, result));
        }
    }
    for (group, review) in &tally.details().reviews {
        let failures = review
            .failures
            .iter()
            .filter(|_| visibility == Visibility::Public);
        views.extend(failures.map(|failure| FailureView::of_own_test(plan, *group, failure)));
    }
    views.truncate(KEPT_FAILURES);
    views
}

impl FailureView {
    /// Tells a case of a whole run, with what the run adds: a counterexample, a command to
    /// reproduce it, and the result on the base.
    pub(super) fn new(tally: &Tally, id: CaseId, failure: Option<&Failure>) -> Self {
        let mut view = Self::alone(tally.case_set(), id, tally.status(id), failure);
        let mut smallest_case = tally.case_set().case(id);
        if let Some((case, failure)) = tally.counterexample(id) {
            view.counterexample = Some(Counterexample::new(tally.plan(), case, failure));
            smallest_case = case;
        }
        view.reproduction = reproduction(tally, id, smallest_case);
        if tally.details().base_compared {
            view.fails_on_base = tally.fails_on_base(id);
        }
        view
    }

    /// Tells a case from its own result alone. `failure` is `None` for a case that was not run.
    pub(super) fn alone(
        case_set: &CaseSet,
        id: CaseId,
        status: Status,
        failure: Option<&Failure>,
    ) -> Self {
        let plan = case_set.plan();
        let group = &plan.groups[id.group];
        let mismatch = failure.and_then(|failure| failure.mismatch.as_deref());
        let part = mismatch.and_then(|mismatch| mismatch.part.as_deref());
        let actual = match explain::exceeded_limit(status, plan.setting.runtime) {
            Some(limit) => limit.to_owned(),
            None => described(mismatch, mismatch::actual),
        };
        let stack = match mismatch.map(|mismatch| &mismatch.actual) {
            Some(Reply::Threw(thrown) | Reply::NotCalled(thrown)) => thrown.stack.escaped(),
            _ => String::new(),
        };
        let step = mismatch.and_then(|mismatch| mismatch.step.as_ref());
        let output = step.map(|it| &it.log).or(failure.map(|it| &it.output));
        let calls = match failure.and_then(|failure| failure.timeline.as_ref()) {
            Some(timeline) => timeline::render(timeline, status),
            None => String::new(),
        };
        Self {
            id: Some(id),
            explanation: String::new(),
            command: String::new(),
            group: one_line(&group.name),
            case: label(plan, id),
            pending: group.pending,
            advisory: id.kind(plan) == GroupKind::AdvisoryJudge,
            cause: Cause::of(status).unwrap_or(Cause::NotRun),
            part: one_line(part.unwrap_or_default()),
            call: escaped_call(plan, case_set.case(id), mismatch),
            expected: described(mismatch, mismatch::expected),
            actual,
            difference: described(mismatch, mismatch::difference),
            location: location(&stack),
            stack,
            output: output.map(ForeignText::escaped).unwrap_or_default(),
            calls,
            counterexample: None,
            reproduction: None,
            fails_on_base: None,
        }
    }

    /// Tells a test that did not pass when it was run in this way.
    fn of_test(
        plan: &Plan,
        group: &TestGroup,
        test: &SplitTest,
        way: Way,
        result: &TestResult,
    ) -> Self {
        let found = &test.found;
        let line = result.line.or(found.line);
        Self {
            cause: Cause::of_test(test.status_in(way)).unwrap_or(Cause::NotRun),
            part: match way {
                Way::Split => String::new(),
                Way::Plain => "one process with the code".to_owned(),
            },
            actual: one_line(&result.reason),
            explanation: result.text.escaped(),
            fails_on_base: test.is_flaky().then_some(true),
            ..Self::of_any_test(plan, group.position, &found.id, &found.file, line)
        }
    }

    fn of_own_test(plan: &Plan, group: usize, failure: &OwnFailure) -> Self {
        Self {
            cause: Cause::of_test(Status::Failed(MismatchKind::Result)).unwrap_or(Cause::NotRun),
            part: "this change's own tests".to_owned(),
            actual: one_line(&failure.reason),
            explanation: defuse(&failure.explanation),
            ..Self::of_any_test(plan, group, &failure.id, &failure.file, failure.line)
        }
    }

    /// Names a test and says where it is, but not how it ended.
    fn of_any_test(plan: &Plan, group: usize, id: &str, file: &str, line: Option<u32>) -> Self {
        let planned = &plan.groups[group];
        let reproduction = planned
            .tests
            .as_ref()
            .and_then(|tests| repeat_test::test_command(tests, id))
            .filter(|reproduction| {
                plan.secrets.string(&reproduction.command) == reproduction.command
            });
        let line = line.filter(|line| LINES.contains(line));
        Self {
            id: None,
            group: one_line(&planned.name),
            case: one_line(id),
            pending: planned.pending,
            advisory: false,
            cause: Cause::NotRun,
            part: String::new(),
            call: String::new(),
            expected: String::new(),
            actual: String::new(),
            difference: String::new(),
            stack: String::new(),
            output: String::new(),
            explanation: String::new(),
            command: reproduction
                .as_ref()
                .map(|reproduction| reproduction.command.clone())
                .unwrap_or_default(),
            calls: String::new(),
            fails_on_base: None,
            counterexample: None,
            reproduction,
            location: Some((file.to_owned(), line.unwrap_or(1))),
        }
    }

    /// Gives one line that names the case and the cause.
    pub fn title(&self) -> String {
        format!("{}, {}: {}", self.group, self.case, self.outcome())
    }

    /// Says how the case ended.
    pub(super) fn outcome(&self) -> String {
        let mut title = self.cause.words().to_owned();
        if !self.part.is_empty() {
            title += &format!(" in {}", self.part);
        }
        if self.pending {
            title += " (pending)";
        } else if self.advisory {
            title += " (advisory)";
        }
        if self.fails_on_base == Some(true) {
            title += " (fails on the base too)";
        }
        title
    }

    /// Gives the details as aligned lines. Each detail is cut to `limit` bytes.
    pub fn body(&self, limit: usize) -> String {
        if self.id.is_none() {
            return self.body_of_test(limit);
        }
        let mut details = vec![
            ("call", &self.call),
            ("expected", &self.expected),
            ("actual", &self.actual),
            ("diff", &self.difference),
            ("calls", &self.calls),
            ("stack", &self.stack),
            ("output", &self.output),
        ];
        if let Some(small) = &self.counterexample {
            details.extend([
                ("shrunk to", &small.call),
                ("expected", &small.expected),
                ("actual", &small.actual),
            ]);
        }
        let mut lines = Vec::new();
        for (name, text) in details {
            if !text.is_empty() {
                let indented = shortened(text, limit).replace('\n', "\n          ");
                lines.push(format!("{name:<10}{indented}"));
            }
        }
        lines.join("\n")
    }

    /// Gives the reason, and then the runner's explanation as the runner would print it.
    fn body_of_test(&self, limit: usize) -> String {
        let mut paragraphs = vec![self.actual.clone(), both_ends(&self.explanation, limit)];
        if self.explanation.starts_with(&self.actual) {
            paragraphs.remove(0);
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        if paragraphs.is_empty() {
            return "The runner gave no explanation.".to_owned();
        }
        paragraphs.join("\n\n")
    }
}

impl Counterexample {
    fn new(plan: &Plan, case: &Case, failure: &Failure) -> Self {
        let mismatch = failure.mismatch.as_deref();
        Self {
            call: escaped_call(plan, case, mismatch),
            expected: described(mismatch, mismatch::expected),
            actual: described(mismatch, mismatch::actual),
        }
    }
}

/// Gives a command only for a public case that is compared. The command spells the whole case out,
/// and has no judge in it.
fn reproduction(tally: &Tally, id: CaseId, case: &Case) -> Option<Reproduction> {
    let reference = tally.plan().groups[id.group].reference.as_ref();
    if case.has_baseline() && !reference.is_some_and(Reference::is_the_base) {
        return None;
    }
    let is_judged = case.expectation.exemplars().is_some();
    if case.question.visibility != Visibility::Public || is_judged {
        return None;
    }
    reproduce::command(tally.plan(), case, tally.binding()?, &tally.details().notes)
}

/// Gives what the code was asked. Of a scenario that has a failing step, it gives the way there.
fn escaped_call(plan: &Plan, case: &Case, mismatch: Option<&Mismatch>) -> String {
    let text = match mismatch.and_then(|mismatch| mismatch.step.as_ref()) {
        Some(step) => step.requests(),
        None => call(&case.question, &plan.secrets),
    };
    ForeignText::new(text).escaped()
}

/// Describes one side of a mismatch, and escapes the text. Without a mismatch it is empty.
fn described(mismatch: Option<&Mismatch>, describe: fn(&Mismatch) -> String) -> String {
    ForeignText::new(mismatch.map(describe).unwrap_or_default()).escaped()
}

/// Finds the file and the line of the innermost frame that is in the workspace. Node lists the
/// innermost frame first, and Python lists it last.
fn location(stack: &str) -> Option<(String, u32)> {
    // Most failures have no stack, and patterns are slow to compile.
    if stack.is_empty() {
        return None;
    }
    let node = Regex::new(r"(?m)^ +at .*?/workspace/(.+?):(\d+):\d+\)?$").ok()?;
    let python = Regex::new(r#"(?m)^ +File "/workspace/(.+?)", line (\d+)"#).ok()?;
    let frame = node
        .captures(stack)
        .or_else(|| python.captures_iter(stack).last())?;
    let line = frame[2].parse().ok()?;
    if !LINES.contains(&line) {
        return None;
    }
    Some((frame[1].to_owned(), line))
}
