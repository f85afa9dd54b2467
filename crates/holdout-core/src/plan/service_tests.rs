use super::testing::{IMAGE, v1};

const SERVICE: &str = "command: [a], port: 80";
const STEP: &str = "request: {path: /}, expected: {status: 200}";

fn problem(settings: &str, service: &str, step: &str) -> Option<String> {
    let groups = format!("groups: [{{name: a, cases: [{{steps: [{{{step}}}]}}]}}]");
    let read = v1(
        "http",
        &format!("{settings}\nservice: {{{service}}}\n{groups}"),
    );
    read.err().map(|error| error.cause)
}

#[test]
fn a_service_that_cannot_work_is_refused() {
    let side = |keys: &str| format!("with: {{db: {{image: '{IMAGE}', {keys}}}}}");
    assert_eq!(
        problem(
            "",
            &format!("{SERVICE}, reset: [a], {}", side("port: 81")),
            STEP
        ),
        None
    );
    for (settings, more, words) in [
        (
            "isolation: shared",
            "reset: [a]".to_owned(),
            "isolation: process",
        ),
        ("", "stubs: {a: {port: 80}}".to_owned(), "another port"),
        (
            "",
            "with: {db: {image: postgres, port: 81}}".to_owned(),
            "sha256",
        ),
        ("", side("user: 1"), "ready command or a port"),
        ("", side("port: 81, user: 0"), "user"),
        ("", side("port: 81, writable: [/proc/sys]"), "outside /dev"),
    ] {
        let cause = problem(settings, &format!("{SERVICE}, {more}"), STEP).unwrap();
        assert!(cause.contains(words), "{cause}");
    }
}

#[test]
fn a_step_that_checks_nothing_or_cannot_be_sent_is_refused() {
    for (step, words) in [
        ("request: {path: /}", "needs a step with expected"),
        (
            "request: {path: /}, expected: {reference: true}",
            "needs a reference",
        ),
        (
            "request: {path: 'http://elsewhere.invalid/'}",
            "must start with /",
        ),
        (
            "request: {path: '/{{id}}'}, capture: {id: $.id}",
            "no earlier step captures",
        ),
        ("request: {path: /, json: 1, text: a}", "together with json"),
        ("request: {path: /, headers: {A: \"b\\nc\"}}", "line break"),
        ("request: {path: /}, capture: {id: id}", "JSONPath"),
        (
            "request: {path: /}, expected: {assert: [{json: $.a}]}",
            "needs one of",
        ),
        (
            "request: {path: /}, expected: {calls: [{stub: mail}]}",
            "no stub of this name",
        ),
        (
            "request: {path: /}, compare: {ignore: [/id]}",
            "must start with /json",
        ),
    ] {
        let cause = problem("", SERVICE, step).unwrap();
        assert!(cause.contains(words), "{cause}");
    }
}
