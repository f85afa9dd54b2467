//! Tests services and side containers that misbehave. Each fault costs its own case, and no other.

use crate::support::fixture::Fixture;
use crate::support::image;
use crate::support::outcome::Outcome;

const FAULTY: &str = include_str!("../support/services/faulty.py");
const SERVICE: &str = "command: [python3, faulty.py], port: 8000";

/// Writes a scenario of one request, which expects `text`.
fn asking(path: &str, text: &str) -> String {
    format!(
        "{{steps: [{{request: {{path: '{path}', follow: true}}, expected: {{text: {text}}}}}]}}"
    )
}

fn run(settings: &str, cases: &[String]) -> Outcome {
    let group = format!(
        "{{name: a, public: true, case_timeout_secs: 5, cases: [{}]}}",
        cases.join(", ")
    );
    Fixture::new(&[("faulty.py", FAULTY)])
        .v1("http", &format!("{settings}\ngroups: [{group}]"))
        .run_with(&["--jobs=1"])
}

/// Writes the key `service`, with a side container that runs a Python program.
fn with_side(program: &str) -> String {
    let image = image("python");
    let side = format!("{{image: '{image}', command: [python3, -c, {program:?}], port: 9000}}");
    format!("service: {{{SERVICE}, with: {{db: {side}}}}}")
}

#[test]
fn each_bad_response_costs_its_case_and_is_named() {
    let paths =
        "/dies /hangs /endless /broken /not-gzip /short /elsewhere /circle /home /".split(' ');
    let cases: Vec<_> = paths.map(|path| asking(path, "fine")).collect();
    run(&format!("service: {{{SERVICE}}}"), &cases)
        .cannot_verify("EXECUTION_FAILED")
        .counts(10, 2, 2)
        .says("The service exited with code 3")
        .says("giving up")
        .says("timed out")
        .says("an address that is not its own")
        .says("not HTTP/1.1")
        .says("sent more than the limit")
        .says("without a whole response")
        .says("redirected more than 10 times")
        .never_says("side container failed")
        .never_says("The side container");
}

#[test]
fn a_service_that_never_listens_or_ends_at_once_is_not_green() {
    for (program, words) in [
        ("import time; time.sleep(60)", "did not listen on port 8000"),
        ("print(6 * 7)", "exited with code 0 before it was ready"),
    ] {
        let service = format!(
            "service: {{command: [python3, -c, '{program}'], port: 8000, ready_timeout_secs: 2}}"
        );
        run(&service, &[asking("/", "fine")])
            .has("/verdict", "CANNOT_VERIFY")
            .counts(1, 0, 0)
            .says(words);
    }
}

#[test]
fn a_side_container_that_fails_is_told_from_the_service() {
    run(&with_side("exit('no room')"), &[asking("/", "fine")])
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("The side container \"db\" exited with code 1")
        .says("no room");

    let ends_when_asked = "import socket\n\
        server = socket.create_server(('127.0.0.1', 9000))\n\
        while not server.accept()[0].recv(9): pass";
    let cases = [asking("/call/9000/", "fine"), asking("/", "fine")];
    run(&with_side(ends_when_asked), &cases)
        .has("/verdict", "CANNOT_VERIFY")
        .counts(2, 1, 1)
        .says("side container failed")
        .says("The side container \"db\" exited with code 0");
}

#[test]
fn a_side_container_is_locked_down_and_sees_nothing_of_the_tree() {
    let reports = "import http.server, os, socket\n\
        status = dict(line.split(':', 1) for line in open('/proc/self/status'))\n\
        facts = [os.getuid(), int(status['CapBnd'], 16), os.access('/', os.W_OK),\n\
        os.path.exists('/workspace/faulty.py'), *(name for _, name in socket.if_nameindex())]\n\
        os.chdir('/tmp')\n\
        open('facts', 'w').write(' '.join(map(str, facts)))\n\
        http.server.HTTPServer(('127.0.0.1', 9000), http.server.SimpleHTTPRequestHandler).serve_forever()";
    let case = asking("/call/9000/facts", "999 0 False False lo");
    run(&with_side(reports), &[case]).verified();
}

#[test]
fn isolation_says_what_a_case_meets_of_the_one_before() {
    let cases = [asking("/remember", "first"), asking("/remember", "first")];
    for (isolation, reset, passed) in [
        ("container", "", 2),
        ("process", "", 2),
        ("process", ", reset: [rm, -f, /tmp/seen]", 2),
        ("process", ", reset: ['true']", 1),
        ("shared", "", 1),
    ] {
        let settings = format!("isolation: {isolation}\nservice: {{{SERVICE}{reset}}}");
        run(&settings, &cases).counts(2, 2, passed);
    }
}

#[test]
fn a_call_that_no_stub_answers_or_that_is_not_expected_is_red() {
    let stub = "stubs: {mail: {port: 9000, replies: [{path: /send, text: sent}]}}";
    let expecting = |path: &str, calls: &str| {
        let expected = format!("{{text: sent, calls: [{calls}]}}");
        format!("{{steps: [{{request: {{path: /call/9000{path}}}, expected: {expected}}}]}}")
    };
    let cases = [
        expecting("/send?to=a", "{stub: mail, path: /send, query: {to: a}}"),
        expecting("/send?to=b", "{stub: mail, path: /send, query: {to: a}}"),
        expecting("/send", ""),
        asking("/call/9000/other", "sent"),
    ];
    run(&format!("service: {{{SERVICE}, {stub}}}"), &cases)
        .red()
        .counts(4, 4, 1)
        .says("only calls that the stubs have a reply for");
}
