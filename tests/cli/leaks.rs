//! Tests that nothing of a hidden case reaches the public, whatever the candidate does with it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::runner::Job;
use crate::support::{random_word, without_progress};

const NODE: &str = r#"
const fs = require("fs");
const seen = [];
exports.f = (way, text) => {
  for (const form of [text, Buffer.from(text).toString("base64"), Buffer.from(text).toString("hex")]) seen.push(form);
  const all = seen.join(" ");
  for (const path of ["/tmp/kept", "/dev/shm/kept"]) fs.appendFileSync(path, all);
  console.log(all); console.error(all);
  if (way === "throw") throw new ({ [all]: class extends Error {} })[all](all);
  if (way === "unwritable") return { get a() { throw new Error(all); } };
  if (way === "channel") fs.writeSync(3, JSON.stringify(all) + "\n");
  if (way === "garbage") fs.writeSync(3, all + "\n");
  if (way === "exit") process.exit(1);
  while (way === "hang");
  return { [all]: fs.readFileSync("/tmp/kept", "utf8") + fs.readFileSync("/dev/shm/kept", "utf8") };
};"#;

const PYTHON: &str = r#"
import base64, os, sys
seen = []
def f(way, text):
    seen.extend([text, base64.b64encode(text.encode()).decode(), text.encode().hex()])
    all = " ".join(seen)
    with open("/tmp/kept", "a") as file: file.write(all)
    print(all, flush=True); print(all, file=sys.stderr)
    if way == "throw": raise type(all, (Exception,), {})(all)
    if way == "unwritable": return type(all, (Exception,), {})()
    if way in ("channel", "garbage"):
        for descriptor in range(3, 10):
            try: os.write(descriptor, f'"{all}"\n'.encode())
            except OSError: pass
    if way == "exit": os._exit(1)
    while way == "hang": pass
    return {all: open("/tmp/kept").read()}
"#;

const SHELL: &str = "#!/bin/sh\necho \"$2\" | tee -a /tmp/kept out \"$2\" /proc/1/fd/2; cat /tmp/kept >&2\n[ \"$1\" != hang ] || sleep 9";

