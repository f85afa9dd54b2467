//! Makes scenarios of the requests in a service's own tests. A request stays only if the real
//! service, outside the tests, answers it with the same status.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use holdout_core::evidence::Event;
use holdout_core::inspect::scenarios::first_unsteady_step;
use holdout_core::plan::written_scenario;
use holdout_protocol::answer::Answer;
use holdout_protocol::error::RunError;
use holdout_protocol::http::{MAX_STEPS, Scenario, Service, Transcript};
use holdout_protocol::question::{Input, Question, Target, Visibility};
use holdout_protocol::text::shortened;
use holdout_protocol::value::Value;
use holdout_sandbox::worker::Worker;

use super::boundary::{BoundaryRecording, report_tests};
use super::reads::{Reads, is_write};
use crate::authoring::traffic::{Credentials, NotedScenario, noted_scenarios, scenario_of};
use crate::authoring::twice::{self, AnswerPair, OnLoadFailure};
use crate::run::Session;

/// How often a scenario is tried again without the requests that went wrong.
const ROUNDS: usize = 4;
/// This is the time that a scenario gets by default.
const CASE_TIMEOUT: Duration = Duration::from_secs(60);

const OTHER_STATUS: &str = "the status is another outside the tests, as when a test makes data or mocks; service.setup can make data";
const SERVER_ERROR: &str = "the service fails outside the tests; if it lacks its tables or data, make them in service.setup";
const DEPENDENT: &str = "they may need a request that was left out";
const UNSTEADY: &str =
    "the response differs in form from run to run, or lacks a value that is needed";
const UNSETTLED: &str = "their scenario crashes, hangs or keeps changing outside the tests";

/// A scenario that is being tried.
struct Draft {
    name: String,
    scenario: Scenario,
    /// The status that the tests saw at each step, or `None` for a read that holdout has added.
    statuses: Vec<Option<u16>>,
    /// Whether a request of the test has been left out.
    is_partial: bool,
}

/// Runs the test `command` beside the service, and makes cases of its requests.
pub(crate) async fn service_cases(
    session: &Session<'_>,
    command: Vec<String>,
) -> Result<BoundaryRecording, RunError> {
    let service = session.plan().setting.service.as_ref();
    let service = service.ok_or_else(|| RunError::bug("a plan for requests has no service"))?;
    let noted = run_tests(session, service, &command).await?;
    let mut recording = BoundaryRecording {
        seen: noted.iter().map(|it| it.exchanges.len()).sum(),
        ..BoundaryRecording::default()
    };
    let mut drafts = Vec::new();
    for NotedScenario { name, exchanges } in noted {
        for piece in exchanges.chunks(MAX_STEPS) {
            drafts.extend(scenario_of(piece, Credentials::Kept).map(|scenario| Draft {
                name: shortened(&name, 180),
                scenario,
                statuses: piece.iter().map(|it| Some(it.response.status)).collect(),
                is_partial: false,
            }));
        }
    }

    let reads = Reads::of(
        drafts
            .iter()
            .flat_map(|it| it.scenario.steps.iter().zip(&it.statuses)),
    );
    drafts.iter_mut().for_each(|draft| draft.add_reads(&reads));

    let mut known = HashSet::new();
    for round in 0..ROUNDS {
        if drafts.is_empty() {
            break;
        }
        let questions = drafts
            .iter()
            .map(|it| question(service, &it.scenario))
            .collect();
        let asked = twice::ask(session, questions, OnLoadFailure::Fail, |_, it| it.result).await?;
        for (mut draft, answers) in std::mem::take(&mut drafts).into_iter().zip(asked.answers) {
            if draft.settle(answers, &mut recording) {
                draft.keep(&mut known, &mut recording);
            } else if draft.statuses.iter().any(Option::is_some) {
                // What is left of a scenario may now end with a write.
                if round == 0 && draft.is_partial {
                    draft.add_reads(&reads);
                }
                drafts.push(draft);
            }
        }
    }
    for mut draft in drafts {
        draft.drop_steps(|_| Some((UNSETTLED, None)), &mut recording);
    }
    Ok(recording)
}

async fn run_tests(
    session: &Session<'_>,
    service: &Service,
    command: &[String],
) -> Result<Vec<NotedScenario>, RunError> {
    let prepared = session.prepare_proved(&session.tree).await?;
    let prepared = prepared.map_err(|log| session.build_failed(log))?;
    let mut workspace = prepared.workspace.clone();
    workspace.setting.is_writable = true;
    let workspace = Arc::new(workspace);

    session.emit(Event::Stage("running the tests"));
    let mut recorded = Worker::start(&workspace, true)
        .await?
        .record_requests(command, true)
        .await?;
    if recorded.exit != Ok(0) {
        // Tests that start the service themselves find its port taken.
        session.emit(Event::Stage("running the tests without the service"));
        let alone = Worker::start(&workspace, true)
            .await?
            .record_requests(command, false)
            .await?;
        if alone.exit == Ok(0) {
            recorded = alone;
        }
    }
    let noted = noted_scenarios(&recorded.traffic, service.port);
    report_tests(session, recorded.exit, recorded.output, noted.len());
    Ok(noted)
}

