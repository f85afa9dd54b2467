//! What each setting of `show` tells the public, and what it withholds.

use std::time::Duration;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::CanaryResult;
use holdout_protocol::question::Visibility;
use holdout_protocol::value::testing::seeded;
use proptest::prelude::*;

use super::{Owner, PublicView};
use crate::cases::CaseId;
use crate::evidence::{Event, Gaps, Role, Steadiness};
use crate::judge::blinding::testing::sound;
use crate::judge::tests::{ask_judge, start, start_beside};
use crate::plan::Mode;
use crate::plan::testing::{CASE, json_rpc};
use crate::report::cause::Cause;
use crate::report::{json, junit, markdown, terminal};
use crate::verdict::testing::{FIRST, HEAD, Run, observation, plan, proof, run};
use crate::verdict::{Conclusion, Counts, Tally, Verdict};

/// Makes a run of two public cases and then three hidden ones, with a letter for each.
fn mixed(show: &str, letters: &str) -> Run {
    run(
        plan(
            show,
            &[
                "cases: [PUBLIC, PUBLIC]",
                "cases: [HIDDEN, HIDDEN]",
                "cases: [HIDDEN]",
            ],
        ),
        letters,
    )
}

fn view(run: Run) -> PublicView {
    PublicView::of(&run.end(), Duration::ZERO)
}

fn with_base(run: Run, letters: &str) -> Run {
    run.ask(Role::Base, letters).and(Event::BaseCompared)
}

fn counts(planned: usize, completed: usize, passed: usize) -> Option<Counts> {
    Some(Counts {
        planned,
        completed,
        passed,
    })
}

fn problem(run: Run) -> RunError {
    view(run).problem.unwrap()
}

/// Joins all that the renderers make of a view.
fn published(view: PublicView) -> String {
    [
        json::render(&view, 3),
        junit::render(&view),
        markdown::render(&view, 60_000),
        terminal::render(&view, false),
    ]
    .concat()
}

#[test]
fn each_setting_of_show_adds_sums_to_the_one_before() {
    let shown = |show| {
        let view = view(mixed(show, "pwwcp"));
        (view.counts, view.hidden, view.groups.len())
    };
    assert_eq!(shown("verdict"), (None, None, 1));
    assert_eq!(shown("counts"), (counts(5, 4, 2), counts(3, 2, 1), 1));
    assert_eq!(shown("groups"), (counts(5, 4, 2), counts(3, 2, 1), 3));
}

#[test]
fn a_verified_run_has_its_counts_as_they_follow_from_the_verdict() {
    let view = view(mixed("verdict", "ppppp"));
    assert_eq!((view.counts, view.problem), (counts(5, 5, 5), None));
}

#[test]
fn only_public_cases_are_listed_or_told_in_full() {
    let view = view(mixed("groups", "pwwww"));
    assert_eq!(
        view.public_cases
            .iter()
            .map(|case| case.cause)
            .collect::<Vec<_>>(),
        [None, Some(Cause::WrongResult)]
    );
    assert_eq!(
        view.failures
            .iter()
            .map(|failure| failure.title())
            .collect::<Vec<_>>(),
        ["g0, cases[1]: wrong result"]
    );
}

#[test]
fn a_group_counts_each_cause() {
    let causes = view(mixed("groups", "ppwwc"))
        .groups
        .into_iter()
        .map(|group| Vec::from_iter(group.causes));
    assert_eq!(
        causes.collect::<Vec<_>>(),
        [
            vec![],
            vec![(Cause::WrongResult, 2)],
            vec![(Cause::Crashed, 1)]
        ]
    );
}

