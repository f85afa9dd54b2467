//! Which answers meet which expectations, and what is said of those that do not.

use holdout_protocol::answer::{Answer, CommandResult, MismatchKind, Reply, Thrown, testing};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::testing::json;

use super::answer::check;
use crate::failure::{Mismatch, Wanted};
use crate::inspect::passes;
use crate::plan::testing::{v1, with_cases};
use crate::plan::{Expectation, Plan};

fn returned(value: &str) -> Reply {
    Reply::Returned(json(value))
}

fn thrown(class: &str) -> Thrown {
    Thrown {
        types: vec![class.to_owned()],
        message: String::new(),
        stack: ForeignText::default(),
        fields: None,
    }
}

fn unwritable() -> Reply {
    Reply::Unwritable(ForeignText::default())
}

fn call(reply: Reply) -> Answer {
    Answer::Call {
        reply,
        args_after: None,
    }
}

fn mismatch(plan: &Plan, answer: Answer) -> Option<Box<Mismatch>> {
    check(
        &plan.groups[0].cases[0],
        plan.setting.runtime,
        answer,
        &plan.secrets,
    )
    .err()
}

/// Gives `None` where the answer passes, and an empty text where the mismatch names no part.
fn wrong_part(plan: &Plan, answer: Answer) -> Option<String> {
    mismatch(plan, answer).map(|mismatch| mismatch.part.unwrap_or_default())
}

fn command(case: &str) -> Plan {
    v1(
        "command",
        &format!("groups: [{{name: a, command: [a], cases: [{case}]}}]"),
    )
    .unwrap()
}

fn ran(exit: i64, stdout: &str, stderr: &str, files: &[(&str, Option<&str>)]) -> Answer {
    let files = files
        .iter()
        .map(|&(name, content)| (name.to_owned(), content.map(Vec::from)))
        .collect();
    Answer::Command(Box::new(CommandResult {
        exit,
        stdout: stdout.into(),
        stderr: stderr.into(),
        files,
    }))
}

#[test]
fn a_mismatch_says_in_what_way_the_answer_is_wrong() {
    for (case, reply, kind) in [
        ("{expected: 1}", returned("2"), MismatchKind::Result),
        ("{throws: {}}", returned("2"), MismatchKind::Result),
        (
            "{throws: {type: A}}",
            Reply::Threw(thrown("B")),
            MismatchKind::Result,
        ),
        (
            "{expected: 1}",
            Reply::Threw(thrown("B")),
            MismatchKind::UnexpectedThrow,
        ),
        (
            "{throws: {type: A}}",
            Reply::NotCalled(thrown("A")),
            MismatchKind::UnexpectedThrow,
        ),
        ("{expected: 1}", unwritable(), MismatchKind::Unwritable),
    ] {
        assert_eq!(
            mismatch(&with_cases(case), call(reply)).unwrap().kind,
            kind,
            "{case}"
        );
    }
}

#[test]
fn a_mismatch_keeps_a_small_result_whole_and_a_large_one_as_text() {
    let kept = |value: &str| mismatch(&with_cases("{expected: 1}"), call(returned(value))).unwrap();
    assert!(matches!(kept("[2]").actual, Reply::Returned(value) if value == json("[2]")));
    let large = kept(&format!("[{}0]", "0,".repeat(10_000)));
    assert!(
        matches!(&large.actual, Reply::Unwritable(text) if text.escaped().starts_with("[0,0,"))
    );
    assert_eq!(large.kind, MismatchKind::Result);
}

#[test]
fn a_mismatch_under_a_schema_says_what_the_schema_objects_to() {
    let mismatch = mismatch(
        &with_cases("{schema: {items: {type: string}}}"),
        call(returned("[2]")),
    )
    .unwrap();
    assert!(
        matches!(mismatch.wanted, Wanted::Schema(_))
            && mismatch.violation.unwrap().starts_with("at \"/0\"")
    );
}

#[test]
fn any_value_of_one_of_passes_and_no_other() {
    let plan = with_cases("{one_of: [1, 2]}");
    let verdicts = ["1", "2", "3"].map(|value| {
        passes(
            &plan.groups[0].cases[0],
            Runtime::Python,
            call(returned(value)),
        )
    });
    assert_eq!(verdicts, [true, true, false]);
}

