//! Tests the way from a checkout to a red for a program or a service: `init`, `plan record`, and
//! `plan import` of a HAR file.

use serde_json::json;

use crate::support::fixture::{Fixture, services_image};
use crate::support::{holdout, image, sha256, succeed};

const PLAN: &str = "trusted/plan.yaml";
const NOTES: &str = include_str!("../support/services/notes.py");

/// Runs holdout in the checkout, pins the plan that it leaves, and gives that plan's text.
#[track_caller]
fn author(fixture: &Fixture, words: &[&str]) -> String {
    let mut command = holdout();
    fixture.at_home(&mut command);
    succeed(command.args(words).current_dir(fixture.candidate("")));
    let plan = std::fs::read_to_string(fixture.path(PLAN)).unwrap();
    fixture.pin_as(PLAN, &sha256(&plan));
    plan
}

#[track_caller]
fn init(fixture: &Fixture, flags: &[&str]) -> String {
    author(
        fixture,
        &[&["init", "--yes", "--plan-dir=../trusted"], flags].concat(),
    )
}

#[track_caller]
fn record(fixture: &Fixture, flags: &[&str]) -> String {
    let words = ["plan", "record", "--out=../trusted/plan.yaml"];
    author(fixture, &[&words, flags].concat())
}

fn is_green_until(fixture: &Fixture, file: &str, old: &str, new: &str) {
    fixture.run_with(&["--base=HEAD"]).verified();
    fixture.replace(file, old, new);
    fixture.run_with(&["--base=HEAD", "--shrink-secs=0"]).red();
}

#[test]
fn a_c_program_goes_from_its_checkout_to_a_red_in_three_commands() {
    let source = r#"#include <ctype.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int count, char **words) {
            FILE *in = count > 1 ? fopen(words[1], "r") : stdin;
            FILE *out = count > 2 ? fopen(words[2], "w") : stdout;
            if (!in || !out) return 2;
            for (int c; (c = getc(in)) != EOF;) putc(getenv("QUIET") ? tolower(c) : toupper(c), out);
        }"#;
    let script = "set -e; folder=$(mktemp -d); echo file >$folder/in\n\
        test $(echo piped | ./shout) = PIPED\n\
        ./shout $folder/in $folder/out; test $(cat $folder/out) = FILE\n\
        test $(echo Loud | QUIET=1 ./shout) = loud\n\
        if ./shout missing; then exit 1; fi";
    let fixture = Fixture::new(&[
        ("shout.c", source),
        ("Makefile", "shout: shout.c\ncheck: shout\n\tsh check.sh\n"),
        ("check.sh", script),
        (".gitignore", "shout\n"),
    ]);
    init(&fixture, &[]);
    let plan = record(&fixture, &["--generate=5"]);
    for part in ["piped", "FILE", "QUIET", "exit: 2"] {
        assert!(plan.contains(part), "{part} is not in:\n{plan}");
    }
    is_green_until(&fixture, "shout.c", "tolower(c)", "c");
}

#[test]
fn init_knows_how_cargo_and_go_build_a_program() {
    let cargo = [
        ("Cargo.toml", "[package]\nname = \"tool\""),
        ("src/main.rs", "fn main() {}"),
    ];
    let go = [
        ("go.mod", "module example.com/tool\n"),
        ("cmd/tool/main.go", "package main\n"),
    ];
    for (files, command) in [
        (cargo, "cargo, build"),
        (go, "\"bin/tool\", \"./cmd/tool\""),
    ] {
        let plan = init(&Fixture::new(&files), &["--image", &image("sh")]);
        assert!(
            plan.contains("runtime: command") && plan.contains(command),
            "{plan}"
        );
    }
}

