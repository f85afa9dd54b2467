//! Which tool calls meet a case's demands, and which reply each call gets.
//!
//! Calls are told as words. `f1` starts a call of `f` with the argument 1, and `-2` ends the second
//! call.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{
    Assertion, AssertionOutcome, Availability, MismatchKind, NoAnswer, Observation, Reply,
};
use holdout_protocol::question::{Arguments, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{Breach, Call, Calls, Moment, Tolerance};
use holdout_protocol::value::testing::{json, seeded};
use proptest::prelude::{prop_assert, prop_assert_eq, proptest};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::call_arguments::Matcher;
use super::call_index::CallIndex;
use super::call_pairing::pair_in_any_order;
use super::matching::has_perfect_matching;
use super::number_tree::{Number, NumberTree, Search};
use super::replies::choose_reply;
use crate::evidence::{EvidenceFlaw, EvidenceStatus, Recorded, Role};
use crate::failure::Wanted;
use crate::plan::testing::with_cases;
use crate::plan::{Comparison, Plan};
use crate::replay::reassess::reassess;
use crate::replay::tests::{recorded, replayed};
use crate::verdict::testing::{FIRST, Run, asked, observation};
use crate::verdict::{Decision, Status, assess};

const TOOL_F: &str = "{$holdout: tool, value: f}";
const FAILED: Status = Status::Failed(MismatchKind::Calls);
const TIMED_OUT: Status = Status::Incomplete(NoAnswer::TimedOut);

fn plan(keys: &str) -> Plan {
    let tool = |name| format!("{{$holdout: tool, value: {name}}}");
    let tools = format!(
        "{{f: {{replies: [{{returns: {}}}, {{throws: {{type: E, message: m}}}}, {{}}]}}, \
         g: {{replies: [{{}}]}}, h: {{replies: [{{}}]}}}}",
        tool("h")
    );
    with_cases(&format!(
        "{{args: [{}, {}], tools: {tools}, expected: 2, {keys}}}",
        tool("f"),
        tool("g")
    ))
}

fn expecting(words: &str, more: &str) -> Plan {
    let call = |word: &str| match word.split_at(1) {
        (tool, "") => format!("{{tool: {tool}}}"),
        (tool, arg) => format!("{{tool: {tool}, args: [{arg}]}}"),
    };
    plan(&format!(
        "calls: [{}], {more}",
        words
            .split_whitespace()
            .map(call)
            .collect::<Vec<_>>()
            .join(", ")
    ))
}

/// Makes an observation of these calls, in a case that ended as `letter` says. `f?` has arguments
/// with no form, and `h` comes from the first call's reply.
fn seen(words: &str, letter: char) -> Observation {
    let mut list = Vec::<Call>::new();
    for (word, number) in words.split_whitespace().zip(1..) {
        let start = Moment {
            number,
            after: Duration::ZERO,
        };
        let (tool, arg) = word.split_at(1);
        if tool == "-" {
            list[arg.parse::<usize>().unwrap() - 1].end = Some(start);
            continue;
        }
        let arguments = (arg != "?").then(|| Arguments {
            args: json(&format!("[{arg}]")),
            kwargs: None,
        });
        let field = if arguments.is_some() {
            Availability::Available
        } else {
            Availability::Unsupported
        };
        let id = list.len() as u64 + 1;
        let parent = (tool == "h").then_some(1);
        list.push(Call {
            id,
            tool: tool.to_owned(),
            parent,
            start,
            end: None,
            arguments,
            field,
            reply: Some(0),
        });
    }
    let ending = observation(letter, Visibility::Hidden);
    let end = ending
        .result
        .is_ok()
        .then(|| words.split_whitespace().count() + 1);
    Observation {
        calls: Some(Calls { list, end }),
        ..ending
    }
}

fn status(plan: &Plan, observation: Observation) -> Status {
    assess(FIRST.planned(plan), plan, observation).status
}

#[test]
fn calls_are_exact_and_only_an_answer_shows_that_no_other_was_made() {
    for (expected, observed, in_order, in_any_order) in [
        ("", "", true, true),
        ("", "f1", false, false),
        ("f1", "", false, false),
        ("f1 g2", "f1 g2", true, true),
        ("f1 g2", "g2 f1", false, true),
        ("f1 f1", "f1", false, false),
        ("f1 f2", "f1 f1", false, false),
        ("f1", "f1 f1", false, false),
        ("f1", "g1", false, false),
        ("f1", "f1.0", true, true),
        ("f1", "f?", false, false),
        ("f", "f?", true, true),
        ("f f1", "f1 f2", false, true),
        ("f f1 f3", "f1 f2", false, false),
    ] {
        for (order, passes) in [("start", in_order), ("any", in_any_order)] {
            let plan = expecting(expected, &format!("calls_order: {order}"));
            let wanted = if passes { Status::Passed } else { FAILED };
            assert_eq!(
                status(&plan, seen(observed, 'p')),
                wanted,
                "{expected} and {observed} in {order} order"
            );
            assert!(!passes || status(&plan, seen(observed, 't')) == TIMED_OUT);
        }
    }
}

#[test]
fn without_an_answer_a_call_that_is_wrong_fails_and_one_that_is_missing_does_not() {
    for (order, observed, wanted) in [
        ("start", "f1", TIMED_OUT),
        ("start", "f2", FAILED),
        ("any", "f1 f2", TIMED_OUT),
        ("any", "g1", FAILED),
        ("any", "f1 f2 f3 f4", FAILED),
    ] {
        let first = if order == "any" { "f" } else { "f1" };
        let plan = expecting(&format!("{first} f1 f3"), &format!("calls_order: {order}"));
        assert_eq!(status(&plan, seen(observed, 't')), wanted, "{observed}");
    }
}

#[test]
fn both_entry_points_of_a_package_must_make_the_right_calls() {
    let plan = expecting("f1 f2", "");
    for (first, second, letter, wanted) in [
        ("f1 f2", "f1 f2", 'p', Status::Passed),
        ("f1 f2", "f1 f3", 'p', FAILED),
        ("f1 f3", "f1 f2", 'p', FAILED),
        // Where neither is right, the first one's calls are the ones that are compared.
        ("f1", "f3", 't', TIMED_OUT),
    ] {
        let both = Observation {
            other_calls: seen(second, letter).calls,
            ..seen(first, letter)
        };
        assert_eq!(status(&plan, both), wanted, "{first} and {second}");
    }
}

#[test]
fn max_concurrent_counts_calls_that_have_started_and_not_ended() {
    let plan = plan("max_concurrent: 2");
    for (observed, wanted) in [
        ("f f -1 f -3 f", Status::Passed),
        ("f f f -1", FAILED),
        ("f -1 f f f", FAILED),
        ("f f -2 f -1 f f", FAILED),
    ] {
        assert_eq!(status(&plan, seen(observed, 'p')), wanted, "{observed}");
    }
    let mismatch = assess(FIRST.planned(&plan), &plan, seen("f f f", 't'))
        .failure
        .unwrap()
        .mismatch
        .unwrap();
    assert!(
        matches!(&mismatch.wanted, Wanted::Said(words) if words == "at most 2 calls in flight")
    );
    assert!(
        matches!(&mismatch.actual, Reply::Unwritable(words) if words.escaped() == "3 calls in flight")
    );
    assert_eq!(mismatch.part.unwrap(), "call 3");
}

#[test]
fn each_assertion_has_an_outcome_of_its_own() {
    let plan = expecting("f1", "max_concurrent: 1");
    let outcomes = |seen| {
        Vec::from_iter(
            assess(FIRST.planned(&plan), &plan, seen)
                .outcomes
                .into_values(),
        )
    };
    let held = AssertionOutcome::Held;
    let failed = AssertionOutcome::Failed(MismatchKind::Calls);
    let open = AssertionOutcome::Undecided;
    assert_eq!(outcomes(seen("f2", 'p')), [failed, held, held, held]);
    assert_eq!(
        outcomes(seen("f1", 'w')),
        [
            held,
            held,
            held,
            AssertionOutcome::Failed(MismatchKind::Result)
        ]
    );
    assert_eq!(outcomes(seen("f2", 't')), [failed, open, open, open]);
    let mut unscripted = Observation {
        result: Err(NoAnswer::Unscripted),
        ..seen("f1", 'c')
    };
    unscripted.calls.as_mut().unwrap().list[0].reply = None;
    assert_eq!(outcomes(unscripted), [open, failed, open, open]);
    let breach = NoAnswer::Breach(Breach::RepeatedIdentity);
    assert_eq!(
        outcomes(Observation {
            result: Err(breach),
            ..seen("f2", 'c')
        }),
        [open; 4]
    );
    assert_eq!(
        status(
            &plan,
            Observation {
                result: Err(NoAnswer::CutShort),
                ..seen("f1", 'c')
            }
        ),
        Status::NotRun
    );
    assert!(matches!(
        status(&plan, observation('p', Visibility::Hidden)),
        Status::Incomplete(_)
    ));
}

#[test]
fn the_runs_outcome_stands_only_for_what_a_record_lacks() {
    let replay = |plan: &Plan, field, answer, outcome| {
        let mut seen = seen("f9", 'p');
        seen.calls.as_mut().unwrap().list[0].field = field;
        let recorded = Recorded {
            answer,
            outcomes: [Assertion::Calls, Assertion::Answer]
                .map(|it| (it, outcome))
                .into(),
        };
        let assessment = reassess(FIRST.planned(plan), plan, seen, &recorded);
        (assessment.status, assessment.on_trust)
    };
    let whole = Availability::Available;
    let lost = Availability::Redacted;
    let failed = AssertionOutcome::Failed(MismatchKind::Unwritable);
    let exact = expecting("f1", "");
    let loose = expecting("f", "");
    assert_eq!(
        replay(&exact, whole, whole, AssertionOutcome::Held),
        (FAILED, vec![])
    );
    assert_eq!(
        replay(&exact, lost, whole, AssertionOutcome::Held),
        (Status::Passed, vec![Assertion::Calls])
    );
    assert_eq!(
        replay(&exact, lost, whole, failed).0,
        Status::Failed(MismatchKind::Unwritable)
    );
    assert_eq!(
        replay(&loose, lost, whole, AssertionOutcome::Undecided),
        (Status::Passed, vec![])
    );
    assert_eq!(
        replay(&loose, lost, whole, failed),
        (
            Status::Failed(MismatchKind::Unwritable),
            vec![Assertion::Answer]
        )
    );
    assert_eq!(
        replay(&loose, whole, lost, failed),
        (
            Status::Failed(MismatchKind::Unwritable),
            vec![Assertion::Answer]
        )
    );
    assert!(matches!(
        replay(&loose, whole, lost, AssertionOutcome::Undecided).0,
        Status::Incomplete(_)
    ));
}

/// Gives the replies that a tool with these `replies` gives to the calls, one after another.
fn chosen(replies: &str, compare: &str, calls: &str) -> Vec<Option<usize>> {
    let tools = format!("{{f: {{replies: [{replies}]}}}}");
    let plan = with_cases(&format!(
        "{{args: [{TOOL_F}], tools: {tools}, expected: 2, compare: {{{compare}}}}}"
    ));
    let mut choose = choose_reply(
        FIRST.planned(&plan).question.script.as_ref().unwrap(),
        Runtime::Node,
    );
    seen(calls, 'p')
        .calls
        .unwrap()
        .list
        .iter()
        .map(&mut choose)
        .collect()
}

#[test]
fn a_reply_is_the_first_unused_one_whose_arguments_fit() {
    let replies = "{args: [1.5, 1]}, {args: [1.5], times: 2}, {times: 2}, {args: [3]}";
    assert_eq!(
        chosen(replies, "abs: 0.5", "f1.25 f3 f? f3 f? f2 f2"),
        [Some(1), Some(2), Some(2), Some(3), None, Some(1), None]
    );
}

#[test]
fn named_arguments_are_part_of_what_must_fit() {
    let matcher = Matcher::new(Tolerance::default(), Runtime::Python);
    let call = |kwargs: Option<&str>| {
        matcher.wanted(Some(&Arguments {
            args: json("[1]"),
            kwargs: kwargs.map(json),
        }))
    };
    let index = CallIndex::new(
        vec![
            call(Some(r#"{"a":1}"#)),
            call(Some(r#"{"b":1}"#)),
            call(None),
        ],
        &matcher,
    );
    let found = [Some(r#"{"b":1}"#), None, Some(r#"{"c":1}"#)]
        .map(|kwargs| index.first_fit(&call(kwargs), &matcher));
    assert_eq!(found, [Some(1), Some(2), None]);
}

#[test]
fn the_tree_of_numbers_tries_only_points_that_are_near() {
    let point = |n: usize| {
        [n / 100, n % 100]
            .map(|value| Number {
                value: value as f64,
                is_integer: false,
            })
            .to_vec()
    };
    let mut tree = NumberTree::new(&(0..10_000).map(point).collect::<Vec<_>>());
    let comparison = Comparison {
        absolute: 0.25,
        ..Comparison::default()
    };
    for wanted in (0..10_000).rev() {
        let fits = |tried| {
            assert_eq!(tried, wanted);
            true
        };
        assert_eq!(
            tree.first(&Search {
                near: &point(wanted),
                comparison: &comparison,
                fits: &fits
            }),
            Some(wanted)
        );
        tree.set_present(wanted, false);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_index_and_the_pairing_agree_with_trying_every_call(seed: u64) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |count: usize| rng.next_u32() as usize % count;
        let (absolute, relative) = [(0.0, 0.0), (0.5, 0.0), (1.0, 0.0), (0.0, 0.6), (2.0, 0.0)][pick(5)];
        let matcher = Matcher::new(Tolerance { absolute, relative, trim: false }, Runtime::Python);
        let set = r#"{"$holdout":"set","value":[1.0,2]}"#;
        let near_set = r#"{"$holdout":"set","value":[2,1.5]}"#;
        let numbers = [
            "-1.5", "0", "1", "1.0", "1.5", "2", "2.5", "3.0", set, near_set, "9007199254740993", "9007199254740992",
            "9007199254740992.0", r#"{"a":1}"#, r#"{"b":1}"#,
        ];
        let choices = [8, numbers.len()][pick(2)];
        let count = 1 + pick(12);
        let mut calls = || -> Vec<Option<Arguments>> {
            let call = |_| {
                let args = json(&format!("[{},{}]", numbers[pick(choices)], numbers[3 + pick(2)]));
                (pick(12) > 0).then_some(Arguments { args, kwargs: None })
            };
            (0..count).map(call).collect()
        };
        let (written, made) = (calls(), calls());
        let wanted = || written.iter().map(|call| matcher.wanted(call.as_ref())).collect::<Vec<_>>();
        let observed: Vec<_> = made.iter().map(|call| matcher.observed(call.as_ref())).collect();
        let all = wanted();
        let fits = |call: usize, place: usize| matcher.fits(&all[place], &observed[call]);

        let mut index = CallIndex::new(wanted(), &matcher);
        let mut unused: Vec<_> = (0..count).collect();
        for (call, arguments) in observed.iter().enumerate() {
            let first = unused.iter().position(|&place| fits(call, place)).map(|at| unused.remove(at));
            prop_assert_eq!(index.first_fit(arguments, &matcher), first);
            if let Some(place) = first {
                index.set_present(place, false);
            }
        }

        let partners = pair_in_any_order(wanted, &observed, &matcher);
        let taken: BTreeSet<_> = partners.iter().flatten().collect();
        prop_assert_eq!(taken.len(), partners.iter().flatten().count());
        prop_assert!(partners.iter().enumerate().all(|(call, place)| place.is_none_or(|place| fits(call, place))));
        // With one spare item fewer on each side than there are calls left over, no pairing of all
        // may exist.
        if let Some(spare) = (count - taken.len()).checked_sub(1) {
            let fits_or_spare = |call, place| call >= count || place >= count || fits(call, place);
            prop_assert!(!has_perfect_matching(count + spare, fits_or_spare));
        }
    }
}

#[test]
fn a_timeline_is_the_rows_around_the_first_that_is_wrong() {
    let timeline = |expected: &str, observed: Observation| {
        let plan = expecting(expected, "");
        assess(FIRST.planned(&plan), &plan, observed)
            .failure
            .unwrap()
            .timeline
            .unwrap()
    };
    let hundred = |place: usize| {
        (0..100)
            .map(|at| if at == place { "f2 " } else { "f1 " })
            .collect::<String>()
    };
    for (place, before) in [(3, 0), (50, 35), (99, 70)] {
        let shown = timeline(&hundred(100), seen(&hundred(place), 'p'));
        assert_eq!(
            (shown.before, shown.rows.len(), shown.after),
            (before, 30, 70 - before)
        );
        assert_eq!(
            shown.rows.iter().position(|row| row.is_wrong),
            Some(place - before)
        );
    }
    let mut observed = seen("f1 -1 h -2 f? -3 g2", 'p');
    observed.calls.as_mut().unwrap().list[2].reply = Some(1);
    let rows = timeline("f1 h f g1 g", observed).rows.into_iter();
    let rows = rows.map(|row| {
        format!(
            "{}|{}|{}|{}|{:?}",
            row.is_wrong, row.expected, row.observed, row.reply, row.parent
        )
    });
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            r#"false|f(1)|f(1)|returned {"$holdout":"tool","value":"h"}|None"#,
            "false|h(…)|h()|returned|Some(0)",
            "false|f(…)|f(arguments that cannot be written)|threw E: m|None",
            "true|g(1)|g(2)|still in flight|None",
            "true|g(…)|||None",
        ]
    );
}

#[test]
fn calls_that_no_run_could_have_seen_make_a_record_invalid() {
    let run = |seen| Run::start(expecting("f1 h g1", "")).and(asked(Role::Candidate, FIRST, seen));
    let flaw = |change: fn(&mut Calls)| {
        let mut seen = seen("f1 -1 h g1 -2", 'p');
        change(seen.calls.as_mut().unwrap());
        let (plan, record) = recorded(run(seen));
        let tally = replayed(&Arc::clone(&plan), record).tally;
        assert_eq!(tally.decide() == Decision::Verified, tally.flaw().is_none());
        tally.flaw()
    };
    assert_eq!(flaw(|_| {}), None);
    assert_eq!(
        flaw(|calls| calls.list[2].id = 1),
        Some(EvidenceFlaw::RepeatedCall)
    );
    assert_eq!(
        flaw(|calls| calls.list[1].parent = Some(7)),
        Some(EvidenceFlaw::ForeignParent)
    );
    assert_eq!(
        flaw(|calls| calls.list[1].parent = None),
        Some(EvidenceFlaw::ForeignParent)
    );
    assert_eq!(
        flaw(|calls| calls.list[2].parent = Some(1)),
        Some(EvidenceFlaw::ForeignParent)
    );
    assert_eq!(
        flaw(|calls| calls.list[0].end = None),
        Some(EvidenceFlaw::ForeignParent)
    );
    assert_eq!(
        flaw(|calls| calls.list[0].end = Some(calls.list[1].start)),
        Some(EvidenceFlaw::ForeignParent)
    );
    assert_eq!(
        flaw(|calls| calls.end = Some(4)),
        Some(EvidenceFlaw::LateCall)
    );
    assert_eq!(
        flaw(|calls| calls.end = Some(7)),
        Some(EvidenceFlaw::Reordered)
    );
    assert_eq!(
        flaw(|calls| calls.list.swap(1, 2)),
        Some(EvidenceFlaw::Reordered)
    );
    assert_eq!(
        flaw(|calls| calls.list[2].start.after = Duration::from_secs(1)),
        Some(EvidenceFlaw::ImpossibleTime)
    );
    assert_eq!(
        flaw(|calls| calls.list[1].reply = Some(1)),
        Some(EvidenceFlaw::Malformed)
    );
    assert_eq!(
        flaw(|calls| calls.list[2].reply = Some(1)),
        Some(EvidenceFlaw::Malformed)
    );
    assert_eq!(
        flaw(|calls| calls.end = None),
        Some(EvidenceFlaw::Malformed)
    );
    assert_eq!(
        run(observation('p', Visibility::Hidden)).end().flaw(),
        Some(EvidenceFlaw::Malformed)
    );

    let evidence_status = |no_answer| {
        run(Observation {
            result: Err(no_answer),
            ..seen("f1", 'c')
        })
        .end()
        .evidence_status()
    };
    let no_answers = [
        NoAnswer::TimedOut,
        NoAnswer::Breach(Breach::ForeignParent),
        NoAnswer::CutShort,
    ];
    assert_eq!(
        no_answers.map(evidence_status),
        [
            EvidenceStatus::Complete,
            EvidenceStatus::Invalid,
            EvidenceStatus::Incomplete
        ]
    );
}

#[test]
fn secrets_in_arguments_are_compared_as_they_are_unless_a_record_has_lost_them() {
    let call = |secret| format!("{{tool: f, args: [{{$holdout: secret, value: {secret}}}]}}");
    let plan = plan(&format!("calls: [{}, {}]", call("first"), call("second")));
    assert_eq!(
        status(&plan, seen(r#"f"first" f"second""#, 'p')),
        Status::Passed
    );
    assert_eq!(status(&plan, seen(r#"f"second" f"first""#, 'p')), FAILED);
    let mut lost = seen(r#"f"[redacted]" f9"#, 'p');
    lost.calls.as_mut().unwrap().list[0].field = Availability::Redacted;
    let outcomes = [(
        Assertion::Calls,
        AssertionOutcome::Failed(MismatchKind::Calls),
    )]
    .into();
    let recorded = Recorded {
        answer: Availability::Available,
        outcomes,
    };
    let mismatch = reassess(FIRST.planned(&plan), &plan, lost, &recorded)
        .failure
        .unwrap()
        .mismatch
        .unwrap();
    assert_eq!(mismatch.part.as_deref(), Some("call 2"));
}

#[test]
fn a_live_answer_takes_nothing_on_trust() {
    let plan = expecting("f1", "");
    assert_eq!(status(&plan, seen("f1", 'p')), Status::Passed);
    for lost in [Availability::Redacted, Availability::Omitted] {
        let mut observation = seen("f1", 'p');
        observation.calls.as_mut().unwrap().list[0].field = lost;
        let assessment = assess(FIRST.planned(&plan), &plan, observation);
        assert!(matches!(assessment.status, Status::Incomplete(_)));
        assert_eq!(assessment.on_trust, []);
    }
}
