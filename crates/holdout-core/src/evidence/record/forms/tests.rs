//! What is written into a record is read back the same.

use std::time::Duration;

use holdout_protocol::answer::testing::{call, entries, reply, steps};
use holdout_protocol::answer::{
    Answer, Availability, CommandResult, Exchange, MismatchKind, Observation,
};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Secrets, Value};

use crate::cases::{CaseId, ReferenceAnswers};
use crate::evidence::record::fields::Fields;
use crate::evidence::record::forms;
use crate::inputs::Draft;
use crate::plan::Plan;
use crate::plan::testing::v1;

fn command() -> Answer {
    let files = vec![("a".to_owned(), Some(vec![255])), ("b".to_owned(), None)];
    Answer::Command(Box::new(CommandResult {
        exit: 3,
        stdout: b"out".into(),
        stderr: b"err".into(),
        files,
    }))
}

fn observed(answer: Answer, output: &str) -> Observation {
    let exchange = Exchange {
        nonce: "n".to_owned(),
        sent: Duration::from_micros(1),
        ended: Duration::from_micros(2),
    };
    let unsent = Observation::unsent(Visibility::Hidden, ForeignText::new(output));
    Observation {
        result: Ok(answer),
        exchange: Some(exchange),
        ..unsent
    }
}

fn line(observation: &Observation) -> Value {
    Value::object(forms::observation(observation, &Secrets::default()).0)
}

fn bare(value: &Value) -> String {
    value.to_json().replace('"', "")
}

#[test]
fn each_kind_of_answer_has_its_form_and_is_read_back() {
    let thrown = "{types:[E,Error],message:words,stack:{text:stack},fields:{a:1}}";
    for (answer, form) in [
        (
            Answer::Call {
                reply: reply("1"),
                args_after: Some(reply("[]")),
            },
            "{call:{returned:1},args_after:{returned:[]}}",
        ),
        (
            steps(&[r#"throw E {"a":1}"#, "unwritable"]),
            &format!("{{steps:[{{threw:{thrown}}},{{unwritable:{{text:why}}}}]}}"),
        ),
        (
            call("not called"),
            "{call:{not_called:{types:[TypeError,Error],message:words,stack:{text:stack},fields:{}}}}",
        ),
        (
            entries(call("1"), call("2")),
            "{import:{call:{returned:1}},require:{call:{returned:2}}}",
        ),
        (
            command(),
            "{exit:3,stdout:out,stderr:err,files:[{name:a,content:{$holdout:bytes,value:/w==}},{name:b}]}",
        ),
        (Answer::Dropped(MismatchKind::Result), "{dropped:result}"),
    ] {
        let written = line(&observed(answer, ""));
        assert_eq!(
            bare(&written),
            format!("{{hidden:true,nonce:n,sent:1,ended:2,answer:{form}}}")
        );
        assert_eq!(
            line(
                &Fields::read(written.clone(), forms::read_observation)
                    .unwrap()
                    .0
            ),
            written
        );
    }
}

#[test]
fn output_keeps_the_count_of_what_was_dropped() {
    let written = line(&observed(call("1"), &"x".repeat(ForeignText::LIMIT + 1)));
    assert_eq!(
        written
            .get("output")
            .and_then(|output| output.get("bytes_not_kept")),
        Some(&1.into())
    );
    assert_eq!(
        line(
            &Fields::read(written.clone(), forms::read_observation)
                .unwrap()
                .0
        ),
        written
    );
}

#[test]
fn only_the_part_that_held_a_secret_is_marked_as_redacted() {
    let plan = v1(
        "node",
        "groups: [{name: g, module: m, export: f, cases: [{expected: {$holdout: secret, value: hush}}]}]",
    );
    let secrets = plan.unwrap().secrets;
    let kept = |answer, output| {
        let (_, kept) = forms::observation(&observed(call(answer), output), &secrets);
        [kept.answer, kept.output]
    };
    assert_eq!(
        kept(r#""hush""#, "a"),
        [Availability::Redacted, Availability::Available]
    );
    assert_eq!(
        kept(r#"throw E {"a":"hush"}"#, "a"),
        [Availability::Redacted, Availability::Available]
    );
    assert_eq!(
        kept("1", "hush"),
        [Availability::Available, Availability::Redacted]
    );
}

#[test]
fn a_generated_input_of_each_kind_is_read_back() {
    let plan = |runtime, keys: &str| -> Plan {
        let group = format!(
            "name: g, reference: {{rev: base}}, generate: {{count: 1, mutate: true}}, {keys}"
        );
        v1(runtime, &format!("groups: [{{{group}}}]")).unwrap()
    };
    let arguments = "args: [1], kwargs: {a: 2}";
    for (plan, answer) in [
        (
            plan(
                "python",
                &format!("module: m, export: f, cases: [{{{arguments}}}]"),
            ),
            call("1"),
        ),
        (
            plan(
                "python",
                &format!(
                    "module: m, export: f, cases: [{{steps: [{{call: a, {arguments}}}, {{get: b}}]}}]"
                ),
            ),
            steps(&["1", "2"]),
        ),
        (
            plan(
                "command",
                "command: [a], cases: [{args: [b], stdin: c, env: {D: e}, files: {f: g}}]",
            ),
            command(),
        ),
    ] {
        let input = plan.groups[0].cases[0].question.input.clone();
        let draft = Draft {
            parent: Some(0),
            input: input.clone(),
        };
        let reference_answers = ReferenceAnswers {
            id: CaseId { group: 0, index: 1 },
            draft: Some(draft),
            is_whole: true,
            is_reread: false,
            answers: vec![answer],
        };
        let read = |reference_answers: &ReferenceAnswers| {
            let written = Value::object(forms::reference_answers(
                reference_answers,
                &Secrets::default(),
            ));
            Fields::read(written, |fields| {
                forms::read_reference_answers(fields, &plan)
            })
        };
        for is_whole in [true, false] {
            let case = read(&ReferenceAnswers {
                is_whole,
                ..reference_answers.clone()
            })
            .unwrap()
            .case(&plan)
            .unwrap();
            assert_eq!(case.comparison.strict, is_whole);
        }
        let draft = read(&reference_answers).unwrap().draft.unwrap();
        assert!(draft.input == input && draft.parent == Some(0));
        assert!(
            read(&ReferenceAnswers {
                answers: vec![call("unwritable")],
                ..reference_answers
            })
            .is_err()
        );
    }
}
