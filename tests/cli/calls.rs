//! Tests a plan's tools, and the calls to them that the host observes. The candidate's code is in
//! `support/callers`.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;
use crate::support::{holdout, signal, succeed, tool, wait_until};
use crate::table::{CALLS, INVALID, PASS, THREW, WRONG, assert_rows, tagged};

const RUNTIMES: [(&str, &str); 2] = [("node", "module: m.cjs"), ("python", "module: m")];
const RECORD: &str = "--evidence=record";

fn caller() -> Fixture {
    Fixture::new(&[
        ("m.cjs", include_str!("../support/callers/m.cjs")),
        ("m.py", include_str!("../support/callers/m.py")),
    ])
}

/// Makes a fixture whose plan has one public group of `cases`. `runtime` is an index into
/// [`RUNTIMES`].
fn with_cases(runtime: usize, settings: &str, cases: &[&str]) -> Fixture {
    let fixture = caller();
    let (runtime, module) = RUNTIMES[runtime];
    let cases: String = cases
        .iter()
        .map(|case| format!("{{{}}}, ", tagged(case)))
        .collect();
    fixture.v1(
        runtime,
        &format!("{settings}\ngroups: [{{name: a, {module}, public: true, cases: [{cases}]}}]"),
    );
    fixture
}

/// Gives the line of the evidence record that describes the first case.
fn first_recorded_case(fixture: &Fixture) -> Value {
    let record = std::fs::read_to_string(fixture.path("record")).unwrap();
    let mut lines = record
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .find(|line| line["event"] == "case" && line["case"] == "0:0")
        .unwrap()
}

/// Checks that `holdout explain` makes the run's report again from the record, and gives the
/// evidence status that it adds.
#[track_caller]
fn assert_explain_agrees(fixture: &Fixture, run: &Outcome) -> Value {
    let mut again = Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"));
    let evidence = again
        .report
        .as_object_mut()
        .unwrap()
        .remove("evidence")
        .unwrap();
    assert_eq!(again.report, run.report);
    evidence
}

/// Lists the value at `pointer` for each call in a line of the record.
fn field_of_each_call(line: &Value, pointer: &str) -> Value {
    line["calls"]["list"]
        .as_array()
        .unwrap()
        .iter()
        .map(|call| call.pointer(pointer).cloned())
        .collect()
}