#[test]
fn hidden_and_pending_cases_have_a_sum_only_where_there_are_some() {
    let sums = |show, groups: &[&str]| {
        let view = view(run(plan(show, groups), "pw"));
        (view.hidden, view.pending)
    };
    assert_eq!(sums("counts", &["cases: [PUBLIC]"]), (None, None));
    assert_eq!(
        sums(
            "counts",
            &["cases: [PUBLIC]", "pending: true, cases: [HIDDEN]"]
        ),
        (None, counts(1, 1, 0))
    );
    assert_eq!(
        sums(
            "verdict",
            &["cases: [PUBLIC]", "pending: true, cases: [HIDDEN]"]
        ),
        (None, None)
    );
}

#[test]
fn the_base_is_set_against_hidden_failures_only_as_far_as_show_allows() {
    for (show, candidate, base, sentence) in [
        (
            "groups",
            "wwwpp",
            "wpwww",
            Some("Also failing on the base: 2 of 3 failures."),
        ),
        (
            "groups",
            "ppwpp",
            "wwpww",
            Some("No failure occurs on the base."),
        ),
        ("groups", "ppppp", "wwwww", None),
        (
            "counts",
            "wpppp",
            "wpwww",
            Some("Also failing on the base: 1 of 1 failure."),
        ),
        (
            "counts",
            "ppwpp",
            "wppww",
            Some("The base itself fails 2 hidden cases."),
        ),
        (
            "counts",
            "ppwpp",
            "wpppp",
            Some("The base passes every hidden case, so the hidden failures are new."),
        ),
        (
            "counts",
            "wpwpp",
            "ppwpp",
            Some("No public failure occurs on the base. The base itself fails 1 hidden case."),
        ),
        (
            "verdict",
            "wpwpp",
            "wpwpp",
            Some("Also failing on the base: 1 of 1 public failure."),
        ),
        ("verdict", "ppwpp", "ppwpp", None),
    ] {
        let told = view(with_base(mixed(show, candidate), base))
            .base
            .map(|base| base.sentence());
        assert_eq!(
            told.as_deref(),
            sentence,
            "{show}: {candidate} against {base}"
        );
    }
    assert!(view(mixed("groups", "wwwww")).base.is_none());
}

#[test]
fn approval_is_offered_where_a_commits_answer_may_be_what_the_code_failed_to_give() {
    let public = "reference: {rev: base}, cases: [{public: true}, PUBLIC]";
    let hidden = "reference: {rev: base}, cases: [{}]";
    let folder = format!(
        "reference: {{path: a, sha256: {}}}, cases: [{{}}]",
        "a".repeat(64)
    );
    for (show, groups, letters, is_offered) in [
        ("counts", &[public][..], "wp", true),
        ("counts", &[public], "pw", false),
        ("counts", &[public], "cw", false),
        ("counts", &[&folder], "w", false),
        ("counts", &[hidden, "cases: [HIDDEN, PUBLIC]"], "wpp", true),
        // Not to offer it would tell which hidden case failed.
        ("counts", &[hidden, "cases: [HIDDEN, PUBLIC]"], "pwp", true),
        ("counts", &[hidden, "cases: [HIDDEN, PUBLIC]"], "ppw", false),
        ("verdict", &[hidden, "cases: [HIDDEN, PUBLIC]"], "ppw", true),
        ("verdict", &[hidden], "p", false),
        ("verdict", &[hidden], "c", false),
    ] {
        let commit = view(run(plan(show, groups), letters))
            .approval
            .map(|approval| approval.commit);
        assert_eq!(
            commit.as_deref(),
            is_offered.then_some(HEAD),
            "{show} {groups:?} {letters}"
        );
    }
}

#[test]
fn the_advice_is_to_fix_the_code_only_if_a_failure_may_be_new() {
    for (show, candidate, base, start) in [
        ("groups", "wpwpp", "wpwww", "The base fails the same cases"),
        ("groups", "wpwpp", "wppww", "Fix the code"),
        ("groups", "cpppp", "cpppp", "The base fails the same cases"),
        (
            "counts",
            "ppwwp",
            "pppww",
            "The base fails at least as many cases",
        ),
        ("counts", "ppwwp", "ppwpp", "Fix the code"),
        ("counts", "wpwpp", "ppwpp", "Fix the code"),
        (
            "verdict",
            "wpwpp",
            "wpppp",
            "The base fails the same public cases",
        ),
    ] {
        let advice = problem(with_base(mixed(show, candidate), base)).advice;
        assert!(
            advice.starts_with(start),
            "{show}: {candidate} against {base}: {advice}"
        );
    }
}