#[test]
fn the_arguments_afterwards_get_the_tolerance_but_not_the_order_or_the_pointers() {
    let part = |compare: &str, result: &str, args: &str| {
        let plan = with_cases(&format!(
            "{{expected: 0, args_after: [1.0, 5.0], compare: {compare}}}"
        ));
        wrong_part(
            &plan,
            Answer::Call {
                reply: returned(result),
                args_after: Some(returned(args)),
            },
        )
    };
    assert_eq!(part("{abs: 1}", "0", "[1.5,5.0]"), None);
    assert_eq!(part("{}", "1", "[1.0,5.0]").unwrap(), "");
    assert_eq!(
        part("{unordered: true}", "0", "[5.0,1.0]").unwrap(),
        "the arguments afterwards"
    );
    assert_eq!(
        part("{ignore: [/0]}", "0", "[2.0,5.0]").unwrap(),
        "the arguments afterwards"
    );
}

#[test]
fn every_step_needs_a_reply_and_one_with_no_check_must_only_not_throw() {
    let plan = with_cases("{steps: [{call: a}, {get: b, expected: 2}]}");
    let part = |replies: &[Reply]| wrong_part(&plan, Answer::Steps(replies.to_vec()));
    assert_eq!(part(&[returned("1"), returned("2")]), None);
    assert_eq!(part(&[unwritable(), returned("2")]), None);
    assert_eq!(
        part(&[Reply::Threw(thrown("A")), returned("3")]).unwrap(),
        "step 1"
    );
    assert_eq!(
        part(&[Reply::NotCalled(thrown("A")), returned("2")]).unwrap(),
        "step 1"
    );
    assert_eq!(part(&[returned("1"), returned("3")]).unwrap(), "step 2");
    assert!(part(&[returned("1")]).is_some());
}

#[test]
fn a_command_is_held_to_its_exit_code_and_to_the_streams_that_the_plan_names() {
    let part = |case: &str, answer| wrong_part(&command(case), answer);
    assert_eq!(part("{expected: {}}", ran(0, "a", "b", &[])), None);
    assert_eq!(
        part("{expected: {}}", ran(1, "", "", &[])).unwrap(),
        "the exit code"
    );
    let streams = "{expected: {exit: 3, stdout: a, stderr: b}}";
    assert_eq!(part(streams, ran(3, "a", "b", &[])), None);
    assert_eq!(part(streams, ran(3, "b", "b", &[])).unwrap(), "stdout");
    assert_eq!(part(streams, ran(3, "a", "a", &[])).unwrap(), "stderr");
}

#[test]
fn a_file_must_have_been_read_and_an_empty_one_is_not_an_absent_one() {
    let plan = command("{expected: {files: {a: x, b: null}}}");
    let part = |files: &[_]| wrong_part(&plan, ran(0, "", "", files));
    assert_eq!(part(&[("b", None), ("a", Some("x"))]), None);
    assert_eq!(part(&[("a", None), ("b", None)]).unwrap(), "the file a");
    assert_eq!(
        part(&[("a", Some("x")), ("b", Some(""))]).unwrap(),
        "the file b"
    );
    assert!(part(&[("a", Some("x"))]).is_some());
}

#[test]
fn a_command_must_meet_one_accepted_result_whole() {
    let plan = command("{one_of: [{stdout: a}, {exit: 1, stdout: b}]}");
    let results = [(0, "a"), (1, "b"), (0, "b"), (1, "a")];
    assert_eq!(
        results.map(|(exit, out)| mismatch(&plan, ran(exit, out, "", &[])).is_none()),
        [true, true, false, false]
    );
}

#[test]
fn where_references_differ_the_answer_of_either_passes() {
    let mut plan = with_cases("{expected: 0}, {expected: 1}, {throws: {type: A}}");
    let cases = &mut plan.groups[0].cases;
    cases[0].expectation =
        Expectation::Either(cases.drain(1..).map(|case| case.expectation).collect());
    let replies = [returned("1"), Reply::Threw(thrown("A")), returned("0")];
    assert_eq!(
        replies.map(|reply| mismatch(&plan, call(reply)).is_none()),
        [true, true, false]
    );
}

#[test]
fn nothing_passes_an_expectation_that_is_awaited_empty_or_of_another_kind() {
    let mut plan = with_cases("{expected: 0}");
    assert!(
        mismatch(&plan, Answer::Steps(vec![returned("0")])).is_some()
            && mismatch(&plan, ran(0, "", "", &[])).is_some()
    );
    for expectation in [
        Expectation::Awaited,
        Expectation::Either(Vec::new()),
        Expectation::Command(Vec::new()),
    ] {
        plan.groups[0].cases[0].expectation = expectation;
        assert!(
            mismatch(&plan, call(returned("0"))).is_some()
                && mismatch(&plan, ran(0, "", "", &[])).is_some()
        );
    }
}

