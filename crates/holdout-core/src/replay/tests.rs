//! A record gives the verdict of its run, and a damaged one gives none.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;
use holdout_protocol::value::Value;
use holdout_protocol::value::testing::{any_value, seeded};
use proptest::prelude::*;
use proptest::sample::Index;

use super::read::{Replayed, absorb, replay};
use crate::cases::CaseSet;
use crate::evidence::{Ending, EvidenceFlaw, EvidenceStatus, Header, Role, Unwritten, Writer};
use crate::failure::Wanted;
use crate::plan::testing::with_cases;
use crate::plan::{Mode, Plan};
use crate::verdict::testing::{FIRST, Run, asked, observation, plan, run};
use crate::verdict::{Decision, Entry, Tally};

const STARTED: &str = "2026-01-02T00:00:00Z";

pub fn mixed(letters: &str) -> Run {
    run(
        plan(
            "groups",
            &[
                "cases: [PUBLIC, HIDDEN]",
                "reference: {rev: base}, cases: [{}]",
            ],
        ),
        letters,
    )
}

/// Writes the record of a run. Its ending claims VERIFIED, whatever happened.
pub fn recorded(run: Run) -> (Arc<Plan>, String) {
    let Run { plan, events } = run.cleaned_up();
    let header = Header {
        also_trees: Vec::new(),
        plan: plan.digest().to_string(),
        tool_version: String::new(),
        tool_sha256: String::new(),
        workers_sha256: String::new(),
        started: STARTED.to_owned(),
    };
    let mut writer = Writer::new(Vec::new(), 1 << 30, &header, Duration::ZERO).unwrap();
    for (event, at) in events {
        writer
            .event(Unwritten::of(&event, &plan.secrets).unwrap(), None, at)
            .unwrap();
    }
    let ending = Ending {
        status: EvidenceStatus::Complete,
        verdict: "VERIFIED".to_owned(),
        planned: 3,
        completed: None,
        passed: None,
    };
    (
        plan,
        String::from_utf8(writer.end(&ending, Duration::from_secs(7)).unwrap().0).unwrap(),
    )
}

pub fn replayed(plan: &Arc<Plan>, record: impl AsRef<[u8]>) -> Replayed {
    replay(plan, record.as_ref(), STARTED.parse().unwrap()).unwrap()
}

/// Gives the record with the digest of these lines. Anybody can work that digest out, so no rule
/// may lean on it.
fn with_new_digest(lines: &[&str], ending: &str) -> String {
    let body = lines.join("\n") + "\n";
    format!(
        "{body}{}{}\"}}\n",
        &ending[..ending.len() - 66],
        Digest::of(body.as_bytes())
    )
}

#[test]
fn a_replay_gives_the_header_the_ending_and_the_time_that_the_run_took() {
    let (plan, record) = recorded(mixed("ppp"));
    let Replayed {
        header,
        ending,
        elapsed,
        line,
        ..
    } = replayed(&plan, &record);
    assert_eq!(
        (header.unwrap().started.as_str(), ending.unwrap().planned),
        (STARTED, 3)
    );
    assert_eq!(
        (elapsed, line),
        (Duration::from_secs(7), record.lines().count())
    );
}

#[test]
fn padding_and_what_an_editor_adds_change_nothing() {
    let (plan, record) = recorded(mixed("ppp"));
    let saved = format!("\u{feff}{}\n\n", record.replace('\n', "\r\n"));
    assert_eq!(replayed(&plan, saved).tally.decide(), Decision::Verified);
}

#[test]
fn reading_stops_at_the_line_of_the_first_flaw() {
    let (plan, record) = recorded(mixed("ppp").ask(Role::Candidate, "p"));
    let Replayed { tally, line, .. } = replayed(&plan, record);
    assert_eq!((tally.flaw(), line), (Some(EvidenceFlaw::RepeatedCase), 8));
}

#[test]
fn a_record_that_was_edited_added_to_or_made_for_another_plan_has_its_flaw() {
    let (its_plan, record) = recorded(mixed("ppw"));
    let flaw = |record: &str| replayed(&its_plan, record).tally.flaw();
    assert_eq!(
        flaw(&record.replace("\"returned\":3", "\"returned\":2")),
        Some(EvidenceFlaw::Altered)
    );
    assert_eq!(
        flaw(&format!("{record}{}", record.lines().last().unwrap())),
        Some(EvidenceFlaw::Reordered)
    );
    assert_eq!(
        replayed(&Arc::new(plan("groups", &["cases: [HIDDEN]"])), &record)
            .tally
            .flaw(),
        Some(EvidenceFlaw::OtherPlan)
    );
}

