//! Tests what the journal refuses, and what it lets into the verbose log.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use holdout_core::cases::CaseId;
use holdout_core::evidence::{Binding, Event, Log, Role};
use holdout_core::plan::{Pin, Plan, PlanText};
use holdout_protocol::answer::{Exchange, Observation, testing};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::{Canary, CanaryResult, EngineFacts, Proof};
use holdout_protocol::text::ForeignText;
use tracing::field::Field;
use tracing::{Dispatch, Metadata, Subscriber, span};

use super::{Journal, JournalState};
use crate::run::options::Options;

const EXAMPLE_PLAN: &[u8] = include_bytes!("../../../examples/plan.json");
const PUBLIC_CASE: CaseId = CaseId { group: 0, index: 0 };
const HIDDEN_CASE: CaseId = CaseId { group: 0, index: 1 };
const HIDDEN_WORK_LINE: &str = "later steps may involve hidden cases, so they are not logged";

#[test]
fn a_check_cannot_be_claimed_without_its_token() {
    for claim in [Event::SourceUnchanged, Event::CleanedUp] {
        let error = error_after(claim).unwrap();
        assert!(error.cause.contains("without its token"));
    }
    assert_eq!(error_after(Event::BaseCompared), None);
}

#[test]
fn the_verbose_log_shows_a_public_case_and_the_steps_around_it() {
    let plan = plan_with_hidden_input(5);
    let log = log_of_run(&plan, |journal| {
        ask_public_case(journal, "2");
        journal.begin_hidden_work();
        close(journal);
    });
    for line in [
        "image: an-image",
        "head: a-commit",
        &format!("tree: {}", Digest::of(b"tree")),
        "engine version: 27.0",
        "canary network: Passed",
        "stage: running cases",
        "case double cases[0]: Passed in 3.0ms",
    ] {
        assert!(log.iter().any(|logged| logged == line), "{line}: {log:?}");
    }
}

#[test]
fn the_verbose_log_does_not_count_groups_by_their_stages() {
    let plan = plan_with_hidden_input(5);
    let log = log_of_run(&plan, |journal| {
        journal.emit(Event::Stage("preparing the reference"));
        journal.emit(Event::Stage("preparing the reference"));
        journal.begin_hidden_work();
        close(journal);
    });
    assert_eq!(log, ["stage: preparing the reference", HIDDEN_WORK_LINE]);
}

