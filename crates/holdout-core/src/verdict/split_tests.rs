//! Runs of split tests, told in a letter for each outcome: `p` passes, `f` fails, `s` is skipped,
//! `c` crashes, `t` times out, `m` is missing, and `-` is not run.

use holdout_protocol::error::Reason;
use holdout_protocol::question::Visibility;
use holdout_protocol::split::{TestOutcome, TestResult, Way};
use holdout_protocol::text::ForeignText;

use super::split_test::SplitTest;
use super::testing::{Run, bound, proof};
use super::{Counts, Decision, Sort, Tally, Unfit};
use crate::changes::{OwnTest, OwnTestKind, TestReview};
use crate::evidence::{Event, EvidenceFlaw, FoundTest, Log, Role, TestEvent};
use crate::plan::testing::v1;
use crate::plan::{Mode, Plan};
use crate::report::{Owner, PublicView, json, junit, markdown, terminal};

const PUBLIC: &str = "{name: unit, tests: {runner: pytest, code: [a]}}";

fn hidden_group() -> String {
    let from = format!("from: {{path: h, sha256: {}}}", "a".repeat(64));
    format!("{{name: secret-group, tests: {{runner: pytest, code: [a], {from}}}}}")
}

fn plan(groups: &str) -> Plan {
    v1("python", &format!("groups: [{groups}]")).unwrap()
}

fn outcome(letter: char) -> TestOutcome {
    match letter {
        'p' => TestOutcome::Passed,
        'f' => TestOutcome::Failed,
        's' => TestOutcome::Skipped,
        'c' => TestOutcome::Crashed,
        't' => TestOutcome::TimedOut,
        'm' => TestOutcome::Missing,
        _ => panic!("no outcome is called {letter}"),
    }
}

fn id(index: usize) -> String {
    format!("test_a.py::test_{index}[a b]")
}

/// `letters` has the split and the plain outcome, and then an `x` if the test is excluded.
fn found(index: usize, letters: &str) -> TestEvent {
    let letters: Vec<_> = letters.chars().collect();
    TestEvent::Found(FoundTest {
        id: id(index),
        file: "test_a.py".to_owned(),
        line: Some(3),
        is_excluded: letters.contains(&'x'),
        split: outcome(letters[0]),
        plain: outcome(letters[1]),
        reason: format!("reason {}", letters[0]),
        must_pass: Vec::new(),
    })
}

fn ran(role: Role, way: Way, index: usize, letter: char) -> TestEvent {
    let result = TestResult {
        text: ForeignText::new("E   assert 1 == 2\n::error::forged"),
        line: Some(7),
        ..TestResult::new(outcome(letter), "assert 1 == 2")
    };
    TestEvent::Ran {
        role,
        way,
        id: id(index),
        result,
    }
}

const SORTED: TestEvent = TestEvent::SortingEnded {
    fails_control: true,
};

impl Run {
    fn test(self, group: usize, event: TestEvent) -> Self {
        self.and(Event::Tests { group, event })
    }

    /// Each word of `words` is one test.
    fn find(self, group: usize, words: &str) -> Self {
        let words = words.split_whitespace().enumerate();
        words.fold(self, |run, (index, word)| {
            run.test(group, found(index, word))
        })
    }

    /// Each word of `words` has the split and the plain outcome of one test.
    fn run_tests(mut self, group: usize, role: Role, words: &str) -> Self {
        for (index, word) in words.split_whitespace().enumerate() {
            for (way, letter) in [Way::Split, Way::Plain].into_iter().zip(word.chars()) {
                if letter != '-' {
                    self = self.test(group, ran(role, way, index, letter));
                }
            }
        }
        self
    }

    fn group(self, group: usize, [sorting, candidate, recheck]: [&str; 3]) -> Self {
        self.find(group, sorting)
            .test(group, SORTED)
            .run_tests(group, Role::Candidate, candidate)
            .run_tests(group, Role::Base, recheck)
    }
}

fn public(steps: [&str; 3]) -> Tally {
    Run::start(plan(PUBLIC)).group(0, steps).end()
}

fn hidden(steps: [&str; 3]) -> Tally {
    Run::start(plan(&hidden_group())).group(0, steps).end()
}

fn unfit(tally: &Tally) -> Option<Unfit> {
    let unfit = tally.test_groups()[0].unfit();
    if unfit.is_some() {
        let Decision::Errored(error) = tally.decide() else {
            panic!("tests that are unfit have a verdict");
        };
        assert_eq!(error.reason, Reason::ReferenceUnusable);
    }
    unfit
}