#[test]
fn the_requests_of_flasks_test_client_become_scenarios() {
    let application = "import uuid, flask\napp = flask.Flask(__name__)\nitems = {}\n\
        @app.post('/items')\ndef add():\n    key = str(uuid.uuid4())\n    items[key] = flask.request.json\n    return {'id': key}, 201\n\
        @app.get('/items/<key>')\ndef show(key):\n    return items[key]\n\
        @app.get('/')\ndef count():\n    return str(len(items))\n\
        @app.delete('/items/<key>')\ndef remove(key):\n    del items[key]\n    return ''\n";
    let tests = "import unittest, app\nclass Items(unittest.TestCase):\n    def test_item(self):\n        \
        client = app.app.test_client()\n        key = client.post('/items', json={'name': 'pen'}).json['id']\n        \
        self.assertEqual(client.get('/items/' + key).json, {'name': 'pen'})\n        \
        client.get('/')\n        client.delete('/items/' + key)\n        self.assertFalse(app.items)\n";
    let fixture = Fixture::new(&[("app.py", application), ("test_app.py", tests)]);
    let plan = init(&fixture, &["--runtime=http", "--image", services_image()]);
    assert!(plan.contains("\"app:app\""), "{plan}");
    let plan = record(&fixture, &["--generate=2"]);
    assert!(plan.contains("/items/{{id_1}}"), "{plan}");
    // The test looks into the store itself, so only a read that holdout adds shows this.
    is_green_until(&fixture, "app.py", "del items[key]", "pass");
}

#[test]
fn the_requests_of_a_node_test_become_scenarios() {
    let server = "const notes = [];\n\
        module.exports = require('node:http').createServer((request, response) => {\n\
          if (request.method === 'POST') notes.push(request.url);\n\
          response.end(JSON.stringify(notes));\n\
        });\n\
        if (require.main === module) module.exports.listen(process.env.PORT);";
    let test = "const server = require('./server.js').listen(0, '127.0.0.1', async () => {\n\
          const address = `http://127.0.0.1:${server.address().port}`;\n\
          await (await fetch(`${address}/first`, { method: 'POST' })).text();\n\
          process.exit((await (await fetch(address)).json()).length - 1);\n\
        });";
    let fixture = Fixture::new(&[("server.js", server), ("check.js", test)]);
    init(&fixture, &["--service=node server.js", "--port=3000"]);
    let plan = record(&fixture, &["--generate=0", "--", "node", "check.js"]);
    assert!(plan.contains("/first"), "{plan}");
    is_green_until(&fixture, "server.js", "notes.push(request.url)", ";");
}

#[test]
fn a_har_file_replays_with_the_services_own_ids_and_tokens() {
    let entry = |method: &str, path: &str, body: &str, status: u16, response: &str| {
        let token = json!({"name": "Authorization", "value": "Bearer recorded-token-0123"});
        json!({
            "request": {
                "method": method,
                "url": format!("https://notes.example{path}"),
                "headers": if path == "/login" { json!([]) } else { json!([token]) },
                "postData": {"mimeType": "application/json", "text": body},
            },
            "response": {"status": status, "content": {"text": response}},
        })
    };
    let har = json!({"log": {"entries": [
        entry("POST", "/login", r#"{"password": "recorded-password"}"#, 200, r#"{"token": "recorded-token-0123"}"#),
        entry("POST", "/notes", r#"{"text": "a"}"#, 201, r#"{"id": "recorded-id"}"#),
        entry("GET", "/notes/recorded-id", "", 200, "{}"),
    ]}});
    let fixture = Fixture::new(&[("notes.py", NOTES)]);
    init(&fixture, &["--service=python3 notes.py", "--port=8000"]);
    std::fs::write(fixture.path("visit.har"), har.to_string()).unwrap();
    let plan = author(
        &fixture,
        &[
            "plan",
            "import",
            "../visit.har",
            "--out=../trusted/plan.yaml",
        ],
    );
    assert!(!plan.contains("recorded-"), "{plan}");
    is_green_until(&fixture, "notes.py", "notes[note[\"id\"]] = note", "pass");
}