#[test]
fn nothing_is_said_of_cases_that_the_base_was_not_asked() {
    assert!(
        view(with_base(mixed("counts", "ppwpp"), "--pp-"))
            .base
            .is_none()
    );
    assert!(
        view(with_base(mixed("groups", "wpppp"), "-----"))
            .base
            .is_none()
    );
}

/// Makes the view of two groups that each have one hidden case with a reference, and of a third
/// with a written hidden case. The case of `group` was rechecked, with this `finding`.
fn doubting(show: &str, letters: &str, group: usize, finding: Steadiness) -> PublicView {
    let with_reference = "reference: {rev: base}, cases: [{}]";
    let run = run(
        plan(show, &[with_reference, with_reference, "cases: [HIDDEN]"]),
        letters,
    );
    view(run.and(Event::Rechecked {
        cases: vec![CaseId { group, index: 0 }],
        finding,
    }))
}

#[test]
fn a_difference_in_doubt_is_neither_green_nor_red() {
    let verdict = |letters, finding| doubting("counts", letters, 0, finding).verdict.name();
    assert_eq!(verdict("wpp", Steadiness::Unsteady), "CANNOT_VERIFY");
    assert_eq!(verdict("wpp", Steadiness::Unconfirmed), "CANNOT_VERIFY");
    assert_eq!(verdict("wpp", Steadiness::Steady), "ORACLE_RED");
    assert_eq!(
        [
            verdict("wwp", Steadiness::Unsteady),
            verdict("wpw", Steadiness::Unsteady)
        ],
        ["ORACLE_RED"; 2]
    );
}

#[test]
fn which_hidden_case_is_in_doubt_and_why_is_told_only_where_groups_are_shown() {
    for (show, is_told) in [("verdict", false), ("counts", false), ("groups", true)] {
        let first = doubting(show, "wpp", 0, Steadiness::Unsteady);
        assert_eq!(
            first.problem.as_ref().unwrap().cause.contains("\"g0\""),
            is_told
        );
        assert_eq!(
            published(first) != published(doubting(show, "pwp", 1, Steadiness::Unconfirmed)),
            is_told
        );
        let red = |finding| published(doubting(show, "wpw", 0, finding));
        assert_eq!(
            red(Steadiness::Unsteady) != red(Steadiness::Steady),
            is_told
        );
    }
}

#[test]
fn inputs_that_a_reference_left_unanswered_are_counted_only_if_they_are_public() {
    let notes = |show, case: &str| {
        let gaps = || {
            Event::Gaps(Gaps {
                first: FIRST,
                replaced: 2,
                partly_answered: 0,
            })
        };
        let run = run(
            plan(
                show,
                &[&format!("reference: {{rev: base}}, cases: [{case}]")],
            ),
            "p",
        );
        view(run.and(gaps()).and(gaps())).notes.concat()
    };
    assert!(notes("verdict", "{public: true}").contains("on 4 inputs"));
    assert!(notes("groups", "{}").contains("\"g0\"") && !notes("groups", "{}").contains('4'));
    assert!(
        notes("counts", "{}").contains("some hidden inputs")
            && !notes("counts", "{}").contains("g0")
    );
    assert_eq!(notes("verdict", "{}"), "");

    let run = run(
        plan(
            "verdict",
            &["reference: {rev: base}, cases: [{public: true}]"],
        ),
        "p",
    );
    let notes = view(run.and(Event::Gaps(Gaps {
        first: FIRST,
        replaced: 0,
        partly_answered: 3,
    })))
    .notes
    .concat();
    assert!(notes.contains("3 inputs"), "{notes}");
}

