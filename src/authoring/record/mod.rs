//! Turns what trusted code does into cases: the calls that its own tests make, or its answers to a list of inputs.

mod agreement;
mod coverage;
mod messages;
mod trace;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use holdout_core::evidence::{Event, Log};
use holdout_core::inputs::digest;
use holdout_protocol::answer::Reply;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Input, Question, Step, Target, Visibility};
use holdout_protocol::value::{Value, repeated_key};
use holdout_sandbox::drivers::tracer;
use holdout_sandbox::snapshot::Tree;

use self::coverage::Coverage;
use self::messages::Quotes;
use super::twice;
use crate::run::Session;

const TRACE_BYTES: u64 = 256 << 20;
/// Half of a plan's default, so that a recorded case is not at the edge of its time.
const TIMEOUT: Duration = Duration::from_secs(5);

/// A call to make, with what the tests saw of it.
#[derive(Clone)]
pub(crate) struct Call {
    target: Target,
    input: Input,
    /// For the call, or for each step. It is empty for a call from a list of inputs.
    seen: Vec<Seen>,
    /// What the arguments became, if they changed.
    args_after: Option<Reply>,
    /// The tests that made the call or its steps.
    tests: Vec<String>,
    is_through_subclass: bool,
}

/// How a call or a step ended in the tests.
#[derive(Clone)]
struct Seen {
    /// `None` where the test never awaited the result, or did not use it up.
    reply: Option<Reply>,
    /// Whether a mock got what was printed.
    is_output_stubbed: bool,
    /// Whether the result was read only when the tests were over, and so may have changed.
    was_read_late: bool,
}

#[derive(Default)]
pub(crate) struct Recording {
    /// By module.
    pub(crate) cases: BTreeMap<String, Vec<Value>>,
    /// For each reason, how many calls of each name were left out.
    pub(crate) left_out: BTreeMap<String, BTreeMap<String, usize>>,
    pub(crate) repeats: usize,
    /// Steps that are in a case, though their results are not compared.
    pub(crate) unchecked_steps: usize,
    /// The methods and properties of those steps.
    pub(crate) unchecked_names: BTreeSet<String>,
    quotes: Quotes,
    pub(crate) coverage: Coverage,
    /// Whether code failed, outside the tests, because its tree was read-only.
    pub(crate) needs_writable_workspace: bool,
}

pub(crate) async fn from_tests(
    session: &Session<'_>,
    modules: Vec<String>,
    command: Vec<String>,
    is_yaml: bool,
) -> Result<Recording, RunError> {
    let (setting, mut tree) = (&session.plan().setting, Tree::clone(&session.tree));
    tracer::files(setting.runtime)
        .iter()
        .for_each(|(path, text)| tree.add_file(path, text.as_bytes()));
    let run_tests = |traced: &[String]| {
        let env = tracer::env(setting.runtime, traced, &setting.env);
        session.run_and_read(&tree, &command, env, (tracer::CALLS, TRACE_BYTES))
    };
    session.emit(Event::Stage("running the tests"));
    let (ended, text, lines) = run_tests(&modules).await?;
    let mut recording = Recording {
        quotes: Quotes::in_tests_of(&session.tree),
        ..Recording::default()
    };
    let calls = trace::read(&lines, setting.runtime, &mut recording);
    if ended != Ok(0) || calls.is_empty() {
        let how = ended.map_or_else(str::to_owned, |code| format!("exited with code {code}"));
        session.emit(Event::Log(Log {
            title: format!("The test command {how}."),
            text,
        }));
    }
    if lines.len() as u64 == TRACE_BYTES {
        session.emit(Event::Note(
            "The tests' calls are past the limit of 256 MiB, so the later ones were not read."
                .into(),
        ));
    }
    if ended != Ok(0) && !calls.is_empty() {
        session.emit(Event::Stage("running the tests without the tracer"));
        let note = match run_tests(&[]).await?.0 {
            Ok(0) => {
                "The tests pass without holdout's tracer, so it has disturbed them. Please report that."
            }
            _ => {
                "The tests fail without holdout's tracer too. A case from a failing test may pin a wrong answer."
            }
        };
        session.emit(Event::Note(note.to_owned()));
    }
    replay(session, calls, recording, is_yaml).await
}

/// Keeps the calls to which two new processes give the answer that the tests saw.
pub(crate) async fn replay(
    session: &Session<'_>,
    calls: Vec<Call>,
    mut recording: Recording,
    is_yaml: bool,
) -> Result<Recording, RunError> {
    let alike = by_input(calls);
    if alike.is_empty() {
        return Ok(recording);
    }
    let questions = alike.iter().map(|calls| calls[0].question()).collect();
    let asked = twice::ask(session, questions, false, |_, seen| seen.result).await?;
    let mut logs = asked.load_errors.iter();
    recording.needs_writable_workspace =
        logs.any(|log| agreement::tells_of_read_only_tree(&log.text));
    let runtime = session.plan().setting.runtime;
    for (calls, outcomes) in alike.iter().zip(asked.outcomes) {
        let mut is_kept = false;
        for call in calls {
            let agreed =
                agreement::case(call, &outcomes, runtime, &recording.quotes).and_then(|agreed| {
                    let is_unwritable = is_yaml && agreed.written.holds(&has_half_a_pair);
                    if is_unwritable {
                        Err("YAML cannot hold half a surrogate pair".to_owned())
                    } else {
                        Ok(agreed)
                    }
                });
            match agreed {
                Ok(agreed) => recording.keep(call, agreed, std::mem::replace(&mut is_kept, true)),
                Err(why) => {
                    recording.leave_out(&why, name_of(&call.target), call.size());
                    recording.coverage.note_gap(&call.tests);
                    recording.needs_writable_workspace |= outcomes
                        .iter()
                        .flatten()
                        .any(agreement::meets_read_only_tree);
                }
            }
        }
    }
    Ok(recording)
}

