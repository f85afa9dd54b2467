//! Runs through a proxy that drops, stalls, cuts or fails the engine's calls, as a seed decides.

use std::ops::Range;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;
use sha2::{Digest, Sha256};

use super::engine::{Proxy, Trouble};
use super::fixture::{Fixture, SUM, json_rpc_plan, sum_case};
use super::http::{Request, Response};
use super::outcome::Outcome;
use super::wait_until;

/// Every kind of call to the engine, as its method and the end of its path. Only a
/// `node-json-rpc-v1` run is sure to make [`WAIT_CALL`], and only a command's run makes those after
/// it.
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

/// The position of `POST …/wait` in [`CALLS`].
const WAIT_CALL: usize = 15;

#[derive(Clone, Copy)]
enum PlanKind {
    JsonRpc,
    Node,
    Python,
    Command,
}

impl PlanKind {
    const ALL: [Self; 4] = [Self::JsonRpc, Self::Node, Self::Python, Self::Command];
}

/// The verdict of one seed's run, and how many faults it met.
pub(crate) struct Run {
    pub(crate) verdict: String,
    pub(crate) faults: usize,
}

/// Makes one run with the faults that `seed` chooses, and asserts that it gives the true verdict or
/// none. Any 76 seeds in a row pair each call with each kind of fault.
pub(crate) fn run(seed: usize) -> Run {
    // Each of the seed's further choices takes one byte of its hash.
    let random = Sha256::digest(seed.to_be_bytes()).map(usize::from);
    let call = seed % CALLS.len();
    let is_honest = random[0] % 2 == 0;
    let kind = match call {
        ..WAIT_CALL => PlanKind::ALL[random[1] % 4],
        WAIT_CALL => PlanKind::JsonRpc,
        _ => PlanKind::Command,
    };
    let fixture = candidate(kind, is_honest);

    let body_limits = [
        None,
        None,
        Some(0),
        Some(random[2] % 40),
        Some(8 * random[2]),
    ];
    let body_limit = body_limits[random[3] % 5].map(|bytes| bytes as u64);
    let trouble = match seed % 4 {
        0 => Trouble::Drop,
        1 => Trouble::Stall(body_limit),
        2 => Trouble::Cut(body_limit),
        _ => Trouble::Reply(Response::error(500, "broken")),
    };
    // The faults may spare the first call only where a run is sure to make a second.
    let is_repeated = matches!(call, 4 | 5 | 9 | 10 | 13 | WAIT_CALL..);
    let first_turn = if is_repeated { random[4] % 2 } else { 0 };
    let turn_count = [1, 1, 2, 4][random[5] % 4];
    let turns = first_turn..first_turn + turn_count;
    let faults = Arc::new(AtomicUsize::new(0));
    let proxy = faulty_proxy(call, turns, trouble, Arc::clone(&faults));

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
    // A fault may keep a run from cleaning up, and the next run must then do it.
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

/// Starts a proxy that numbers the requests of the kind `CALLS[call]` from 0, and gives `trouble`
/// to those in `turns`. It counts them in `faults`.
fn faulty_proxy(
    call: usize,
    turns: Range<usize>,
    trouble: Trouble,
    faults: Arc<AtomicUsize>,
) -> Proxy {
    let (method, end_of_path) = CALLS[call];
    let path = Regex::new(&format!(r"{end_of_path}(\?|$)")).unwrap();
    let next_turn = AtomicUsize::new(0);
    Proxy::troubled(move |request: &Request| {
        if request.method != method || !path.is_match(&request.path) {
            return None;
        }
        let turn = next_turn.fetch_add(1, Ordering::SeqCst);
        if !turns.contains(&turn) {
            return None;
        }
        faults.fetch_add(1, Ordering::SeqCst);
        Some(trouble.clone())
    })
}

/// Makes a candidate with a plan of this kind. The wrong command prints more than it should, so
/// that a stream which is cut short would make it look right.
fn candidate(kind: PlanKind, is_honest: bool) -> Fixture {
    let files = if is_honest {
        [
            ("sum.cjs", SUM),
            ("m.py", "def f(a, b): return a + b"),
            ("say", "#!/bin/sh\nprintf %s \"$1\""),
        ]
    } else {
        [
            ("sum.cjs", "exports.sum = () => 5;"),
            ("m.py", "def f(a, b): return 5"),
            ("say", "#!/bin/sh\nprintf %s \"${1:-more}\""),
        ]
    };
    let fixture = Fixture::new(&files);
    let calls = "cases: [{args: [2, 3], expected: 5}, {args: [1, 1], expected: 2}]";
    let says =
        "cases: [{args: [word], expected: {stdout: word}}, {args: [''], expected: {stdout: ''}}]";
    let plan = |group: String| {
        format!("budget_secs: 15\ncase_timeout_secs: 4\ngroups: [{{name: a, {group}}}]")
    };
    let mut json_rpc = json_rpc_plan(&[sum_case(2, 3, 5), sum_case(1, 1, 2)]);
    json_rpc["budget_secs"] = 10.into();
    match kind {
        PlanKind::JsonRpc => fixture.plan("plan.json", json_rpc.to_string()),
        PlanKind::Node => fixture.v1(
            "node",
            &plan(format!("module: sum.cjs, export: sum, {calls}")),
        ),
        PlanKind::Python => fixture.v1("python", &plan(format!("module: m, export: f, {calls}"))),
        PlanKind::Command => fixture.v1("command", &plan(format!("command: [./say], {says}"))),
    };
    fixture
}