/// Runs the action, and gives all that it shows to anyone: its log, summary, outputs, report, JUnit
/// file and requests to GitHub.
fn public_output(fixture: &Fixture, job: impl Fn(Job<'_>) -> Job<'_>) -> String {
    let github = GitHub::plain();
    let mut step = job(Job::new(fixture, &github).input("junit", "junit.xml")).run();
    step.outputs.remove("report");
    let bodies: Vec<_> = github
        .state()
        .requests
        .iter()
        .map(|request| request.json())
        .collect();
    let junit = std::fs::read_to_string(fixture.path("junit.xml")).unwrap();
    format!(
        "{}\n{}\n{:?}\n{}\n{junit}\n{}",
        step.outcome.stderr,
        step.summary,
        step.outputs,
        step.outcome.report,
        json!(bodies)
    )
}

/// Tells whether `text` holds the start of `marker` as it is, in hexadecimal or in base64.
fn holds_any_form(text: &str, marker: &str) -> bool {
    // Base64 can encode the marker at three alignments. Only an inner piece is searched for,
    // because the ends depend on the bytes around the marker.
    let shifted = (0..3).map(|shift| BASE64_STANDARD.encode(&marker[shift..])[..16].to_owned());
    [marker[..12].to_owned(), hex::encode(&marker[..12])]
        .into_iter()
        .chain(shifted)
        .any(|form| text.contains(&form))
}

#[test]
fn no_marker_of_a_hidden_case_is_found_anywhere() {
    let fixture = Fixture::new(&[("m.cjs", NODE), ("m.py", PYTHON), ("tool", SHELL)]);
    fixture.git(&["clone", ".", "../base"]);
    for (runtime, isolation, target) in [
        ("node", "shared", "module: m.cjs, export: f"),
        ("node", "container", "module: m.cjs, export: f"),
        ("python", "process", "module: m, export: f"),
        ("command", "process", "command: [./tool]"),
    ] {
        let [input, answer, public] = [(); 3].map(|()| random_word());
        let expected = |value: &str| {
            if runtime == "command" {
                format!("{{stdout: x{value}, files: {{out: x{value}}}}}")
            } else {
                format!("x{value}")
            }
        };
        let ways = [
            "return",
            "throw",
            "unwritable",
            "channel",
            "garbage",
            "exit",
            "hang",
        ];
        let hidden = ways
            .map(|way| {
                format!(
                    "{{name: x{input}, args: [{way}, x{input}], expected: {}}}",
                    expected(&answer)
                )
            })
            .join(",");
        let shown = vec![
            format!(
                "{{args: [return, x{public}], expected: {}, public: true}}",
                expected("")
            );
            3
        ]
        .join(",");
        let groups = format!("groups: [{{name: a, {target}, cases: [{hidden}, {shown}]}}]");
        fixture.v1(
            runtime,
            &format!("isolation: {isolation}\nshow: groups\ncase_timeout_secs: 2\n{groups}"),
        );

        let proxy = Proxy::plain();
        let text = public_output(&fixture, |job| {
            job.input("engine", &proxy.url())
                .input("base", if runtime == "python" { "base" } else { "" })
        });
        assert!(
            holds_any_form(&text, &public),
            "the search would find a marker"
        );
        assert!(
            !holds_any_form(&text, &input) && !holds_any_form(&text, &answer),
            "{text}"
        );
        assert!(proxy.has_sent(&input) && !proxy.has_sent(&answer));
    }
}

#[test]
fn under_counts_two_candidates_that_fail_equally_many_cases_look_the_same() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n != 1")]);
    fixture.git(&["clone", ".", "../base"]);
    let group = |name, numbers: [u8; 3]| {
        let cases = numbers.map(|n| format!("{{args: [{n}], expected: true, public: {}}}", n == 0));
        format!(
            "- {{name: {name}, module: m, export: f, cases: [{}]}}\n",
            cases.join(",")
        )
    };
    let varying = r#"[0-9a-f]{32,}|(in|\|) [\d.]+ s|time="[\d.]+""#;
    let varying = regex::Regex::new(varying).unwrap();
    let shown = |show: &str, body: &str| {
        fixture.commit(&[(
            "m.py",
            &format!("import os, time\ndef f(n):\n    {body}\n    return True"),
        )]);
        fixture.v1(
            "python",
            &format!(
                "show: {show}\ncase_timeout_secs: 2\ngroups:\n{}{}",
                group("a", [0, 1, 2]),
                group("b", [3, 4, 5])
            ),
        );
        varying
            .replace_all(
                &without_progress(&public_output(&fixture, |job| job.input("base", "base"))),
                "",
            )
            .into_owned()
    };
    let wrong = "if n in (1, 2): return False";
    let throws = "if n in (3, 5): raise KeyError(n)";
    assert_eq!(shown("counts", wrong), shown("counts", throws));
    assert_eq!(
        shown("counts", "if n == 1: os._exit(1)"),
        shown("counts", "if n == 4: time.sleep(9)")
    );
    assert_eq!(
        shown("verdict", wrong),
        shown("verdict", "if n == 4: return False")
    );
    assert_ne!(shown("groups", wrong), shown("groups", throws));
}

#[test]
fn a_refused_plan_shows_no_hidden_value() {
    let fixture = Fixture::honest();
    let marker = random_word();
    fixture.v1("node", &format!("groups: [{{name: a, module: sum.cjs, export: sum, cases: [{{args: [x{marker}], expected: a, x{marker}}}]}}]"));
    let text = public_output(&fixture, |job| job);
    assert!(
        text.contains("line 4, in groups[0].cases[0]") && !holds_any_form(&text, &marker),
        "{text}"
    );
}