#[test]
fn a_review_can_withhold_a_green_and_never_earns_one() {
    let decide = |candidate, review: &TestReview| {
        let run = Run::start(plan(PUBLIC)).group(0, ["pp", candidate, ""]);
        run.test(0, TestEvent::Reviewed(Box::new(review.clone())))
            .end()
            .decide()
    };
    let mut review = TestReview::default();
    assert_eq!(decide("pp", &review), Decision::Verified);
    assert_eq!(decide("tp", &review), Decision::Incomplete);
    review.awaits_approval = true;
    assert_eq!(decide("pp", &review), Decision::Unapproved);
    review.is_unfinished = true;
    assert_eq!(decide("pp", &review), Decision::Incomplete);
    review.own.push(OwnTest {
        id: id(9),
        kind: OwnTestKind::Failed,
    });
    assert_eq!(decide("pp", &review), Decision::Red);
}

#[test]
fn a_hang_is_red_only_once_the_trusted_code_has_passed_the_test_again() {
    assert_eq!(public(["pp", "tp", "p-"]).decide(), Decision::Red);
    assert_eq!(public(["pp", "tp", "t-"]).decide(), Decision::Incomplete);
}

fn all_public_text(tally: &Tally) -> String {
    let view = PublicView::of(tally, Default::default());
    [
        terminal::render(&view, false),
        markdown::render(&view, 1 << 16),
        json::render(&view, 3),
        junit::render(&view),
    ]
    .concat()
}

#[test]
fn only_trusted_code_sorts_the_tests() {
    let tally = public(["pp pf fp tp mp ff ss ppx", "", ""]);
    let sorts: Vec<_> = tally.counted_tests().map(|test| test.sort).collect();
    assert_eq!(sorts[..2], [Sort::Split; 2]);
    assert_eq!(sorts[2..5], [Sort::InProcess; 3]);
    assert_eq!(sorts[5..], [Sort::LeftOut; 3]);
}

#[test]
fn a_green_counts_only_the_split_tests() {
    let tally = public(["pp pf fp ss", "pp p- -p", ""]);
    assert_eq!(tally.decide(), Decision::Verified);
    let counts = Counts {
        planned: 2,
        completed: 2,
        passed: 2,
    };
    assert_eq!(tally.counts(), counts);
}

#[test]
fn a_split_test_that_fails_is_skipped_crashes_or_is_missing_is_red() {
    for letter in ["f", "s", "c", "m"] {
        let tally = public(["pp pp", &format!("pp {letter}p"), "-- p-"]);
        assert_eq!(tally.decide(), Decision::Red, "{letter}");
        assert_eq!(tally.counts().passed, 1);
    }
}

#[test]
fn a_test_that_hangs_or_is_not_run_in_any_way_withholds_the_green() {
    for candidate in ["tp -p", "-p -p", "pt -p", "p- -p", "pp -t", "pp --"] {
        let tally = public(["pp fp", candidate, ""]);
        assert_eq!(tally.decide(), Decision::Incomplete, "{candidate}");
    }
}

#[test]
fn a_test_in_process_can_turn_the_run_red() {
    for letter in ["f", "s", "c", "m"] {
        let tally = public(["pp fp", &format!("pp -{letter}"), "-- -p"]);
        assert_eq!(tally.decide(), Decision::Red, "{letter}");
    }
}

#[test]
fn the_plain_run_of_a_split_test_may_lack_it_but_not_fail_it() {
    assert_eq!(public(["pp", "pf", "-p"]).decide(), Decision::Red);
    assert_eq!(public(["pp", "pc", "-p"]).decide(), Decision::Red);
    assert_eq!(public(["pp pp", "pm ps", ""]).decide(), Decision::Verified);
}

#[test]
fn a_failure_is_red_only_once_the_trusted_code_has_passed_again() {
    assert_eq!(public(["pp", "fp", ""]).decide(), Decision::InDoubt);
    assert_eq!(
        public(["pp fp", "pp -f", "-- -f"]).decide(),
        Decision::InDoubt
    );

    let flaky = public(["pp", "fp", "f-"]);
    assert_eq!(flaky.decide(), Decision::InDoubt);
    let problem = PublicView::of(&flaky, Default::default()).problem.unwrap();
    assert!(problem.cause.contains(&id(0)), "{problem}");

    // A flaky test does not excuse the failure of another.
    assert_eq!(public(["pp pp", "fp fp", "f- p-"]).decide(), Decision::Red);
}

