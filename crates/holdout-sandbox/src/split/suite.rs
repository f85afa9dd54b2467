//! Runs a selection of a suite's tests. A hang or a crash costs only the test that was running,
//! because a new pod takes over the rest.

use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::split::Runner;
use tokio::time::Instant;

use super::events::RunnerEvent;
use super::job::{Job, RunnerJob, Selection};
use super::pod::{Heard, TestPod};
use super::programs::Programs;
use super::report::{ReportedTest, SuiteReport};
use super::segment::{Mishap, Next, SegmentListener};
use crate::engine::retried;
use crate::workspace::Workspace;

/// A suite, with the trees that it runs in.
pub struct TestSuite {
    programs: &'static Programs,
    /// The tree in which the runner runs.
    tests: Workspace,
    /// The tree of the code's container, or `None` for a plain run.
    code: Option<Workspace>,
    /// A pod that was started ahead of its job.
    spare: Option<TestPod>,
    reads_marks: bool,
}

/// What stays the same from one pod to the next.
struct Task<'a> {
    job: &'a Job,
    timeout: Duration,
    is_last: &'a (dyn Fn(&ReportedTest) -> bool + Sync),
}

impl TestSuite {
    /// The runner and the code will each have a container.
    pub fn split(runner: Runner, tests: &Workspace, code: &Workspace) -> Self {
        Self {
            programs: Programs::of(runner.language()),
            tests: tests.clone(),
            code: Some(code.clone()),
            spare: None,
            reads_marks: false,
        }
    }

    /// The runner and the code will share a process.
    pub fn plain(runner: Runner, both: &Workspace) -> Self {
        Self {
            programs: Programs::of(runner.language()),
            tests: both.clone(),
            code: None,
            spare: None,
            reads_marks: false,
        }
    }

    /// Has each run add the code's [marks](super::mark) to its report.
    pub fn reading_marks(self) -> Self {
        Self {
            reads_marks: true,
            ..self
        }
    }

    /// Starts the containers for the next run. They wait for their job, and run nothing till then.
    pub async fn start_ahead(&mut self) -> Result<(), RunError> {
        self.spare = Some(self.pod().await?);
        Ok(())
    }

    /// Runs the selected tests, each within `timeout`, and adds what it hears to `report`. The run
    /// ends early after a test for which `is_last` holds.
    ///
    /// If this is cancelled, the report keeps what has been heard.
    pub async fn run(
        &mut self,
        job: &Job,
        mut selection: Selection,
        timeout: Duration,
        is_last: &(dyn Fn(&ReportedTest) -> bool + Sync),
        report: &mut SuiteReport,
    ) -> Result<(), RunError> {
        let task = Task {
            job,
            timeout,
            is_last,
        };
        loop {
            match self.run_segment(&task, &selection, report).await? {
                Next::NewPodWithout(file) => {
                    selection.skip_files.push(file.clone());
                    selection.broken_files.push(file);
                }
                Next::NewPod => {}
                _ => return Ok(()),
            }
        }
    }

    async fn pod(&mut self) -> Result<TestPod, RunError> {
        match self.spare.take() {
            Some(pod) => Ok(pod),
            None => {
                retried(|| TestPod::start(self.programs, &self.tests, self.code.as_ref())).await
            }
        }
    }

    /// Has one pod run the selected tests that have not ended yet, for as long as it lasts.
    async fn run_segment(
        &mut self,
        task: &Task<'_>,
        selection: &Selection,
        report: &mut SuiteReport,
    ) -> Result<Next, RunError> {
        let mut pod = self.pod().await?;
        let ended = report.tests.iter().filter(|test| test.result.is_some());
        pod.send_to_runner(&RunnerJob {
            role: if self.code.is_some() {
                "tests"
            } else {
                "plain"
            },
            key: pod.key(),
            copies_tree: self.tests.setting.is_writable,
            node_flags: task.job.node_flags(),
            skip: ended.map(|test| test.id.as_str()).collect(),
            job: task.job,
            selection,
        });
        if let Some(code) = &self.code {
            pod.send_to_code(&task.job.for_code(code));
        }

        let mut listener = SegmentListener::new(report, task.job.runner, selection);
        let next = listen(&mut pod, &mut listener, task).await?;
        let is_over = next == Next::NewPod && !listener.may_have_tests_left();
        listener.finish();
        if self.reads_marks {
            report.marks.extend(pod.marks().await?);
        }
        Ok(if is_over { Next::Stop } else { next })
    }
}

/// Hands the pod's events to the listener, until the pod is of no more use.
async fn listen(
    pod: &mut TestPod,
    listener: &mut SegmentListener<'_>,
    task: &Task<'_>,
) -> Result<Next, RunError> {
    let mut limit = listener.time_limit(task.timeout);
    let mut deadline = Instant::now() + limit;
    loop {
        let heard = pod.hear(deadline).await?;
        // The code can make a test report permits, and must not gain time by that.
        let is_progress = !matches!(heard, Heard::Event(RunnerEvent::Permits { .. }));
        let next = match heard {
            Heard::Event(event) => listener.take(event),
            Heard::Broken => listener.blame(Mishap::Crash, pod.log.clone()),
            Heard::Nothing => listener.blame(Mishap::Hang(limit), pod.log.clone()),
        };
        if listener.latest().is_some_and(task.is_last) {
            return Ok(Next::Stop);
        }
        if next != Next::Listen {
            return Ok(next);
        }
        if is_progress {
            limit = listener.time_limit(task.timeout);
            deadline = Instant::now() + limit;
        }
    }
}
