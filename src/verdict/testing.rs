//! Runs for tests, told in a letter for each case.

use std::sync::Arc;
use std::time::Duration;

use super::{Entry, Tally};
use crate::cases::{self, CaseId, Supplied};
use crate::digest::Digest;
use crate::evidence::{Binding, Event, Role};
use crate::plan::tests::v1;
use crate::plan::{Mode, Plan};
use crate::question::{Answer, CANARIES, Canary, Exchange, Exposure, Finding, Lapse, Observation, Proof, Reply};
use crate::text::ForeignText;

pub(crate) const FIRST: CaseId = CaseId { group: 0, index: 0 };
pub(crate) const HEAD: &str = "1111111111111111111111111111111111111111";
pub(crate) const TREE: Digest = Digest([0; 32]);

/// A run that is sound but for what a test adds to it. Unless a test says otherwise, no time passes in it.
pub(crate) struct Run {
    pub(crate) plan: Arc<Plan>,
    pub(crate) events: Vec<(Event, Duration)>,
}

impl Run {
    /// Up to its first case.
    pub(crate) fn start(plan: Plan) -> Self {
        let awaited = cases::all(&plan).filter(|id| id.is_supplied(&plan)).map(|id| Event::Supplied(supplied(id)));
        let events = [bound(), Event::Proved(proof(Finding::Passed))].into_iter().chain(awaited);
        Self { events: events.map(|event| (event, Duration::ZERO)).collect(), plan: Arc::new(plan) }
    }

    /// The letters are in the plan's order, and `-` is a case that is not asked.
    pub(crate) fn ask(self, subject: Role, letters: &str) -> Self {
        let plan = Arc::clone(&self.plan);
        cases::all(&plan).zip(letters.chars()).fold(self, |run, (id, letter)| match letter {
            '-' if subject == Role::Base => run,
            '-' => run.and(Event::StoppedEarly),
            _ => run.and(asked(subject, id, observation(letter, id.exposure(&plan)))),
        })
    }

    pub(crate) fn and(mut self, event: Event) -> Self {
        self.events.push((event, self.events.last().map_or(Duration::ZERO, |(_, at)| *at)));
        self
    }

    pub(crate) fn with_proof(mut self, proof: Box<Proof>) -> Self {
        self.events[1].0 = Event::Proved(proof);
        self
    }

    pub(crate) fn cleaned_up(self) -> Self {
        self.and(Event::SourceUnchanged).and(Event::CleanedUp)
    }

    /// Not closed.
    pub(crate) fn entered(self, mode: Mode) -> Tally {
        let mut tally = Tally::new(self.plan, mode);
        self.events.into_iter().for_each(|(event, at)| tally.enter(Entry::of(tally.book(), event), at));
        tally
    }

    pub(crate) fn end_as(self, mode: Mode) -> Tally {
        let mut tally = self.cleaned_up().entered(mode);
        tally.close();
        tally
    }

    pub(crate) fn end(self) -> Tally {
        self.end_as(Mode::Oracle)
    }
}

pub(crate) fn run(plan: Plan, letters: &str) -> Run {
    Run::start(plan).ask(Role::Candidate, letters)
}

/// Each item of `groups` has a group's own keys. `PUBLIC` and `HIDDEN` stand for cases that expect 2.
pub(crate) fn plan(show: &str, groups: &[&str]) -> Plan {
    let group = |(index, keys)| format!("{{name: g{index}, module: a, export: f, {keys}}}");
    let groups = groups.iter().enumerate().map(group).collect::<Vec<_>>().join(",");
    let groups = groups.replace("PUBLIC", "{expected: 2, public: true}").replace("HIDDEN", "{expected: 2}");
    v1("node", &format!("show: {show}\ngroups: [{groups}]")).unwrap()
}

pub(crate) fn bound() -> Event {
    Event::Bound(Binding { head: HEAD.to_owned(), tree: TREE, is_head: None, image: String::new(), base: None })
}

/// All canaries but the first have passed.
pub(crate) fn proof(first: Finding) -> Box<Proof> {
    let mut canaries =
        CANARIES.map(|(name, _)| Canary { name: name.to_owned(), finding: Finding::Passed, detail: String::new() });
    canaries[0].finding = first;
    Box::new(Proof { engine: Default::default(), profile: Default::default(), canaries: canaries.into() })
}

/// `p` passes, `w` is wrong, `c` crashes, `t` times out and `n` is not loaded.
pub(crate) fn observation(letter: char, exposure: Exposure) -> Observation {
    let result = match letter {
        'p' => Ok(returned(2)),
        'w' => Ok(returned(3)),
        'c' => Err(Lapse::Crashed),
        't' => Err(Lapse::TimedOut),
        'n' => Err(Lapse::NotLoaded),
        _ => panic!("no outcome is called {letter}"),
    };
    Observation { result, ..Observation::unsent(exposure, ForeignText::default()) }
}

/// With a nonce that only this subject and case have, unless the observation has its exchange already.
pub(crate) fn asked(subject: Role, id: CaseId, mut observation: Observation) -> Event {
    let nonce = format!("{:02x}{:014x}{:016x}", subject as u8, id.group, id.index);
    observation.exchange.get_or_insert(Exchange { nonce, sent: Duration::ZERO, ended: Duration::ZERO });
    Event::Asked { subject, id, taken: Duration::ZERO, observation }
}

/// A reference's answer, which is 2.
pub(crate) fn supplied(id: CaseId) -> Supplied {
    Supplied { id, draft: None, is_whole: true, answers: vec![returned(2)] }
}

fn returned(number: i64) -> Answer {
    Answer::Call { reply: Reply::Returned(number.into()), args_after: None }
}