#[test]
fn a_red_run_points_to_public_cases_only_if_one_of_them_failed() {
    let points_there = |letters| {
        problem(mixed("counts", letters))
            .advice
            .contains("public cases")
    };
    assert!(points_there("wpppp") && !points_there("ppwpp"));
}

#[test]
fn an_incomplete_run_names_what_stopped_it() {
    for (event, reason) in [
        (Event::BuildFailed, Reason::BuildFailed),
        (Event::LoadFailed, Reason::LoadFailed),
        (Event::BudgetSpent, Reason::BudgetExceeded),
    ] {
        assert_eq!(problem(mixed("counts", "-").and(event)).reason, reason);
    }
    assert!(
        problem(run(json_rpc(&[CASE; 3].join(",")).unwrap(), "pcp"))
            .cause
            .starts_with("The code crashed, or")
    );
}

#[test]
fn how_a_hidden_case_ended_is_a_reason_only_where_groups_are_shown() {
    assert_eq!(
        problem(mixed("verdict", "tpppp")).reason,
        Reason::CaseTimedOut
    );
    assert_eq!(
        problem(mixed("counts", "pptpp")).reason,
        Reason::ExecutionFailed
    );
    assert_eq!(
        problem(mixed("groups", "pptpp")).reason,
        Reason::CaseTimedOut
    );
}

#[test]
fn an_error_is_told_on_one_line() {
    let error = RunError::launcher("a\n::b", "c\n::d");
    assert_eq!(
        problem(mixed("counts", "-").and(Event::Failed(error))).to_string(),
        "a\\n::b c\\n::d"
    );
}

#[test]
fn the_owner_sees_hidden_failures_or_else_the_case_at_which_the_budget_ran_out() {
    let seen = |run: Run| {
        Owner(())
            .hidden_failures(&run.end())
            .iter()
            .map(|failure| failure.title())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        seen(mixed("verdict", "wppw-").and(Event::BudgetSpent)),
        ["g1, cases[1]: wrong result"]
    );
    assert_eq!(
        seen(mixed("verdict", "ppp--").and(Event::BudgetSpent)),
        ["g1, cases[1]: not run"]
    );
    assert!(seen(mixed("verdict", "ppp--")).is_empty());
}

#[test]
fn a_case_that_is_asked_alone_is_told_only_if_it_fails() {
    let tally = mixed("verdict", "-").end();
    let told = |letter| {
        Owner(()).failure(
            tally.case_set(),
            FIRST,
            observation(letter, Visibility::Public),
        )
    };
    assert!(
        told('p').is_none() && told('w').is_some_and(|failure| failure.cause == Cause::WrongResult)
    );
}

#[test]
fn flawed_evidence_shows_nothing_but_its_flaw_and_the_size_of_the_plan() {
    let view = view(mixed("groups", "wwwww").ask(Role::Candidate, "p"));
    assert_eq!(
        (view.verdict, view.planned, view.counts),
        (Conclusion::Oracle(Verdict::CannotVerify), 5, None)
    );
    assert!(view.failures.is_empty() && view.groups.is_empty() && view.binding.is_none());
    assert_eq!(view.problem.unwrap().reason, Reason::EvidenceInvalid);
}

#[test]
fn a_suites_view_has_its_exit_code_and_no_cases() {
    let suite = |code| {
        let run = Run::start(plan(
            "groups",
            &["cases: [PUBLIC, HIDDEN]", "pending: true, cases: [HIDDEN]"],
        ));
        PublicView::of(
            &run.and(Event::SuiteExited(code)).end_as(Mode::Suite),
            Duration::ZERO,
        )
    };
    let view = suite(0);
    assert_eq!(
        (
            view.planned,
            [view.counts, view.hidden, view.pending],
            view.problem
        ),
        (0, [None; 3], None)
    );
    assert!(view.setting.is_none() && view.groups.is_empty() && view.public_cases.is_empty());
    assert!(suite(7).problem.unwrap().cause.contains("code 7"));
    let refused = PublicView::refused(view.protocol, &RunError::bug("a test"));
    assert!(refused.mode == Mode::Oracle && refused.without_cases().mode == Mode::Suite);
}