const ROWS: &[(&str, &str)] = &[
    (
        "export: once, args: [<tool f>, 1, a], tools: {f: {replies: [{args: [2], returns: 0}, {args: [1, a], returns: <bytes AA==>}]}}, expected: <bytes AA==>, calls: [{tool: f, args: [1, a]}]",
        PASS,
    ),
    (
        "export: once, args: [<tool f>, 1], tools: {f: {replies: [{returns: 1}]}}, expected: 2, calls: [{tool: f}]",
        WRONG,
    ),
    (
        "export: once, args: [<tool f>, 1], tools: {f: {replies: [{returns: 1}]}}, expected: 1, calls: [{tool: f, args: [2]}]",
        CALLS,
    ),
    (
        "export: once, args: [<tool f>, 1], tools: {f: {replies: [{args: [2]}]}}, throws: {}",
        CALLS,
    ),
    (
        "export: ignores, args: [<tool f>], tools: {f: {}}, calls: []",
        PASS,
    ),
    (
        "export: ignores, args: [<tool f>], tools: {f: {}}, calls: [{tool: f}]",
        CALLS,
    ),
    (
        "export: nested, args: [{io: [<tool f>]}], tools: {f: {replies: [{returns: 5}]}}, expected: 5",
        PASS,
    ),
    (
        "export: awaited, args: [<tool f>, 1], tools: {f: {async: true, replies: [{returns: é}]}}, expected: é",
        PASS,
    ),
    (
        "export: looks, args: [<tool fetch>, <tool g>], tools: {fetch: {}, g: {async: true}}, expected: [fetch, true]",
        PASS,
    ),
    (
        "export: once, args: [<tool f>], tools: {f: {replies: [{throws: {type: TypeError, message: no}}]}}, throws: {type: TypeError, message: ^no$}",
        PASS,
    ),
    (
        "export: awaited, args: [<tool f>], tools: {f: {async: true, replies: [{throws: {type: Other}}]}}, throws: {type: Other}",
        PASS,
    ),
    (
        "export: once, args: [<tool f>], tools: {f: {replies: [{throws: {}}]}}, calls: [{tool: f}]",
        THREW,
    ),
    (
        "export: catches, args: [<tool f>], tools: {f: {replies: [{throws: {type: Busy, message: wait, fields: {status: 429}}}, {returns: 7}]}}, expected: [true, wait, 429, 7]",
        PASS,
    ),
    (
        "export: together, args: [<tool f>, 3], tools: {f: {async: true, replies: [{returns: 0, times: 3, delay_ms: 400}]}}, expected: [0, 0, 0], max_concurrent: 3",
        PASS,
    ),
    (
        "export: together, args: [<tool f>, 3], tools: {f: {async: true, replies: [{returns: 0, times: 3, delay_ms: 2000}]}}, expected: [0, 0, 0], max_concurrent: 2",
        CALLS,
    ),
    (
        "export: series, args: [<tool f>, 3], tools: {f: {replies: [{times: 3}]}}, expected: 3, max_concurrent: 1",
        PASS,
    ),
    (
        "export: series, args: [<tool f>, 3], tools: {f: {replies: [{times: 2}]}}, expected: 3",
        CALLS,
    ),
    (
        "export: series, args: [<tool f>, 2], tools: {f: {replies: [{times: 2}]}}, calls: [{tool: f, args: [1]}, {tool: f, args: [0]}], calls_order: any",
        PASS,
    ),
    (
        "export: mixed, args: [<tool f>, <tool g>], tools: {f: {replies: [{returns: 1, delay_ms: 50}]}, g: {async: true, replies: [{returns: 2}]}}, expected: [1, 2], calls: [{tool: g}, {tool: f}]",
        PASS,
    ),
    (
        "export: abandons, args: [<tool f>], tools: {f: {async: true, replies: [{returns: 1}]}}, expected: 0, calls: [{tool: f}]",
        PASS,
    ),
    (
        "export: abandons, args: [<tool f>], tools: {f: {async: true, replies: [{delay_ms: 60000}]}}, expected: 0, calls: [{tool: f}]",
        PASS,
    ),
    (
        "export: callback, args: [<tool f>], tools: {f: {replies: [{returns: 1}]}}, expected: 1, calls: [{tool: f}]",
        PASS,
    ),
    (
        "export: echoes, args: [<tool f>], tools: {f: {replies: [{args: [<tool f>], returns: 1}]}}, expected: 1",
        PASS,
    ),
    (
        "export: Emitter, tools: {f: {replies: [{returns: 1}]}}, calls: [{tool: f, args: [a]}], steps: [{call: on, args: [<tool f>]}, {call: emit, args: [a], expected: [1]}, {call: off, args: [<tool f>], expected: true}, {call: emit, args: [b], expected: []}]",
        PASS,
    ),
];

#[test]
fn tools_work_in_both_runtimes_in_warm_containers() {
    for (runtime, module) in RUNTIMES {
        for isolation in ["process", "shared"] {
            assert_rows(
                &caller(),
                runtime,
                &format!("isolation: {isolation}"),
                module,
                ROWS,
            );
        }
    }
}

#[test]
fn tools_work_in_a_container_for_each_case() {
    for (runtime, module) in RUNTIMES {
        assert_rows(
            &caller(),
            runtime,
            "isolation: container",
            module,
            &[ROWS[0], ROWS[2], ROWS[12], ROWS[18]],
        );
    }
}

