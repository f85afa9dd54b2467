//! Tests runs through an engine that fails at times. `tests/faults.rs` tries many more seeds.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::engine::{Proxy, Trouble};
use crate::support::faults;
use crate::support::fixture::Fixture;
use crate::support::http::Response;

fn one_case_fixture() -> Fixture {
    let fixture = Fixture::new(&[("m.py", "def f(_): return 1")]);
    fixture.v1(
        "python",
        "groups: [{name: a, module: m, export: f, cases: [{args: [question], expected: 1}]}]",
    );
    fixture
}

#[test]
fn a_few_seeded_faults_give_no_false_verdict() {
    assert!(
        [3, 6, 9, 14, 36]
            .into_iter()
            .all(|seed| faults::run(seed).faults > 0)
    );
}

#[test]
fn a_step_before_the_question_is_retried_a_bounded_number_of_times() {
    let is_first = AtomicBool::new(true);
    let once = Proxy::new(move |request| {
        let is_worker = request.is("POST", "/containers/create")
            && request.json()["Entrypoint"][0] == "python3";
        (is_worker && is_first.swap(false, Ordering::SeqCst)).then(|| Response::error(500, "busy"))
    });
    one_case_fixture()
        .run_with(&["--engine", &once.url()])
        .verified();
    assert_eq!(once.streamed().matches("[\"question\"]").count(), 1);

    let always = Proxy::new(|request| {
        request
            .is("POST", "/volumes/create")
            .then(|| Response::error(500, "busy"))
    });
    one_case_fixture()
        .run_with(&["--engine", &always.url()])
        .cannot_verify("INFRASTRUCTURE_FAILED");
    assert_eq!(always.requests("POST", "/volumes/create").len(), 3);
}

#[test]
fn a_commands_output_that_is_cut_short_is_no_answer_and_is_not_asked_for_again() {
    let fixture = Fixture::new(&[("say", "#!/bin/sh\nprintf more")]);
    fixture.v1(
        "command",
        "groups: [{name: a, command: [./say], cases: [{expected: {stdout: ''}}]}]",
    );
    fixture.run().red();
    let proxy = Proxy::troubled(move |request| {
        (request.is("POST", "/exec/") && request.path.contains("/start"))
            .then_some(Trouble::Cut(Some(0)))
    });
    fixture
        .run_with(&["--engine", &proxy.url()])
        .cannot_verify("EXECUTION_FAILED");
    assert_eq!(proxy.requests("POST", "/exec/").len(), 1);
}

#[test]
fn eight_runs_at_once_do_not_disturb_each_other() {
    std::thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                let fixture = one_case_fixture();
                fixture.write("m.py", format!("def f(_): return {}", number % 2));
                fixture
                    .run()
                    .has("/verdict", ["ORACLE_RED", "VERIFIED"][number % 2]);
            });
        }
    });
}
