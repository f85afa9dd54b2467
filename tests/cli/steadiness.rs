//! Tests that code which differs from itself is never red, and that code which differs from a
//! steady reference still is.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::engine::{Proxy, get};
use crate::support::fixture::Fixture;
use crate::support::http::Response;
use crate::support::outcome::Outcome;

const BASE: [&str; 2] = ["--base=HEAD", "--shrink-secs=0"];
const STEADY: &str = "def f(n): return n";
/// Half of this module's answers are off by one.
const JITTER: &str = "import random\ndef f(n): return n + random.randint(0, 1)";

fn generated_group(module: &str, count: usize, keys: &str) -> String {
    let generate =
        format!("{{count: {count}, args: [{{type: integer, minimum: 0, maximum: 1000000}}]}}");
    format!(
        "{{name: fresh, module: {module}, export: f, reference: {{rev: base}}, generate: {generate}, {keys}}}"
    )
}

/// Makes a fixture whose pull request changes only the README.
fn unchanged(file: &str, code: &str) -> Fixture {
    let fixture = Fixture::new(&[(file, code)]);
    fixture.write("README.md", "A typo.");
    fixture
}

#[track_caller]
fn assert_not_red(outcome: &Outcome) {
    if outcome.report["verdict"] != "VERIFIED" {
        outcome
            .cannot_verify("REFERENCE_UNUSABLE")
            .has("/base", ())
            .never_says("Fix the code")
            .never_says("plan approve");
    }
}

#[test]
fn jitter_cannot_verify_and_names_its_group_as_far_as_show_allows() {
    let fixture = unchanged("m.py", &JITTER.replace("random.", "random.SystemRandom()."));
    for (show, keys, is_named) in [
        ("counts", "public: true", true),
        ("groups", "", true),
        ("counts", "", false),
    ] {
        fixture.v1(
            "python",
            &format!("show: {show}\ngroups: [{}]", generated_group("m", 60, keys)),
        );
        let outcome = fixture.run_with(&[&BASE[..], &["--evidence=record"]].concat());
        outcome
            .cannot_verify("REFERENCE_UNUSABLE")
            .has("/completed", 60)
            .says("is not steady")
            .says("compare.ignore");
        outcome.has("/base", ()).never_says("plan approve");
        assert_ne!(outcome.report["passed"], 60, "a failure was dropped");
        assert_eq!(
            outcome.stderr.contains("\"fresh\""),
            is_named,
            "{}",
            outcome.stderr
        );

        let explained = Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"));
        explained
            .has("/evidence/status", "complete")
            .has("/problem", &outcome.report["problem"]);
    }
}

#[test]
fn unchanged_python_is_not_red() {
    let rare = |odds| {
        format!(
            "import os\ndef f(n): return n + (int.from_bytes(os.urandom(4), 'big') % {odds} == 0)"
        )
    };
    let by_address = "class T:\n    def __init__(s, v): s.v = v\n\
                      def f(n): return [t.v for t in {T(n), T(n + 1), T(n + 2)}]";
    for (code, count) in [
        (JITTER, 100),
        (by_address, 100),
        (&rare(20), 200),
        (&rare(100), 300),
        (
            "import os\nSALT = os.urandom(1)[0] % 2\ndef f(n): return n + SALT",
            20,
        ),
        ("import time\ndef f(n): return int(time.time()) % 2", 20),
    ] {
        let fixture = unchanged("m.py", code);
        assert_not_red(
            &fixture
                .v1(
                    "python",
                    &format!("groups: [{}]", generated_group("m", count, "")),
                )
                .run_with(&BASE),
        );
    }
}

#[test]
fn unchanged_node_and_commands_are_not_red() {
    let fixture = unchanged("m.cjs", "exports.f = (n) => n + (Math.random() < 0.2);");
    assert_not_red(
        &fixture
            .v1(
                "node",
                &format!("groups: [{}]", generated_group("m.cjs", 20, "")),
            )
            .run_with(&BASE),
    );

    let fixture = unchanged(
        "now",
        "#!/bin/sh\nread up idle </proc/uptime; echo $((${up%.*} / 3))",
    );
    fixture.v1(
        "command",
        "groups: [{name: a, command: [./now], reference: {rev: base}, cases: [{}]}]",
    );
    assert_not_red(&fixture.run_with(&BASE));
}

#[test]
fn a_clock_that_turns_between_the_reference_and_the_candidate_is_not_red() {
    // The candidate's build comes after the reference has answered, and waits for the clock to
    // turn.
    let clock =
        "import time\nSTART = float(open('start').read())\ndef f(): return time.time() > START + 8";
    let fixture = Fixture::new(&[("m.py", clock)]);
    let now = std::time::SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap()
        .as_secs();
    fixture.commit(&[("start", &now.to_string())]);
    let group = "{name: a, module: m, export: f, public: true, reference: {rev: base, build: false}, cases: [{}]}";
    let wait = "[python3, -c, 'import m, time; [time.sleep(0.1) for _ in iter(m.f, True)]']";
    fixture.v1(
        "python",
        &format!("build: {{commands: [{wait}], size_mib: 8}}\ngroups: [{group}]"),
    );
    assert_not_red(&fixture.run_with(&BASE));
}

#[test]
fn a_build_that_stamps_the_code_is_not_red() {
    let fixture = unchanged("m.py", "def f(): return open('stamp').read()");
    let stamp = r#"[python3, -c, 'import os; open("stamp", "w").write(os.urandom(8).hex())']"#;
    let group =
        "{name: a, module: m, export: f, public: true, reference: {rev: base}, cases: [{}]}";
    fixture.v1(
        "python",
        &format!("build: {{commands: [{stamp}], size_mib: 8}}\ngroups: [{group}]"),
    );
    fixture
        .run_with(&BASE)
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("\"a\" is not steady")
        .counts(1, 1, 0);
    fixture.commit(&[("m.py", "def f(): return len(open('stamp').read())")]);
    fixture.write("m.py", "def f(): return 0");
    fixture.run_with(&BASE).red();
}

