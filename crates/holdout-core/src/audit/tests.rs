//! Each rule of the audit, with a run that breaks it and one that just keeps it.

use std::time::Duration;

use holdout_protocol::answer::{Exchange, Observation};
use holdout_protocol::error::RunError;
use holdout_protocol::proof::CanaryResult;
use holdout_protocol::question::Visibility::{Hidden, Public};

use crate::cases;
use crate::cases::CaseId;
use crate::evidence::Role::{Base, Candidate};
use crate::evidence::{Event, EvidenceFlaw, EvidenceStatus, Role, Steadiness};
use crate::verdict::testing::{
    FIRST, Run, TREE, asked, bound, observation, plan, proof, reference_answers, run,
};

const REFERENCE: &str = "reference: {rev: base}, cases: [{}, HIDDEN]";

fn start(group: &str) -> Run {
    Run::start(plan("counts", &[group]))
}

fn flaw(run: Run) -> Option<EvidenceFlaw> {
    run.end().flaw()
}

/// Adds a passing case, with the seconds at which it was taken, sent, ended and entered.
fn timed(mut run: Run, role: Role, id: CaseId, seconds: [u64; 4]) -> Run {
    let [taken, sent, ended, at] = seconds.map(Duration::from_secs);
    let exchange = Some(Exchange {
        nonce: format!("{:032x}", run.events.len()),
        sent,
        ended,
    });
    let observation = Observation {
        exchange,
        ..observation('p', id.visibility(&run.plan))
    };
    run.events.push((
        Event::Asked {
            role,
            id,
            taken,
            observation,
        },
        at,
    ));
    run
}

fn case(index: usize) -> CaseId {
    CaseId { group: 0, index }
}

#[test]
fn a_run_is_bound_and_proved_once_and_its_cases_come_between_that_and_its_closing() {
    for event in [
        bound(),
        Event::Proved(proof(CanaryResult::Passed)),
        Event::SourceUnchanged,
        Event::CleanedUp,
    ] {
        assert_eq!(
            flaw(start("cases: [HIDDEN]").and(event).ask(Candidate, "p")),
            Some(EvidenceFlaw::Reordered)
        );
    }
    for late in [0, 1] {
        let mut run = start("cases: [HIDDEN]").ask(Candidate, "p");
        run.events[late..].rotate_left(1);
        assert_eq!(flaw(run), Some(EvidenceFlaw::Reordered));
    }
}

#[test]
fn events_are_entered_in_the_order_of_their_times() {
    let mut run = start("cases: [HIDDEN]").ask(Candidate, "p");
    run.events[0].1 = Duration::from_secs(1);
    assert_eq!(flaw(run), Some(EvidenceFlaw::Reordered));
}

#[test]
fn a_case_is_taken_sent_ended_and_entered_in_that_order_and_after_the_proof() {
    let flaw_of = |seconds| {
        let mut run = start("cases: [HIDDEN]");
        run.events[1].1 = Duration::from_secs(1);
        flaw(timed(run, Candidate, FIRST, seconds))
    };
    assert_eq!([[1, 1, 1, 1], [2, 3, 4, 5]].map(flaw_of), [None; 2]);
    let impossible = [[0, 3, 4, 5], [3, 2, 4, 5], [2, 4, 3, 5], [2, 3, 5, 4]];
    assert_eq!(
        impossible.map(flaw_of),
        [Some(EvidenceFlaw::ImpossibleTime); 4]
    );
}

#[test]
fn each_role_is_asked_a_case_once() {
    let both = || start("cases: [HIDDEN]").ask(Candidate, "p").ask(Base, "p");
    assert_eq!(flaw(both()), None);
    assert_eq!(
        [Candidate, Base].map(|role| flaw(both().ask(role, "p"))),
        [Some(EvidenceFlaw::RepeatedCase); 2]
    );
}

#[test]
fn a_counted_case_may_be_missing_only_where_the_run_says_why() {
    let half = || start("cases: [HIDDEN, HIDDEN]").ask(Candidate, "p");
    assert_eq!(
        flaw(half().ask(Base, "pp")),
        Some(EvidenceFlaw::MissingCase)
    );
    for excuse in [
        Event::Failed(RunError::bug("a test")),
        Event::BuildFailed,
        Event::BudgetSpent,
        Event::StoppedEarly,
    ] {
        assert_eq!(flaw(half().and(excuse)), None);
    }
    assert_eq!(
        flaw(run(
            plan(
                "counts",
                &["cases: [HIDDEN]", "pending: true, cases: [HIDDEN]"]
            ),
            "p"
        )),
        None
    );
}

#[test]
fn references_answer_a_case_once_and_before_any_case_of_its_phase() {
    for id in [case(0), case(1)] {
        assert_eq!(
            flaw(start(REFERENCE).and(Event::ReferenceAnswered(reference_answers(id)))),
            Some(EvidenceFlaw::RepeatedCase)
        );
    }
    let unanswered = || {
        let mut run = start(REFERENCE);
        run.events.pop();
        run
    };
    assert_eq!(
        flaw(unanswered().ask(Candidate, "pp")),
        Some(EvidenceFlaw::ForeignCase)
    );
    assert_eq!(
        flaw(
            unanswered()
                .ask(Candidate, "-p")
                .and(Event::ReferenceAnswered(reference_answers(FIRST)))
        ),
        Some(EvidenceFlaw::Reordered)
    );
}

