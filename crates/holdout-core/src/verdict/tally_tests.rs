//! What a tally keeps beside the verdict, and who may see it.

use holdout_protocol::answer::{Assertion, AssertionOutcome};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::CanaryResult;
use holdout_protocol::question::Visibility;
use holdout_protocol::question::Visibility::{Hidden, Public};
use holdout_protocol::text::ForeignText;

use super::entry::Entry;
use super::tally::Tally;
use super::testing::{FIRST, Run, asked, observation, plan, proof, reference_answers, run};
use super::{Counts, Decision};
use crate::cases;
use crate::cases::ReferenceAnswers;
use crate::evidence::{Event, EvidenceFlaw, EvidenceStatus, Log, Role};
use crate::plan::Mode;
use crate::plan::testing::{CASE, json_rpc};

fn hidden(letters: &str) -> Run {
    run(
        plan(
            "counts",
            &[&format!(
                "cases: [{}]",
                vec!["HIDDEN"; letters.len()].join(",")
            )],
        ),
        letters,
    )
}

fn suite(events: impl IntoIterator<Item = Event>) -> Tally {
    events
        .into_iter()
        .fold(Run::start(plan("counts", &["cases: [HIDDEN]"])), Run::and)
        .end_as(Mode::Suite)
}

fn kept(tally: &Tally, visibility: Visibility) -> Vec<usize> {
    tally.failures(visibility).map(|(id, _)| id.index).collect()
}

fn told(tally: Tally) -> (&'static str, u8) {
    let conclusion = tally.decide().conclusion();
    (conclusion.name(), conclusion.exit_code())
}

#[test]
fn each_verdict_has_its_name_and_its_exit_code() {
    let verdicts = ["p", "w", "c"].map(|letter| told(hidden(letter).end()));
    assert_eq!(
        verdicts,
        [("VERIFIED", 0), ("ORACLE_RED", 1), ("CANNOT_VERIFY", 2)]
    );
}

#[test]
fn a_suite_goes_by_its_exit_code_and_is_never_verified() {
    assert_eq!(told(suite([Event::SuiteExited(0)])), ("SUITE_PASSED", 0));
    assert_eq!(told(suite([Event::SuiteExited(7)])), ("SUITE_FAILED", 1));
    assert_eq!(told(hidden("p").end_as(Mode::Suite)), ("CANNOT_VERIFY", 2));
    assert_eq!(
        hidden("w").and(Event::SuiteExited(0)).end().decide(),
        Decision::Red
    );
}

#[test]
fn there_is_no_verdict_before_the_audit_has_closed() {
    assert!(matches!(
        hidden("p").cleaned_up().entered(Mode::Oracle).decide(),
        Decision::Errored(_)
    ));
}

#[test]
fn a_suite_too_needs_a_proof_of_its_sandbox() {
    let mut run = hidden("-").and(Event::SuiteExited(0));
    run.events.remove(1);
    assert!(matches!(
        run.end_as(Mode::Suite).decide(),
        Decision::Errored(_)
    ));
}

#[test]
fn a_failed_canary_ends_in_an_error_and_an_unsupported_one_only_where_all_are_required() {
    let is_verified = |finding, is_required| {
        let mut plan = plan("counts", &["cases: [HIDDEN]"]);
        plan.requires_canaries = is_required;
        run(plan, "p").with_proof(proof(finding)).end().decide() == Decision::Verified
    };
    assert!(
        is_verified(CanaryResult::Passed, true) && is_verified(CanaryResult::Unsupported, false)
    );
    assert!(
        !is_verified(CanaryResult::Failed, false) && !is_verified(CanaryResult::Unsupported, true)
    );
}

#[test]
fn evidence_is_complete_where_a_sound_run_asked_every_case_whatever_the_answers() {
    assert_eq!(
        hidden("pwc").end().evidence_status(),
        EvidenceStatus::Complete
    );
    assert_eq!(
        hidden("pw-").end().evidence_status(),
        EvidenceStatus::Incomplete
    );
    assert_eq!(
        hidden("p")
            .and(Event::Failed(RunError::bug("a test")))
            .end()
            .evidence_status(),
        EvidenceStatus::Incomplete
    );
    assert_eq!(
        hidden("p")
            .with_proof(proof(CanaryResult::Unsupported))
            .end()
            .evidence_status(),
        EvidenceStatus::Unsupported
    );
    assert_eq!(
        hidden("p")
            .ask(Role::Candidate, "p")
            .end()
            .evidence_status(),
        EvidenceStatus::Invalid
    );
}

#[test]
fn the_first_flaw_is_the_one_that_is_told() {
    let mut tally = hidden("p").end();
    tally.reject(EvidenceFlaw::Cut);
    tally.reject(EvidenceFlaw::Altered);
    assert_eq!(
        (tally.flaw(), tally.decide()),
        (
            Some(EvidenceFlaw::Cut),
            Decision::Errored(EvidenceFlaw::Cut.error())
        )
    );
}

#[test]
fn only_an_answer_to_a_case_has_outcomes() {
    let tally = hidden("-").end();
    let outcomes = |event| {
        Entry::of(tally.case_set(), event)
            .assessment()
            .map(|it| it.outcomes.clone())
    };
    let held = [(Assertion::Answer, AssertionOutcome::Held)].into();
    assert_eq!(
        outcomes(asked(Role::Candidate, FIRST, observation('p', Hidden))),
        Some(held)
    );
    assert_eq!(outcomes(Event::CleanedUp), None);
}