#[test]
fn an_answer_that_a_record_dropped_stays_wrong_in_the_way_that_it_was() {
    for kind in [
        MismatchKind::Result,
        MismatchKind::UnexpectedThrow,
        MismatchKind::Unwritable,
    ] {
        assert_eq!(
            mismatch(&with_cases("{schema: true}"), Answer::Dropped(kind))
                .unwrap()
                .kind,
            kind
        );
    }
}

#[test]
fn a_case_that_is_about_its_calls_takes_any_result_and_no_throw() {
    let plan = with_cases("{args: [{$holdout: tool, value: f}], tools: {f: {}}, calls: []}");
    assert!(
        mismatch(&plan, call(returned("1"))).is_none()
            && mismatch(&plan, call(unwritable())).is_none()
    );
    assert!(mismatch(&plan, call(Reply::Threw(thrown("E")))).is_some());
}

#[test]
fn an_answer_that_no_judge_can_read_is_shown_as_it_was() {
    let plan = crate::judge::tests::start("counts", true, "p", &[""]).plan;
    let kind = |reply| {
        check(
            &plan.groups[1].cases[0],
            Runtime::Node,
            call(reply),
            &plan.secrets,
        )
        .err()
        .map(|mismatch| mismatch.kind)
    };
    assert_eq!(
        kind(Reply::Returned("x".repeat(20_000).into())),
        Some(MismatchKind::Result)
    );
    assert_eq!(
        kind(Reply::Threw(thrown("E"))),
        Some(MismatchKind::UnexpectedThrow)
    );
    assert_eq!(kind(returned("1")), None);
}

#[test]
fn a_strict_throw_allows_no_subclass_and_no_other_field() {
    let answers = [
        "throw E",
        r#"throw E {"a":1}"#,
        r#"throw E {"a":2}"#,
        r#"throw E {"a":1,"b":1}"#,
    ];
    for (throws, loosely, strictly) in [
        ("{}", "++++", "++++"),
        ("{type: E}", "++++", "+---"),
        ("{type: Error}", "++++", "----"),
        ("{type: E, fields: {a: 1}}", "-+-+", "-+--"),
        ("{fields: {a: 1}}", "-+-+", "-+-+"),
    ] {
        for (strict, expected) in [(false, loosely), (true, strictly)] {
            let plan = with_cases(&format!(
                "{{throws: {throws}, compare: {{strict: {strict}}}}}"
            ));
            let signs = answers.map(|words| {
                if mismatch(&plan, testing::call(words)).is_none() {
                    '+'
                } else {
                    '-'
                }
            });
            assert_eq!(
                String::from_iter(signs),
                expected,
                "{throws} with strict: {strict}"
            );
        }
    }
}

#[test]
fn a_strict_throw_may_name_the_module_and_an_old_record_has_no_fields() {
    let plan =
        with_cases("{throws: {type: m.E}, compare: {strict: true}}, {throws: {fields: {a: 1}}}");
    let threw = |own: &str, fields| {
        call(Reply::Threw(Thrown {
            types: vec![own.to_owned(), "m.E".to_owned()],
            fields,
            ..thrown("")
        }))
    };
    assert!(
        mismatch(&plan, threw("E", Some(json("{}")))).is_none()
            && mismatch(&plan, threw("F", Some(json("{}")))).is_some()
    );
    assert!(mismatch(&plan, threw("F", None)).is_none());
    assert!(!passes(
        &plan.groups[0].cases[1],
        Runtime::Python,
        threw("E", None)
    ));
}

#[test]
fn both_entry_points_must_be_right() {
    let plan = with_cases("{steps: [{get: a, one_of: [1, 2]}]}");
    let part = |imported, required| {
        wrong_part(
            &plan,
            testing::entries(testing::steps(&[imported]), testing::steps(&[required])),
        )
    };
    assert_eq!(part("1", "2"), None);
    assert_eq!(
        part("0", "2").as_deref(),
        Some("step 1 of the import entry point")
    );
    assert_eq!(
        part("1", "0").as_deref(),
        Some("step 1 of the require entry point")
    );
}

#[test]
fn a_schema_takes_a_call_that_only_printed_for_one_that_returned_nothing() {
    let printed = || testing::call(r#"{"$holdout":"printed","value":{"stdout":"a"}}"#);
    let plan = |runtime, schema: &str| {
        v1(
            runtime,
            &format!("groups: [{{name: a, module: m, export: f, cases: [{{schema: {schema}}}]}}]"),
        )
        .unwrap()
    };
    assert!(mismatch(&plan("python", "{type: 'null'}"), printed()).is_none());
    assert!(mismatch(&plan("node", "{const: {$holdout: undefined}}"), printed()).is_none());
}
