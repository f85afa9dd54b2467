//! Tests that nothing is left in the engine, however a run ends.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::engine::{self, Proxy};
use crate::support::fixture::{Fixture, case, json_rpc_plan, sum_case};
use crate::support::github::GitHub;
use crate::support::http::Response;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, image, random_word, signal, wait_until};

/// This module never returns, and ignores SIGTERM.
pub(crate) const STUBBORN: &str =
    "process.on('SIGTERM', () => {}); exports.f = () => { for (;;); };";

/// Makes a fixture whose plan has this many cases, all of which hang.
pub(crate) fn hanging(cases: usize) -> Fixture {
    let fixture = Fixture::new(&[("m.cjs", STUBBORN)]);
    fixture.json_rpc(&vec![case("m.cjs", "f", json!(["hang"]), json!(1)); cases]);
    fixture
}

#[test]
fn after_a_pass_and_after_a_red() {
    let fixture = Fixture::honest();
    let passing = Proxy::plain();
    let failing = Proxy::plain();
    fixture.run_with(&["--engine", &passing.url()]).verified();
    passing.assert_nothing_is_left();
    fixture
        .json_rpc(&vec![sum_case(1, 1, 3); 12])
        .run_with(&["--engine", &failing.url()])
        .red();
    failing.assert_nothing_is_left();
}

#[test]
fn after_code_that_never_ends_and_ignores_sigterm() {
    let fixture = hanging(1);
    let proxy = Proxy::plain();
    let mut plan = json_rpc_plan(&[case("m.cjs", "f", json!([]), json!(1))]);
    plan["budget_secs"] = json!(2);
    fixture
        .plan("plan.json", plan.to_string())
        .run_with(&["--engine", &proxy.url()])
        .cannot_verify("BUDGET_EXCEEDED");
    proxy.assert_nothing_is_left();
}

#[test]
fn after_a_signal_at_any_moment() {
    type Moment = fn(&Proxy) -> bool;
    let moments: [(Signal, Moment); 3] = [
        (Signal::INT, |proxy| proxy.has_sent("[\"hang\"]")),
        (Signal::TERM, |proxy| {
            !proxy.requests("POST", "/start").is_empty()
        }),
        (Signal::TERM, |proxy| {
            !proxy.requests("POST", "/containers/create").is_empty()
        }),
    ];
    for (kind, has_come) in moments {
        let fixture = hanging(4);
        let proxy = Proxy::plain();
        let mut command = fixture.oracle();
        let child = command
            .args(["--engine", &proxy.url()])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the run got that far", || has_come(&proxy));
        signal(&child, kind);
        Outcome::from_output(&child.wait_with_output().unwrap())
            .cannot_verify("EXECUTION_FAILED")
            .says("interrupted");
        proxy.assert_nothing_is_left();
    }
}

#[test]
fn after_a_panic() {
    let fixture = Fixture::honest();
    let proxy = Proxy::plain();
    let (manifest, pin) = fixture.pinned();
    let oracle = holdout::Oracle::new(fixture.path(manifest), pin, fixture.candidate(""))
        .engine(proxy.url());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let report = runtime.block_on(oracle.clone().run(|_| panic!("on purpose")));
    assert_eq!(report.verdict(), holdout::Verdict::CannotVerify);
    proxy.assert_nothing_is_left();

    let report = runtime.block_on(runtime.spawn(oracle.run(|_| {}))).unwrap();
    Outcome::checked(
        report.to_json().as_bytes(),
        String::new(),
        Some(report.verdict().exit_code().into()),
    )
    .verified();
}

#[test]
fn a_failed_clean_up_blocks_verified() {
    let proxy = Proxy::new(|request| {
        request
            .is("DELETE", "/volumes/")
            .then(|| Response::error(500, "device is busy"))
    });
    let outcome = Fixture::honest().run_with(&["--schema-version=2", "--engine", &proxy.url()]);
    proxy.remove_leftovers();
    outcome
        .cannot_verify("CLEANUP_FAILED")
        .counts(2, 2, 2)
        .unbound()
        .says("device is busy")
        .says("label=holdout.run=");
}

#[test]
fn after_sigkill_containers_end_by_themselves_and_the_rest_is_removed_but_for_a_live_runs() {
    let start = |fixture: &Fixture, proxy: &Proxy| {
        let mut command = fixture.oracle();
        let child = command
            .args(["--engine", &proxy.url()])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the case was asked", || proxy.has_sent("hang-here"));
        child
    };
    let hanging = |runtime, target: &str, case: &str| {
        let fixture = Fixture::new(&[
            ("m.cjs", STUBBORN),
            ("m.py", "import time\ndef f(_): time.sleep(999)"),
        ]);
        fixture.v1(
            runtime,
            &format!("case_timeout_secs: 280\ngroups: [{{name: a, {target}, cases: [{case}]}}]"),
        );
        fixture
    };
    let call = "{args: [hang-here], expected: 1}";
    let command = "{args: ['sleep 999 # hang-here'], expected: {}}";
    let live = hanging("python", "module: m, export: f", call);
    let live_proxy = Proxy::plain();
    let live_run = start(&live, &live_proxy);
    let foreign =
        json!({ "Labels": { "holdout.run": random_word(), "holdout.maker": "someone else" } });
    let foreign = format!(
        "/volumes/{}",
        engine::call("POST", "/volumes/create", &foreign.to_string())["Name"]
            .as_str()
            .unwrap()
    );

    let honest = Fixture::honest();
    let github = GitHub::plain();
    let mut post_step = holdout();
    post_step.envs(&Job::new(&honest, &github).env);
    let mut doctor = holdout();
    doctor.args(["doctor", "--image", &image("sh")]);
    for (fixture, mut remover) in [
        (
            hanging("node", "module: m.cjs, export: f", call),
            honest.oracle(),
        ),
        (hanging("python", "module: m, export: f", call), doctor),
        (hanging("command", "command: [sh, -c]", command), post_step),
    ] {
        let proxy = Proxy::plain();
        let mut killed = start(&fixture, &proxy);
        killed.kill().unwrap();
        killed.wait().unwrap();
        let is_running =
            |path: &String| engine::get(&format!("{path}/json"))["State"]["Running"] == true;
        wait_until("the containers had ended", || {
            !proxy.leftovers().iter().any(is_running)
        });
        // The command is repeated because another test's run may be removing the same things.
        wait_until("nothing was left", || {
            remover.output().unwrap().status.success() && proxy.leftovers().is_empty()
        });
    }

    assert!(live_proxy.leftovers().len() >= 2 && engine::get(&foreign)["Name"].is_string());
    engine::call("DELETE", &foreign, "");
    signal(&live_run, Signal::TERM);
    Outcome::from_output(&live_run.wait_with_output().unwrap()).cannot_verify("INTERRUPTED");
}
