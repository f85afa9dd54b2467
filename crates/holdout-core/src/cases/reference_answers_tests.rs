//! Tests which expectation the answers of references make.

use std::sync::Arc;

use holdout_protocol::answer::testing::{UNSEEN, call, entries, reply, steps};
use holdout_protocol::answer::{Answer, CommandResult};
use holdout_protocol::question::Input;
use holdout_protocol::value::Value;

use super::{CaseId, CaseSet, ReferenceAnswers, ResolvedCase, expectation_of};
use crate::inputs::Draft;
use crate::plan::testing::v1;
use crate::plan::{Expectation, Plan};

const FIRST: CaseId = CaseId { group: 0, index: 0 };

fn plan(keys: &str) -> Plan {
    v1(
        "python",
        &format!("groups: [{{name: g, module: m, export: f, reference: {{rev: base}}, {keys}}}]"),
    )
    .unwrap()
}

fn reference_answers(answers: Vec<Answer>) -> ReferenceAnswers {
    ReferenceAnswers {
        id: FIRST,
        draft: None,
        is_whole: true,
        is_reread: false,
        answers,
    }
}

/// Writes the case as a plan would have it, without its export and without quotes.
fn written(plan: &Plan, reference_answers: &ReferenceAnswers) -> Option<String> {
    let fields = reference_answers
        .case(plan)?
        .written()
        .into_iter()
        .filter(|(key, _)| *key != "export");
    Some(Value::object(fields).to_json().replace('"', ""))
}

