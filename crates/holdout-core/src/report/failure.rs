//! One case that did not pass, told in full.

use std::time::Duration;

use holdout_protocol::answer::Reply;
use holdout_protocol::question::{Input, Question, Target, Visibility};
use holdout_protocol::text::{ForeignText, one_line, shortened};
use holdout_protocol::value::{Secrets, Value};
use regex::Regex;
use serde::Serialize;

use super::explain::{Cause, passed_limit};
use super::reproduce::Reproduction;
use super::{reproduce, timeline};
use crate::cases::{CaseId, CaseSet};
use crate::compare::{Mismatch, Wanted};
use crate::plan::{GroupKind, Plan};
use crate::verdict::{Failure, Status, Tally};

/// All text in here is escaped, and empty where there is nothing to say.
#[derive(Serialize)]
pub struct FailureView {
    #[serde(skip)]
    pub id: CaseId,
    pub group: String,
    pub case: String,
    pub pending: bool,
    /// Whether it is a case of a judged group that is not required.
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
    #[serde(skip_serializing_if = "String::is_empty")]
    calls: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fails_on_base: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<Counterexample>,
    /// For a public case.
    #[serde(skip)]
    pub reproduction: Option<Reproduction>,
    /// The innermost line of the candidate's in the stack.
    #[serde(skip)]
    pub location: Option<(String, u32)>,
}

/// A generated case, cut down.
#[derive(Serialize)]
struct Counterexample {
    call: String,
    expected: String,
    actual: String,
}

/// Generated failures are much alike, so a group shows only a few, those with a counterexample among them.
pub(super) fn views(tally: &Tally, visibility: Visibility) -> Vec<FailureView> {
    let mut generated = vec![0; tally.plan().groups.len()];
    let shown = tally.failures(visibility).filter(|&(id, _)| {
        let is_spare = id.is_generated(tally.plan()) && tally.counterexample(id).is_none();
        generated[id.group] += usize::from(is_spare);
        !is_spare || generated[id.group] <= 3
    });
    shown
        .map(|(id, failure)| FailureView::new(tally, id, Some(failure)))
        .collect()
}

impl FailureView {
    pub(super) fn new(tally: &Tally, id: CaseId, failure: Option<&Failure>) -> Self {
        let case = tally
            .counterexample(id)
            .map_or(tally.case_set().case(id), |(small, _)| small);
        Self {
            counterexample: tally
                .counterexample(id)
                .map(|(case, failure)| Counterexample {
                    call: ForeignText::new(call(&case.question, &tally.plan().secrets)).escaped(),
                    expected: told(failure.mismatch.as_deref(), expected),
                    actual: told(failure.mismatch.as_deref(), actual),
                }),
            reproduction: tally
                .binding()
                .filter(|_| {
                    case.question.visibility == Visibility::Public
                        && case.expectation.exemplars().is_none()
                })
                .and_then(|binding| reproduce::command(tally.plan(), case, binding, &tally.notes)),
            fails_on_base: tally.fails_on_base(id).filter(|_| tally.base_compared),
            ..Self::alone(tally.case_set(), id, tally.status(id), failure)
        }
    }

    pub(super) fn alone(
        case_set: &CaseSet,
        id: CaseId,
        status: Status,
        failure: Option<&Failure>,
    ) -> Self {
        let (plan, mismatch) = (
            case_set.plan(),
            failure.and_then(|failure| failure.mismatch.as_deref()),
        );
        let stack = match mismatch.map(|mismatch| &mismatch.actual) {
            Some(Reply::Threw(thrown) | Reply::NotCalled(thrown)) => thrown.stack.escaped(),
            _ => String::new(),
        };
        Self {
            id,
            group: one_line(&plan.groups[id.group].name),
            case: label(plan, id),
            pending: plan.groups[id.group].pending,
            advisory: id.kind(plan) == GroupKind::Advisory,
            cause: Cause::of(status).unwrap_or(Cause::NotRun),
            part: one_line(
                mismatch
                    .and_then(|mismatch| mismatch.part.as_deref())
                    .unwrap_or_default(),
            ),
            call: ForeignText::new(call(&case_set.case(id).question, &plan.secrets)).escaped(),
            expected: told(mismatch, expected),
            actual: passed_limit(status, plan.setting.runtime)
                .map_or_else(|| told(mismatch, actual), str::to_owned),
            difference: told(mismatch, difference),
            location: location(&stack),
            stack,
            output: failure
                .map(|failure| failure.output.escaped())
                .unwrap_or_default(),
            calls: failure
                .and_then(|it| it.timeline.as_ref())
                .map(|it| timeline::render(it, status))
                .unwrap_or_default(),
            counterexample: None,
            reproduction: None,
            fails_on_base: None,
        }
    }

