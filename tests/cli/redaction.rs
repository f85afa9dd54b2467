//! Tests that a secret is compared as it is, yet reaches no record or report.

use serde_json::Value;

use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, TOKEN};
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::table::tagged;

const SECRET: &str = "QZX sesame/\"JWK\"é+VYP";
const NODE: &str = r#"
const spellings = (text) => [text, JSON.stringify(text), encodeURIComponent(text), Buffer.from(`u:${text}`).toString("base64")];
exports.send = (tool, token) => tool({ auth: `Bearer ${token}` }) && [token];
exports.spills = (tool, token) => { console.log(...spellings(token)); tool(spellings(token)); return spellings(token); };
exports.straddles = (token, size) => { const text = ".".repeat(size) + token + ".".repeat(99); console.log(text); throw new Error(text); };
"#;
const PYTHON: &str = r#"
import base64, json, urllib.parse
def spellings(text): return [text, json.dumps(text), urllib.parse.quote_plus(text), base64.b64encode(f"u:{text}".encode()).decode()]
def send(tool, token): return tool({"auth": f"Bearer {token}"}) and [token]
def spills(tool, token): print(*spellings(token)); tool(spellings(token)); return spellings(token)
def straddles(token, size): text = "." * size + token + "." * 99; print(text); raise ValueError(text)
"#;

/// Checks that `text` holds no piece of [`SECRET`]: neither its start, middle or end, nor a piece
/// of the base64 of `u:` and the secret.
#[track_caller]
fn assert_no_part_is_in(text: &str) {
    for part in [
        "QZX",
        "JWK",
        "VYP",
        "sesame",
        "IHNlc2FtZS8",
        "WCBzZXNhbWUv",
        "c2VzYW1l",
    ] {
        assert!(
            !text.contains(part),
            "{part} is in {}",
            text.replace("....", "")
        );
    }
}

#[test]
fn a_secret_is_compared_whole_and_kept_nowhere() {
    let secret = format!("<secret '{SECRET}'>");
    let send = |wanted: &str| {
        let tools = "tools: {f: {replies: [{returns: 1}]}}";
        let calls = format!("calls: [{{tool: f, args: [{{auth: 'Bearer {wanted}'}}]}}]");
        format!(
            "{{export: send, args: [<tool f>, {secret}], {tools}, expected: [{secret}], {calls}}}"
        )
    };
    let straddles = |size| format!("{{export: straddles, args: [{secret}, {size}], expected: 0}}");
    let cases = [
        send(SECRET),
        send("[redacted]"),
        format!(
            "{{export: spills, args: [<tool f>, {secret}], tools: {{f: {{replies: [{{returns: {secret}}}]}}}}, expected: []}}"
        ),
        straddles(65536 - 12),
        straddles(65536 - 20),
        "{export: send, args: [<tool f>, open], tools: {f: {replies: [{returns: 1}]}}, expected: [open]}".to_owned(),
    ];
    for (runtime, module) in [("node", "m.cjs"), ("python", "m")] {
        let fixture = Fixture::new(&[("m.cjs", NODE), ("m.py", PYTHON)]);
        let group = format!(
            "{{name: a, module: {module}, public: true, cases: [{}]}}",
            tagged(&cases.join(", "))
        );
        let env = format!("env: {{TOKEN: {}}}", tagged(&secret));
        let run = fixture
            .v1(runtime, &format!("{env}\ngroups: [{group}]"))
            .run_with(&["--evidence=record", "--junit=junit"]);
        run.red().counts(6, 6, 2).says("Bearer [redacted]");
        let again = Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"));
        again
            .red()
            .counts(6, 6, 2)
            .says("Not decided again")
            .says("[0:0] a, cases[0]: the answer");
        again
            .says("[0:1] a, cases[1]: the arguments of its calls")
            .never_says("[0:5]");

        let [record, junit] =
            ["record", "junit"].map(|name| std::fs::read_to_string(fixture.path(name)).unwrap());
        assert_no_part_is_in(&format!(
            "{record}{junit}{}{}{}{}",
            run.report, run.stderr, again.report, again.stderr
        ));
        let fields = |id: &str| {
            let mut lines = record
                .lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap());
            let line = lines.find(|line| line["case"] == id).unwrap();
            [
                &line["fields"]["answer"],
                &line["fields"]["output"],
                &line["calls"]["list"][0]["arguments"],
            ]
            .map(Value::clone)
        };
        assert_eq!(
            [fields("0:2"), fields("0:5")],
            [["redacted"; 3], ["available", "omitted", "available"]]
        );
    }
}

#[test]
fn the_launchers_token_is_redacted_where_a_checkout_holds_it() {
    let fixture = Fixture::new(&[
        (
            "m.py",
            &format!("def f(): print('{TOKEN}'); return '{TOKEN}'"),
        ),
        ("broken.py", &format!("raise KeyError('{TOKEN}')")),
    ]);
    let groups = "{name: a, module: m, export: f, cases: [{expected: 1, public: true}]}, {name: b, module: broken, export: f, cases: [{expected: 1}]}";
    fixture.v1("python", &format!("groups: [{groups}]"));
    fixture.run().red().says(TOKEN);
    Outcome::of(fixture.oracle().env("GITHUB_TOKEN", TOKEN))
        .red()
        .says("[redacted]")
        .never_says(TOKEN);
    let github = GitHub::plain();
    let step = Job::new(&fixture, &github).run();
    step.outcome.red().never_says(TOKEN);
    assert!(step.summary.contains("[redacted]") && !step.summary.contains(TOKEN));
}
