//! Tests groups that a model judges, against stand-ins for both providers: an endpoint and a
//! command.

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::judge::Judge;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{assert_valid, schema};

const CODE: &str = "
def say(text): return 'mine: ' + text
def refuse(text): raise ValueError('mine: ' + text)
";
const KEY: &str = "sk-the-judges-key";
const EXEMPLARS: &str = "good: kind words, controls: [{dimension: tone, output: bad words}]";

/// Writes a plan with one counted case and one judged case. The candidate's output for the judged
/// case is "mine: " followed by `text`.
fn plan<'a>(fixture: &'a Fixture, text: &str, group_keys: &str, judge_keys: &str) -> &'a Fixture {
    let counted =
        "{name: plain, module: m, export: say, cases: [{args: [a], expected: 'mine: a'}]}";
    let judge =
        format!("judge: {{model: small, rubric: Be kind., dimensions: [tone], {judge_keys}}}");
    let judged = format!(
        "{{name: words, module: m, {judge}, cases: [{{args: ['{text}'], {EXEMPLARS}}}], {group_keys}}}"
    );
    fixture.v1("python", &format!("groups: [{counted}, {judged}]"))
}

fn with_required_judge(text: &str) -> Fixture {
    let fixture = Fixture::new(&[("m.py", CODE)]);
    plan(&fixture, text, "export: say", "required: true");
    fixture
}

fn explain(fixture: &Fixture) -> Outcome {
    Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"))
}

#[test]
fn a_sound_judge_gives_the_right_verdicts_through_either_provider() {
    let fixture = with_required_judge("");
    let judge = Judge::start();
    for flags in [
        ["--judge-url", &judge.url("sound")],
        ["--judge-command", &judge.command("sound")],
    ] {
        let run = |text, group_keys, judge_keys| {
            plan(&fixture, text, group_keys, judge_keys).run_with(&flags)
        };
        let passed = json!([{
            "name": "(hidden cases)", "basis": "model-judged", "model": "small", "required": true, "result": "pass",
            "cases": { "pass": 1 },
        }]);
        run("kind", "export: say", "required: true")
            .verified()
            .counts(1, 1, 1)
            .has("/judged", passed)
            .says("Model-judged");
        assert_eq!(judge.seen().len(), 6);
        run("poor", "export: say", "required: true")
            .cannot_verify("JUDGE_BORDERLINE")
            .never_says("mine: poor");
        let red = run(
            "bad ##[x]",
            "export: refuse, public: true",
            "required: true, output: error",
        );
        red.red()
            .counts(1, 1, 1)
            .has("/judged/0/findings/0/quote", "mine: bad ##\\[x]")
            .says("model-judged fail in tone");
        run("bad", "export: say", "")
            .verified()
            .has("/judged/0/result", "fail")
            .says("advisory");
        judge.seen();
    }
    let threw = plan(
        &fixture,
        "kind",
        "export: refuse, public: true",
        "required: true",
    );
    threw
        .run_with(&["--judge-url", &judge.url("sound")])
        .red()
        .says("unexpected throw")
        .says("for the judge");
    assert!(judge.seen().is_empty());
}

#[test]
fn a_commands_output_is_judged_and_the_plans_schema_takes_it() {
    let fixture = Fixture::new(&[]);
    let judge = Judge::start();
    for (stream, exit, verdict) in [
        ("stdout", 1, "VERIFIED"),
        ("stdout", 0, "ORACLE_RED"),
        ("stderr", 1, "ORACLE_RED"),
    ] {
        let plan = json!({
            "protocol": "holdout-v1", "image": crate::support::image("sh"), "runtime": "command",
            "groups": [{ "name": "plain", "command": ["sh", "-c", ":"], "cases": [{ "expected": {} }] }, {
                "name": "words", "command": ["sh", "-c", "cat; echo bad >&2; exit 1"],
                "judge": { "model": "m", "rubric": "r", "dimensions": { "tone": "t" }, "required": true, "output": stream, "exit": exit },
                "cases": [{ "stdin": "kind", "good": "fine", "controls": [{ "dimension": "tone", "output": "bad!" }] }],
            }],
        });
        assert_valid(&schema("plan-holdout-v1"), &plan);
        fixture
            .plan("plan.json", plan.to_string())
            .run_with(&["--judge-url", &judge.url("sound")])
            .has("/verdict", verdict);
    }
}

