//! Turns what trusted code does into cases: the calls that its own tests make, or its answers to a list of inputs.

mod trace;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::twice;
use crate::cases::expectation_of;
use crate::evidence::{Event, Log};
use crate::fault::Fault;
use crate::inputs::digest;
use crate::oracle::Session;
use crate::plan::Case;
use crate::question::{Answer, Exposure, Input, Lapse, Question, Reply, Target};
use crate::runtime::tracer;
use crate::snapshot::Tree;
use crate::value::{Value, repeated_key};
use crate::verdict::passes;

const TRACE_BYTES: u64 = 256 << 20;
/// A larger case would make the plan hard to read, and slow to vary.
const CASE_BYTES: usize = 256 << 10;
/// Half of a plan's default, so that a recorded case is not at the edge of its time.
const TIMEOUT: Duration = Duration::from_secs(5);

/// A call to make, with what the tests saw of each of its replies.
pub(crate) struct Call {
    pub(crate) target: Target,
    pub(crate) input: Input,
    pub(crate) seen: Vec<Option<Reply>>,
}

#[derive(Default)]
pub(crate) struct Recording {
    /// By module.
    pub(crate) cases: BTreeMap<String, Vec<Value>>,
    /// For each reason, what was called.
    pub(crate) left_out: BTreeMap<String, Vec<String>>,
    pub(crate) repeats: usize,
}

pub(crate) async fn from_tests(
    session: &Session<'_>,
    modules: Vec<String>,
    command: Vec<String>,
    is_yaml: bool,
) -> Result<Recording, Fault> {
    let (setting, mut tree) = (&session.plan().setting, Tree::clone(&session.tree));
    tracer::files(setting.runtime).iter().for_each(|(path, text)| tree.add_file(path, text.as_bytes()));
    session.emit(Event::Stage("running the tests"));
    let env = tracer::env(setting.runtime, &modules, &setting.env);
    let (ended, text, lines) = session.run_and_read(&tree, &command, env, (tracer::CALLS, TRACE_BYTES)).await?;
    let mut recording = Recording::default();
    let calls = trace::read(&lines, setting.runtime, &mut recording);
    if ended != Ok(0) || calls.is_empty() {
        let how = ended.map_or_else(str::to_owned, |code| format!("exited with code {code}"));
        session.emit(Event::Log(Log { title: format!("The test command {how}."), text }));
    }
    replay(session, calls, recording, is_yaml).await
}

/// Keeps the calls to which two new processes give the answer that the tests saw.
pub(crate) async fn replay(
    session: &Session<'_>,
    calls: Vec<Call>,
    mut recording: Recording,
    is_yaml: bool,
) -> Result<Recording, Fault> {
    let (mut known, all) = (HashSet::new(), calls.len());
    let calls: Vec<_> =
        calls.into_iter().filter(|call| known.insert((call.target.label(), digest(&call.input)))).collect();
    recording.repeats += all - calls.len();
    if calls.is_empty() {
        return Ok(recording);
    }
    let question = |call: &Call| Question {
        target: Arc::new(call.target.clone()),
        exposure: Exposure::Public,
        timeout: TIMEOUT,
        input: call.input.clone(),
        script: None,
    };
    let outcomes = twice::ask(session, calls.iter().map(question).collect(), false, |_, seen| seen.result).await?;
    let runtime = session.plan().setting.runtime;
    for (call, [first, second]) in calls.iter().zip(outcomes) {
        let written = || {
            let [first, second] = [first.map_err(lapse)?, second.map_err(lapse)?];
            let expectation = expectation_of(&call.input, &first, |_| true).ok_or("the result cannot be written")?;
            let case = Case::new(question(call), expectation, Arc::default());
            let written = Value::object(case.written());
            match [second, as_seen(first, &call.seen)].map(|answer| passes(&case, runtime, answer)) {
                [false, _] => Err("two runs gave different answers"),
                [_, false] => Err("the answer depends on something that the test had set up"),

                _ if written.to_json().len() > CASE_BYTES => Err("it is larger than 256 KiB"),
                _ if is_yaml && written.holds(&has_half_a_pair) => Err("YAML cannot hold half a surrogate pair"),
                _ => Ok(written),
            }
        };
        match written() {
            Ok(case) => recording.cases.entry(call.target.module().to_owned()).or_default().push(case),
            Err(why) => recording.leave_out(why, &call.target),
        }
    }
    Ok(recording)
}

/// Each item is a list of arguments, or `{args, kwargs, export}`. The error says which one is wrong.
pub(crate) fn listed_calls(
    list: &Value,
    module: &str,
    export: Option<&str>,
    runtime: crate::question::Runtime,
) -> Result<Vec<Call>, String> {
    let call = |item: &Value| {
        if item.holds(&|part| repeated_key(part.as_object().unwrap_or_default()).is_some()) {
            return Err("repeats a key".to_owned());
        }
        let mut keys = item.as_object().unwrap_or_default().iter().map(|(key, _)| key.as_bytes());
        let args = if item.as_list().is_some() { Some(item) } else { item.get("args") };
        let args = args
            .filter(|args| args.as_list().is_some() && keys.all(|key| matches!(key, b"args" | b"kwargs" | b"export")));
        let args = args.ok_or("is neither a list of arguments nor an object of args, kwargs and export")?;
        let export =
            item.get("export").and_then(Value::as_str).or(export).ok_or("names no export, and there is no --export")?;
        let arguments =
            trace::arguments(args, item.get("kwargs"), runtime).map_err(|rule| format!("is refused: {rule}"))?;
        let target = Target::Export { module: module.to_owned(), export: Some(export.to_owned()) };
        Ok(Call { target, input: Input::Call { arguments, wants_args: false }, seen: Vec::new() })
    };
    let items = list.as_list().ok_or("it is not a list")?.iter().enumerate();
    items.map(|(index, item)| call(item).map_err(|why: String| format!("input {} {why}", index + 1))).collect()
}

impl Recording {
    fn leave_out(&mut self, why: &str, target: &Target) {
        let name =
            if let Target::Export { export: Some(export), .. } = target { export.clone() } else { target.label() };
        self.left_out.entry(why.to_owned()).or_default().push(name);
    }
}

fn as_seen(mut answer: Answer, seen: &[Option<Reply>]) -> Answer {
    let replies = match &mut answer {
        Answer::Call { reply, .. } => std::slice::from_mut(reply),
        Answer::Steps(replies) => replies,
        _ => &mut [],
    };
    for (reply, seen) in replies.iter_mut().zip(seen) {
        if let Some(seen) = seen {
            *reply = seen.clone();
        }
    }
    answer
}

fn lapse(lapse: Lapse) -> &'static str {
    match lapse {
        Lapse::TimedOut => "it takes over 5 seconds",
        Lapse::NotLoaded => "it cannot be loaded on its own",
        _ => "it crashes on its own",
    }
}

fn has_half_a_pair(value: &Value) -> bool {
    let keys = value.as_object().unwrap_or_default().iter().map(|(key, _)| key);
    keys.chain(value.as_text()).any(|text| text.as_str().is_none())
}