#[test]
fn wrong_code_is_red_even_if_it_is_wrong_only_at_times() {
    let fixture = Fixture::new(&[("m.py", STEADY)]);
    fixture.v1(
        "python",
        &format!("groups: [{}]", generated_group("m", 300, "")),
    );
    fixture.write(
        "m.py",
        "import os\ndef f(n): return n + (os.urandom(1)[0] < 20)",
    );
    fixture
        .run_with(&BASE)
        .red()
        .says("The base passes every hidden case");
}

#[test]
fn state_between_calls_is_red_under_shared_isolation() {
    let fixture = Fixture::new(&[("m.py", STEADY)]);
    fixture.v1(
        "python",
        &format!(
            "isolation: shared\ngroups: [{}]",
            generated_group("m", 40, "")
        ),
    );
    fixture.write(
        "m.py",
        "seen = set()\ndef f(n):\n    seen.add(n)\n    return n + (len(seen) > 5)",
    );
    fixture.run_with(&[&BASE[..], &["--jobs=1"]].concat()).red();
}

#[test]
fn jitter_in_one_target_does_not_excuse_another_failure() {
    let jitter = JITTER.replace("random.", "random.SystemRandom().");
    let fixture = Fixture::new(&[("m.py", &jitter), ("other.py", STEADY)]);
    fixture.write("other.py", "def f(n): return -1");
    for case in [
        "reference: {rev: base}, cases: [{args: [1]}]",
        "cases: [{args: [1], expected: 1}]",
    ] {
        let groups = [
            generated_group("m", 60, "public: true"),
            format!("{{name: b, module: other, export: f, {case}}}"),
        ];
        fixture.v1("python", &format!("groups: [{}]", groups.join(",")));
        fixture
            .run_with(&BASE)
            .red()
            .says("\"fresh\" is not steady");
    }
}

#[test]
fn fail_fast_does_not_make_jitter_red() {
    let fixture = unchanged("m.py", &JITTER.replace("random.", "random.SystemRandom()."));
    fixture.v1(
        "python",
        &format!("groups: [{}]", generated_group("m", 60, "")),
    );
    fixture
        .run_with(&[&BASE[..], &["--fail-fast"]].concat())
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("not steady");
}

/// Finds the name of the workspace volume in a container from the engine's list, or in a request to
/// create one.
fn volume_in(thing: &serde_json::Value) -> Option<String> {
    let name = regex::Regex::new("holdout-[0-9a-f]{32}").unwrap();
    name.find(&thing.to_string())
        .map(|found| found.as_str().to_owned())
}

#[test]
fn the_reference_is_asked_again_only_once_the_candidates_containers_are_gone() {
    let fixture = Fixture::new(&[("m.py", STEADY)]);
    fixture.write("m.py", "def f(n): return -1");
    let group = "{name: a, module: m, export: f, reference: {rev: base}, cases: [{args: [1]}]}";
    fixture.v1("python", &format!("show: verdict\ngroups: [{group}]"));

    // Once the candidate's worker has run, each new container of the reference adds an entry: the
    // number of the candidate's containers that are alive at that moment.
    let alive = Arc::new(Mutex::new(Vec::new()));
    let candidate = Mutex::new((None, false));
    let seen = Arc::clone(&alive);
    let proxy = Proxy::new(move |request| {
        if !request.is("POST", "/containers/create") {
            return None;
        }
        let body = request.json();
        let (volume, has_run) = &mut *candidate.lock().unwrap();
        let volume = volume.get_or_insert_with(|| volume_in(&body));
        if volume_in(&body) == *volume {
            *has_run |= body.to_string().contains("holdout_worker");
        } else if *has_run {
            let containers = get("/containers/json?all=1");
            let is_candidates = |container: &&serde_json::Value| {
                volume_in(&container["Mounts"]) == *volume && container["State"] != "created"
            };
            seen.lock().unwrap().push(
                containers
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(is_candidates)
                    .count(),
            );
        }
        None
    });
    fixture
        .run_with(&[&BASE[..], &["--engine", &proxy.url()]].concat())
        .red();
    let alive = alive.lock().unwrap();
    assert!(
        alive.len() >= 4 && BTreeSet::from_iter(&*alive) == BTreeSet::from([&0]),
        "{alive:?}"
    );
}

#[test]
fn a_candidates_container_that_stays_gives_no_red() {
    let fixture = Fixture::new(&[("m.py", STEADY)]);
    fixture.write("m.py", "def f(n): return -1");
    let group = "{name: a, module: m, export: f, public: true, reference: {rev: base}, cases: [{args: [1]}]}";
    fixture.v1("python", &format!("groups: [{group}]"));
    // Removals fail until the run lists its containers to clean up.
    let is_cleaning = Mutex::new(false);
    let proxy = Proxy::new(move |request| {
        let mut is_cleaning = is_cleaning.lock().unwrap();
        *is_cleaning |=
            request.is("GET", "/containers/json") && request.path.contains("holdout.run%3D");
        (request.is("DELETE", "/containers/") && !*is_cleaning)
            .then(|| Response::json(500, &json!({"message": "busy"})))
    });
    let outcome = fixture.run_with(&[&BASE[..], &["--engine", &proxy.url()]].concat());
    outcome
        .cannot_verify("INFRASTRUCTURE_FAILED")
        .says("remove a container");
    proxy.assert_nothing_is_left();
}