#[test]
fn python_has_named_arguments_and_threads_and_may_be_unable_to_fork() {
    let replies = (0..4).map(|n| {
        format!(
            "{{args: [{n}], returns: {}, delay_ms: {}}}",
            2 * n,
            2000 - 100 * n
        )
    });
    let replies = replies.collect::<Vec<_>>().join(", ");
    let threads = |most| {
        format!(
            "export: threads, args: [<tool f>, 4], tools: {{f: {{replies: [{replies}]}}}}, expected: [0, 2, 4, 6], max_concurrent: {most}"
        )
    };
    let named = |name| {
        format!(
            "export: once, args: [<tool f>], kwargs: {{a: 1}}, tools: {{f: {{replies: [{{}}]}}}}, calls: [{{tool: f, {name}}}]"
        )
    };
    let rows = [
        (&*threads(4), PASS),
        (&threads(3), CALLS),
        (&named("kwargs: {a: 1}"), PASS),
        (&named("args: []"), CALLS),
        ROWS[19],
    ];
    let fixture = caller();
    assert_rows(&fixture, "python", "", "module: m", &rows);
    fixture.write("held.py", "from m import *\nheld = open(__file__)");
    assert_rows(&fixture, "python", "", "module: held", &rows);
}

#[test]
fn identical_calls_at_once_are_matched_by_identity_and_a_reply_waits_for_its_call() {
    let replies = "[{returns: a, delay_ms: 1500}, {returns: b, delay_ms: 750}, {returns: c}, {returns: UNASKED}]";
    let case = format!(
        "export: together, args: [<tool f>, 3], tools: {{f: {{async: true, replies: {replies}}}}}, expected: [c, b, a]"
    );
    for runtime in 0..2 {
        let fixture = with_cases(runtime, "", &[&case]);
        let proxy = Proxy::plain();
        let run = fixture.run_with(&[RECORD, "--engine", &proxy.url()]);
        assert_eq!(
            assert_explain_agrees(&fixture, run.verified()),
            json!({ "status": "complete" })
        );
        assert!(proxy.has_sent("{\"value\":\"c\"}") && !proxy.has_sent("UNASKED"));
        let line = first_recorded_case(&fixture);
        let [ids, starts, ends] = ["/id", "/start/number", "/end/number"]
            .map(|pointer| field_of_each_call(&line, pointer));
        assert_eq!(
            [ids, starts, ends],
            [json!([1, 2, 3]), json!([1, 2, 3]), json!([6, 5, 4])]
        );
        assert_eq!(
            (&line["calls"]["count"], &line["calls"]["case_end"]),
            (&json!(3), &json!(7))
        );
        let unseen = "unsupported";
        let boundaries = json!({ "answer": "complete", "tool_calls": "complete", "inner_calls": unseen, "use_of_replies": unseen });
        assert_eq!(line["boundaries"], boundaries);
    }
}

#[test]
fn a_tool_that_a_reply_hands_on_has_that_call_as_its_parent() {
    let tools = "{open: {replies: [{returns: {next: <tool next>}, times: 2}]}, next: {replies: [{returns: a}, {returns: b}]}}";
    for runtime in 0..2 {
        let fixture = with_cases(
            runtime,
            "",
            &[&format!(
                "export: cursor, args: [<tool open>], tools: {tools}, expected: [a, b]"
            )],
        );
        assert_explain_agrees(&fixture, fixture.run_with(&[RECORD]).verified());
        assert_eq!(
            field_of_each_call(&first_recorded_case(&fixture), "/parent"),
            json!(["case", "case", 2, 1])
        );
    }
}

const IN_FLIGHT: &str = "export: series, args: [<tool f>, 2], tools: {f: {replies: [{returns: FIRST}, {delay_ms: 600000}]}}, calls: [{tool: f}, {tool: f}]";

#[track_caller]
fn assert_count_is_unknown(line: &Value) {
    assert_eq!(
        (
            line["calls"].get("count"),
            &line["boundaries"]["tool_calls"]
        ),
        (None, &json!("incomplete")),
        "{line}"
    );
    assert_eq!(
        line["assertions"],
        json!({ "calls": "undecided", "replies": "undecided", "answer": "undecided" })
    );
}