    pub fn title(&self) -> String {
        let part = if self.part.is_empty() {
            String::new()
        } else {
            format!(" in {}", self.part)
        };
        let pending = match (self.pending, self.advisory) {
            (true, _) => " (pending)",
            (_, true) => " (advisory)",
            _ => "",
        };
        let base = if self.fails_on_base == Some(true) {
            " (fails on the base too)"
        } else {
            ""
        };
        format!(
            "{}, {}: {}{part}{pending}{base}",
            self.group,
            self.case,
            self.cause.words()
        )
    }

    /// The details as aligned lines, each of them cut to `limit` bytes.
    pub fn body(&self, limit: usize) -> String {
        let details = [
            ("call", &self.call),
            ("expected", &self.expected),
            ("actual", &self.actual),
            ("diff", &self.difference),
            ("calls", &self.calls),
            ("stack", &self.stack),
            ("output", &self.output),
        ];
        let shrunk = self.counterexample.iter().flat_map(|small| {
            [
                ("shrunk to", &small.call),
                ("expected", &small.expected),
                ("actual", &small.actual),
            ]
        });
        let lines = details
            .into_iter()
            .chain(shrunk)
            .filter(|(_, text)| !text.is_empty());
        let lines = lines.map(|(name, text)| {
            format!(
                "{name:<10}{}",
                shortened(text, limit).replace('\n', "\n          ")
            )
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Counted from 0, as errors in a plan count.
pub fn label(plan: &Plan, id: CaseId) -> String {
    match &id.planned(plan).name {
        _ if id.is_generated(plan) => format!(
            "generated[{}]",
            id.index - plan.groups[id.group].cases.len()
        ),
        Some(name) => format!("cases[{}] {}", id.index, one_line(name)),
        None => format!("cases[{}]", id.index),
    }
}

fn told(mismatch: Option<&Mismatch>, tell: fn(&Mismatch) -> String) -> String {
    ForeignText::new(mismatch.map(tell).unwrap_or_default()).escaped()
}

pub fn call(question: &Question, secrets: &Secrets) -> String {
    secrets.string(&plain_call(question))
}

fn plain_call(question: &Question) -> String {
    match (&*question.target, &question.input) {
        (Target::Export { module, export }, Input::Call { arguments, .. }) => {
            format!(
                "{module}: {}({})",
                export.as_deref().unwrap_or_default(),
                arguments.listed()
            )
        }
        (Target::Export { module, export }, Input::Steps { arguments, steps }) => {
            let start = export.as_ref().map_or(module.clone(), |export| {
                format!("{module}: {export}({})", arguments.listed())
            });
            steps.iter().enumerate().fold(start, |text, (index, step)| {
                let arguments = step
                    .arguments
                    .as_ref()
                    .map(|arguments| format!("({})", arguments.listed()));
                format!(
                    "{text}\n{}. .{}{}",
                    index + 1,
                    step.name,
                    arguments.unwrap_or_default()
                )
            })
        }
        (Target::Command(words), Input::Command(input)) => {
            format!(
                "{}{}{}",
                words.join(" "),
                if input.args.is_empty() { "" } else { " " },
                question.input.described()
            )
        }
        (target, _) => target.label(),
    }
}

fn expected(mismatch: &Mismatch) -> String {
    match &mismatch.wanted {
        Wanted::OneOf(values) => values
            .iter()
            .map(Value::to_json)
            .collect::<Vec<_>>()
            .join("\nor "),
        Wanted::Throw {
            class,
            message,
            fields,
        } => {
            let message = message
                .as_ref()
                .map(|pattern| format!(" whose message matches /{pattern}/"));
            let class = class.as_deref().unwrap_or("any error");
            format!(
                "a throw of {class}{}{}",
                with_fields(fields.as_ref()),
                message.unwrap_or_default()
            )
        }
        Wanted::Schema(schema) => format!("a value valid under {}", schema.to_json()),
        Wanted::NoThrow => "no throw".to_owned(),
        Wanted::Said(words) => words.clone(),
    }
}

fn with_fields(fields: Option<&Value>) -> String {
    let fields = fields.filter(|fields| fields.children().next().is_some());
    fields
        .map(|fields| format!(" with {}", shortened(&fields.to_json(), 2000)))
        .unwrap_or_default()
}

fn actual(mismatch: &Mismatch) -> String {
    match &mismatch.actual {
        Reply::Returned(value) => value.to_json(),
        Reply::Threw(thrown) => {
            let class = thrown.types.first().map_or("a value", String::as_str);
            format!(
                "threw {class}{}: {}",
                with_fields(thrown.fields.as_ref()),
                thrown.message
            )
        }
        Reply::NotCalled(thrown) => format!("the call could not be made: {}", thrown.message),
        Reply::Unwritable(why) => why.escaped(),
    }
}

fn difference(mismatch: &Mismatch) -> String {
    let (Wanted::OneOf(accepted), Reply::Returned(actual)) = (&mismatch.wanted, &mismatch.actual)
    else {
        return mismatch.violation.clone().unwrap_or_default();
    };
    let (expected, actual) = match (&accepted[..], actual) {
        ([expected], _) if !expected.is_small() => return String::new(),
        ([expected], _)
            if let (Some(expected), Some(actual)) = (expected.as_str(), actual.as_str()) =>
        {
            (expected.to_owned(), actual.to_owned())
        }
        ([expected], _) if expected.depth() > 0 && actual.depth() > 0 => (
            expected.to_pretty_json() + "\n",
            actual.to_pretty_json() + "\n",
        ),
        _ => return String::new(),
    };
    if expected.lines().count() <= 1 && actual.lines().count() <= 1 {
        return first_difference(&expected, &actual).unwrap_or_default();
    }
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(&expected, &actual);
    diff.unified_diff()
        .context_radius(2)
        .missing_newline_hint(expected.ends_with('\n') != actual.ends_with('\n'))
        .header("expected", "actual")
        .to_string()
}

/// A diff of single lines would only repeat them.
fn first_difference(expected: &str, actual: &str) -> Option<String> {
    let common = expected
        .chars()
        .zip(actual.chars())
        .take_while(|(expected, actual)| expected == actual)
        .count();
    let from_there = |text: &str| {
        Value::from(&*text.chars().skip(common).take(40).collect::<String>()).to_json()
    };
    (expected != actual).then(|| {
        format!(
            "from character {}:\n-{}\n+{}",
            common + 1,
            from_there(expected),
            from_there(actual)
        )
    })
}

/// Node lists the innermost frame first, and Python last.
fn location(stack: &str) -> Option<(String, u32)> {
    // Most failures have no stack, and patterns are slow to compile.
    if stack.is_empty() {
        return None;
    }
    let node = Regex::new(r"(?m)^ +at .*?/workspace/(.+?):(\d+):\d+\)?$").ok()?;
    let python = Regex::new(r#"(?m)^ +File "/workspace/(.+?)", line (\d+)"#).ok()?;
    let found = node
        .captures(stack)
        .or_else(|| python.captures_iter(stack).last())?;
    Some((
        found[1].to_owned(),
        found[2]
            .parse()
            .ok()
            .filter(|line| (1..10_000_000).contains(line))?,
    ))
}
