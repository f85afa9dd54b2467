//! Tests that `max_concurrent` does not depend on how fast the machine is. The candidates are in
//! `support/callers/pools.*`.

use serde_json::json;

use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;
use crate::table::{CALLS, PASS, assert_rows, tagged};

const RUNTIMES: [(&str, &str); 2] = [("node", "module: pools.cjs"), ("python", "module: pools")];

/// With a fifth of a processor, the code is stopped for 80 ms at a time, which is longer than a
/// reply's usual delay.
const BUSY: &str = "limits: {cpus: 0.2}";

fn pools() -> Fixture {
    Fixture::new(&[
        ("pools.cjs", include_str!("../support/callers/pools.cjs")),
        ("pools.py", include_str!("../support/callers/pools.py")),
    ])
}

/// Gives the keys of a case that allows two calls at once. `delay` is either empty or a `delay_ms`
/// key with its value.
fn case(export: &str, delay: &str) -> String {
    let is_async = !export.contains("threads");
    let tools = format!("{{f: {{async: {is_async}, replies: [{{times: any, {delay}}}]}}}}");
    format!("export: {export}, args: [<tool f>], tools: {tools}, schema: true, max_concurrent: 2")
}

#[test]
fn three_calls_at_once_never_pass_on_a_busy_machine() {
    let [node, python] = RUNTIMES;
    for ((runtime, module), export) in [
        (node, "wrong_at_once"),
        (python, "wrong_at_once"),
        (python, "wrong_threads"),
    ] {
        let cases =
            ["", "delay_ms: 0"].map(|delay| format!("{{{}}}", tagged(&case(export, delay))));
        let cases = vec![cases.join(", "); 20].join(", ");
        let settings = format!("{BUSY}\nisolation: shared\ncase_timeout_secs: 60\nshow: groups");
        let outcome = pools()
            .v1(
                runtime,
                &format!("{settings}\ngroups: [{{name: a, {module}, cases: [{cases}]}}]"),
            )
            .run();
        outcome
            .red()
            .counts(40, 40, 0)
            .has("/groups/0/causes", json!({ CALLS: 40 }));
    }
}

#[test]
fn calls_overlap_however_they_are_started_and_code_that_keeps_the_limit_passes() {
    let both = "wrong_by_turns wrong_by_timers wrong_after_work wrong_later wrong_after_a_reply right_pool \
                right_with_timeouts right_polling right_spinning right_in_a_row";
    let threads = "wrong_threads_by_timers wrong_threads_after_work right_threads";
    for (runtime, module) in RUNTIMES {
        let mut exports: Vec<_> = both.split(' ').collect();
        if runtime == "python" {
            exports.extend(threads.split(' '));
        }
        let cause = |export: &str| {
            if export.starts_with("wrong") {
                CALLS
            } else {
                PASS
            }
        };
        let cases: Vec<_> = exports
            .into_iter()
            .map(|export| (case(export, "delay_ms: 0"), cause(export)))
            .collect();
        let rows: Vec<_> = cases
            .iter()
            .map(|(case, cause)| (case.as_str(), *cause))
            .collect();
        assert_rows(&pools(), runtime, "case_timeout_secs: 30", module, &rows);
        // Spinning code is left out of the busy run. It uses up a share of its time limit by the
        // processor's clock, which is slow there.
        let quick: Vec<_> = rows
            .into_iter()
            .filter(|(case, _)| !case.contains("spinning"))
            .collect();
        assert_rows(
            &pools(),
            runtime,
            &format!("{BUSY}\nisolation: shared\ncase_timeout_secs: 60"),
            module,
            &quick,
        );
    }
}

#[test]
fn a_record_of_held_calls_gives_the_same_verdict_again() {
    for (runtime, module) in RUNTIMES {
        let fixture = pools();
        let cases = ["right_pool", "wrong_later"]
            .map(|export| format!("{{{}}}", tagged(&case(export, ""))));
        fixture.v1(
            runtime,
            &format!(
                "groups: [{{name: a, {module}, cases: [{}]}}]",
                cases.join(", ")
            ),
        );
        fixture
            .run_with(&["--evidence=record"])
            .red()
            .counts(2, 2, 1);
        let again = Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"));
        again
            .red()
            .counts(2, 2, 1)
            .has("/evidence/status", "complete");
    }
}

#[test]
fn the_delays_of_held_calls_count_towards_a_cases_time() {
    let in_a_row = |limit| {
        format!(
            "{}, case_timeout_secs: {limit}",
            case("right_in_a_row", "delay_ms: 700")
        )
    };
    for (runtime, module) in RUNTIMES {
        assert_rows(
            &pools(),
            runtime,
            "",
            module,
            &[(&in_a_row(1), "timed_out"), (&in_a_row(60), PASS)],
        );
    }
}

#[test]
fn a_call_cannot_be_ended_before_its_reply() {
    let node = "exports.f = (tool) => { tool(); require('fs').writeSync(3, 'took 1\\n'); return tool(); };";
    let python = "import asyncio, os, sys
async def f(tool):
    first = asyncio.ensure_future(tool())
    await asyncio.sleep(0)
    os.write(sys.modules['holdout_tools'].channel.replies, b'took 1\\n')
    await asyncio.gather(first, tool())";
    let fixture = Fixture::new(&[("pools.cjs", node), ("pools.py", python)]);
    for (runtime, module) in RUNTIMES {
        assert_rows(
            &fixture,
            runtime,
            "",
            module,
            &[(&case("f", "delay_ms: 5000"), crate::table::INVALID)],
        );
    }
}