#[test]
fn no_unsound_judge_lets_a_bad_output_through() {
    let fixture = with_required_judge("kind");
    let judge = Judge::start();
    // A first run with a sound judge leaves an answer for the `replays` judge to send again.
    fixture
        .run_with(&["--judge-url", &judge.url("sound")])
        .verified();
    plan(&fixture, "bad", "export: say", "required: true");
    for (behaviour, by_endpoint, by_command) in [
        ("lenient", "passed a control", ""),
        ("swayed", "passed a control", ""),
        ("random", "failed calibration", ""),
        ("invents", "exactly the bundle's labels", ""),
        ("misquotes", "did not quote", ""),
        ("redirects", "status 307", ""),
        ("tool", "used a tool", "used a tool"),
        ("twice", "exactly one answer", "exactly one answer"),
        ("replays", "another bundle", "another bundle"),
        ("cut", "cut off", "wrong order"),
        ("floods", "256 KiB", "256 KiB"),
        ("refuses", "status 401", "command failed"),
        ("hangs", "in time", ""),
    ] {
        let timeout = [
            "--judge-timeout-secs",
            if behaviour == "hangs" { "1" } else { "60" },
        ];
        let run = |provider: [&str; 2], why| {
            let outcome = fixture.run_with(&[provider, timeout].concat());
            outcome
                .cannot_verify("JUDGE_BLOCKED")
                .counts(1, 1, 1)
                .says(why)
                .never_says("mine");
        };
        run(["--judge-url", &judge.url(behaviour)], by_endpoint);
        if !by_command.is_empty() {
            run(["--judge-command", &judge.command(behaviour)], by_command);
        }
    }
}

#[test]
fn an_endpoint_that_refuses_the_schema_gets_a_smaller_one() {
    let fixture = with_required_judge("kind");
    let judge = Judge::start();
    fixture
        .run_with(&["--judge-url", &judge.url("narrow"), "--jobs", "1"])
        .verified();
    let seen = judge.seen();
    let schema_of =
        |number: usize| &seen[number]["request"]["response_format"]["json_schema"]["schema"];
    assert!(schema_of(0)["$defs"].is_null() && schema_of(1)["$defs"].is_object());
    let admits = |answer: Value| jsonschema::is_valid(schema_of(1), &answer);
    let id = &schema_of(1)["properties"]["id"]["enum"][0];
    assert!(!admits(json!({ "id": id, "dimensions": {} })));
}

#[test]
fn an_endpoint_gets_a_schema_no_tools_and_no_names_and_its_rate_limit_is_obeyed() {
    let fixture = with_required_judge("kind");
    let judge = Judge::start();
    let run = |behaviour, flags: &[&str]| {
        Outcome::of(
            fixture
                .oracle()
                .args(["--judge-url", &judge.url(behaviour)])
                .args(flags)
                .env("HOLDOUT_JUDGE_KEY", KEY),
        )
    };
    run("limited", &["--jobs", "1"]).verified();
    let seen = judge.seen();
    assert!(
        seen.len() == 7 && seen[1]["at"].as_f64().unwrap() - seen[0]["at"].as_f64().unwrap() >= 2.0
    );
    let Value::Object(request) = &seen[0]["request"] else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(request.keys()),
        ["messages", "model", "response_format"]
    );
    assert_eq!(request["response_format"]["json_schema"]["strict"], true);
    assert_eq!(
        (&seen[0]["key"], &seen[0]["path"]),
        (
            &json!(format!("Bearer {KEY}")),
            &json!("/limited/v1/chat/completions")
        )
    );
    assert!(
        !seen[0].to_string().contains(&fixture.head()) && seen[1]["request"] != seen[2]["request"]
    );

    run("refuses", &["--reveal", "--evidence", "record"])
        .says("[redacted] is no key of ours")
        .never_says(KEY);
    assert!(
        !std::fs::read_to_string(fixture.path("record"))
            .unwrap()
            .contains(KEY)
    );
    // Nothing is sent to this address, because it is refused first.
    let remote = Outcome::of(
        fixture
            .oracle()
            .args(["--judge-url", "http://judge.invalid"])
            .env("HOLDOUT_JUDGE_KEY", KEY),
    );
    remote.cannot_verify("LAUNCHER_INVALID").says("in clear");
    fixture
        .run_with(&["--judge-url", "localhost:1"])
        .cannot_verify("LAUNCHER_INVALID")
        .says("not an http");
    fixture
        .run()
        .cannot_verify("LAUNCHER_INVALID")
        .says("requires a judge");
    plan(&fixture, "bad", "export: say", "")
        .run()
        .verified()
        .has("/judged/0/result", "blocked")
        .says("none was given");
}

