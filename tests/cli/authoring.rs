//! Tests the commands that maintain a plan (`import`, `check`, `pin` and `update`), and what the
//! author of a pull request is told.

use serde_json::{Value, json};

use crate::support::fixture::{Fixture, SUM, sum_case};
use crate::support::github::GitHub;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, project, sha256, shell, succeed};

/// Runs `holdout plan` with `words`, and gives its exit code and all that it printed.
fn run_plan_command(fixture: &Fixture, words: &str) -> (Option<i32>, String) {
    let output = holdout()
        .arg("plan")
        .args(words.split(' '))
        .current_dir(fixture.path(""))
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
    )
}

fn read(fixture: &Fixture, path: &str) -> String {
    std::fs::read_to_string(fixture.path(path)).unwrap()
}

#[test]
fn every_form_of_a_table_gives_one_plan_or_names_what_is_wrong() {
    let fixture = Fixture::new(&[]);
    let import = |name: &str, bytes: Vec<u8>| {
        std::fs::write(fixture.path(name), bytes).unwrap();
        let _ = std::fs::remove_file(fixture.path("out.json"));
        let mapping =
            "--module=m --export=f --args=a,b=0 --expected=/out/0 --throws=error --skip-if=off";
        let (exit, said) = run_plan_command(
            &fixture,
            &format!(
                "import {name} --out=out.json --image=a@sha256:{} {mapping}",
                sha256("")
            ),
        );
        assert_eq!(exit == Some(0), fixture.path("out.json").exists());
        if exit == Some(0) {
            let mut plan: Value = serde_json::from_str(&read(&fixture, "out.json")).unwrap();
            Ok(plan["groups"][0]["cases"].take())
        } else {
            Err(said)
        }
    };
    let rows = [
        r#"{"a": "é", "out": [1]}"#,
        r#"{"a": 1, "b": 2, "error": "no"}"#,
        r#"{"off": true, "a": 1, "a": 2}"#,
    ];
    let list = format!("[{}]", rows.join(",\n"));
    let cases = json!([{ "args": ["é", 0], "expected": 1 }, { "args": [1, 2], "throws": {} }]);
    for (name, bytes) in [
        ("t.json", list.clone().into_bytes()),
        (
            "t.json",
            format!("\u{feff}{{\"about\": [], \"tests\":\r\n\t{list}}}").into(),
        ),
        (
            "t.json",
            format!("\u{feff}{list}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        ("t.jsonl", rows.join("\r\n\r\n").into()),
        (
            "t.yaml",
            "# rows\n- {a: é, out: [1]}\n- {a: 1, b: 2, error: 'no'}\n- {'off': true}".into(),
        ),
    ] {
        assert_eq!(import(name, bytes), Ok(cases.clone()));
    }
    for (part, broken, cause) in [
        ("2}]", "2},]", "no comma"),
        ("[{", "// rows\n[{", "no comments"),
        ("\"b\"", "\"B\"", "row 2 has the field \"B\""),
        ("\"out\"", "\"result\"", "row 1 has no field"),
        ("true", "false", "row 3 repeats a key"),
        ("true", "\"no\"", "neither true nor false"),
        ("\"no\"", "0", "has 0 in the field of --throws"),
        ("\"b\"", "\"c\"", "no row has the field \"b\""),
    ] {
        let said = import("t.json", list.replace(part, broken).into()).unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn import_loses_no_field_keeps_to_the_plans_runtime_and_warns_of_hidden_cases_in_a_repository() {
    let fixture = Fixture::new(&[
        ("t.json", r#"[{"args": [], "expected": 1}]"#),
        ("k.json", r#"[{"args": [], "kwargs": {}, "expected": 1}]"#),
    ]);
    let import = |words: &str| {
        let script = format!(
            "holdout plan import {words} --module=m --export=f --image=a@sha256:{} 2>&1",
            sha256("")
        );
        String::from_utf8(
            shell(&script, &fixture.path("candidate"))
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    for (words, said) in [
        ("k.json --out=../p.yaml", "has the field kwargs"),
        ("t.json --out=p.yaml", "in clear, in this repository"),
        (
            "t.json --out=p.yaml --group=b --runtime=node",
            "another runtime",
        ),
        ("t.json --out=p.yaml --group=b", "Wrote"),
    ] {
        assert!(import(words).contains(said), "{words}");
    }
    let outside = import("t.json --out=../p.yaml");
    assert!(
        outside.contains("Wrote") && !outside.contains("in clear"),
        "{outside}"
    );
}

#[test]
fn a_json_rpc_plan_imports_into_one_with_the_same_verdicts() {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    fixture.json_rpc(&[
        sum_case(9_007_199_254_740_993, 0, 9_007_199_254_740_993),
        sum_case(1, 1, 3),
    ]);
    let (_, said) = run_plan_command(&fixture, "import trusted/plan.json --out=trusted/new.yaml");
    fixture
        .pin_as("trusted/new.yaml", said.lines().last().unwrap())
        .run()
        .red()
        .counts(2, 2, 1);
}

#[test]
fn check_lists_every_problem_with_its_place_and_pin_takes_only_a_valid_plan() {
    let fixture = Fixture::new(&[]);
    let valid = format!(
        "protocol: holdout-v1\nimage: a@sha256:{}\nruntime: node\nshow: counts\ngroups:\n- name: a\n  module: a.js\n  export: f\n  cases:\n  - {{expected: 1}}\n  - {{args: [], expected: 2}}\n",
        sha256("")
    );
    let broken = valid
        .replace("a@sha256", "a")
        .replace("counts", "count")
        .replace("{expected: 1}", "{expcted: 1}")
        .replace("[]", "7");
    std::fs::write(
        fixture.path("w.yml"),
        "jobs: {a: {with: {sha256: old}}} # kept\n",
    )
    .unwrap();
    let (exit, said) = run_plan_command(fixture.plan("p.yaml", broken), "check trusted/p.yaml");
    assert_eq!(exit, Some(1));
    for place in [
        "line 2, in image",
        "line 4, in show",
        "line 10, in groups[0].cases[0]",
        "line 11, in groups[0].cases[1].args",
    ] {
        assert!(said.contains(place), "{place} is not in {said}");
    }
    assert_eq!(
        run_plan_command(&fixture, "pin trusted/p.yaml --workflow=w.yml").0,
        Some(2)
    );
    assert_eq!(
        run_plan_command(fixture.plan("p.yaml", &valid), "check trusted/p.yaml").0,
        Some(0)
    );
    assert!(
        run_plan_command(&fixture, "pin trusted/p.yaml --workflow=w.yml")
            .1
            .ends_with(&(sha256(&valid) + "\n"))
    );
    assert!(
        read(&fixture, "w.yml").contains(&sha256(&valid))
            && read(&fixture, "w.yml").ends_with("# kept\n")
    );
}

#[test]
fn update_rewrites_only_what_is_accepted_and_keeps_the_comments() {
    let fixture = Fixture::new(&[("m.py", "def f(n):\n    assert n\n    return n + 1")]);
    let cases = "
  - args: [1] # one
    expected: 1 # the old way
  - {args: [0], expected: 0}
  - {args: [2], expected: 3}
  - {args: [3], expected: 3}";
    let before = read(
        fixture.v1(
            "python",
            &format!(
                "isolation: shared\ngroups:\n- name: a\n  module: m\n  export: f\n  cases:{cases}"
            ),
        ),
        "trusted/plan.yaml",
    );
    let update = |flags: &str| {
        run_plan_command(
            &fixture,
            &format!("update trusted/plan.yaml --cwd=candidate --jobs=1{flags}"),
        )
    };
    let (exit, said) = update("");
    assert!(
        exit == Some(1) && said.contains("- expected: 1\n+ expected: 2"),
        "{said}"
    );
    assert_eq!(read(&fixture, "trusted/plan.yaml"), before);
    assert!(
        update(" --either --accept=0:0")
            .1
            .contains("one_of cannot hold a throw")
    );
    let after = before.replace("expected: 1 #", "one_of: [1, 2] #");
    assert_eq!(read(&fixture, "trusted/plan.yaml"), after);
    assert_eq!(update(" --yes").0, Some(0));
    assert_eq!(
        read(&fixture, "trusted/plan.yaml"),
        after
            .replace("expected: 0", "throws: {type: AssertionError}")
            .replace("[3], expected: 3", "[3], expected: 4")
    );
}

#[test]
fn a_red_summary_has_a_command_that_reproduces_each_public_failure() {
    let fixture = Fixture::new(&[("m.py", "def f(text): return text")]);
    let github = GitHub::plain();
    let cases = r#"{args: ["it's `$(a)` "], expected: "IT'S `$(A)`", compare: {trim: true}, public: true}, {args: [SECRET], expected: 1}"#;
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, cases: [{cases}]}}]"),
    );
    let summary = Job::new(&fixture, &github).run().summary;
    assert!(summary.contains("stop and ask the maintainer") && !summary.contains("SECRET"));
    let command = summary
        .lines()
        .find(|line| line.starts_with("printf "))
        .unwrap();
    Outcome::of(&mut shell(command, &fixture.candidate("")))
        .red()
        .counts(1, 1, 0);
    fixture.write("m.py", "def f(text): return text.upper()");
    Outcome::of(&mut shell(command, &fixture.candidate(""))).verified();
}

#[test]
fn a_green_says_so_where_the_change_touches_nothing_that_the_plan_loads() {
    let fixture = Fixture::new(&[
        ("m.py", "def f():\n    import lazy\n    return 1"),
        ("lazy.py", ""),
        ("other.py", ""),
    ]);
    fixture.v1(
        "python",
        "groups: [{name: a, module: m, export: f, cases: [{expected: 1}]}]",
    );
    fixture.write("other.py", "# changed");
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .says("the green says little");
    fixture.write("lazy.py", "# changed");
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .never_says("says little");
}

#[test]
fn the_tutorial_runs_as_it_is_written() {
    let page = std::fs::read_to_string(project("docs/tutorial.md")).unwrap();
    let script: String = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|block| block.split("```").next())
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let mut shell = shell(&format!("exec 2>&1\n{script}"), folder.path());
    let names = ["AUTHOR", "COMMITTER"].map(|role| {
        [
            (format!("GIT_{role}_NAME"), "Test"),
            (format!("GIT_{role}_EMAIL"), "test@example.com"),
        ]
    });
    let printed = succeed(shell.envs(names.concat()));
    for shown in page
        .split("```text\n")
        .skip(1)
        .filter_map(|block| block.split("```").next())
        .flat_map(str::lines)
    {
        assert!(
            printed.contains(shown.trim_end_matches('…')),
            "{shown} is not in {printed}"
        );
    }
}

#[test]
fn completions_name_the_commands() {
    assert!(
        ["bash", "zsh", "fish"]
            .iter()
            .all(|shell| succeed(holdout().args(["completions", shell])).contains("calibrate"))
    );
}
