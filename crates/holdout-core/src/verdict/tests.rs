//! Equality, and the way from events to a verdict.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use holdout_protocol::answer::{Answer, Exchange, NoAnswer, Observation, Reply, Thrown};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::proof::{CANARIES, Canary, CanaryResult, Proof};
use holdout_protocol::question::Visibility;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;
use holdout_protocol::value::testing::{any_value, json, seeded};
use proptest::prelude::*;

use super::{Decision, Entry, Tally};
use crate::cases::CaseId;
use crate::compare::equal;
use crate::compare::matching::has_perfect_matching;
use crate::evidence::{Binding, Event, Role};
use crate::plan::testing::{CASE, json_rpc, v1, with_cases};
use crate::plan::{Comparison, Mode, Plan};

/// `<kind value>` is short for a tagged value.
fn tagged(text: &str) -> Value {
    static START: LazyLock<regex::Regex> = LazyLock::new(|| regex::Regex::new(r"<(\w+) ").unwrap());
    let text = START.replace_all(text, r#"{"$$holdout":"$1","value":"#);
    json(&text.replace('>', "}").replace('\'', "\""))
}

/// Each row has an expected value, one that equals it and one that does not.
#[track_caller]
fn assert_table(compare: &str, runtime: Runtime, rows: &[(&str, &str, &str)]) {
    let plan = with_cases(&format!("{{expected: 1, compare: {compare}}}"));
    let is_equal = |expected, actual| {
        equal(
            &tagged(expected),
            &tagged(actual),
            &plan.groups[0].cases[0].comparison,
            runtime,
        )
    };
    for &(expected, same, other) in rows {
        assert!(is_equal(expected, same), "{expected} should equal {same}");
        assert!(
            !is_equal(expected, other),
            "{expected} should not equal {other}"
        );
    }
}

#[test]
fn plain_equality_is_exact_and_converts_nothing() {
    assert_table(
        "{}",
        Runtime::Python,
        &[
            ("1", "1.0", "true"),
            ("1.0", "1", "1.0000000000000002"),
            ("0", "-0.0", "false"),
            ("null", "null", "<undefined null>"),
            ("'1'", "'\\u0031'", "1"),
            ("'a'", "'a'", "'a\\n'"),
            ("'\\ud800'", "'\\uD800'", "'\\ufffd'"),
            (
                "9007199254740993",
                "<bigint '9007199254740993'>",
                "9007199254740992.0",
            ),
            (
                "1.8446744073709552e19",
                "18446744073709551616",
                "18446744073709551617",
            ),
            ("{'a':1,'b':2}", "{'b':2,'a':1}", "{'a':2,'b':1}"),
            ("{'a':1}", "<map [['a',1]]>", "{'b':1}"),
            ("{'a':null}", "<object {'a':null}>", "{}"),
            ("{'1':'a'}", "{'1':'a'}", "<map [[1,'a']]>"),
            ("[1,2]", "<tuple [1,2]>", "[2,1]"),
            ("[1]", "[1]", "[1,1]"),
            ("<tuple [1]>", "<tuple [1.0]>", "[1]"),
            ("<set [1,[2]]>", "<set [<tuple [2]>,1.0]>", "[1,[2]]"),
            ("<set [[1,2]]>", "<set [[1,2]]>", "<map [[1,2]]>"),
            (
                "<map [[1,2],[3,4]]>",
                "<map [[3,4],[1,2]]>",
                "<map [[1,4],[3,2]]>",
            ),
            ("[<float 'nan'>]", "[<float 'nan'>]", "[null]"),
            ("<float 'inf'>", "<float 'inf'>", "<float '-inf'>"),
            ("<bytes 'YQ=='>", "<bytes 'YQ=='>", "'a'"),
            ("<decimal '1.10'>", "<decimal '11E-1'>", "<decimal '11'>"),
            ("<decimal '-100'>", "<decimal '-1E+2'>", "<decimal '100'>"),
            (
                "<duration 'PT36H'>",
                "<duration 'P1DT43200.000000S'>",
                "<duration '-PT36H'>",
            ),
            (
                "<date '2024-01-01'>",
                "<date '2024-01-01'>",
                "<datetime '2024-01-01T00:00:00'>",
            ),
            (
                "<datetime '2024-01-01T00:00:00Z'>",
                "<datetime '2024-01-01T01:00:00.0+01:00'>",
                "<datetime '2024-01-01T00:00:00'>",
            ),
        ],
    );
}

#[test]
fn each_runtime_has_its_own_few_rules() {
    assert_table(
        "{}",
        Runtime::Node,
        &[
            ("{}", "{}", "<map []>"),
            ("<tuple [1]>", "[1]", "<set [1]>"),
            (
                "<date '2024-01-01'>",
                "<datetime '2024-01-01T00:00:00.000Z'>",
                "'2024-01-01'",
            ),
        ],
    );
    assert_table(
        "{}",
        Runtime::JsonRpc,
        &[
            ("9007199254740993", "9007199254740992", "9007199254740994"),
            ("1", "1.0", "<bigint '1'>"),
        ],
    );
}

#[test]
fn comparisons_loosen_only_what_they_name() {
    assert_table(
        "{abs: 1}",
        Runtime::Python,
        &[
            ("[{'a':1.5}]", "[{'a':2.5}]", "[{'a':2.6}]"),
            ("1", "1.5", "2"),
            ("1.0", "2", "<float 'nan'>"),
            ("<set [1.0,2.0]>", "<set [1.5,0.5]>", "<set [0.5,0.5]>"),
        ],
    );
    assert_table(
        "{rel: 0.1}",
        Runtime::Python,
        &[
            ("-100.0", "-90.0", "-111.0"),
            ("1e308", "1.05e308", &"9".repeat(400)),
        ],
    );
    assert_table(
        "{unordered: true}",
        Runtime::Python,
        &[
            ("[1,1,2]", "[2,1.0,1]", "[1,2,2]"),
            ("[[1,2],0]", "[-0.0,[1,2]]", "[0,[2,1]]"),
            ("[[1],<tuple [1]>]", "[<tuple [1]>,[1]]", "[[1],[1]]"),
        ],
    );
    assert_table(
        "{trim: true}",
        Runtime::Python,
        &[
            ("['a\\nb']", "['a \\r\\nb\\t\\n\\n']", "[' a\\nb']"),
            ("'a\\nb'", "'a\\nb '", "'a\\n\\nb'"),
        ],
    );
    assert_table(
        "{ignore: [/a~1b, /list/*/id, /pair/1]}",
        Runtime::Python,
        &[
            ("{'a/b':1,'c':1}", "{'c':1}", "{'a/b':1,'c':2}"),
            (
                "{'list':[{'id':1,'x':1}]}",
                "{'list':[{'id':2,'x':1}]}",
                "{'list':[{'id':1,'x':2}]}",
            ),
            ("{'pair':[1,2]}", "{'pair':[1,3]}", "{'pair':[1]}"),
        ],
    );
}

fn passes(case: &str, reply: Reply) -> bool {
    crate::inspect::passes(
        &with_cases(case).groups[0].cases[0],
        Runtime::Python,
        Answer::Call {
            reply,
            args_after: None,
        },
    )
}

#[test]
fn only_a_throw_of_the_call_satisfies_throws() {
    let thrown = |types: &[&str]| Thrown {
        fields: None,
        types: types.iter().map(ToString::to_string).collect(),
        message: "no such key".to_owned(),
        stack: ForeignText::default(),
    };
    let key_error = || Reply::Threw(thrown(&["KeyError", "LookupError"]));
    assert!(
        passes("{throws: {}}", key_error())
            && passes("{throws: {type: LookupError, message: ^no}}", key_error())
    );
    assert!(
        !passes("{throws: {type: Error}}", key_error())
            && !passes("{throws: {message: ^key}}", key_error())
    );
    assert!(!passes("{expected: null}", key_error()) && !passes("{schema: true}", key_error()));
    let exit = || Reply::Threw(thrown(&["SystemExit"]));
    assert!(passes("{throws: {type: SystemExit}}", exit()));
    for reply in [
        exit(),
        Reply::NotCalled(thrown(&[])),
        Reply::Unwritable(ForeignText::default()),
        Reply::Returned(Value::Null),
    ] {
        assert!(!passes("{throws: {}}", reply));
    }
    assert!(!passes(
        "{expected: null, args_after: []}",
        Reply::Returned(Value::Null)
    ));
}

#[test]
fn a_schema_is_never_given_a_rounded_value() {
    let valid = |schema: &str, value: &str| {
        passes(
            &format!("{{schema: {schema}}}"),
            Reply::Returned(json(value)),
        )
    };
    assert!(
        valid("{const: 9007199254740993}", "9007199254740993")
            && !valid("{const: 9007199254740993}", "9007199254740992")
    );
    assert!(valid(
        "{maximum: 18446744073709551616}",
        "18446744073709551616"
    ));
    assert!(!valid(
        "{type: integer, maximum: 18446744073709551616}",
        "18446744073709551617"
    ));
    assert!(!valid(
        "{maximum: 18446744073709551616}",
        "18446744073709551617"
    ));
    assert!(
        valid("{const: \"\\ufffd\"}", r#""\ufffd""#)
            && !valid("{const: \"\\ufffd\"}", r#""\ud800""#)
    );
}

/// `Some` answers with that number, and `None` crashes.
fn asked(group: usize, index: usize, answer: Option<i64>) -> Event {
    let result = answer
        .map(|number| Answer::Call {
            reply: Reply::Returned(number.into()),
            args_after: None,
        })
        .ok_or(NoAnswer::Crashed);
    let exchange = Exchange {
        nonce: format!("{group:016x}{index:016x}"),
        sent: Duration::ZERO,
        ended: Duration::ZERO,
    };
    let observation = Observation {
        other_calls: None,
        result,
        exchange: Some(exchange),
        ..Observation::unsent(Visibility::Hidden, ForeignText::default())
    };
    Event::Asked {
        role: Role::Candidate,
        id: CaseId { group, index },
        taken: Duration::ZERO,
        observation,
    }
}

fn sound_run(cases: impl IntoIterator<Item = Event>) -> impl Iterator<Item = Event> {
    let binding = Binding {
        approvals: Vec::new(),
        packages: None,
        head: String::new(),
        tree: Digest::of(b""),
        is_head: None,
        image: String::new(),
        base: None,
    };
    let canaries = CANARIES.map(|(name, _)| Canary {
        name: name.to_owned(),
        finding: CanaryResult::Passed,
        detail: String::new(),
    });
    let proof = Proof {
        engine: Default::default(),
        profile: Default::default(),
        canaries: canaries.into(),
    };
    [Event::Bound(binding), Event::Proved(Box::new(proof))]
        .into_iter()
        .chain(cases)
        .chain([Event::SourceUnchanged, Event::CleanedUp])
}

fn decide(plan: Plan, events: impl IntoIterator<Item = Event>) -> Decision {
    let mut tally = Tally::new(Arc::new(plan), Mode::Oracle);
    for event in events {
        tally.enter(Entry::of(tally.case_set(), event), Duration::ZERO);
    }
    tally.close();
    tally.decide()
}

#[test]
fn verified_needs_every_event_of_a_sound_run_and_no_other() {
    let plan = || with_cases("{expected: 2}, {expected: 2}");
    let events = |extra: Option<Event>| {
        sound_run(
            [asked(0, 0, Some(2)), asked(0, 1, Some(2))]
                .into_iter()
                .chain(extra),
        )
    };
    assert_eq!(decide(plan(), events(None)), Decision::Verified);
    for missing in 0..6 {
        let others = events(None)
            .enumerate()
            .filter(|(index, _)| *index != missing)
            .map(|(_, event)| event);
        assert!(matches!(decide(plan(), others), Decision::Errored(_)));
    }
    for extra in [asked(0, 0, Some(2)), Event::Failed(RunError::bug("a test"))] {
        assert!(matches!(
            decide(plan(), events(Some(extra))),
            Decision::Errored(_)
        ));
    }
}

#[test]
fn the_bases_answers_and_pending_groups_decide_nothing() {
    let group = "module: a, export: f, cases: [{expected: 2}]";
    let plan = || {
        v1(
            "node",
            &format!("groups: [{{name: a, {group}}}, {{name: b, pending: true, {group}}}]"),
        )
        .unwrap()
    };
    assert_eq!(
        decide(
            plan(),
            sound_run([asked(0, 0, Some(2)), asked(1, 0, Some(3))])
        ),
        Decision::Verified
    );
    let Event::Asked {
        id,
        taken,
        observation,
        ..
    } = asked(0, 0, Some(2))
    else {
        panic!()
    };
    let events = [
        Event::Asked {
            role: Role::Base,
            id,
            taken,
            observation,
        },
        asked(1, 0, Some(2)),
        Event::BudgetSpent,
    ];
    assert_eq!(decide(plan(), sound_run(events)), Decision::Incomplete);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_verdict_follows_the_answers_in_any_order_of_arrival(
        answers in prop::collection::vec(prop::option::weighted(0.8, prop_oneof![4 => Just(2), 1 => Just(3)]), 4),
        arrival in Just(vec![0, 1, 2, 3]).prop_shuffle(),
    ) {
        let events = || arrival.iter().map(|&index| asked(0, index, answers[index]));
        let verdict = |plan| decide(plan, sound_run(events()));
        let in_order = match answers.iter().find(|&&answer| answer != Some(2)) {
            None => Decision::Verified,
            Some(Some(_wrong)) => Decision::Red,
            Some(None) => Decision::Incomplete,
        };
        prop_assert_eq!(&verdict(json_rpc(&[CASE; 4].join(",")).unwrap()), &in_order);
        let all_run = if answers.contains(&Some(3)) { Decision::Red } else { in_order };
        prop_assert_eq!(verdict(with_cases(&["{expected: 2}"; 4].join(","))), all_run);
    }

    #[test]
    fn a_value_equals_itself_and_nothing_that_holds_more(value in any_value(), other in any_value(), trim: bool, unordered: bool) {
        let comparison = Comparison { trim, unordered, ..Comparison::default() };
        let is_equal = |expected: &Value, actual: &Value| equal(expected, actual, &comparison, Runtime::Python);
        prop_assert!(is_equal(&value, &value));
        prop_assert!(!is_equal(&value, &Value::List([value.clone()].into())));
        prop_assert_eq!(is_equal(&value, &other), is_equal(&other, &value));
    }

    #[test]
    fn changing_one_character_of_a_value_is_noticed(value in any_value(), at: usize, digit in b'1'..=b'9') {
        let mut bytes = value.to_json().into_bytes();
        let at = at % bytes.len();
        bytes[at] = digit;
        if let Ok(changed) = holdout_protocol::value::parse(&bytes, 64) {
            // A float and an integer may be one number in two spellings.
            let is_same = changed == value || (changed.as_f64().is_some() && changed.as_f64() == value.as_f64());
            prop_assert!(is_same || !equal(&value, &changed, &Comparison::default(), Runtime::Python));
        }
    }

    #[test]
    fn unordered_is_equality_of_multisets(left in prop::collection::vec(0..3i64, 0..5), right in prop::collection::vec(0..3i64, 0..5)) {
        let list = |items: &[i64]| Value::List(items.iter().map(|&item| item.into()).collect());
        let sorted = |items: &[i64]| items.iter().fold([0; 3], |mut counts, &item| { counts[item as usize] += 1; counts });
        let comparison = Comparison { unordered: true, ..Comparison::default() };
        prop_assert_eq!(equal(&list(&left), &list(&right), &comparison, Runtime::Node), sorted(&left) == sorted(&right));
    }

    #[test]
    fn matching_agrees_with_trying_every_order(fits: [[bool; 4]; 4]) {
        let orders = (0..256usize).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3));
        let mut orders = orders.filter(|order| (0..4).all(|item| order.contains(&item)));
        let exists = orders.any(|order| (0..4).all(|left| fits[left][order[left]]));
        prop_assert_eq!(has_perfect_matching(4, |left, right| fits[left][right]), exists);
    }
}