#[test]
fn after_a_timeout_the_count_is_unknown_so_never_called_does_not_pass() {
    let never = "export: hangs, args: [<tool f>], tools: {f: {}}, calls: []";
    for runtime in 0..2 {
        let fixture = with_cases(runtime, "case_timeout_secs: 3", &[IN_FLIGHT, never]);
        let run = fixture.run_with(&[RECORD]);
        run.cannot_verify("CASE_TIMED_OUT")
            .counts(2, 0, 0)
            .says("still in flight")
            .says("number of its calls is unknown");
        assert_eq!(
            assert_explain_agrees(&fixture, &run),
            json!({ "status": "complete" })
        );
        assert_count_is_unknown(&first_recorded_case(&fixture));
        assert_eq!(
            field_of_each_call(&first_recorded_case(&fixture), "/end/number"),
            json!([2, null])
        );
    }
}

#[test]
fn an_interruption_or_a_lost_stream_keeps_the_calls_that_were_seen() {
    // The reply with the marker shows that a call is in flight: the host sends it only after it has
    // seen the earlier call to `g`, which gets no reply in time.
    let tools =
        "{f: {replies: [{returns: MARKER}]}, g: {async: true, replies: [{delay_ms: 600000}]}}";
    let case = format!(
        "export: mixed, args: [<tool f>, <tool g>], tools: {tools}, calls: [{{tool: g}}, {{tool: f}}]"
    );
    for (runtime, is_signal) in [(0, true), (1, true), (0, false), (1, false)] {
        let fixture = with_cases(runtime, "case_timeout_secs: 100", &[&case]);
        let proxy = Proxy::plain();
        let mut command = fixture.oracle();
        command
            .args([RECORD, "--engine", &proxy.url()])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        wait_until("a call was in flight", || proxy.has_sent("MARKER"));
        if is_signal {
            signal(&child, Signal::TERM)
        } else {
            proxy.cut()
        }
        let run = Outcome::from_output(&child.wait_with_output().unwrap());
        run.has("/verdict", "CANNOT_VERIFY").has("/passed", 0);
        assert_eq!(assert_explain_agrees(&fixture, &run).get("code"), None);
        assert_count_is_unknown(&first_recorded_case(&fixture));
        assert_eq!(
            field_of_each_call(&first_recorded_case(&fixture), "/end/number"),
            json!([null, 3])
        );
        proxy.assert_nothing_is_left();
    }
}

#[test]
fn calls_that_are_forged_in_files_output_and_the_result_are_no_evidence() {
    let case = |calls| {
        format!(
            "export: forges, args: [<tool f>], tools: {{f: {{replies: [{{times: any}}]}}}}, calls: [{calls}]"
        )
    };
    for runtime in 0..2 {
        let fixture = with_cases(runtime, "", &[&case("{tool: f, args: [1]}")]);
        fixture.run_with(&[RECORD]).verified();
        let line = first_recorded_case(&fixture);
        assert_eq!(
            (
                field_of_each_call(&line, "/args"),
                &line["boundaries"]["tool_calls"]
            ),
            (json!([[1]]), &json!("complete"))
        );
        assert!(
            !std::fs::read_to_string(fixture.path("record"))
                .unwrap()
                .contains("FORGED")
        );
        for forged in [
            "{tool: f, args: [1]}, {tool: f, args: [FORGED]}",
            "{tool: f, args: [1]}, {tool: f, args: [2]}",
        ] {
            with_cases(runtime, "", &[&case(forged)])
                .run()
                .red()
                .has("/failures/0/actual", "no such call");
        }
    }
}

