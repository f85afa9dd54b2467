//! Runs a project's tests under the tracer, to find the calls that they make.

use holdout_core::evidence::{Event, Log};
use holdout_protocol::error::RunError;
use holdout_sandbox::drivers::tracer;
use holdout_sandbox::snapshot::Tree;

use super::messages::Quotes;
use super::recording::Recording;
use super::replay::replay;
use super::trace;
use crate::run::Session;

/// How much of the tracer's notes is read.
const MAX_TRACE_BYTES: u64 = 256 << 20;

/// Runs the test `command`, and makes cases of the calls that it makes into `modules`. `is_yaml`
/// tells the format of the plan that will hold them.
pub(crate) async fn from_tests(
    session: &Session<'_>,
    modules: Vec<String>,
    command: Vec<String>,
    is_yaml: bool,
) -> Result<Recording, RunError> {
    let setting = &session.plan().setting;
    let mut tree = Tree::clone(&session.tree);
    for (path, text) in tracer::files(setting.runtime).iter() {
        tree.add_file(path, text.as_bytes());
    }
    let run_tests = |traced_modules: &[String]| {
        let env = tracer::env(setting.runtime, traced_modules, &setting.env);
        session.run_and_read(&tree, &command, env, (tracer::CALLS, MAX_TRACE_BYTES))
    };

    session.emit(Event::Stage("running the tests"));
    let (exit, output, notes) = run_tests(&modules).await?;
    let mut recording = Recording {
        quotes: Quotes::in_tests_of(&session.tree),
        ..Recording::default()
    };
    let calls = trace::read(&notes, setting.runtime, &mut recording);

    let has_failed = exit != Ok(0);
    if has_failed || calls.is_empty() {
        let ending = match exit {
            Ok(code) => format!("exited with code {code}"),
            Err(ending) => ending.to_owned(),
        };
        session.emit(Event::Log(Log {
            title: format!("The test command {ending}."),
            text: output,
        }));
    }
    if notes.len() as u64 == MAX_TRACE_BYTES {
        session.emit(Event::Note(
            "The tests' calls are past the limit of 256 MiB, so the later ones were not read."
                .into(),
        ));
    }
    if has_failed && !calls.is_empty() {
        session.emit(Event::Stage("running the tests without the tracer"));
        let (untraced_exit, _, _) = run_tests(&[]).await?;
        let note = if untraced_exit == Ok(0) {
            "The tests pass without holdout's tracer, so it has disturbed them. Please report that."
        } else {
            "The tests fail without holdout's tracer too. A case from a failing test may pin a \
             wrong answer."
        };
        session.emit(Event::Note(note.to_owned()));
    }
    replay(session, calls, recording, is_yaml).await
}