#[test]
fn a_result_or_a_throw_that_was_seen_whole_is_expected() {
    let plan = plan("cases: [{}]");
    let with_arguments = |words| Answer::Call {
        reply: reply("1"),
        args_after: Some(reply(words)),
    };
    for (answers, expected) in [
        (vec![call("1")], Some("{expected:1}")),
        (vec![call("1"), call("2")], Some("{one_of:[1,2]}")),
        (vec![call("throw E")], Some("{throws:{type:E}}")),
        (
            vec![call(r#"throw E {"a":1}"#)],
            Some("{throws:{type:E,fields:{a:1}}}"),
        ),
        (
            vec![with_arguments("[2]")],
            Some("{expected:1,args_after:[2]}"),
        ),
        (vec![with_arguments(UNSEEN)], None),
        (vec![with_arguments("unwritable")], None),
        (vec![call(UNSEEN)], None),
        (vec![call(&format!("throw E {UNSEEN}"))], None),
        (vec![call("1"), call("unwritable")], None),
        (vec![entries(call("1"), call("not called"))], None),
        (vec![steps(&["1"])], None),
        (vec![], None),
    ] {
        assert_eq!(
            written(&plan, &reference_answers(answers)).as_deref(),
            expected
        );
    }
}

#[test]
fn outcomes_of_different_kinds_are_each_accepted_and_compared_strictly() {
    let plan = plan("cases: [{}]");
    for answers in [
        vec![call("1"), call("throw E")],
        vec![entries(call("1"), call("2"))],
    ] {
        let case = reference_answers(answers).case(&plan).unwrap();
        assert!(
            case.comparison.strict
                && matches!(&case.expectation, Expectation::Either(each) if each.len() == 2)
        );
    }
}

#[test]
fn a_part_that_was_not_seen_may_stay_where_the_plan_ignores_parts() {
    assert!(
        reference_answers(vec![call(UNSEEN)])
            .case(&plan("compare: {ignore: [/a]}, cases: [{}]"))
            .is_some()
    );
}

#[test]
fn a_step_with_no_form_is_not_compared_but_one_step_must_be() {
    let plan = plan("cases: [{steps: [{get: a}, {get: b}]}]");
    for (answer, expected) in [
        (
            steps(&["unwritable", "2"]),
            Some("{steps:[{get:a},{get:b,expected:2}]}"),
        ),
        (steps(&["unwritable", "unwritable"]), None),
        (steps(&[UNSEEN, "2"]), None),
        (steps(&["not called", "2"]), None),
        (steps(&["1"]), None),
    ] {
        assert_eq!(
            written(&plan, &reference_answers(vec![answer])).as_deref(),
            expected
        );
    }
}

#[test]
fn a_generated_step_is_compared_if_written_ones_of_its_name_are_and_none_loosely() {
    let plan = plan(
        "generate: {count: 1, mutate: true}, cases: [{export: g, steps: [\
         {get: checked, expected: 0}, {get: checked}, {get: unchecked}, \
         {get: loose, expected: 0}, {get: loose, one_of: [0, 1]}]}]",
    );
    let draft = Draft {
        parent: Some(0),
        input: plan.groups[0].cases[0].question.input.clone(),
    };
    let generated = ReferenceAnswers {
        id: CaseId { group: 0, index: 1 },
        draft: Some(draft),
        is_whole: true,
        is_reread: false,
        answers: vec![steps(&["1"; 5])],
    };
    let expected = "{steps:[{get:checked,expected:1},{get:checked,expected:1},\
                    {get:unchecked},{get:loose},{get:loose}]}";
    assert_eq!(written(&plan, &generated).as_deref(), Some(expected));
    assert_eq!(generated.question(&plan).target.label(), "g in m");

    let id = generated.id;
    let mut case_set = CaseSet::new(Arc::new(plan));
    assert!(add(&mut case_set, &generated));
    assert_eq!(
        [case_set.parent(id), case_set.parent(FIRST)],
        [Some(0), None]
    );
}

#[test]
fn each_step_of_a_generated_scenario_is_compared_and_ignores_what_its_parent_does() {
    let keys = "service: {command: [a], port: 80}
groups:
  - name: g
    reference: {rev: base}
    cases:
      - steps:
          - {request: {path: /}, compare: {ignore: [/json/id]}}
          - {request: {path: /}, expected: {status: 200}}";
    let plan = v1("http", keys).unwrap();
    let input = &FIRST.planned(&plan).question.input;
    let Input::Scenario(scenario) = input else {
        panic!("the case is no scenario");
    };
    let checks = |draft| -> Vec<_> {
        let checks = ReferenceAnswers::unanswered(FIRST, draft).step_checks(&plan, scenario);
        checks
            .iter()
            .map(|check| (check.uses_reference, check.comparison.ignore.len()))
            .collect()
    };
    let draft = Draft {
        parent: Some(0),
        input: input.clone(),
    };
    assert_eq!(checks(None), [(true, 1), (false, 0)]);
    assert_eq!(checks(Some(draft)), [(true, 1), (true, 1)]);
}

#[test]
fn a_command_is_expected_to_repeat_its_exit_code_and_stdout() {
    let plan = v1(
        "command",
        "groups: [{name: g, command: [a], reference: {rev: base}, cases: [{}]}]",
    )
    .unwrap();
    let result = CommandResult {
        exit: 3,
        stdout: b"out".into(),
        stderr: b"err".into(),
        files: Vec::new(),
    };
    let answers = vec![Answer::Command(Box::new(result))];
    assert_eq!(
        written(&plan, &reference_answers(answers)).as_deref(),
        Some("{expected:{exit:3,stdout:out}}")
    );
}

#[test]
fn a_case_takes_one_expectation_and_knows_whether_all_references_threw() {
    for (answers, expects_error) in [
        (vec![call("throw E")], true),
        (vec![call("throw E"), call("1")], false),
    ] {
        let mut case_set = CaseSet::new(Arc::new(plan("cases: [{}, {expected: 1}]")));
        assert!(!add(
            &mut case_set,
            &reference_answers(vec![call("unwritable")])
        ));
        assert!(!case_set.is_ready(FIRST));
        assert!(add(&mut case_set, &reference_answers(answers)));
        assert!(case_set.is_ready(FIRST));
        assert!(!add(&mut case_set, &reference_answers(vec![call("2")])));
        let for_written_expectation = ReferenceAnswers {
            id: CaseId { group: 0, index: 1 },
            ..reference_answers(vec![call("2")])
        };
        assert!(!add(&mut case_set, &for_written_expectation));
        assert_eq!(case_set.expects_error(FIRST), expects_error);
    }
}

#[test]
fn a_case_keeps_its_name_and_its_expected_calls() {
    let tools =
        "args: [{$holdout: tool, value: t}], tools: {t: {replies: [{}]}}, calls: [{tool: t}]";
    let plan = plan(&format!("cases: [{{name: first, {tools}}}]"));
    let case = reference_answers(vec![call("1")]).case(&plan).unwrap();
    assert_eq!(case.name.as_deref(), Some("first"));
    assert!(case.expected_calls.is_some());
}

#[test]
fn a_single_answer_is_an_expectation_only_if_all_of_it_was_seen() {
    let plan = plan("cases: [{}]");
    let input = &plan.groups[0].cases[0].question.input;
    assert!(expectation_of(input, &call("1"), |_| true).is_some());
    assert!(expectation_of(input, &call(UNSEEN), |_| true).is_none());
}

/// Adds the answers to the set, and tells whether they made a case that it was waiting for.
fn add(case_set: &mut CaseSet, answers: &ReferenceAnswers) -> bool {
    ResolvedCase::of(case_set.plan(), answers).is_some_and(|resolved| case_set.add(resolved))
}