#[test]
fn a_repeated_identity_a_foreign_handle_and_a_late_call_make_the_evidence_invalid() {
    let breaches = [
        ("repeats", "repeated_identity"),
        ("foreign", "foreign_parent"),
        ("late", "after_the_answer"),
    ];
    for (runtime, (how, breach)) in
        (0..2).flat_map(|runtime| breaches.map(|breach| (runtime, breach)))
    {
        let case = format!(
            "export: breaks, args: [<tool f>, {how}], tools: {{f: {{replies: [{{times: any}}]}}}}, expected: 0"
        );
        let fixture = with_cases(runtime, "", &[&case]);
        let run = fixture.run_with(&[RECORD]);
        assert_eq!(
            assert_explain_agrees(
                &fixture,
                run.cannot_verify("INVALID_RESPONSE").says("Invalid: ")
            ),
            json!({ "status": "invalid" })
        );
        let line = first_recorded_case(&fixture);
        assert_eq!(
            (&line["lapse"]["breach"], &line["boundaries"]["tool_calls"]),
            (&json!(breach), &json!("invalid"))
        );
    }
    let keeps =
        "export: keeps, args: [<tool f>], tools: {f: {replies: [{returns: 1}]}}, expected: 1";
    for runtime in 0..2 {
        with_cases(runtime, "isolation: process", &[keeps, keeps])
            .run_with(&["--jobs=1"])
            .verified();
        let shared = with_cases(runtime, "isolation: shared", &[keeps, keeps]);
        shared
            .run_with(&["--jobs=1"])
            .cannot_verify("INVALID_RESPONSE")
            .counts(2, 1, 1)
            .says("an earlier case's");
    }
}

#[test]
fn calls_and_their_bytes_are_bounded() {
    let series = |count| {
        format!(
            "export: series, args: [<tool f>, {count}], tools: {{f: {{replies: [{{times: any}}, {{}}]}}}}, expected: {count}"
        )
    };
    let large = |count| {
        format!(
            "export: large, args: [<tool f>, {count}], tools: {{f: {{replies: [{{returns: '', times: any}}]}}}}, schema: true"
        )
    };
    let rows = [
        (&*series(10_000), PASS),
        (&series(10_001), INVALID),
        (&large(2), PASS),
        (&large(12), INVALID),
    ];
    assert_rows(
        &caller(),
        "node",
        "case_timeout_secs: 120",
        "module: m.cjs",
        &rows,
    )
    .says("limit of 10,000 calls");
}

#[test]
fn a_public_failure_has_a_timeline_and_a_command_and_a_hidden_one_has_neither() {
    let case = "export: series, args: [<tool fetch>, 2], tools: {fetch: {replies: [{returns: '::warning::x', times: 2}]}}, calls: [{tool: fetch, args: [0]}, {tool: fetch, args: [5]}, {tool: fetch}]";
    let fixture = with_cases(1, "", &[case]);
    let run = fixture.run();
    let timeline = run.red().has("/failures/0/part", "call 2").report["failures"][0]["calls"]
        .as_str()
        .unwrap();
    let cells = |line: &str| {
        line.split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty() && !cell.contains('-'))
            .collect::<Vec<_>>()
            .join("|")
    };
    assert_eq!(
        timeline.lines().map(cells).collect::<Vec<_>>(),
        [
            "#|expected|observed|order|ms|reply",
            "1|fetch(0)|fetch(0)|[]|returned \"::warning::x\"",
            "!|2|fetch(5)|fetch(1)|[]|returned \"::warning::x\"",
            "!|3|fetch(…)",
        ]
    );
    let command = run
        .stderr
        .lines()
        .find(|line| line.starts_with("  printf"))
        .unwrap();
    let command = command.replace(
        "holdout oracle",
        &format!("{} oracle", holdout().get_program().display()),
    );
    let again = Outcome::of(
        std::process::Command::new("sh")
            .args(["-c", &command])
            .current_dir(fixture.candidate("")),
    );
    again.red().has("/failures/0/expected", "fetch(5)");
    with_cases(1, "", &[&format!("public: false, {case}")])
        .run()
        .red()
        .never_says("fetch");
}