#[test]
fn a_failure_of_a_test_that_an_approval_demands_needs_no_recheck() {
    let is_confirmed = |letter| {
        let TestEvent::Found(mut found) = found(0, "ff") else {
            panic!("no test was found");
        };
        found.must_pass = vec![Way::Split];
        let mut test = SplitTest::new(found, Visibility::Public);
        test.enter(Role::Candidate, Way::Split, outcome(letter))
            .unwrap();
        test.has_confirmed_failure()
    };
    assert_eq!(['f', 'p'].map(is_confirmed), [true, false]);
}

#[test]
fn a_suite_must_have_enough_split_tests() {
    assert_eq!(unfit(&public(["", "", ""])), Some(Unfit::NoTests));
    assert_eq!(unfit(&public(["ss ppx", "", ""])), Some(Unfit::NoTests));
    let too_few = Unfit::TooFewSplit { split: 1, of: 3 };
    assert_eq!(unfit(&public(["pp fp ff", "pp -p", ""])), Some(too_few));
    assert_eq!(unfit(&public(["pp fp ss ffx", "pp -p", ""])), None);

    let lenient = "{name: unit, tests: {runner: pytest, code: [a], min_split: 0}}";
    let none_split = Run::start(plan(lenient)).group(0, ["fp", "-p", ""]).end();
    assert_eq!(
        unfit(&none_split),
        Some(Unfit::TooFewSplit { split: 0, of: 1 })
    );
}

#[test]
fn a_suite_that_passes_the_control_has_no_verdict() {
    let passes_control = TestEvent::SortingEnded {
        fails_control: false,
    };
    let run = Run::start(plan(PUBLIC))
        .find(0, "pp")
        .test(0, passes_control);
    let tally = run.run_tests(0, Role::Candidate, "pp").end();
    assert_eq!(unfit(&tally), Some(Unfit::PassesControl));
}

#[test]
fn each_hidden_test_must_pass_split_or_be_excluded() {
    for other in ["fm", "ss", "fp", "mm"] {
        let tally = hidden([&format!("pm pm {other}"), "p- p-", ""]);
        assert_eq!(unfit(&tally), Some(Unfit::HiddenTestsFail(1)), "{other}");
    }
    assert_eq!(
        unfit(&hidden(["pm fm fm", "p-", ""])),
        Some(Unfit::HiddenTestsFail(2))
    );
    assert_eq!(hidden(["pm fmx", "p-", ""]).decide(), Decision::Verified);
    // Whatever the events say, a hidden test is never run in one process with the code.
    assert_eq!(
        hidden(["pp", "pp", ""]).flaw(),
        Some(EvidenceFlaw::ForeignCase)
    );
}

#[test]
fn a_pending_group_decides_nothing() {
    let pending = "{name: later, pending: true, tests: {runner: pytest, code: [a]}}";
    let run = Run::start(plan(&format!("{PUBLIC}, {pending}")));
    let tally = run
        .group(0, ["pp", "pp", ""])
        .group(1, ["pp ff ff", "ff", "p-"])
        .end();
    assert_eq!(tally.decide(), Decision::Verified);
    assert_eq!(tally.counts().planned, 1);
}

#[test]
fn events_that_no_run_could_have_are_a_flaw() {
    use EvidenceFlaw::{ForeignCase, MissingCase, Reordered, RepeatedCase};
    let start = || Run::start(plan(PUBLIC));
    let failed = || start().group(0, ["pp ff", "fp", ""]);
    let pass = |role, index| ran(role, Way::Split, index, 'p');
    for (run, flaw) in [
        (start(), MissingCase),
        (start().test(1, SORTED), ForeignCase),
        (start().find(0, "pp").find(0, "ff"), RepeatedCase),
        (
            start().find(0, "pp").test(0, pass(Role::Candidate, 0)),
            Reordered,
        ),
        (failed().test(0, found(2, "pp")), Reordered),
        (failed().test(0, SORTED), Reordered),
        (failed().test(0, pass(Role::Candidate, 0)), RepeatedCase),
        (failed().test(0, pass(Role::Candidate, 1)), ForeignCase),
        (failed().test(0, pass(Role::Candidate, 9)), ForeignCase),
        (failed().run_tests(0, Role::Base, "-p"), ForeignCase),
        (
            failed()
                .run_tests(0, Role::Base, "p-")
                .test(0, pass(Role::Candidate, 0)),
            Reordered,
        ),
        (
            failed().cleaned_up().test(0, pass(Role::Base, 0)),
            Reordered,
        ),
    ] {
        assert_eq!(run.end().flaw(), Some(flaw));
    }
}