#[test]
fn the_command_gets_an_empty_folder_and_only_its_home_and_is_killed_at_the_deadline() {
    let fixture = with_required_judge("kind");
    let judge = Judge::start();
    let flags = [
        "--judge-command",
        &judge.command("hangs"),
        "--judge-timeout-secs",
        "4",
        "--jobs",
        "1",
    ];
    let outcome = Outcome::of(
        fixture
            .oracle()
            .args(flags)
            .env("HOLDOUT_JUDGE_KEY", KEY)
            .env_remove("CODEX_HOME"),
    );
    outcome.cannot_verify("JUDGE_BLOCKED");
    let [start, signal] = &judge.seen()[..] else {
        panic!("{}", outcome.stderr)
    };
    assert_eq!(
        start["env"],
        json!({ "HOME": fixture.path("home"), "PATH": "/usr/local/bin:/usr/bin:/bin" })
    );
    assert_eq!(
        (&start["files"], &signal["signal"]),
        (&json!([]), &json!("SIGTERM"))
    );
    assert!(
        !std::path::Path::new(start["cwd"].as_str().unwrap())
            .parent()
            .unwrap()
            .exists()
    );
    assert!(
        start["arguments"]
            .to_string()
            .contains("features.shell_tool=false")
    );
    let assert_gone = |start: &Value| {
        for pid in start["pids"].as_array().unwrap() {
            assert!(
                std::fs::read(format!("/proc/{pid}/cmdline"))
                    .unwrap_or_default()
                    .is_empty(),
                "{pid} lives"
            );
        }
    };
    assert_gone(start);
    plan(&fixture, "kind", "export: say", "")
        .run_with(&["--judge-command", &judge.command("strays")])
        .verified();
    assert_gone(&judge.seen()[0]);
}

#[test]
fn a_command_that_the_candidate_could_steer_is_refused() {
    let fixture = with_required_judge("kind");
    let judge = Judge::start();
    fixture.write(
        "codex-sound",
        std::fs::read(judge.command("sound")).unwrap(),
    );
    std::os::unix::fs::symlink(fixture.candidate("codex-sound"), fixture.path("link")).unwrap();
    let sound = judge.command("sound");
    let inside = fixture.candidate("").to_str().unwrap().to_owned();
    for (program, variable, value, why) in [
        ("./link", "UNUSED", "", "program is inside"),
        (&sound, "CODEX_HOME", &inside, "CODEX_HOME is inside"),
        (&sound, "TMPDIR", &inside, "TMPDIR is inside"),
        (
            &sound,
            "GITHUB_ACTIONS",
            "true",
            "refused inside GitHub Actions",
        ),
        (&judge.command("served"), "UNUSED", "", "MCP server"),
        ("codex exec", "UNUSED", "", "no such program"),
        ("true", "UNUSED", "", "as codex does"),
    ] {
        let outcome = Outcome::of(
            fixture
                .oracle()
                .args(["--judge-command", program])
                .env(variable, value),
        );
        outcome.cannot_verify("LAUNCHER_INVALID").says(why);
    }
    assert!(judge.seen().is_empty());
}