fn question(service: &Service, scenario: &Scenario) -> Question {
    Question {
        target: Arc::new(Target::Command(service.command.clone())),
        visibility: Visibility::Public,
        timeout: CASE_TIMEOUT,
        input: Input::Scenario(Box::new(scenario.clone())),
        script: None,
    }
}

impl Draft {
    fn add_reads(&mut self, reads: &Reads) {
        self.scenario.steps.extend(reads.after(&self.scenario));
        self.statuses.resize(self.scenario.steps.len(), None);
    }

    /// Tells whether both answers are as the tests saw them. If not, drops the steps that were not.
    fn settle(&mut self, answers: AnswerPair, recording: &mut BoundaryRecording) -> bool {
        let [Ok(Answer::Scenario(first)), Ok(Answer::Scenario(second))] = answers else {
            // A read that holdout added may be to blame, so those go first.
            let first_added = self.statuses.iter().position(Option::is_none);
            self.drop_steps(
                |at| (Some(at) >= first_added).then_some((UNSETTLED, None)),
                recording,
            );
            return false;
        };
        let transcripts = [first, second];
        let differing: BTreeMap<_, _> = transcripts
            .iter()
            .flat_map(|it| self.other_statuses(it))
            .collect();
        let unsteady = first_unsteady_step(&self.scenario, &transcripts);
        // Each round finds one unsteady step, so the added reads after it go too.
        let is_added = unsteady.is_some_and(|at| self.statuses[at].is_none());
        let reason = |index| match differing.get(&index) {
            Some(&status @ 500..) => Some((SERVER_ERROR, Some(status))),
            Some(&status) => Some((OTHER_STATUS, Some(status))),
            None => (unsteady == Some(index) || (is_added && unsteady < Some(index)))
                .then_some((UNSTEADY, None)),
        };
        self.drop_steps(reason, recording);
        differing.is_empty() && unsteady.is_none()
    }

    /// Gives the position and the status of each step that failed, or is not as in the tests.
    fn other_statuses(&self, transcript: &Transcript) -> Vec<(usize, u16)> {
        let is_other = |&(at, now): &(usize, u16)| {
            now >= 500 || self.statuses[at].is_some_and(|then| then != now)
        };
        transcript.statuses().enumerate().filter(is_other).collect()
    }

    /// Drops each step for which there is a reason, and those that may need it. A reason may
    /// come with the status that the step got.
    fn drop_steps(
        &mut self,
        reason_at: impl Fn(usize) -> Option<(&'static str, Option<u16>)>,
        recording: &mut BoundaryRecording,
    ) {
        let steps = std::mem::take(&mut self.scenario.steps);
        let statuses = std::mem::take(&mut self.statuses);
        let mut known = BTreeSet::new();
        let mut lacks_write = false;
        for (index, (step, status)) in steps.into_iter().zip(statuses).enumerate() {
            let lacks_value = !step.request.placeholders().is_subset(&known);
            let dependence = (lacks_value || lacks_write).then_some((DEPENDENT, None));
            if let Some((why, now)) = reason_at(index).or(dependence) {
                // Without a login, a later step may get its status and still test nothing.
                lacks_write |= is_write(&step.request);
                if let Some(then) = status {
                    let mut name = shortened(
                        &format!("{} {}", step.request.method, step.request.path),
                        60,
                    );
                    name.extend(now.map(|now| format!(": {then} in the test, {now} outside")));
                    recording.leave_out(why, name);
                    self.is_partial = true;
                }
                continue;
            }
            known.extend(step.captures.iter().map(|it| it.name.clone()));
            self.scenario.steps.push(step);
            self.statuses.push(status);
        }
    }

    /// Adds the case, unless another has the same steps. It is compared with the base.
    fn keep(self, known: &mut HashSet<String>, recording: &mut BoundaryRecording) {
        let fields = written_scenario(&self.scenario, &[]);
        let requests = self.statuses.iter().flatten().count();
        if !known.insert(Value::object(fields.clone()).to_json()) {
            recording.repeats += requests;
            return;
        }
        recording.kept += requests;
        let part = if self.is_partial { ", in part" } else { "" };
        let name = vec![("name", format!("{}{part}", self.name).into())];
        recording.cases.push(Value::object([name, fields].concat()));
    }
}