#[test]
fn a_wrong_answer_is_completed_and_a_crash_is_not() {
    assert_eq!(
        hidden("ppwc-").end().counts(),
        Counts {
            planned: 5,
            completed: 3,
            passed: 2
        }
    );
}

#[test]
fn a_run_in_which_no_case_counts_is_not_verified() {
    let mut plan = plan("counts", &["cases: [HIDDEN]"]);
    plan.groups[0].pending = true;
    assert_eq!(run(plan, "p").end().decide(), Decision::Incomplete);
}

#[test]
fn a_case_that_was_not_asked_is_neither_missed_nor_failed_on_the_base() {
    let tally = hidden("pwc-").ask(Role::Base, "wp-c").end();
    let ids = || cases::all(tally.plan());
    assert_eq!(
        ids().map(|id| tally.did_not_pass(id)).collect::<Vec<_>>(),
        [false, true, true, false]
    );
    assert_eq!(
        ids().map(|id| tally.fails_on_base(id)).collect::<Vec<_>>(),
        [Some(true), Some(false), None, Some(true)]
    );
}

#[test]
fn a_failure_is_public_only_if_its_case_and_its_container_both_are() {
    let tally = run(plan("counts", &["cases: [PUBLIC, HIDDEN]"]), "ww").end();
    assert_eq!(
        (kept(&tally, Public), kept(&tally, Hidden)),
        (vec![0], vec![1])
    );
    for (cases, visibility) in [("cases: [PUBLIC]", Hidden), ("cases: [HIDDEN]", Public)] {
        let run = Run::start(plan("counts", &[cases])).and(asked(
            Role::Candidate,
            FIRST,
            observation('w', visibility),
        ));
        assert!(kept(&run.end(), Public).is_empty());
    }
}

#[test]
fn the_first_fifty_failures_of_the_plan_are_kept_whenever_they_arrive() {
    let tally = hidden(&format!("-{}", "w".repeat(51)))
        .ask(Role::Candidate, "w")
        .end();
    assert_eq!(kept(&tally, Hidden), (0..50).collect::<Vec<_>>());
}

#[test]
fn a_json_rpc_run_has_no_failure_past_its_first() {
    assert_eq!(
        kept(
            &run(json_rpc(&[CASE; 3].join(",")).unwrap(), "pww").end(),
            Hidden
        ),
        [1]
    );
}

#[test]
fn a_counterexample_must_fail_and_a_public_one_must_come_from_a_public_container() {
    let is_kept = |public: bool, letter, visibility| {
        let plan = plan(
            "counts",
            &[&format!(
                "reference: {{rev: base}}, cases: [{{public: {public}}}]"
            )],
        );
        let shrunk = Event::Shrunk {
            reference_answers: reference_answers(FIRST),
            observation: observation(letter, visibility),
        };
        run(plan, "w")
            .and(shrunk)
            .end()
            .counterexample(FIRST)
            .is_some()
    };
    assert!(
        is_kept(true, 'w', Public) && is_kept(false, 'w', Hidden) && is_kept(false, 'c', Public)
    );
    assert!(!is_kept(true, 'w', Hidden) && !is_kept(true, 'p', Public));
}

#[test]
fn a_references_answer_becomes_the_expectation_or_else_an_error() {
    let start = || Run::start(plan("counts", &["reference: {rev: base}, cases: [{}]"]));
    assert_eq!(
        start().ask(Role::Candidate, "p").end().decide(),
        Decision::Verified
    );
    let mut unusable = start();
    unusable.events[2].0 = Event::ReferenceAnswered(ReferenceAnswers {
        answers: Vec::new(),
        ..reference_answers(FIRST)
    });
    assert!(unusable.end().error().is_some());
}

#[test]
fn only_the_entry_for_a_references_answer_has_a_resolved_case() {
    let plan = plan("counts", &["reference: {rev: base}, cases: [{}]"]);
    let tally = Tally::new(plan.into(), Mode::Oracle);
    let has_case = |event| Entry::of(tally.case_set(), event).resolved_case().is_some();
    assert!(has_case(Event::ReferenceAnswered(reference_answers(FIRST))));
    assert!(!has_case(Event::SourceUnchanged));
}

#[test]
fn a_note_or_a_log_is_dropped_only_if_all_of_it_is_known() {
    let log = |(title, text): (&str, _)| {
        Event::Log(Log {
            title: title.to_owned(),
            text: ForeignText::new(text),
        })
    };
    let tally = suite([("a", "x"), ("a", "x"), ("a", "y"), ("b", "x")].map(log));
    let logs = &tally.details().logs;
    assert_eq!(
        logs.iter()
            .map(|log| log.title.clone() + &log.text.escaped())
            .collect::<Vec<_>>(),
        ["ax", "ay", "bx"]
    );
    assert_eq!(
        suite(["a", "b", "a"].map(|note| Event::Note(note.to_owned())))
            .details()
            .notes,
        ["a", "b"]
    );
}

#[test]
fn the_first_error_is_the_cause_and_of_later_ones_only_a_failed_clean_up_is_told() {
    let first = RunError::bug("first");
    let clean_up = RunError::new(Reason::CleanupFailed, "Left.", "Remove.");
    let tally = suite([first.clone(), RunError::bug("second"), clean_up].map(Event::Failed));
    assert_eq!(
        (tally.error(), tally.decide()),
        (Some(&first), Decision::Errored(first.clone()))
    );
    assert_eq!(tally.details().notes, ["Left. Remove."]);
}
