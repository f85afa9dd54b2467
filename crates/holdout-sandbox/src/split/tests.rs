use std::time::Duration;

use holdout_protocol::split::{Runner, TestOutcome};
use holdout_protocol::text::ForeignText;
use serde_json::{Value, json};

use super::events::{EventReader, FatalCause};
use super::job::Selection;
use super::report::SuiteReport;
use super::segment::{Mishap, Next, SegmentListener};

const HANG: Mishap = Mishap::Hang(Duration::from_secs(1));

fn test(id: &str) -> Value {
    json!({"event": "test", "id": id, "file": "t.py", "line": 1, "is_excluded": false})
}

fn start(id: &str) -> Value {
    json!({"event": "start", "id": id})
}

fn end(id: &str, outcome: &str) -> Value {
    json!({"event": "end", "id": id, "outcome": outcome, "reason": "why", "text": "x".repeat(9000)})
}

/// Has a listener take the events and then the mishap, and gives what it last said to do.
fn hear(report: &mut SuiteReport, events: &[Value], mishap: Option<Mishap>) -> Next {
    let all = Selection::default();
    let mut listener = SegmentListener::new(report, Runner::Pytest, &all);
    feed(&mut listener, events, mishap)
}

fn feed(listener: &mut SegmentListener<'_>, events: &[Value], mishap: Option<Mishap>) -> Next {
    let mut next = Next::Listen;
    for event in events {
        next = listener.take(serde_json::from_value(event.clone()).unwrap());
    }
    if let Some(mishap) = mishap {
        next = listener.blame(mishap, ForeignText::default());
    }
    next
}

fn outcome(report: &SuiteReport, id: &str) -> TestOutcome {
    report.final_result(id, "t.py").outcome
}

#[test]
fn a_hang_costs_only_the_test_that_was_running() {
    let mut report = SuiteReport::default();
    let events = [
        test("a"),
        test("b"),
        test("c"),
        start("a"),
        end("a", "passed"),
        start("b"),
    ];
    assert_eq!(hear(&mut report, &events, Some(HANG)), Next::NewPod);
    assert_eq!(outcome(&report, "a"), TestOutcome::Passed);
    assert_eq!(outcome(&report, "b"), TestOutcome::TimedOut);
    assert!(report.result("c").is_none());
}

#[test]
fn a_file_gets_longer_to_be_collected_than_a_test_gets_to_run() {
    let mut report = SuiteReport::default();
    let all = Selection::default();
    let mut listener = SegmentListener::new(&mut report, Runner::Pytest, &all);
    let mut limit_after = |event: Value| {
        listener.take(serde_json::from_value(event).unwrap());
        listener.time_limit(Duration::from_secs(60)).as_secs()
    };
    let collecting = json!({"event": "collecting", "file": "t.py"});
    assert_eq!(limit_after(collecting), 240);
    assert_eq!(limit_after(test("a")), 60);
    assert_eq!(limit_after(start("a")), 60);
}

#[test]
fn a_file_that_crashes_is_skipped_once_and_then_ends_the_run() {
    let mut report = SuiteReport::default();
    let events = [json!({"event": "collecting", "file": "t.py"})];
    let first = hear(&mut report, &events, Some(Mishap::Crash));
    assert_eq!(first, Next::NewPodWithout("t.py".to_owned()));
    assert_eq!(outcome(&report, "a"), TestOutcome::Missing);
    assert_eq!(hear(&mut report, &events, Some(Mishap::Crash)), Next::Stop);
}

#[test]
fn a_pod_that_ends_no_test_gets_no_successor() {
    let mut report = SuiteReport::default();
    assert_eq!(hear(&mut report, &[test("a")], Some(HANG)), Next::Stop);
    assert_eq!(outcome(&report, "a"), TestOutcome::TimedOut);

    // Crashing the same test again is no progress either.
    let mut report = SuiteReport::default();
    let events = [test("a"), test("b"), start("a"), end("a", "crashed")];
    assert_eq!(hear(&mut report, &events, None), Next::NewPod);
    assert_eq!(hear(&mut report, &events, None), Next::Stop);
}

/// Gives the events of a file with one test, which has the file's name and passes.
fn passing_file(name: &str) -> [Value; 4] {
    [
        json!({"event": "collecting", "file": name}),
        json!({"event": "test", "id": name, "file": name, "line": 1, "is_excluded": false}),
        start(name),
        end(name, "passed"),
    ]
}

