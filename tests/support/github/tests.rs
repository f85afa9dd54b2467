//! Tests of the stand-in itself. If it accepted anything, no test that relies on it would notice.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::check_run_rules::Operation::{self, Create, Update};
use super::{GitHub, PREFIX, REPOSITORY, TOKEN};

#[test]
fn check_runs_that_are_just_within_githubs_rules_are_accepted() {
    let github = GitHub::plain();
    for (operation, body, status) in [
        (Create, json!({ "name": "a", "head_sha": "b" }), 201),
        (Create, body_at_every_limit(), 201),
        (Update, json!({ "output": { "summary": "" } }), 200),
        (Update, body_at_every_limit(), 200),
    ] {
        assert_eq!(send(&github, operation, &body), status);
    }
    assert_eq!(github.state().violations, Vec::<String>::new());
}

#[test]
fn a_check_run_that_breaks_one_of_githubs_rules_is_refused_and_remembered() {
    let github = GitHub::plain();
    send(&github, Create, &body_at_every_limit());
    let assert_refused = |operation, body: &Value, violation: &str| {
        assert_eq!(send(&github, operation, body), 422, "{violation}");
        let remembered = github.state().violations.pop().unwrap();
        assert!(remembered.ends_with(violation), "{remembered}");
    };

    // This has fewer characters than the limit, but more bytes.
    let long_text = json!("é".repeat(32_768));
    let long_title = json!("t".repeat(256));
    let many = json!(vec![annotation(); 51]);
    for (pointer, value, violation) in [
        ("/name", json!(7), "name is not text"),
        ("/details_url", Value::Null, "details_url is null"),
        ("/status", json!("done"), "status has an unknown value"),
        ("/status", json!("queued"), "conclusion disagree"),
        ("/conclusion", json!("ok"), "has an unknown value"),
        ("/completed_at", json!("today"), "is not a time"),
        ("/output", json!("text"), "output is not an object"),
        ("/output/summary", long_text.clone(), "summary is too long"),
        ("/output/text", long_text, "text is too long"),
        ("/output/annotations", many, "has too many items"),
        ("/output/annotations", json!({}), "is not a list"),
        ("/output/annotations/49/title", long_title, "is too long"),
        ("/output/annotations/0/end_line", json!("1"), "an integer"),
        ("/actions/0/label", json!("é".repeat(21)), "is too long"),
    ] {
        let mut body = body_at_every_limit();
        *body.pointer_mut(pointer).unwrap() = value;
        assert_refused(Create, &body, violation);
        assert_refused(Update, &body, violation);
    }

    for (operation, parent, name) in [
        (Create, "", "name"),
        (Create, "", "head_sha"),
        (Create, "/output", "title"),
        (Update, "/output", "summary"),
        (Update, "/output/annotations/0", "path"),
        (Update, "/output/annotations/0", "annotation_level"),
    ] {
        let mut body = body_at_every_limit();
        let object = body.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        object.remove(name);
        assert_refused(operation, &body, &format!("{name} is missing"));
    }

    let no_conclusion = json!({ "status": "completed" });
    assert_refused(Update, &no_conclusion, "status and conclusion disagree");
    assert_eq!(github.state().check_runs.len(), 1);
}

fn body_at_every_limit() -> Value {
    let action = json!({
        "identifier": "i".repeat(20),
        "label": "é".repeat(20),
        "description": "d".repeat(40),
    });
    json!({
        "name": "holdout",
        "head_sha": "a".repeat(40),
        "details_url": "https://github.invalid/run",
        "status": "completed",
        "conclusion": "failure",
        "completed_at": "2026-01-02T03:04:05Z",
        "actions": vec![action; 3],
        "output": {
            "title": "title",
            "summary": "s".repeat(65_535),
            "text": "t".repeat(65_535),
            "annotations": vec![annotation(); 50],
        },
    })
}

fn annotation() -> Value {
    json!({
        "path": "m.py",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
        "title": "t".repeat(255),
        "message": "message",
    })
}

/// Creates a check run or updates the first one, and gives the status of the response.
fn send(github: &GitHub, operation: Operation, body: &Value) -> u16 {
    let (method, path) = match operation {
        Create => ("POST", "check-runs"),
        Update => ("PATCH", "check-runs/1"),
    };
    let body = body.to_string();
    let request = format!(
        "{method} {PREFIX}/repos/{REPOSITORY}/{path} HTTP/1.1\r\n\
         authorization: Bearer {TOKEN}\r\n\
         user-agent: test\r\n\
         x-github-api-version: 2022-11-28\r\n\
         content-length: {}\r\n\
         \r\n\
         {body}",
        body.len()
    );
    let mut stream = TcpStream::connect(("127.0.0.1", github.port)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split(' ').nth(1).unwrap().parse().unwrap()
}