#[test]
fn references_may_answer_only_a_hidden_case_after_a_public_case() {
    let late = |awaited: &str| {
        let mut run = start(&format!(
            "reference: {{rev: base}}, cases: [{awaited}, PUBLIC]"
        ));
        run.events.pop();
        flaw(
            run.ask(Candidate, "-p")
                .and(Event::ReferenceAnswered(reference_answers(FIRST))),
        )
    };
    assert_eq!(
        [late("{}"), late("{public: true}")],
        [None, Some(EvidenceFlaw::Reordered)]
    );
}

#[test]
fn only_a_difference_from_a_reference_can_be_put_in_doubt() {
    let doubted = |letters, index| {
        let doubt = Event::Rechecked {
            cases: vec![case(index)],
            finding: Steadiness::Unsteady,
        };
        flaw(start(REFERENCE).ask(Candidate, letters).and(doubt))
    };
    assert_eq!(doubted("ww", 0), None);
    assert_eq!(
        [doubted("ww", 1), doubted("pw", 0)],
        [Some(EvidenceFlaw::ForeignCase); 2]
    );
    assert_eq!(doubted("-w", 0), Some(EvidenceFlaw::Reordered));
}

#[test]
fn a_case_is_asked_in_a_container_of_its_own_visibility() {
    for (cases, visibility) in [("cases: [PUBLIC]", Hidden), ("cases: [HIDDEN]", Public)] {
        assert_eq!(
            flaw(start(cases).and(asked(Candidate, FIRST, observation('p', visibility)))),
            Some(EvidenceFlaw::ForeignCase)
        );
    }
}

#[test]
fn only_a_case_whose_code_did_not_load_may_lack_a_nonce() {
    let flaw_of = |letter| {
        let observation = observation(letter, Hidden);
        let event = Event::Asked {
            role: Candidate,
            id: FIRST,
            taken: Duration::ZERO,
            observation,
        };
        flaw(start("cases: [HIDDEN]").and(event))
    };
    assert_eq!(
        ['n', 'c', 'p'].map(flaw_of),
        [
            None,
            Some(EvidenceFlaw::Malformed),
            Some(EvidenceFlaw::Malformed)
        ]
    );
}

#[test]
fn a_nonce_has_sixteen_bytes_and_is_used_once_in_any_spelling() {
    let flaw_of = |second: String| {
        let event = |role, nonce| {
            let exchange = Some(Exchange {
                nonce,
                sent: Duration::ZERO,
                ended: Duration::ZERO,
            });
            asked(
                role,
                FIRST,
                Observation {
                    exchange,
                    ..observation('p', Hidden)
                },
            )
        };
        flaw(
            start("cases: [HIDDEN]")
                .and(event(Candidate, "a".repeat(32)))
                .and(event(Base, second)),
        )
    };
    assert_eq!(flaw_of("b".repeat(32)), None);
    assert_eq!(flaw_of("A".repeat(32)), Some(EvidenceFlaw::ReusedNonce));
    assert_eq!(flaw_of("b".repeat(30)), Some(EvidenceFlaw::Malformed));
}

#[test]
fn the_candidates_hidden_cases_start_after_its_last_public_one_has_ended() {
    let flaw_of = |role, taken| {
        let run = start("cases: [PUBLIC, PUBLIC, HIDDEN]").and(Event::StoppedEarly);
        let run = timed(
            timed(run, Candidate, case(0), [0, 0, 5, 9]),
            Candidate,
            case(1),
            [0, 0, 1, 9],
        );
        flaw(timed(run, role, case(2), [taken, 9, 9, 9]))
    };
    assert_eq!(
        [
            flaw_of(Candidate, 5),
            flaw_of(Base, 4),
            flaw_of(Candidate, 4)
        ],
        [None, None, Some(EvidenceFlaw::Reordered)]
    );
}

#[test]
fn cases_of_one_visibility_are_taken_in_the_order_that_the_tree_decides() {
    for cases in ["cases: [PUBLIC, PUBLIC]", "cases: [HIDDEN, HIDDEN]"] {
        let flaw_of = |taken: [u64; 2]| {
            let run = start(cases);
            let order = cases::ordered(&run.plan, TREE, cases::ShardIndex::WHOLE)
                .into_iter()
                .zip(taken);
            flaw(order.fold(run, |run, (id, taken)| {
                timed(run, Candidate, id, [taken, 9, 9, 9])
            }))
        };
        assert_eq!(
            [[1, 2], [2, 1]].map(flaw_of),
            [None, Some(EvidenceFlaw::Reordered)]
        );
    }
}

#[test]
fn a_later_version_and_a_cut_are_not_called_invalid_and_each_flaw_has_fitting_advice() {
    for (flaw, evidence_status, advice) in [
        (
            EvidenceFlaw::UnknownVersion,
            EvidenceStatus::Unsupported,
            "a later one",
        ),
        (
            EvidenceFlaw::Cut,
            EvidenceStatus::Incomplete,
            "from the run again",
        ),
        (
            EvidenceFlaw::OtherPlan,
            EvidenceStatus::Invalid,
            "the plan and the pin",
        ),
    ] {
        assert!(
            flaw.evidence_status() == evidence_status && flaw.error().advice.contains(advice),
            "{flaw}"
        );
    }
}
