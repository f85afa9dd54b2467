//! Which shards make a whole run.

use holdout_protocol::error::Reason;
use holdout_protocol::proof::CanaryResult;
use holdout_protocol::question::Visibility;

use crate::cases;
use crate::cases::ShardIndex;
use crate::evidence::{Binding, Event, EvidenceFlaw, EvidenceStatus, Role};
use crate::plan::Mode;
use crate::verdict::testing::{
    FIRST, Run, asked, bound, observation, plan, proof, reference_answers,
};
use crate::verdict::{Decision, Entry, Tally};

/// Runs three cases that pass. `edit` gets the events of the shard at position 1.
fn sharded(shares: &str, is_merged: bool, edit: fn(&mut Vec<Event>)) -> Tally {
    let mut run = Run {
        plan: plan("counts", &["cases: [HIDDEN, HIDDEN, HIDDEN]"]).into(),
        events: Vec::new(),
    };
    for (position, share) in shares
        .split(' ')
        .map(|share| share.parse::<ShardIndex>().unwrap())
        .enumerate()
    {
        let mut events = vec![
            Event::Shard(share),
            bound(),
            Event::Proved(proof(CanaryResult::Passed)),
        ];
        let own = cases::all(&run.plan).filter(|&id| share.owns(id));
        events
            .extend(own.map(|id| asked(Role::Candidate, id, observation('p', Visibility::Hidden))));
        events.extend([Event::SourceUnchanged, Event::CleanedUp]);
        if position == 1 {
            edit(&mut events);
        }
        run = events.into_iter().fold(run, Run::and);
    }
    let mut tally = if is_merged {
        run.and(Event::Merged { base: None })
    } else {
        run
    }
    .entered(Mode::Oracle);
    tally.close();
    tally
}

fn reason(tally: &Tally) -> Option<Reason> {
    if let Decision::Errored(error) = tally.decide() {
        Some(error.reason)
    } else {
        None
    }
}

fn binding(events: &mut [Event]) -> &mut Binding {
    if let Event::Bound(binding) = &mut events[1] {
        binding
    } else {
        panic!("not the binding")
    }
}

#[test]
fn only_the_merge_of_all_shards_is_green() {
    for shares in ["1/1", "1/2 2/2", "1/4 2/4 3/4 4/4"] {
        assert_eq!(sharded(shares, true, |_| {}).decide(), Decision::Verified);
        assert_eq!(
            reason(&sharded(shares, false, |_| {})),
            Some(Reason::ShardsInvalid)
        );
    }
    for shares in [
        "1/2",
        "2/2",
        "2/2 1/2",
        "1/2 1/2 2/2",
        "1/2 2/3 3/3",
        "1/4 2/4 3/4",
        "1/3 3/3",
    ] {
        assert_eq!(
            sharded(shares, true, |_| {}).flaw(),
            Some(EvidenceFlaw::WrongShards),
            "{shares}"
        );
    }
}

#[test]
fn each_shard_needs_preconditions_of_its_own_and_the_same_binding() {
    type Edit = fn(&mut Vec<Event>);
    let edits: [(Edit, Reason); 9] = [
        (
            |events| drop(events.remove(4)),
            Reason::InfrastructureFailed,
        ),
        (
            |events| drop(events.remove(5)),
            Reason::InfrastructureFailed,
        ),
        (|events| drop(events.remove(2)), Reason::EvidenceInvalid),
        (
            |events| events[2] = Event::Proved(proof(CanaryResult::Failed)),
            Reason::BackendUnavailable,
        ),
        (
            |events| binding(events).head = "2".repeat(40),
            Reason::ShardsInvalid,
        ),
        (
            |events| binding(events).tree.0[0] = 1,
            Reason::ShardsInvalid,
        ),
        (
            |events| binding(events).base = Some("2".repeat(40)),
            Reason::ShardsInvalid,
        ),
        (
            |events| binding(events).image = "another".to_owned(),
            Reason::ShardsInvalid,
        ),
        (
            |events| {
                let Event::Proved(proof) = &mut events[2] else {
                    return;
                };
                proof.engine.runtime = "runsc".to_owned();
            },
            Reason::ShardsInvalid,
        ),
    ];
    for (row, (edit, expected)) in edits.into_iter().enumerate() {
        for shares in ["1/2 2/2", "1/3 2/3 3/3"] {
            assert_eq!(
                reason(&sharded(shares, true, edit)),
                Some(expected),
                "row {row} of {shares}"
            );
        }
    }
    let weak = sharded("1/3 2/3 3/3", true, |events| {
        events[2] = Event::Proved(proof(CanaryResult::Unsupported))
    });
    assert_eq!(
        (weak.decide(), weak.evidence_status()),
        (Decision::Verified, EvidenceStatus::Unsupported)
    );
}

#[test]
fn a_shard_has_exactly_its_own_cases() {
    for shares in ["1/2 2/2", "1/3 2/3 3/3"] {
        assert_eq!(
            sharded(shares, true, |events| drop(events.remove(3))).flaw(),
            Some(EvidenceFlaw::MissingCase)
        );
        let foreign = sharded(shares, true, |events| {
            let Event::Asked { id, .. } = &mut events[3] else {
                return;
            };
            id.index = 2;
        });
        assert_eq!(foreign.flaw(), Some(EvidenceFlaw::ForeignCase));
    }
}

#[test]
fn after_the_merge_only_the_base_is_asked_and_no_shard_follows_a_run() {
    let case = |role| asked(role, FIRST, observation('p', Visibility::Hidden));
    let after_merge = |event| {
        let mut run = Run {
            plan: plan("counts", &["reference: {rev: base}, cases: [{}, {}]"]).into(),
            events: Vec::new(),
        };
        let start = [
            Event::Shard(ShardIndex::WHOLE),
            bound(),
            Event::Proved(proof(CanaryResult::Passed)),
            Event::ReferenceAnswered(reference_answers(FIRST)),
        ];
        run = start
            .into_iter()
            .fold(run, Run::and)
            .and(Event::StoppedEarly)
            .cleaned_up();
        run.and(Event::Merged { base: None })
            .and(event)
            .entered(Mode::Oracle)
            .flaw()
    };
    assert_eq!(after_merge(case(Role::Base)), None);
    assert_eq!(
        after_merge(case(Role::Candidate)),
        Some(EvidenceFlaw::ForeignCase)
    );
    for event in [
        Event::ReferenceAnswered(reference_answers(cases::CaseId { group: 0, index: 1 })),
        bound(),
        Event::Shard(ShardIndex::WHOLE),
    ] {
        assert_eq!(after_merge(event), Some(EvidenceFlaw::Reordered));
    }
    let mut whole = Run::start(plan("counts", &["cases: [HIDDEN]"])).entered(Mode::Oracle);
    whole.enter(
        Entry::of(whole.case_set(), Event::Shard(ShardIndex::WHOLE)),
        Default::default(),
    );
    assert_eq!(whole.flaw(), Some(EvidenceFlaw::Reordered));
}