/// The calls that have one input stand together, in the order of their first. Tests may have seen each end differently.
fn by_input(calls: Vec<Call>) -> Vec<Vec<Call>> {
    let mut places = HashMap::new();
    let mut alike = Vec::<Vec<Call>>::new();
    for call in calls {
        let place = *places
            .entry((call.target.label(), digest(&call.input)))
            .or_insert(alike.len());
        alike.resize_with(alike.len().max(place + 1), Vec::new);
        alike[place].push(call);
    }
    alike
}

/// Each item is a list of arguments, or `{args, kwargs, export}`. The error says which one is wrong.
pub(crate) fn listed_calls(
    list: &Value,
    module: &str,
    export: Option<&str>,
    runtime: holdout_protocol::runtime::Runtime,
) -> Result<Vec<Call>, String> {
    let call = |item: &Value| {
        if item.holds(&|part| repeated_key(part.as_object().unwrap_or_default()).is_some()) {
            return Err("repeats a key".to_owned());
        }
        let mut keys = item
            .as_object()
            .unwrap_or_default()
            .iter()
            .map(|(key, _)| key.as_bytes());
        let args = if item.as_list().is_some() {
            Some(item)
        } else {
            item.get("args")
        };
        let args = args.filter(|args| {
            args.as_list().is_some()
                && keys.all(|key| matches!(key, b"args" | b"kwargs" | b"export"))
        });
        let args =
            args.ok_or("is neither a list of arguments nor an object of args, kwargs and export")?;
        let export = item
            .get("export")
            .and_then(Value::as_str)
            .or(export)
            .ok_or("names no export, and there is no --export")?;
        let arguments = trace::arguments(args, item.get("kwargs"), runtime)
            .map_err(|rule| format!("is refused: {rule}"))?;
        let target = Target::Export {
            module: module.to_owned(),
            export: Some(export.to_owned()),
        };
        let input = Input::Call {
            arguments,
            wants_args: false,
        };
        Ok(Call {
            target,
            input,
            seen: Vec::new(),
            args_after: None,
            tests: Vec::new(),
            is_through_subclass: false,
        })
    };
    let items = list.as_list().ok_or("it is not a list")?.iter().enumerate();
    items
        .map(|(index, item)| call(item).map_err(|why: String| format!("input {} {why}", index + 1)))
        .collect()
}

impl Call {
    fn question(&self) -> Question {
        Question {
            target: Arc::new(self.target.clone()),
            visibility: Visibility::Public,
            timeout: TIMEOUT,
            input: self.input.clone(),
            script: None,
        }
    }

    /// How many of the tests' calls it holds.
    fn size(&self) -> usize {
        1 + self
            .steps()
            .iter()
            .filter(|step| step.name != Step::ITSELF)
            .count()
    }

    fn steps(&self) -> &[Step] {
        if let Input::Steps { steps, .. } = &self.input {
            steps
        } else {
            &[]
        }
    }
}

impl Recording {
    pub(crate) fn calls_left_out(&self) -> usize {
        self.left_out.values().flat_map(BTreeMap::values).sum()
    }

    fn keep(&mut self, call: &Call, agreed: agreement::Agreed, is_repeat: bool) {
        let module = call.target.module();
        if agreed.checks_something {
            self.coverage
                .cover(module, &name_of(&call.target), &call.tests, call.size());
        }
        if !agreed.unchecked_steps.is_empty() {
            self.coverage.note_gap(&call.tests);
        }
        if is_repeat {
            self.repeats += call.size();
        } else {
            self.unchecked_steps += agreed.unchecked_steps.len();
            let owner = name_of(&call.target);
            self.unchecked_names.extend(
                agreed
                    .unchecked_steps
                    .iter()
                    .map(|name| format!("{owner}.{name}")),
            );
            self.cases
                .entry(module.to_owned())
                .or_default()
                .push(agreed.written);
        }
    }

    fn leave_out(&mut self, why: &str, name: String, calls: usize) {
        *self
            .left_out
            .entry(why.to_owned())
            .or_default()
            .entry(name)
            .or_default() += calls;
    }
}

fn name_of(target: &Target) -> String {
    if let Target::Export {
        export: Some(export),
        ..
    } = target
    {
        export.clone()
    } else {
        target.label()
    }
}

fn has_half_a_pair(value: &Value) -> bool {
    let keys = value
        .as_object()
        .unwrap_or_default()
        .iter()
        .map(|(key, _)| key);
    keys.chain(value.as_text())
        .any(|text| text.as_str().is_none())
}