#[test]
fn tests_come_after_both_the_binding_and_the_proof() {
    let run = || Run::start(plan(PUBLIC)).group(0, ["pp", "pp", ""]);
    assert_eq!(run().end().flaw(), None);
    for late in [0, 1] {
        let mut run = run();
        run.events[late..].rotate_left(1);
        assert_eq!(run.end().flaw(), Some(EvidenceFlaw::Reordered));
    }
}

#[test]
fn trusted_code_may_log_after_the_candidate_has_run() {
    let log = Log {
        title: "The runner could not start.".to_owned(),
        text: ForeignText::default(),
    };
    let run = Run::start(plan(PUBLIC)).group(0, ["pp", "pp", ""]);
    assert_eq!(run.test(0, TestEvent::Log(log)).end().flaw(), None);
}

#[test]
fn public_tests_and_cases_come_before_hidden_tests() {
    let both = || Run::start(plan(&format!("{PUBLIC}, {}", hidden_group())));
    let public = ["pp", "pp", ""];
    let hidden = ["pm", "p-", ""];
    assert_eq!(
        both().group(0, public).group(1, hidden).end().decide(),
        Decision::Verified
    );
    let reversed = both().group(1, hidden).group(0, public).end();
    assert_eq!(reversed.flaw(), Some(EvidenceFlaw::Reordered));

    let cases = "{name: c, module: a, export: f, cases: [{expected: 2, public: true}]}";
    let mixed = || Run::start(plan(&format!("{cases}, {}", hidden_group())));
    let in_order = mixed().ask(Role::Candidate, "p").group(1, hidden).end();
    assert_eq!(in_order.decide(), Decision::Verified);
    let reversed = mixed().group(1, hidden).ask(Role::Candidate, "p").end();
    assert_eq!(reversed.flaw(), Some(EvidenceFlaw::Reordered));
}

#[test]
fn a_shard_that_stops_before_it_has_sorted_its_tests_withholds_the_green() {
    let merged = |second_shard: fn(Run) -> Run| {
        let mut run = Run::start(plan(PUBLIC));
        let shard = |text: &str| Event::Shard(text.parse().unwrap());
        run.events.insert(0, (shard("1/2"), Default::default()));
        let run = run
            .group(0, ["pp", "pp", ""])
            .cleaned_up()
            .and(shard("2/2"));
        let proved = Event::Proved(proof(holdout_protocol::proof::CanaryResult::Passed));
        let run = second_shard(run.and(bound()).and(proved)).cleaned_up();
        let mut tally = run.and(Event::Merged { base: None }).entered(Mode::Oracle);
        tally.close();
        tally.decide()
    };
    assert_eq!(merged(|run| run.test(0, SORTED)), Decision::Verified);
    assert_eq!(
        merged(|run| run.and(Event::BuildFailed)),
        Decision::Incomplete
    );
}

#[test]
fn a_report_explains_a_failed_test_and_the_tests_that_are_not_split() {
    let tally = public(["pp pp fp fp ss", "pp fp -p -p", "-- p-"]);
    let view = PublicView::of(&tally, Default::default());
    assert_eq!(view.failures[0].location, Some(("test_a.py".to_owned(), 7)));
    insta::assert_snapshot!(terminal::render(&view, false));

    let report: serde_json::Value = serde_json::from_str(&json::render(&view, 3)).unwrap();
    let counts = serde_json::json!({"split": 2, "in_process": 2, "left_out": 1});
    assert_eq!(report["tests"], counts);
    assert_eq!(report["tests_not_split"][2]["reason"], "reason s");
    assert_eq!(
        report["oracle_assurance"]["tests_rest_on"],
        "test-container"
    );
    assert!(markdown::render(&view, 1 << 16).contains("rest on the test container"));
    assert!(junit::render(&view).contains("assert 1 == 2"));
}

#[test]
fn only_the_owner_is_told_of_hidden_tests() {
    let owner = Owner::confirm("", false).unwrap();
    let log = Log {
        title: "test_a.py".to_owned(),
        text: ForeignText::new("assert 1 == 2"),
    };
    for steps in [
        ["pm fmx", "f-", "p-"],
        ["pm", "f-", "f-"],
        ["pm", "t-", ""],
        ["pm fm", "f-", ""],
    ] {
        let run = Run::start(plan(&hidden_group())).test(0, TestEvent::Log(log.clone()));
        let tally = run.group(0, steps).end();
        let text = all_public_text(&tally);
        for secret in ["test_a.py", "assert 1", "reason f", "secret-group"] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
        assert_eq!(owner.hidden_failures(&tally)[0].case, id(0));
        assert_eq!(owner.hidden_logs(&tally).len(), 1);
    }
}