#[test]
fn explain_audits_the_stored_transcripts_and_shows_the_owner_the_judges_words() {
    let fixture = with_required_judge("bad luck");
    let judge = Judge::start();
    let flags = ["--judge-url", &judge.url("sound"), "--evidence", "record"];
    let run = fixture.run_with(&flags);
    run.red().never_says("luck");
    explain(&fixture)
        .red()
        .has("/judged", &run.report["judged"])
        .says("I read mine: bad luck");

    plan(&fixture, "kind", "export: say", "required: true")
        .run_with(&flags)
        .verified();
    explain(&fixture).verified();
    let record = std::fs::read_to_string(fixture.path("record")).unwrap();
    for (old, new, why) in [
        (r#"\"stop\""#, r#"\"length\""#, "cut off"),
        ("mine: kind", "mine: bad", "another bundle"),
    ] {
        // The last line's digest is made to fit, so that only the audit of the transcript can
        // object.
        let edited = record.replace(old, new);
        let (lines, end) = edited.split_at(edited.trim_end().rfind('\n').unwrap() + 1);
        let mut end: Value = serde_json::from_str(end).unwrap();
        end["sha256"] = crate::support::sha256(lines).into();
        std::fs::write(fixture.path("record"), format!("{lines}{end}\n")).unwrap();
        explain(&fixture)
            .cannot_verify("JUDGE_BLOCKED")
            .says(why)
            .says("The run itself said VERIFIED");
    }
}

#[test]
fn the_action_takes_a_judge_and_shows_it_apart_from_the_counts() {
    let fixture = with_required_judge("");
    let judge = Judge::start();
    let github = GitHub::plain();
    plan(
        &fixture,
        "bad | <b>",
        "export: say, public: true",
        "required: true",
    );
    let step = Job::new(&fixture, &github)
        .input("judge-url", &judge.url("sound"))
        .input("judge-key", KEY)
        .run();
    step.outcome.red().counts(1, 1, 1).never_says(KEY);
    for part in [
        "| 1 | 1 | 1 |",
        "Model-judged",
        "| `words` | fail |",
        "```text\nquote     mine: bad | <b>",
    ] {
        assert!(
            step.summary.contains(part),
            "{part} is not in {}",
            step.summary
        );
    }
    assert_eq!(judge.seen()[0]["key"], format!("Bearer {KEY}"));
}

#[test]
fn a_secret_in_an_output_fails_unseen_and_an_advisory_group_costs_a_required_one_nothing() {
    let fixture = Fixture::new(&[("m.py", &format!("{CODE}def hang(_):\n    while True: pass"))]);
    let judge = Judge::start();
    let group = |name, keys, given| {
        let judge = format!(
            "judge: {{model: m, rubric: r, dimensions: [tone], required: {}}}",
            name == "needed"
        );
        format!(
            "{{name: {name}, module: m, {keys}, {judge}, cases: [{{args: [{given}], {EXEMPLARS}}}]}}"
        )
    };
    let run = |given| {
        let counted = "{name: plain, module: m, export: say, cases: [{args: [{$holdout: secret, value: pass}], schema: true}]}";
        let advice = group("advice", "export: hang, public: true", "a");
        let needed = group("needed", "export: say", given);
        let plan = format!(
            "budget_secs: 10\ncase_timeout_secs: 60\ngroups: [{counted}, {advice}, {needed}]"
        );
        fixture.v1("python", &plan).run_with(&[
            "--judge-url",
            &judge.url("sound"),
            "--evidence",
            "record",
        ])
    };
    run("kind").verified().has("/judged/0/result", "unanswered");
    assert_eq!(judge.seen().len(), 6);
    run("my pass").red();
    explain(&fixture).red();
    assert!(judge.seen().is_empty());
}