#[test]
fn the_view_names_a_runtime_that_was_chosen_and_canaries_that_could_not_run() {
    let told = |was_chosen, finding| {
        let mut proof = proof(finding);
        proof.engine.runtime = "runsc".to_owned();
        proof.engine.runtime_was_chosen = was_chosen;
        let view = view(mixed("counts", "ppppp").with_proof(proof));
        (view.container_runtime, view.notes.len())
    };
    assert_eq!(told(false, CanaryResult::Passed), (None, 0));
    assert_eq!(
        told(true, CanaryResult::Unsupported),
        (Some("runsc".to_owned()), 1)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn counts_do_not_tell_which_hidden_case_failed(
        public in "[pwc]{2}",
        hidden in "[pwct-]{3}",
        base in "[pw]{5}",
    ) {
        let told = |hidden: &str| {
            let run = mixed("counts", &format!("{public}{hidden}"));
            published(view(with_base(run, &base)))
        };
        let rotated = format!("{}{}", &hidden[1..], &hidden[..1]);
        prop_assert_eq!(told(&hidden), told(&rotated));
    }

    #[test]
    fn a_verdict_alone_tells_nothing_more(
        public in "[pwc]{2}",
        hidden in ["[pwct-]{3}", "[pwct-]{3}"],
        base in "[pw]{5}",
    ) {
        let [one, other] = hidden.map(|hidden| {
            let run = mixed("verdict", &format!("{public}{hidden}"));
            view(with_base(run, &base))
        });
        prop_assert!(one.verdict != other.verdict || published(one) == published(other));
    }
}

/// Ends a run that has a public and a hidden judged case, with these outputs. The judge is sound,
/// except that the output `sways` makes it answer gibberish.
fn judged_run(show: &str, is_required: bool, outputs: [&str; 2]) -> Tally {
    let mut grade = |_, _, name: &str, text: &str| match text {
        "sways" => "gibberish",
        _ => sound(name, text),
    };
    let run = start(show, is_required, "p", &outputs);
    ask_judge(run, &outputs, &mut grade).end()
}

/// Gives the JSON report of a [`judged_run`] whose judge is required.
fn judged_report(show: &str, outputs: [&str; 2]) -> serde_json::Value {
    let view = PublicView::of(&judged_run(show, true, outputs), Duration::ZERO);
    serde_json::from_str(&json::render(&view, 3)).unwrap()
}

#[test]
fn a_judges_words_are_shown_only_for_a_public_case() {
    for (show, rows) in [
        ("groups", vec!["g1"]),
        ("counts", vec!["g1", "(hidden cases)"]),
        ("verdict", vec!["g1"]),
    ] {
        let report = judged_report(show, ["poor tone, in public", "bad tone, in hiding"]);
        let names: Vec<_> = report["judged"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["name"])
            .collect();
        assert_eq!(names, rows);
        assert_eq!(
            (&report["reason"], &report["passed"]),
            (&"ASSERTION_FAILED".into(), &1.into())
        );
        assert_eq!(
            report["judged"][0]["findings"][0]["quote"],
            "poor tone, in public"
        );
        assert_eq!(report["groups"].as_array().unwrap().len(), 1);
        assert!(!report.to_string().contains("hiding"));
    }
}

#[test]
fn show_verdict_hides_why_a_hidden_judged_case_withholds_the_green() {
    let reports =
        |show| ["poor tone", "CRASH", "sways"].map(|output| judged_report(show, ["fine", output]));
    let reasons = reports("counts").map(|report| report["reason"].clone());
    assert_eq!(
        reasons,
        ["JUDGE_BORDERLINE", "EXECUTION_FAILED", "JUDGE_BLOCKED"]
    );
    let [first, others @ ..] = reports("verdict");
    assert!(first["verdict"] == "CANNOT_VERIFY" && others.iter().all(|other| *other == first));
}

#[test]
fn each_renderer_tells_a_judged_group_and_the_owner_reads_the_rest() {
    let failed = judged_run(
        "counts",
        true,
        ["bad length, in public", "bad tone, in hiding"],
    );
    let view = PublicView::of(&failed, Duration::ZERO);
    assert_eq!(
        view.problem.as_ref().unwrap().cause,
        "A required judged case failed."
    );
    for text in [
        terminal::render(&view, false),
        markdown::render(&view, 60_000),
    ] {
        let finding = "g1, cases[0]: model-judged fail in length (advisory: it has no control)";
        for part in [
            finding,
            "quote     bad length, in public",
            "required, by m: 1 pass",
            "required, by m: 1 fail",
        ] {
            assert!(
                text.contains(part) && !text.contains("hiding"),
                "{part} is not in {text}"
            );
        }
    }
    let words = |tally: &Tally| Owner(()).judges_words(tally);
    let [(title, body)] = &words(&failed)[..] else {
        panic!("not one objection")
    };
    assert!(
        title == "Hidden: g1, cases[1]: model-judged fail in tone" && body.contains("in hiding")
    );
    let [(title, body)] = &words(&judged_run("counts", false, ["fine", "sways"]))[..] else {
        panic!("not one block")
    };
    assert!(title.contains("does not keep to the schema") && body.contains("gibberish"));
    assert!(words(&start("counts", true, "p", &["unheard"]).end()).is_empty());
}

#[test]
fn hidden_judged_cases_are_in_their_group_only_where_groups_are_shown() {
    let cases = |show, row: usize| {
        judged_report(show, ["fine", "bad tone!"])["judged"][row]["cases"].to_string()
    };
    assert_eq!(
        [cases("groups", 0), cases("counts", 0), cases("counts", 1)],
        [r#"{"fail":1,"pass":1}"#, r#"{"pass":1}"#, r#"{"fail":1}"#]
    );
}

#[test]
fn the_cause_names_the_judge_only_where_it_alone_is_the_cause_and_that_may_be_told() {
    let run = |compared, show, letters, outputs: &[&str]| {
        let run = start_beside(
            &format!("cases: [{compared}]"),
            show,
            true,
            letters,
            outputs,
        );
        ask_judge(run, outputs, &mut |_, _, name, text| sound(name, text))
    };
    let concealed = "A case has no answer, or a required judge";
    let some_case = "At least one case gave a wrong answer";
    for (compared, show, letters, outputs, cause) in [
        (
            "HIDDEN",
            "counts",
            "p",
            &["poor tone"][..],
            "The judge found",
        ),
        ("HIDDEN", "verdict", "p", &["poor tone"], concealed),
        ("HIDDEN", "verdict", "c", &["fine"], concealed),
        ("PUBLIC", "verdict", "p", &["poor tone", "fine"], concealed),
        (
            "PUBLIC, HIDDEN",
            "verdict",
            "cp",
            &["fine"],
            "The code crashed",
        ),
        (
            "HIDDEN",
            "counts",
            "w",
            &["bad tone!"],
            "1 case gave a wrong answer",
        ),
        ("PUBLIC, HIDDEN", "verdict", "wp", &["bad tone!"], some_case),
        ("PUBLIC", "verdict", "p", &["fine", "bad tone!"], some_case),
    ] {
        let told = PublicView::of(&run(compared, show, letters, outputs).end(), Duration::ZERO)
            .problem
            .unwrap()
            .cause;
        assert!(
            told.starts_with(cause),
            "{compared} {show} {letters} {outputs:?}: {told}"
        );
    }
    let suite = run("PUBLIC", "counts", "p", &["fine"])
        .and(Event::SuiteExited(0))
        .end_as(Mode::Suite);
    assert!(PublicView::of(&suite, Duration::ZERO).judged.is_empty());
}