#[test]
fn a_hang_after_a_files_tests_takes_their_passes_back_where_hooks_come_late() {
    let in_turn = [passing_file("a"), passing_file("b")].concat();
    let collected_first = [&in_turn[..], &[json!({"event": "collected"})]].concat();
    for (runner, events, next, of_b) in [
        (
            Runner::Jest,
            &in_turn,
            Next::NewPodWithout("b".to_owned()),
            TestOutcome::TimedOut,
        ),
        (
            Runner::Mocha,
            &collected_first,
            Next::NewPod,
            TestOutcome::TimedOut,
        ),
        (
            Runner::Pytest,
            &collected_first,
            Next::NewPod,
            TestOutcome::Passed,
        ),
    ] {
        let (mut report, all) = (SuiteReport::default(), Selection::default());
        let mut listener = SegmentListener::new(&mut report, runner, &all);
        assert_eq!(feed(&mut listener, events, Some(HANG)), next);
        assert_eq!(outcome(&report, "a"), TestOutcome::Passed);
        assert_eq!(outcome(&report, "b"), of_b);
    }
}

#[test]
fn a_hang_in_a_hook_of_the_whole_run_takes_all_passes_back() {
    let finishing = [json!({"event": "finishing"})];
    let events = [&passing_file("a")[..], &passing_file("b"), &finishing].concat();
    let (mut report, all) = (SuiteReport::default(), Selection::default());
    let mut listener = SegmentListener::new(&mut report, Runner::Jest, &all);
    feed(&mut listener, &events, Some(HANG));
    assert_eq!(outcome(&report, "a"), TestOutcome::TimedOut);
}

#[test]
fn a_runner_that_stops_takes_back_the_passes_whose_hooks_may_not_have_run() {
    for (last, of_test) in [
        (
            json!({"event": "fatal", "cause": "runner"}),
            TestOutcome::Failed,
        ),
        (json!({"event": "done"}), TestOutcome::Passed),
    ] {
        let (mut report, all) = (SuiteReport::default(), Selection::default());
        let mut listener = SegmentListener::new(&mut report, Runner::Jest, &all);
        feed(
            &mut listener,
            &[&passing_file("a")[..], &[last]].concat(),
            None,
        );
        assert_eq!(outcome(&report, "a"), of_test);
    }
}

#[test]
fn a_crash_costs_earlier_tests_only_if_its_own_test_does_not_count() {
    let crash = [test("b"), start("b"), end("b", "crashed")];
    let events = [&passing_file("t.py")[..], &crash].concat();
    for (uncounted, of_first) in [("", TestOutcome::Passed), ("b", TestOutcome::Crashed)] {
        let mut report = SuiteReport::default();
        let selection = Selection {
            uncounted: [uncounted.to_owned()].into(),
            ..Selection::default()
        };
        let mut listener = SegmentListener::new(&mut report, Runner::Jest, &selection);
        assert_eq!(feed(&mut listener, &events, None), Next::NewPod);
        assert!(listener.may_have_tests_left());
        feed(&mut listener, &[json!({"event": "collected"})], None);
        assert!(!listener.may_have_tests_left());
        assert_eq!(outcome(&report, "t.py"), of_first);
    }
}

#[test]
fn a_second_run_of_an_id_can_fail_it_and_cannot_pass_it() {
    for outcomes in [["passed", "failed"], ["failed", "passed"]] {
        let mut report = SuiteReport::default();
        let events = [test("a"), end("a", outcomes[0]), end("a", outcomes[1])];
        hear(&mut report, &events, None);
        assert_eq!(outcome(&report, "a"), TestOutcome::Failed);
    }
}

#[test]
fn a_test_that_was_not_collected_cannot_pass() {
    let mut report = SuiteReport::default();
    assert_eq!(hear(&mut report, &[end("a", "passed")], None), Next::Stop);
    assert_eq!(outcome(&report, "a"), TestOutcome::Missing);
    assert_eq!(report.fatal.unwrap().cause, FatalCause::Runner);
}

#[test]
fn only_the_first_failures_keep_their_explanations() {
    let mut report = SuiteReport::default();
    let events: Vec<_> = (0..1000)
        .flat_map(|id| [test(&id.to_string()), end(&id.to_string(), "failed")])
        .collect();
    hear(&mut report, &events, None);
    assert_eq!(report.result("0").unwrap().text.escaped().len(), 9000);
    assert_eq!(report.result("999").unwrap().text.escaped(), "");
    assert_eq!(report.result("999").unwrap().reason, "why");
}

#[test]
fn a_line_must_be_an_event_of_bounded_length_after_the_key() {
    let read = |bytes: &[u8]| {
        let mut reader = EventReader::new("key".to_owned());
        reader.push(bytes);
        reader.next().ok().map(|event| event.is_some())
    };
    assert_eq!(read(b"key{\"event\": \"done\"}\n"), Some(true));
    assert_eq!(read(b"{\"event\": \"done\"}\n"), None);
    assert_eq!(read(b"{\"event\": \"do"), Some(false));
    assert_eq!(read(b"passed\n"), None);
    assert_eq!(read(&vec![b' '; 300 << 10]), None);
}