#[test]
fn the_verbose_log_has_no_answer_and_no_words_of_a_container() {
    let plan = plan_with_hidden_input(5);
    let log = log_of_run(&plan, |journal| {
        ask_public_case(journal, r#""SECRET""#);
        journal.emit(Event::Note("SECRET".to_owned()));
        journal.emit(Event::Log(Log {
            title: "SECRET".to_owned(),
            text: ForeignText::new("SECRET"),
        }));
        let error = RunError::new(Reason::BuildFailed, "SECRET", "SECRET");
        journal.emit(Event::Failed(error));
    })
    .join("\n");
    assert!(log.ends_with("case double cases[0]: Failed(Result) in 3.0ms\nerror: BUILD_FAILED"));
    assert!(!log.contains("SECRET"), "{log}");
}

#[test]
fn runs_that_differ_only_in_hidden_cases_have_the_same_verbose_log() {
    let passing_plan = plan_with_hidden_input(5);
    let passing = log_of_run(&passing_plan, |journal| {
        ask_public_case(journal, "2");
        journal.begin_hidden_work();
        ask(journal, Role::Candidate, HIDDEN_CASE, "10");
        close(journal);
    });

    let failing_plan = plan_with_hidden_input(77);
    let failing = log_of_run(&failing_plan, |journal| {
        ask_public_case(journal, "2");
        journal.begin_hidden_work();
        journal.emit(Event::Stage("asking the reference"));
        ask(journal, Role::Candidate, HIDDEN_CASE, "throw TypeError");
        journal.emit(Event::Stage("shrinking a failure"));
        journal.emit(Event::Stage("running the failures on the base"));
        ask(journal, Role::Base, PUBLIC_CASE, "2");
        let error = RunError::new(Reason::ReferenceUnusable, "", "");
        journal.emit(Event::Failed(error));
        close(journal);
    });

    assert_eq!(passing, failing);
}

#[test]
fn an_unannounced_hidden_case_ends_the_logging_of_steps() {
    let plan = plan_with_hidden_input(5);
    let log = log_of_run(&plan, |journal| {
        ask(journal, Role::Candidate, HIDDEN_CASE, "0");
        journal.emit(Event::Stage("shrinking a failure"));
    });
    assert_eq!(log, [HIDDEN_WORK_LINE]);
}

#[test]
fn the_verbose_log_of_a_merge_does_not_tell_whether_it_used_the_engine() {
    let plan = plan_with_hidden_input(5);
    let log_of_merge = |uses_engine: bool| {
        logged_by(|| {
            let state = JournalState::open(&plan, &Options::default(), Duration::ZERO);
            let journal = Journal::resume(state, &|_| {});
            if uses_engine {
                journal.emit(Event::Stage("finding the image"));
                journal.accept(Event::CleanedUp);
            }
        })
    };
    assert_eq!(log_of_merge(true), log_of_merge(false));
}

fn read_plan(name: &str, bytes: &[u8]) -> Arc<Plan> {
    let pin = Pin::from(Digest::of(bytes));
    Arc::new(Plan::read(PlanText::new(name, bytes.to_vec()), &pin).unwrap())
}

/// Makes a plan for a function that doubles a number, with one public case and one hidden one.
fn plan_with_hidden_input(input: u32) -> Arc<Plan> {
    let text = format!(
        "protocol: holdout-v1
image: node@sha256:{}
runtime: node
groups:
  - name: double
    module: double.js
    export: double
    cases:
      - {{args: [1], expected: 2, public: true}}
      - {{args: [{input}], expected: {}}}
",
        "0".repeat(64),
        2 * input
    );
    read_plan("plan.yaml", text.as_bytes())
}

fn error_after(event: Event) -> Option<RunError> {
    let plan = read_plan("plan.json", EXAMPLE_PLAN);
    let journal = Journal::open(&plan, &Options::default(), &|_| {});
    journal.emit(event);
    journal.error()
}

/// Emits the events of a run up to the end of its public case.
fn ask_public_case(journal: &Journal<'_>, answer: &str) {
    journal.emit(Event::Bound(Binding {
        approvals: Vec::new(),
        packages: None,
        head: "a-commit".to_owned(),
        tree: Digest::of(b"tree"),
        is_head: None,
        image: "an-image".to_owned(),
        base: None,
    }));
    journal.emit(Event::Proved(Box::new(Proof {
        engine: EngineFacts {
            version: "27.0".to_owned(),
            ..EngineFacts::default()
        },
        profile: serde_json::Value::Null,
        canaries: vec![Canary {
            name: "network".to_owned(),
            finding: CanaryResult::Passed,
            detail: "SECRET".to_owned(),
        }],
    })));
    journal.emit(Event::Stage("running cases"));
    ask(journal, Role::Candidate, PUBLIC_CASE, answer);
}

/// Emits an answer that took 3 ms, from a container that printed a secret.
fn ask(journal: &Journal<'_>, role: Role, id: CaseId, answer: &str) {
    let observation = Observation {
        result: Ok(testing::call(answer)),
        exchange: Some(Exchange {
            nonce: String::new(),
            sent: Duration::from_millis(1),
            ended: Duration::from_millis(4),
        }),
        ..Observation::unsent(id.visibility(&journal.plan), ForeignText::new("SECRET"))
    };
    let event = Event::Asked {
        role,
        id,
        taken: Duration::ZERO,
        observation,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    runtime.block_on(journal.emit_answer(event)).unwrap();
}

/// Enters the two closing checks. A test cannot make their tokens.
fn close(journal: &Journal<'_>) {
    journal.accept(Event::SourceUnchanged);
    journal.accept(Event::CleanedUp);
}

fn log_of_run(plan: &Arc<Plan>, steps: impl FnOnce(&Journal<'_>)) -> Vec<String> {
    logged_by(|| steps(&Journal::open(plan, &Options::default(), &|_| {})))
}

/// Gives the lines that `work` logs on this thread.
fn logged_by(work: impl FnOnce()) -> Vec<String> {
    // While there is only one subscriber, `tracing` asks the thread that first logs whether anybody
    // listens, and keeps the answer. That may be the thread of a test that has no subscriber.
    let _second_subscriber = Dispatch::new(Lines::default());
    let lines = Arc::new(Lines::default());
    tracing::subscriber::with_default(Arc::clone(&lines), work);
    lines.0.lock().unwrap().clone()
}

/// A subscriber that keeps every field of every event.
#[derive(Default)]
struct Lines(Mutex<Vec<String>>);

impl Subscriber for Lines {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn event(&self, event: &tracing::Event<'_>) {
        assert_eq!(event.metadata().target(), "holdout::verbose");
        assert_eq!(*event.metadata().level(), tracing::Level::DEBUG);
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| {
            self.0.lock().unwrap().push(format!("{value:?}"));
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
