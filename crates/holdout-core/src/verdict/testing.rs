//! Runs for tests, told in a letter for each case.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Answer, Exchange, NoAnswer, Observation, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::proof::{CANARIES, Canary, CanaryResult, Proof};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::ForeignText;

use super::entry::Entry;
use super::tally::Tally;
use crate::cases;
use crate::cases::{CaseId, ReferenceAnswers};
use crate::evidence::{Binding, Event, Role};
use crate::plan::testing::v1;
use crate::plan::{Mode, Plan};

pub const FIRST: CaseId = CaseId { group: 0, index: 0 };
pub const HEAD: &str = "1111111111111111111111111111111111111111";
pub const TREE: Digest = Digest([0; 32]);

/// A run that is sound but for what a test adds to it. Unless a test says otherwise, no time passes
/// in it.
pub struct Run {
    pub plan: Arc<Plan>,
    pub events: Vec<(Event, Duration)>,
}

impl Run {
    /// Makes the events that come before the first case.
    pub fn start(plan: Plan) -> Self {
        let awaited = cases::all(&plan)
            .filter(|id| id.needs_reference(&plan))
            .map(|id| Event::ReferenceAnswered(reference_answers(id)));
        let events = [bound(), Event::Proved(proof(CanaryResult::Passed))]
            .into_iter()
            .chain(awaited);
        Self {
            events: events.map(|event| (event, Duration::ZERO)).collect(),
            plan: Arc::new(plan),
        }
    }

    /// Asks the cases. The letters are in the plan's order, and `-` is a case that is not asked.
    pub fn ask(self, role: Role, letters: &str) -> Self {
        let plan = Arc::clone(&self.plan);
        cases::all(&plan)
            .zip(letters.chars())
            .fold(self, |run, (id, letter)| match letter {
                '-' if role == Role::Base => run,
                '-' => run.and(Event::StoppedEarly),
                _ => run.and(asked(role, id, observation(letter, id.visibility(&plan)))),
            })
    }

    pub fn and(mut self, event: Event) -> Self {
        let at = self.events.last().map_or(Duration::ZERO, |(_, at)| *at);
        self.events.push((event, at));
        self
    }

    pub fn with_proof(mut self, proof: Box<Proof>) -> Self {
        self.events[1].0 = Event::Proved(proof);
        self
    }

    pub fn cleaned_up(self) -> Self {
        self.and(Event::SourceUnchanged).and(Event::CleanedUp)
    }

    /// Enters the events into a tally, and does not close it.
    pub fn entered(self, mode: Mode) -> Tally {
        let mut tally = Tally::new(self.plan, mode);
        for (event, at) in self.events {
            tally.enter(Entry::of(tally.case_set(), event), at);
        }
        tally
    }

    pub fn end_as(self, mode: Mode) -> Tally {
        let mut tally = self.cleaned_up().entered(mode);
        tally.close();
        tally
    }

    pub fn end(self) -> Tally {
        self.end_as(Mode::Oracle)
    }
}

pub fn run(plan: Plan, letters: &str) -> Run {
    Run::start(plan).ask(Role::Candidate, letters)
}

/// Makes a plan. Each item of `groups` has a group's own keys, in which `PUBLIC` and `HIDDEN` stand
/// for cases that expect 2.
pub fn plan(show: &str, groups: &[&str]) -> Plan {
    let group = |(index, keys)| format!("{{name: g{index}, module: a, export: f, {keys}}}");
    let groups = groups
        .iter()
        .enumerate()
        .map(group)
        .collect::<Vec<_>>()
        .join(",");
    let groups = groups
        .replace("PUBLIC", "{expected: 2, public: true}")
        .replace("HIDDEN", "{expected: 2}");
    v1("node", &format!("show: {show}\ngroups: [{groups}]")).unwrap()
}

pub fn bound() -> Event {
    Event::Bound(Binding {
        approvals: Vec::new(),
        packages: None,
        head: HEAD.to_owned(),
        tree: TREE,
        is_head: None,
        image: String::new(),
        base: None,
    })
}

/// Makes a proof in which the first canary ended as `first`, and all others passed.
pub fn proof(first: CanaryResult) -> Box<Proof> {
    let mut canaries = CANARIES.map(|(name, _)| Canary {
        name: name.to_owned(),
        finding: CanaryResult::Passed,
        detail: String::new(),
    });
    canaries[0].finding = first;
    Box::new(Proof {
        engine: Default::default(),
        profile: Default::default(),
        canaries: canaries.into(),
    })
}

/// `p` passes, `w` is wrong, `c` crashes, `t` times out and `n` is not loaded.
pub fn observation(letter: char, visibility: Visibility) -> Observation {
    let result = match letter {
        'p' => Ok(returned(2)),
        'w' => Ok(returned(3)),
        'c' => Err(NoAnswer::Crashed),
        't' => Err(NoAnswer::TimedOut),
        'n' => Err(NoAnswer::NotLoaded),
        _ => panic!("no outcome is called {letter}"),
    };
    Observation {
        result,
        ..Observation::unsent(visibility, ForeignText::default())
    }
}

/// Makes the event for an observation. Unless the observation has its exchange already, it gets a
/// nonce that only this role and case have.
pub fn asked(role: Role, id: CaseId, mut observation: Observation) -> Event {
    let nonce = format!("{:02x}{:014x}{:016x}", role as u8, id.group, id.index);
    observation.exchange.get_or_insert(Exchange {
        nonce,
        sent: Duration::ZERO,
        ended: Duration::ZERO,
    });
    Event::Asked {
        role,
        id,
        taken: Duration::ZERO,
        observation,
    }
}

/// Makes a reference's answer, which is 2.
pub fn reference_answers(id: CaseId) -> ReferenceAnswers {
    ReferenceAnswers {
        id,
        draft: None,
        is_whole: true,
        is_reread: false,
        answers: vec![returned(2)],
    }
}

fn returned(number: i64) -> Answer {
    Answer::Call {
        reply: Reply::Returned(number.into()),
        args_after: None,
    }
}
