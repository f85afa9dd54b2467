//! Makes a case of each run of a program in its own tests. A run becomes a case only if it gives
//! the same result twice more, outside the tests.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases::expectation_of;
use holdout_core::evidence::Event;
use holdout_core::inputs;
use holdout_core::plan::Case;
use holdout_protocol::answer::{Answer, CommandResult};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Input, Question, Target, Visibility, WORKSPACE};
use holdout_protocol::text::{one_line, shortened};
use holdout_protocol::value::Value;
use holdout_sandbox::native::{self, notes};
use holdout_sandbox::snapshot::Tree;

use super::boundary::{BoundaryRecording, report_tests};
use super::relocation::{RelocatedRun, relocate};
use crate::authoring::twice::{self, AnswerPair, OnLoadFailure};
use crate::run::Session;

/// The paths in the tree of the native worker and of its notes.
const WORKER: &str = ".holdout/worker";
const NOTES: &str = ".holdout/notes";
const NOTES_BYTES: u64 = 256 << 20;
/// This is the time that a case gets by default.
const CASE_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the test `command`, and makes cases of its runs of `program`, which is a path in the tree.
pub(crate) async fn program_cases(
    session: &Session<'_>,
    program: String,
    command: Vec<String>,
) -> Result<BoundaryRecording, RunError> {
    let mut tree = Tree::clone(&session.tree);
    tree.add_content(WORKER, native::program()?.to_vec(), true);
    let in_workspace = |path: &str| format!("{WORKSPACE}/{path}");
    let mut traced = vec![in_workspace(WORKER), "record-program".to_owned()];
    traced.extend([NOTES, program.as_str()].map(in_workspace));
    traced.extend(command);

    session.emit(Event::Stage("running the tests"));
    let running = session.run_and_read(&tree, &traced, Vec::new(), (NOTES, NOTES_BYTES));
    let (exit, output, noted) = running.await?;
    if noted.len() as u64 == NOTES_BYTES {
        let note = "The runs are past the limit of 256 MiB, so the later ones were not read.";
        session.emit(Event::Note(note.to_owned()));
    }
    let runs = notes::program_runs(&noted);
    report_tests(session, exit, output, runs.len());

    let mut recording = BoundaryRecording {
        seen: runs.len(),
        ..BoundaryRecording::default()
    };
    let mut known = HashSet::new();
    let mut relocated = Vec::new();
    for run in &runs {
        let name = shortened(&run.command[1.min(run.command.len())..].join(" "), 60);
        match relocate(run, &in_workspace(&program)) {
            Err(why) => recording.leave_out(why, name),
            Ok(run) if known.insert(inputs::digest(&run.input)) => relocated.push((run, name)),
            Ok(_) => recording.repeats += 1,
        }
    }
    if !relocated.is_empty() {
        replay(session, &program, relocated, &mut recording).await?;
    }
    Ok(recording)
}

async fn replay(
    session: &Session<'_>,
    program: &str,
    runs: Vec<(RelocatedRun, String)>,
    recording: &mut BoundaryRecording,
) -> Result<(), RunError> {
    let target = Arc::new(Target::Command(vec![format!("./{program}")]));
    let question = |input: &Input| Question {
        target: Arc::clone(&target),
        visibility: Visibility::Public,
        timeout: CASE_TIMEOUT,
        input: input.clone(),
        script: None,
    };
    let questions = runs.iter().map(|(run, _)| question(&run.input)).collect();
    let asked = twice::ask(session, questions, OnLoadFailure::Fail, |_, it| it.result).await?;

    for ((mut run, name), answers) in runs.into_iter().zip(asked.answers) {
        let answer = match agreed_answer(&mut run, answers) {
            Ok(answer) => answer,
            Err(why) => {
                recording.leave_out(why, name);
                continue;
            }
        };
        let expectation = expectation_of(&run.input, &answer, |_| true)
            .ok_or_else(|| RunError::bug("a command's result made no expectation"))?;
        let case = Case::new(question(&run.input), expectation, Arc::default());
        let name = one_line(&name);
        let name = (!name.trim().is_empty()).then(|| ("name", shortened(&name, 200).into()));
        recording
            .cases
            .push(Value::object(name.into_iter().chain(case.written())));
        recording.kept += 1;
    }
    Ok(())
}

/// Gives the answer on which the tests and both replays agree. A stderr on which they do not is no
/// longer compared.
fn agreed_answer(run: &mut RelocatedRun, answers: AnswerPair) -> Result<Answer, &'static str> {
    let [Ok(Answer::Command(first)), Ok(Answer::Command(second))] = answers else {
        return Err("the program crashes or hangs outside the tests");
    };
    let ends_alike =
        |other: &CommandResult| first.exit == other.exit && first.stdout == other.stdout;
    if !ends_alike(&second) || first.files != second.files {
        return Err("the result differs from run to run");
    }
    // A file may hold the name of the folder in which it was made, as a compiler's output does.
    let mut files = first.files.iter().zip(&run.in_tests.files);
    if !ends_alike(&run.in_tests) || files.any(|(own, other)| own.1.is_some() != other.1.is_some())
    {
        return Err("the result is another outside the tests");
    }
    if let Input::Command(input) = &mut run.input {
        input.wants_stderr = first.stderr == second.stderr && first.stderr == run.in_tests.stderr;
    }
    Ok(Answer::Command(first))
}