#[test]
fn a_run_cannot_have_started_a_day_from_now() {
    let (plan, record) = recorded(mixed("ppp"));
    let flaw = |now: &str| {
        replay(&plan, record.as_bytes(), now.parse().unwrap())
            .unwrap()
            .tally
            .flaw()
    };
    let nows = [
        "2030-01-01T00:00:00Z",
        "2026-01-01T00:00:01Z",
        "2026-01-01T00:00:00Z",
    ];
    assert_eq!(
        nows.map(flaw),
        [None, None, Some(EvidenceFlaw::ImpossibleTime)]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_record_gives_the_verdict_of_its_run_and_not_the_one_that_it_claims(letters in "[pppwctn-]{3}") {
        let (plan, record) = recorded(mixed(&letters));
        let [live, again] = [mixed(&letters).end(), replayed(&plan, record).tally];
        prop_assert_eq!((again.decide(), again.counts(), again.flaw()), (live.decide(), live.counts(), None));
    }

    #[test]
    fn any_result_is_read_back_as_it_was_given(value in any_value()) {
        let value = Value::List([value].into());
        let result = Ok(Answer::Call { reply: Reply::Returned(value.clone()), args_after: None });
        let event = asked(Role::Candidate, FIRST, Observation { result, ..observation('p', Visibility::Public) });
        let (plan, record) = recorded(mixed("-").and(event));
        let tally = replayed(&plan, record).tally;
        let mismatch = tally.failures(Visibility::Public).next().unwrap().1.mismatch.as_ref().unwrap();
        prop_assert!(matches!((&mismatch.wanted, &mismatch.actual), (Wanted::OneOf(_), Reply::Returned(read)) if *read == value));
    }

    #[test]
    fn a_record_that_is_cut_anywhere_is_incomplete(at: Index) {
        let (plan, record) = recorded(mixed("ppp"));
        let tally = replayed(&plan, &record[..at.index(record.len() - 1)]).tally;
        prop_assert!(matches!(tally.decide(), Decision::Errored(_)));
        prop_assert_eq!(tally.flaw(), Some(EvidenceFlaw::Cut));
    }

    #[test]
    fn a_changed_byte_before_the_ending_is_a_flaw(at: Index, change in 1..=255u8) {
        let (plan, record) = recorded(mixed("ppp"));
        let at = at.index(record.trim_end().rfind('\n').unwrap());
        let mut bytes = record.into_bytes();
        bytes[at] ^= change;
        prop_assert!(replayed(&plan, bytes).tally.flaw().is_some());
    }

    #[test]
    fn a_record_that_lacks_any_line_is_not_verified_even_with_a_new_digest(at: Index) {
        let (plan, record) = recorded(mixed("ppp"));
        let mut lines: Vec<_> = record.lines().collect();
        let ending = lines.pop().unwrap();
        prop_assert_eq!(&with_new_digest(&lines, ending), &record);
        lines.remove(at.index(lines.len()));
        prop_assert!(matches!(replayed(&plan, with_new_digest(&lines, ending)).tally.decide(), Decision::Errored(_)));
    }
}

#[test]
fn absorbing_copies_the_events_alone_and_leaves_the_tally_open() {
    let (plan, record) = recorded(mixed("ppp"));
    let tally = Tally::new(plan, Mode::Oracle);
    let mut copied = Vec::new();
    let mut copy = |line: &[u8]| std::io::Write::write_all(&mut copied, line);
    let mut tally = absorb(
        tally,
        record.as_bytes(),
        STARTED.parse().unwrap(),
        &mut copy,
    )
    .unwrap()
    .tally;
    let lines: Vec<_> = record.split_inclusive('\n').collect();
    assert_eq!(
        String::from_utf8(copied).unwrap(),
        lines[1..lines.len() - 1].concat()
    );
    assert_ne!(tally.decide(), Decision::Verified);
    tally.close();
    assert_eq!(tally.decide(), Decision::Verified);
}

#[test]
fn only_a_small_result_with_a_plain_expectation_is_compared_on_the_spot() {
    let is_quick = |case: &str, items: usize| {
        let case_set = CaseSet::new(Arc::new(with_cases(case)));
        let result = Ok(Answer::Call {
            reply: Reply::Returned(vec![Value::Null; items].into_iter().collect()),
            args_after: None,
        });
        Entry::is_quick(
            &case_set,
            &asked(
                Role::Candidate,
                FIRST,
                Observation {
                    result,
                    ..observation('p', Visibility::Hidden)
                },
            ),
        )
    };
    assert!(
        is_quick("{expected: 1}", 63)
            && !is_quick("{expected: 1}", 64)
            && !is_quick("{schema: true}", 1)
    );
    let long = "x".repeat(1025);
    assert!(
        Value::from(&long[1..]).is_tiny()
            && !Value::from(&*long).is_tiny()
            && !Value::object([(&*long, Value::Null)]).is_tiny()
    );
    assert!(!is_quick(
        "{expected: 1, args: [{$holdout: tool, value: f}], tools: {f: {}}, calls: []}",
        1
    ));
}
