//! Runs through a proxy that drops, stalls, cuts or fails the engine's calls, as a seed decides.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use super::engine::{Proxy, Trouble};
use super::fixture::{Fixture, SUM, json_rpc_plan, sum_case};
use super::http::{Request, Response};
use super::outcome::Outcome;
use super::wait_until;

/// Every kind of call, as its method and the end of its path. Only a command's run makes the last three.
const CALLS: [(&str, &str); 19] = [
    ("GET", "/version"),
    ("GET", "/info"),
    ("GET", "/images/.*/json"),
    ("POST", "/volumes/create"),
    ("POST", "/containers/create"),
    ("GET", "/containers/.+/json"),
    ("PUT", "/archive"),
    ("GET", "/archive"),
    ("HEAD", "/archive"),
    ("POST", "/attach"),
    ("POST", "/containers/.+/start"),
    ("GET", "/containers/json"),
    ("GET", "/volumes"),
    ("DELETE", "/containers/.+"),
    ("DELETE", "/volumes/.+"),
    ("POST", "/wait"),
    ("POST", "/exec"),
    ("POST", "/exec/.+/start"),
    ("GET", "/exec/.+/json"),
];

/// What came of one seed.
pub(crate) struct Run {
    pub(crate) verdict: String,
    pub(crate) faults: usize,
}

/// Any 76 seeds in a row pair each call with each fault. It asserts that the verdict is the true one or none.
pub(crate) fn run(seed: usize) -> Run {
    let dice = Sha256::digest(seed.to_be_bytes()).map(usize::from);
    let (call, is_honest) = (seed % CALLS.len(), dice[0] % 2 == 0);
    let fixture = candidate(
        if call > 15 {
            3
        } else if call == 15 {
            0
        } else {
            dice[1] % 4
        },
        is_honest,
    );
    let bytes = [None, None, Some(0), Some(dice[2] % 40), Some(8 * dice[2])][dice[3] % 5]
        .map(|bytes| bytes as u64);
    let trouble = [
        Trouble::Drop,
        Trouble::Stall(bytes),
        Trouble::Cut(bytes),
        Trouble::Reply(Response::error(500, "broken")),
    ][seed % 4]
        .clone();
    let is_repeated = matches!(call, 4 | 5 | 9 | 10 | 13 | 15..);
    let first = if is_repeated { dice[4] % 2 } else { 0 };
    let (turns, seen, faults) = (
        first..first + [1, 1, 2, 4][dice[5] % 4],
        AtomicUsize::new(0),
        Arc::new(AtomicUsize::new(0)),
    );
    let (path, count) = (
        regex::Regex::new(&format!(r"{}(\?|$)", CALLS[call].1)).unwrap(),
        Arc::clone(&faults),
    );
    let proxy = Proxy::troubled(move |request: &Request| {
        let is_hit = request.method == CALLS[call].0
            && path.is_match(&request.path)
            && turns.contains(&seen.fetch_add(1, Ordering::SeqCst));
        count.fetch_add(is_hit.into(), Ordering::SeqCst);
        is_hit.then(|| trouble.clone())
    });

    let mut command = fixture.oracle();
    command.args([
        "--schema-version=3",
        "--engine-timeout-secs=3",
        "--engine",
        &proxy.url(),
    ]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(&format!("the run of seed {seed} ended"), || {
        child.try_wait().unwrap().is_some()
    });
    let outcome = Outcome::from_output(&child.wait_with_output().unwrap());
    let verdict = outcome.report["verdict"].as_str().unwrap().to_owned();
    assert_ne!(
        verdict,
        if is_honest { "ORACLE_RED" } else { "VERIFIED" },
        "seed {seed}\n{}",
        outcome.stderr
    );
    if !proxy.requests("POST", "/volumes/create").is_empty() && !proxy.leftovers().is_empty() {
        assert_eq!(
            fixture.run().report["verdict"],
            if is_honest { "VERIFIED" } else { "ORACLE_RED" }
        );
        assert_eq!(
            proxy.remove_leftovers(),
            Vec::<String>::new(),
            "seed {seed}"
        );
    }
    Run {
        verdict,
        faults: faults.load(Ordering::SeqCst),
    }
}

/// The wrong command prints more than it should, so a stream that is cut short would make it look right.
fn candidate(runtime: usize, is_honest: bool) -> Fixture {
    let fixture = Fixture::new(&match is_honest {
        true => [
            ("sum.cjs", SUM),
            ("m.py", "def f(a, b): return a + b"),
            ("say", "#!/bin/sh\nprintf %s \"$1\""),
        ],
        false => [
            ("sum.cjs", "exports.sum = () => 5;"),
            ("m.py", "def f(a, b): return 5"),
            ("say", "#!/bin/sh\nprintf %s \"${1:-more}\""),
        ],
    });
    let calls = "cases: [{args: [2, 3], expected: 5}, {args: [1, 1], expected: 2}]";
    let says =
        "cases: [{args: [word], expected: {stdout: word}}, {args: [''], expected: {stdout: ''}}]";
    let plan = |group: String| {
        format!("budget_secs: 15\ncase_timeout_secs: 4\ngroups: [{{name: a, {group}}}]")
    };
    let mut json_rpc = json_rpc_plan(&[sum_case(2, 3, 5), sum_case(1, 1, 2)]);
    json_rpc["budget_secs"] = 10.into();
    match runtime {
        0 => fixture.plan("plan.json", json_rpc.to_string()),
        1 => fixture.v1(
            "node",
            &plan(format!("module: sum.cjs, export: sum, {calls}")),
        ),
        2 => fixture.v1("python", &plan(format!("module: m, export: f, {calls}"))),
        _ => fixture.v1("command", &plan(format!("command: [./say], {says}"))),
    };
    fixture
}
