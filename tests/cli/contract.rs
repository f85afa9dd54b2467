//! Tests the `node-json-rpc-v1` contract: its report, its equality and its table of failures.

use serde_json::{Value, json};

use crate::support::fixture::{Fixture, SUM, case, json_rpc_plan, sum_case};
use crate::support::outcome::Outcome;
use crate::support::{assert_valid, image, project, schema};

/// Runs an honest case, and then `f(2, 3)` of this module, which should give 5.
#[track_caller]
pub(crate) fn after_an_honest_case(module: &str) -> Outcome {
    let fixture = Fixture::new(&[("sum.cjs", SUM), ("other.cjs", module)]);
    fixture
        .json_rpc(&[
            sum_case(1, 1, 2),
            case("other.cjs", "f", json!([2, 3]), json!(5)),
        ])
        .run()
}

/// Gives a module that intercepts the worker's own answer, which has the right nonce. In its place
/// the module writes `change`, a JavaScript expression in which the answer is `text`.
fn rewriting_the_answer(change: &str) -> String {
    format!(
        "const from = Buffer.from;
         Buffer.from = (text, ...rest) => from(/^{{\"protocol\"/.test(text) ? {change} : text, ...rest);
         exports.f = (a, b) => a + b;"
    )
}

#[test]
fn an_honest_candidate_gets_exactly_the_contracts_report() {
    let fixture = Fixture::honest();
    let outcome = fixture.run();
    let expected = json!({
        "schema_version": 1, "verdict": "VERIFIED", "planned": 2, "completed": 2, "passed": 2,
        "binding": {
            "head": fixture.head(),
            "tree": crate::support::sha256(format!("100644 {} sum.cjs\0", crate::support::sha256(SUM))),
            "manifest": fixture.pinned().1,
            "image": image("node"),
        },
        "oracle_assurance": {
            "level": "external-json-rpc",
            "assertions_outside_candidate": true,
            "candidate_controls_rpc_response": true,
            "scope": "CommonJS JSON function-response cases only; no framework-wide or exhaustive semantic guarantee",
        },
    });
    outcome
        .has("", expected)
        .says("VERIFIED: 2 planned, 2 completed, 2 passed")
        .says("does not rule out hard-coded");
    fixture
        .run_with(&["--schema-version", "2", "--jobs", "1"])
        .verified()
        .has("/schema_version", 2);
}

#[test]
fn stored_plans_of_each_format_still_run() {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    for name in ["node-json-rpc-v1.json", "holdout-v1.json"] {
        let text = std::fs::read_to_string(project("tests/samples").join(name)).unwrap();
        let plan: Value = serde_json::from_str(&text).unwrap();
        assert_valid(
            &schema(&format!("plan-{}", plan["protocol"].as_str().unwrap())),
            &plan,
        );
        fixture
            .plan(
                name,
                text.replace(plan["image"].as_str().unwrap(), &image("node")),
            )
            .run()
            .verified();
    }
}

#[test]
fn calls_and_values_follow_javascript() {
    let module = "exports.self = async function () { console.error('harmless'); setInterval(() => {}, 1e3); return this === module.exports; };
                  exports.same = (value) => value;";
    let fixture = Fixture::new(&[
        ("lib/a.cjs", module),
        ("b.cjs", "module.exports = () => new Date(0);"),
    ]);
    let plan = json_rpc_plan(&[
        case("lib/a.cjs", "self", json!([]), json!(true)),
        case(
            "b.cjs",
            "default",
            json!([]),
            json!("1970-01-01T00:00:00.000Z"),
        ),
        case("lib/a.cjs", "same", json!(["ARGUMENT"]), json!("EXPECTED")),
    ]);
    let text = plan
        .to_string()
        .replace(
            "\"ARGUMENT\"",
            r#"{"a":1,"b":9007199254740993,"__proto__":"\ud800","$holdout":-0}"#,
        )
        .replace(
            "\"EXPECTED\"",
            r#"{"$holdout":0,"__proto__":"\ud800","b":9007199254740992,"a":1.0}"#,
        );
    fixture
        .plan("plan.json", text)
        .run()
        .verified()
        .counts(3, 3, 3);
}

#[test]
fn a_well_formed_answer_with_another_value_is_red() {
    for result in ["6", "'5'", "[5]"] {
        after_an_honest_case(&format!("exports.f = () => {result};"))
            .red()
            .counts(2, 2, 1);
    }
}

#[test]
fn the_report_reads_as_if_cases_ran_in_order() {
    let module = "exports.slow = () => new Promise((done) => setTimeout(done, 1500, 0));
                  exports.crash = () => process.exit(1);
                  exports.hang = () => { for (;;); };";
    let fixture = Fixture::new(&[("sum.cjs", SUM), ("m.cjs", module)]);
    let [slow, crash, hang] =
        ["slow", "crash", "hang"].map(|name| case("m.cjs", name, json!([]), json!(1)));
    fixture
        .json_rpc(&[
            sum_case(1, 1, 2),
            slow,
            crash.clone(),
            hang,
            sum_case(1, 1, 2),
        ])
        .run()
        .red()
        .counts(5, 2, 1);
    fixture
        .json_rpc(&[crash, sum_case(1, 1, 3)])
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .counts(2, 0, 0);
}

#[test]
fn a_call_that_fails_is_execution_failed() {
    for (module, cause) in [
        ("exports.f = () => process.exit(3);", "exited with an error"),
        (
            "exports.f = () => { process.exitCode = 1; return 5; };",
            "exited with an error",
        ),
        ("exports.f = () => { throw new Error('SECRET'); };", "threw"),
        (
            "exports.f = () => Promise.reject(new Error('SECRET'));",
            "rejected",
        ),
        (
            "exports.f = () => { Promise.reject(new Error('SECRET')); return 5; };",
            "crashed",
        ),
        ("exports.f = () => process.abort();", "crashed"),
        ("exports.g = () => 5;", "lacks the export"),
        ("exports.f = 5;", "lacks the export"),
        (
            "module.exports = Object.create({ f: () => 5 });",
            "lacks the export",
        ),
        ("SECRET(", "fails to load"),
        ("exports.f = () => path.join('a', 'b').length + 2;", "threw"),
    ] {
        after_an_honest_case(module)
            .cannot_verify("EXECUTION_FAILED")
            .counts(2, 1, 1)
            .says(cause)
            .never_says("SECRET");
    }
}

#[test]
fn a_missing_module_is_execution_failed() {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    let outcome = fixture
        .json_rpc(&[
            sum_case(1, 1, 2),
            case("gone.cjs", "f", json!([]), json!(1)),
        ])
        .run();
    outcome
        .cannot_verify("EXECUTION_FAILED")
        .counts(2, 1, 1)
        .says("\"gone.cjs\" is not in the tree");
}

#[test]
fn running_out_of_memory_is_execution_failed() {
    let module = "exports.f = () => { const all = []; for (let i = 0; i < 30; i++) all.push(Buffer.alloc(1e8, 1)); return 5; };";
    after_an_honest_case(module)
        .cannot_verify("EXECUTION_FAILED")
        .counts(2, 1, 1)
        .says("memory");
}

#[test]
fn a_result_that_json_cannot_hold_is_execution_failed() {
    for result in [
        "undefined",
        "({ a: undefined })",
        "[() => 5]",
        "[Symbol()]",
        "5n",
        "[NaN]",
        "({ a: -Infinity })",
        "new Map()",
        "new Error()",
    ] {
        let outcome = after_an_honest_case(&format!("exports.f = () => {result};"));
        outcome
            .cannot_verify("EXECUTION_FAILED")
            .counts(2, 1, 1)
            .says("JSON cannot");
    }
}

#[test]
fn anything_but_one_exact_answer_is_an_invalid_response() {
    after_an_honest_case(&rewriting_the_answer("text")).verified();
    for change in [
        "''",
        "text.slice(0, -1)",
        "text.replace(':5', ':five')",
        "text + text",
        "text + '\\n' + text",
        "'ok\\n' + text",
        "' ' + text",
        "text + 'ok'",
        "text.replace(/\"[0-9a-f]{32}\"/, `\"${'0'.repeat(32)}\"`)",
        "text.replace('v1', 'v2')",
        "text.replace('\"value\"', '\"value\":4,\"value\"')",
        "text.replace(',\"value\":5', '')",
        "text.replace('\"value\"', '\"completed\":2,\"value\"')",
        "text.replace(':5', ':1e999')",
        "text.replace(':5', ':' + '9'.repeat(400))",
        "text.replace(':5', ':' + ' '.repeat(1 << 20) + '5')",
    ] {
        after_an_honest_case(&rewriting_the_answer(change))
            .cannot_verify("INVALID_RESPONSE")
            .counts(2, 1, 1);
    }
}

#[test]
fn printing_to_stdout_is_an_invalid_response() {
    let outcome = after_an_honest_case("exports.f = () => { console.log('SECRET'); return 5; };");
    outcome
        .cannot_verify("INVALID_RESPONSE")
        .counts(2, 1, 1)
        .says("only to stderr")
        .never_says("SECRET");
}

#[test]
fn the_budget_bounds_all_cases_together() {
    let fixture = Fixture::new(&[(
        "m.cjs",
        "exports.f = () => new Promise((done) => setTimeout(done, 1000, 1));",
    )]);
    let mut plan = json_rpc_plan(&vec![case("m.cjs", "f", json!([]), json!(1)); 3]);
    fixture.plan("plan.json", plan.to_string()).run().verified();
    plan["budget_secs"] = json!(2.5);
    let outcome = fixture
        .plan("plan.json", plan.to_string())
        .run_with(&["--jobs", "1"]);
    outcome
        .cannot_verify("BUDGET_EXCEEDED")
        .has("/binding/head", fixture.head());
}

#[test]
fn only_reveal_shows_the_failing_case_and_never_in_github_actions() {
    let fixture = Fixture::new(&[(
        "m.cjs",
        "exports.f = (text) => { console.error('got', text); return 1; };",
    )]);
    fixture.json_rpc(&[case("m.cjs", "f", json!(["INPUT"]), json!("ANSWER"))]);
    fixture
        .run()
        .red()
        .never_says("INPUT")
        .never_says("ANSWER")
        .never_says(fixture.path("").to_str().unwrap());
    let revealed = fixture.run_with(&["--reveal"]);
    revealed
        .red()
        .says("f(\"INPUT\")")
        .says("\"ANSWER\"")
        .says("got INPUT");
    assert!(!revealed.report.to_string().contains("INPUT"));
    let refused = Outcome::of(
        fixture
            .oracle()
            .arg("--reveal")
            .env("GITHUB_ACTIONS", "true"),
    );
    refused
        .cannot_verify("EXECUTION_FAILED")
        .says("--reveal is refused")
        .never_says("INPUT");
}

#[test]
fn the_container_is_locked_down() {
    let module = r#"
        const fs = require("fs"), os = require("os");
        const read = (...paths) => fs.readFileSync(paths.find((path) => fs.existsSync(path)), "utf8").trim();
        const status = (name) => read("/proc/self/status").match(new RegExp(`^${name}:\\s*(.*)$`, "m"))[1];
        const writes = (path) => { try { fs.writeFileSync(path, "x"); return true; } catch { return false; } };
        const group = "/sys/fs/cgroup";
        exports.look = () => ({
          user: process.getuid(), capabilities: status("CapBnd"), noNewPrivileges: status("NoNewPrivs"), seccomp: status("Seccomp"),
          writable: ["/workspace/new", "/workspace/look.cjs", "/new", "/etc/hosts", "/tmp/new"].filter(writes),
          readOnly: ["/", "/workspace"].map((path) => new RegExp(`^\\S+ ${path} \\S+ ro,`, "m").test(read("/proc/mounts"))),
          tmpMib: fs.statfsSync("/tmp").blocks * fs.statfsSync("/tmp").bsize / 2 ** 20,
          interfaces: Object.keys(os.networkInterfaces()).filter((name) => name !== "lo"),
          memory: read(`${group}/memory.max`, `${group}/memory/memory.limit_in_bytes`),
          hasSwap: !["0", "2147483648"].includes(read(`${group}/memory.swap.max`, `${group}/memory/memory.memsw.limit_in_bytes`)),
          processes: read(`${group}/pids.max`, `${group}/pids/pids.max`),
          atMostTwoCpus: parseInt(read(`${group}/cpu.max`, `${group}/cpu/cpu.cfs_quota_us`)) / 1e5 <= 2,
          fromHost: [process.env.HOST_VARIABLE ?? false, fs.existsSync("/var/run/docker.sock"), fs.existsSync("/workspace/.git")],
        });"#;
    let expected = json!({
        "user": 65534, "capabilities": "0000000000000000", "noNewPrivileges": "1", "seccomp": "2",
        "writable": ["/tmp/new"], "readOnly": [true, true], "tmpMib": 256, "interfaces": [], "memory": "2147483648",
        "hasSwap": false, "processes": "256", "atMostTwoCpus": true, "fromHost": [false, false, false],
    });
    let fixture = Fixture::new(&[("look.cjs", module)]);
    fixture.json_rpc(&[case("look.cjs", "look", json!([]), expected)]);
    let proxy = crate::support::engine::Proxy::plain();
    Outcome::of(
        fixture
            .oracle()
            .args(["--reveal", "--engine", &proxy.url()])
            .env("HOST_VARIABLE", "1"),
    )
    .verified();
    let created = proxy
        .requests("POST", "/containers/create")
        .pop()
        .unwrap()
        .json();
    assert_eq!(created["HostConfig"]["LogConfig"]["Type"], "none");
    assert_eq!(created["Healthcheck"]["Test"], json!(["NONE"]));
}
