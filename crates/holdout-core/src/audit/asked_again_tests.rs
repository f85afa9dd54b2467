//! When a run may ask its references again: to reread a scenario, or to recheck a failure.

use holdout_protocol::answer::Answer;
use holdout_protocol::http::{Message, Readings, Response, RoundTrip, SentRequest, Transcript};
use holdout_protocol::text::ForeignText;

use crate::cases::{CaseId, ReferenceAnswers};
use crate::evidence::Role::Candidate;
use crate::evidence::{Event, EvidenceFlaw, Steadiness};
use crate::plan::Mode;
use crate::plan::testing::v1;
use crate::verdict::Tally;
use crate::verdict::testing::{FIRST, Run, plan, reference_answers};

const SECOND: CaseId = CaseId { group: 0, index: 1 };

/// Starts a run of two scenarios, to which the reference has not answered yet.
fn scenarios() -> Run {
    let case = "{steps: [{request: {path: /}}]}";
    let keys = format!(
        "service: {{command: [a], port: 80}}\n\
         groups: [{{name: g, reference: {{rev: base}}, cases: [{case}, {case}]}}]"
    );
    let mut run = Run::start(v1("http", &keys).unwrap());
    run.events.truncate(2);
    run
}

/// Starts a run of two calls, to which the reference has answered.
fn calls() -> Run {
    Run::start(plan("counts", &["reference: {rev: base}, cases: [{}, {}]"]))
}

fn reading(id: CaseId, is_reread: bool) -> Event {
    let trip = RoundTrip {
        request: SentRequest {
            method: "GET".to_owned(),
            target: "/".to_owned(),
            message: Message::default(),
        },
        response: Some(Response {
            status: 200,
            message: Message::default(),
        }),
        redirects: Vec::new(),
        time: 0,
        calls: Vec::new(),
        log: ForeignText::default(),
    };
    let transcript = Transcript {
        trips: vec![trip],
        is_disturbed: false,
    };
    let readings = Readings {
        reference: 0,
        transcripts: vec![transcript; 2],
    };
    Event::ReferenceAnswered(ReferenceAnswers {
        answers: vec![Answer::Readings(readings)],
        is_reread,
        ..reference_answers(id)
    })
}

fn read(id: CaseId) -> Event {
    reading(id, false)
}

fn reread(id: CaseId) -> Event {
    reading(id, true)
}

fn recheck(id: CaseId) -> Event {
    Event::Rechecked {
        cases: vec![id],
        finding: Steadiness::Unsteady,
    }
}

/// Makes the run the first of two shards, which owns only the first case.
fn in_first_shard(mut run: Run) -> Run {
    let shard = Event::Shard("1/2".parse().unwrap());
    run.events.insert(0, (shard, Default::default()));
    run
}

fn entered(run: Run) -> Tally {
    run.entered(Mode::Oracle)
}

fn is_accepted(run: Run) -> bool {
    let tally = entered(run);
    tally.flaw().is_none() && tally.error().is_none()
}

#[test]
fn a_scenario_is_reread_once_and_only_after_its_first_reading() {
    let first = || scenarios().and(read(FIRST));
    assert!(is_accepted(first().and(reread(FIRST))));
    assert!(!is_accepted(first().and(reread(FIRST)).and(reread(FIRST))));
    assert!(!is_accepted(first().and(reread(SECOND))));
}

#[test]
fn only_a_scenario_is_reread() {
    let again = ReferenceAnswers {
        is_reread: true,
        ..reference_answers(FIRST)
    };
    assert!(is_accepted(calls()));
    assert!(!is_accepted(calls().and(Event::ReferenceAnswered(again))));
}

#[test]
fn a_scenario_is_not_reread_once_the_candidate_has_answered_it() {
    let flaw_of = |id| {
        let run = scenarios().and(read(FIRST)).and(read(SECOND));
        entered(run.ask(Candidate, "c").and(reread(id))).flaw()
    };
    assert_eq!(
        [FIRST, SECOND].map(flaw_of),
        [Some(EvidenceFlaw::Reordered), None]
    );
}

#[test]
fn a_shard_rereads_only_its_own_scenarios() {
    let flaw_of = |id| {
        let run = in_first_shard(scenarios()).and(read(FIRST));
        entered(run.and(reread(id))).flaw()
    };
    assert_eq!(
        [FIRST, SECOND].map(flaw_of),
        [None, Some(EvidenceFlaw::ForeignCase)]
    );
}

#[test]
fn a_shard_rechecks_only_its_own_cases() {
    let flaw_of = |id| {
        let mut run = in_first_shard(calls());
        // The reference's answer to the second case belongs to the other shard.
        run.events.pop();
        entered(run.ask(Candidate, "w").and(recheck(id))).flaw()
    };
    assert_eq!(
        [FIRST, SECOND].map(flaw_of),
        [None, Some(EvidenceFlaw::ForeignCase)]
    );
}

#[test]
fn no_case_is_rechecked_once_the_run_is_closing() {
    let failed = || calls().ask(Candidate, "wp");
    assert!(is_accepted(failed().and(recheck(FIRST))));
    assert_eq!(
        entered(failed().cleaned_up().and(recheck(FIRST))).flaw(),
        Some(EvidenceFlaw::Reordered)
    );
}

#[test]
fn a_run_has_only_doubts_if_each_of_its_failures_is_in_doubt() {
    let has_only_doubts = |run: Run| run.end().has_only_doubts();
    let doubted = |letters| calls().ask(Candidate, letters).and(recheck(FIRST));
    assert!(has_only_doubts(doubted("wp")));
    assert!(!has_only_doubts(doubted("ww")));
    assert!(!has_only_doubts(calls().ask(Candidate, "pp")));
}