#[test]
fn tenacity_is_checked_by_its_calls_and_calibration_counts_them() {
    let wrapper =
        "from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential
def fetch(get, sleep):
    policy = dict(stop=stop_after_attempt(3), wait=wait_exponential(multiplier=0.5), reraise=True)
    return retry(retry=retry_if_exception_type(ConnectionError), sleep=sleep, **policy)(get)('/a')
";
    let fixture = Fixture::new(&[("client.py", wrapper)]);
    succeed(
        std::process::Command::new("cp")
            .arg("-R")
            .arg(tool("HOLDOUT_TEST_TENACITY") + "/tenacity")
            .arg(fixture.candidate("")),
    );
    let get = "{tool: get, args: [/a]}";
    let busy = "{throws: {type: ConnectionError}, times: 2}";
    let calls =
        format!("[{get}, {{tool: sleep, args: [0.5]}}, {get}, {{tool: sleep, args: [1]}}, {get}]");
    let cases = [false, true].map(|is_async| {
        let case = |replies: &str, rest: &str| {
            let sleep = format!("sleep: {{async: {is_async}, replies: [{{times: any}}]}}");
            format!("{{args: [<tool get>, <tool sleep>], tools: {{get: {{async: {is_async}, replies: [{replies}]}}, {sleep}}}, {rest}}}")
        };
        [
            case(&format!("{busy}, {{returns: ok}}"), &format!("expected: ok, calls: {calls}")),
            case(&format!("{busy}, {busy}"), &format!("throws: {{type: ConnectionError}}, calls: {calls}")),
            case("{throws: {type: KeyError}}", &format!("throws: {{type: KeyError}}, calls: [{get}]")),
        ]
    });
    let cases = tagged(&cases.concat().join(", "));
    fixture.v1(
        "python",
        &format!("groups: [{{name: retries, module: client, export: fetch, cases: [{cases}]}}]"),
    );
    fixture.run().verified().counts(6, 6, 6);

    let mut calibrate = holdout();
    calibrate.args([
        "plan",
        "calibrate",
        "trusted/plan.yaml",
        "--cwd=candidate",
        "--mutate=client.py",
        "--min-score=100",
    ]);
    succeed(calibrate.current_dir(fixture.path("")));
    fixture.write("client.py", wrapper.replace("0.5", "0.25"));
    fixture.run().red().counts(6, 6, 2);
}

#[test]
fn a_call_that_nobody_waits_for_is_seen_and_any_result_may_go_with_calls() {
    let forgets = "export: forgets, args: [<tool f>], tools: {f: {replies: [{}]}}, expected: 0";
    for runtime in 0..2 {
        let run = |case: &str| with_cases(runtime, "", &[case]).run();
        run(&format!("{forgets}, calls: []"))
            .red()
            .says("wrong calls");
        run(&format!("{forgets}, calls: [{{tool: f, args: [1]}}]")).verified();
        let chains = "export: chains, args: [<tool f>], tools: {f: {async: true, replies: [{delay_ms: 10}, {}]}}";
        run(&format!("{chains}, calls: [{{tool: f}}]"))
            .red()
            .says("wrong calls");
        run("export: hands, args: [<tool f>], tools: {f: {replies: []}}, calls: []").verified();
    }
}

#[test]
fn a_scripted_error_is_made_even_of_a_class_that_resists() {
    let node = "exports.E = class E extends Error { get code() { return 1 } };
        exports.f = (tool) => { try { tool() } catch (e) { return [e instanceof exports.E, e.code, e.message] } }";
    let python = "from urllib.error import HTTPError as E
def f(tool):
    try: tool()
    except E as e: return [e.reason == 'r', e.code, str(e)]";
    let fixture = Fixture::new(&[("m.cjs", node), ("m.py", python)]);
    let case = "args: [<tool f>], tools: {f: {replies: [{throws: {type: E, message: m, fields: {code: 5, reason: r}}}]}}";
    for (runtime, target) in [
        ("node", "module: m.cjs, export: f"),
        ("python", "module: m, export: f"),
    ] {
        assert_rows(
            &fixture,
            runtime,
            "",
            target,
            &[(&format!("{case}, expected: [true, 5, m]"), PASS)],
        );
    }
}
