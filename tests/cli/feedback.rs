//! Tests what a failing public case shows, and that the candidate's text is never read as markup or
//! as a command.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::runner::{Job, Step};
use crate::support::succeed;

/// Reads the JUnit file with Python's XML parser. Gives the names of the tests that did not pass
/// (`bad`), the number of tests (`tests`) and all the text (`text`).
pub(crate) fn parse_junit(fixture: &Fixture) -> Value {
    let script = "import json, sys, xml.etree.ElementTree as xml; root = xml.parse(sys.argv[1]).getroot(); \
        print(json.dumps({'bad': [case.get('name') + ':' + case[0].tag for case in root.iter('testcase') if len(case)], \
                          'tests': root.get('tests'), 'text': ''.join(root.itertext())}))";
    serde_json::from_str(&succeed(
        Command::new("python3")
            .args(["-c", script])
            .arg(fixture.path("junit.xml")),
    ))
    .unwrap()
}

/// Gives `markdown` without its fences and code spans, by CommonMark's rules.
fn prose(markdown: &str) -> String {
    let runs = regex::Regex::new("`+").unwrap();
    let mut text = String::new();
    let mut rest = markdown;
    while let Some(start) = rest.find('`') {
        text += &rest[..start];
        let ticks = rest[start..]
            .chars()
            .take_while(|&character| character == '`')
            .count();
        let inside = &rest[start + ticks..];
        let closing = runs
            .find_iter(inside)
            .find(|run| run.len() >= ticks)
            .unwrap();
        assert_eq!(closing.len(), ticks);
        rest = &inside[closing.end()..];
    }
    text + rest
}

#[test]
fn a_public_failure_is_shown_whole_everywhere() {
    let module = "def lines(n):\n    print('thinking')\n    return 'a\\nb\\n'\n\ndef boom():\n    raise KeyError('lost')\n";
    let fixture = Fixture::new(&[("src/m.py", module)]);
    let github = GitHub::plain();
    fixture.v1("python", r#"groups:
- {name: open, module: m, public: true, cases: [{export: lines, args: [7], expected: "a\nc\n"}, {name: named, export: boom, expected: 1}]}
- {name: closed, module: m, export: lines, cases: [{args: [1], expected: "a\nb\n"}]}
- {name: later, module: m, pending: true, public: true, export: missing, cases: [{expected: 1}]}"#);
    let Step {
        outcome, summary, ..
    } = Job::new(&fixture, &github)
        .input("junit", "junit.xml")
        .run();
    outcome.red().counts(3, 3, 1).has(
        "/pending",
        json!({ "planned": 1, "completed": 0, "passed": 0 }),
    );
    outcome.has("/groups/0", json!({ "name": "open", "planned": 2, "completed": 2, "passed": 0, "causes": { "wrong_result": 1, "unexpected_throw": 1 } }));
    outcome
        .has("/groups/1/name", "later")
        .has("/failures/0/output", "thinking")
        .never_says("closed");

    let run = github.concluded("failure");
    let junit = parse_junit(&fixture);
    for text in [
        &outcome.stderr,
        &summary,
        run["output"]["summary"].as_str().unwrap(),
        junit["text"].as_str().unwrap(),
    ] {
        for part in [
            "m: lines(7)",
            r#"expected  "a\nc\n""#,
            r#"actual    "a\nb\n""#,
            "-c\n",
            "+b\n",
            "thinking",
            "m.py\", line 6, in boom",
        ] {
            assert!(text.contains(part), "{part:?} is not in {text}");
        }
    }
    assert!(
        summary.contains("| `open` | 2 | 2 | 0 | 1 wrong result, 1 unexpected throw |"),
        "{summary}"
    );
    assert_eq!(
        junit["bad"],
        json!([
            "verdict:failure",
            "cases[0]:failure",
            "cases[1] named:failure",
            "cases[0]:skipped"
        ])
    );
    let [annotation] = &run["annotations"].as_array().unwrap()[..] else {
        panic!("{run}")
    };
    assert_eq!(
        (&annotation["path"], &annotation["start_line"]),
        (&json!("src/m.py"), &json!(6))
    );
}

#[test]
fn a_pending_group_does_not_hold_a_green_back() {
    let fixture = Fixture::new(&[("m.py", "def f(): return 1")]);
    let groups = "groups:\n- {name: now, module: m, export: f, cases: [{expected: 1}]}\n- {name: later, pending: true, module: new, export: f, cases: [{expected: 1}]}";
    fixture
        .v1("python", groups)
        .run_with(&["--junit", "junit.xml"])
        .verified()
        .counts(1, 1, 1)
        .has("/pending/passed", 0);
    assert_eq!(parse_junit(&fixture)["bad"], json!([]));
    fixture
        .run_with(&["--junit", "junit.xml", "--engine", "unix:///none"])
        .cannot_verify("BACKEND_UNAVAILABLE")
        .has("/problem/blame", "machine");
    assert_eq!(
        parse_junit(&fixture)["bad"],
        json!(["verdict:error", "hidden cases:error"])
    );
}

#[test]
fn the_candidates_text_stays_text_and_within_every_limit() {
    let hostile = "\n::error::EVIL\r::add-mask::EVIL ##[error]EVIL %0A::a::\n```\n````\n# EVIL <img src=EVIL> ]]> [EVIL](x) @EVIL `EVIL | \u{1b}[2J\u{ffff}";
    let module = format!(
        "const text = {};
         exports.f = (n) => {{ console.log(text + '😀'.repeat(2e4)); if (n % 2) return {{ [text]: text }};
                               throw Object.assign(new Error(text), {{ name: text }}); }};",
        json!(hostile),
    );
    let fixture = Fixture::new(&[
        ("m.cjs", &module),
        ("broken.cjs", &format!("throw {}", json!(hostile))),
    ]);
    fixture.commit(&[(
        &hostile.replace('/', ""),
        "version https://git-lfs.github.com/spec/v1\n",
    )]);
    let cases: Vec<_> = (0..60)
        .map(|n| format!("{{args: [{n}], expected: {{}}}}"))
        .collect();
    let groups = format!(
        "isolation: shared\ngroups:\n- {{name: 'EVIL | `a', module: m.cjs, export: f, public: true, cases: [{}]}}\n\
         - {{name: b, module: broken.cjs, export: f, cases: [{{expected: 1}}]}}",
        cases.join(","),
    );
    let github = GitHub::plain();
    let job = Job::new(fixture.v1("node", &groups), &github).input("junit", "junit.xml");
    let step = job.run();
    step.outcome
        .red()
        .says("::error::EVIL")
        .never_says("\u{1b}")
        .says("Not shown: 10 more public failures");
    assert!(
        parse_junit(&fixture)["text"]
            .as_str()
            .unwrap()
            .contains("<img src=EVIL> ]]>")
    );
    let run = github.concluded("failure");
    assert_eq!(
        (
            &run["annotations"][0]["path"],
            &run["annotations"][0]["start_line"]
        ),
        (&json!("m.cjs"), &json!(3))
    );

    fixture.write(hostile.replace('/', ""), "changed");
    let refused = job.run();
    refused
        .outcome
        .cannot_verify("CHECKOUT_REFUSED")
        .says("%250A");
    for markdown in [
        &step.summary,
        run["output"]["summary"].as_str().unwrap(),
        &refused.summary,
    ] {
        let prose = prose(markdown);
        assert!(
            markdown.contains("EVIL")
                && !prose.contains("EVIL")
                && prose.contains("A pass covers these cases only"),
            "{prose}"
        );
    }
}
