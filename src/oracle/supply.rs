//! Gets expectations from the references, and draws new inputs until each generated case has one that they can answer.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::reference::{Panel, References, models};
use super::{Session, variety};
use crate::cases::{self, CaseId, Share, Supplied};
use crate::digest::Digest;
use crate::evidence::Event;
use crate::fault::{Fault, Reason};
use crate::plan::{Group, Plan};
use crate::question::{Answer, Exposure, Lapse, Observation, Question};
use crate::text::quoted;
use crate::verdict;

/// A reference must be usable on one input in this many.
const ONE_IN: usize = 10;
/// With fewer cases than this, bad luck alone could miss that share, so more are drawn before the run is refused.
const SAMPLE: usize = 20;
/// Inputs are drawn in batches, which bounds the memory for them and lets a hopeless reference be refused early.
const BATCH: usize = 500;
/// For all the expectations of a run.
const KEPT_BYTES: usize = 512 << 20;

/// Why an input is not used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flaw {
    Threw,
    Unstable,
    Slow,
    NoAnswer,
}

impl Session<'_> {
    /// Emits the expectation of every case that awaits one. The references stay in the engine, for shrinking.
    pub(crate) async fn supply(&self) -> Result<References, Fault> {
        let (plan, mut references, kept) = (self.plan(), References::default(), AtomicUsize::new(0));
        if plan.origins().is_empty() {
            return Ok(references);
        }
        let seed = cases::seed(plan, self.tree.digest());
        let mut groups: Vec<_> = (0..plan.groups.len()).collect();
        groups.sort_by_key(|&group| plan.groups[group].pending);
        // As for the candidate, pending groups have a budget of their own.
        let mut time_left = [plan.budget; 2];
        // An approved commit is its author's code, so what is public is over before it gets anything hidden.
        for exposure in [Exposure::Public, Exposure::Hidden] {
            for &number in &groups {
                let group = &plan.groups[number];
                let (Some(reference), models) = (&group.reference, models(group, exposure)) else { continue };
                if models.is_empty() {
                    continue;
                }
                self.emit(Event::Stage("asking the reference"));
                let time_left = &mut time_left[usize::from(group.pending)];
                let supplied = async {
                    self.stage_reference(reference, &mut references).await?;
                    let deadline = tokio::time::Instant::now() + *time_left;
                    let asked = tokio::time::timeout_at(deadline, async {
                        let panel = self.panel(&references, group, &models).await?;
                        let share = self.run.options.share().unwrap_or(Share::WHOLE);
                        let filler = Filler { session: self, panel, group: number, share, kept: &kept };
                        filler.written(exposure).await?;
                        filler.generated(exposure, seed).await
                    });
                    let asked = asked.await;
                    *time_left = deadline.saturating_duration_since(tokio::time::Instant::now());
                    let advice = "Raise budget_secs, lower count, or bound the inputs with schemas.";
                    asked.unwrap_or_else(|_| Err(unusable(plan, number, "ran out of time", advice)))
                };
                match supplied.await {
                    Err(fault) if group.pending && fault.reason.is_about_reference() => {
                        self.emit(could_not_run(group, &fault));
                    }
                    supplied => supplied?,
                }
            }
        }
        if self.run.options.share().is_none() {
            variety::check(self.events, self.tree.digest())?;
        }
        Ok(references)
    }
}

struct Filler<'a> {
    session: &'a Session<'a>,
    panel: Panel<'a>,
    group: usize,
    share: Share,
    kept: &'a AtomicUsize,
}

impl Filler<'_> {
    async fn written(&self, exposure: Exposure) -> Result<(), Fault> {
        let plan = self.session.plan();
        let awaited = cases::of_group(plan, self.group)
            .filter(|&id| self.share.owns(id))
            .filter(|id| id.is_supplied(plan) && !id.is_generated(plan) && id.exposure(plan) == exposure);
        for ids in awaited.collect::<Vec<_>>().chunks(BATCH) {
            let batch = ids.iter().map(|&id| Supplied { id, draft: None, answers: Vec::new() }).collect();
            for (id, outcome) in ids.iter().zip(self.panel.answer(plan, batch).await?) {
                self.keep(outcome.map_err(|flaw| {
                    let how = format!("{} on cases[{}]", flaw.words(), id.index);
                    unusable(plan, self.group, &how, "Give that case an expectation of its own, or remove it.")
                })?)?;
            }
        }
        Ok(())
    }

    async fn generated(&self, exposure: Exposure, seed: Digest) -> Result<(), Fault> {
        let plan = self.session.plan();
        let group = &plan.groups[self.group];
        let generate = group.generate.as_ref().filter(|generate| generate.blank.question.exposure == exposure);
        let (Some(generate), Some(generator)) = (generate, cases::generator(plan, self.group, seed)) else {
            return Ok(());
        };
        let id = |index: usize| CaseId { group: self.group, index: group.cases.len() + index.min(generate.count - 1) };
        let own = (0..generate.count).filter(|&index| self.share.owns(id(index)));
        let mut open: std::collections::VecDeque<_> = own.map(|index| (index, 0)).collect();
        let (mut wanted, mut drawn, mut flaws) = (open.len(), 0, BTreeMap::<Flaw, usize>::new());
        while !open.is_empty() {
            let turns: Vec<_> = open.drain(..open.len().min(BATCH)).collect();
            let mut batch = Vec::new();
            for &(index, attempt) in &turns {
                let draft = generator.draw(index, attempt).ok_or_else(|| no_input(&group.name))?;
                batch.push(Supplied { id: id(index), draft: Some(draft), answers: Vec::new() });
            }
            drawn += turns.len();
            for ((index, attempt), outcome) in turns.into_iter().zip(self.panel.answer(plan, batch).await?) {
                match outcome {
                    Ok(supplied) if index < generate.count => self.keep(supplied)?,
                    Ok(_) => {}
                    Err(flaw) => {
                        *flaws.entry(flaw).or_default() += 1;
                        open.push_back((index, attempt + 1));
                    }
                }
            }
            if drawn + open.len() > ONE_IN * wanted && wanted < SAMPLE {
                open.extend((generate.count..).take(SAMPLE - wanted).map(|index| (index, 0)));
                wanted = SAMPLE;
            }
            let usable = wanted - open.len();
            if drawn + open.len() > ONE_IN * wanted || (drawn >= BATCH && 2 * ONE_IN * usable < drawn) {
                let flaws: Vec<_> = flaws.iter().map(|(flaw, count)| format!("{} on {count}", flaw.words())).collect();
                let how = format!(
                    "was usable on {usable} of {drawn} inputs, which is under a tenth: it {}",
                    flaws.join(", ")
                );
                return Err(unusable(
                    plan,
                    self.group,
                    &how,
                    "Narrow the inputs with schemas, or keep throws with errors: compare.",
                ));
            }
        }
        Ok(())
    }

    fn keep(&self, supplied: Supplied) -> Result<(), Fault> {
        let weight = supplied.answers.iter().map(Answer::weight).sum::<usize>();
        if self.kept.fetch_add(weight, Ordering::Relaxed) + weight > KEPT_BYTES {
            let how = "gave answers past the limit of 512 MiB in all";
            return Err(unusable(
                self.session.plan(),
                self.group,
                how,
                "Lower count, or bound the inputs with schemas.",
            ));
        }
        self.session.emit(Event::Supplied(supplied));
        Ok(())
    }
}

impl Panel<'_> {
    /// Fills in the answers that every member gives twice alike, in other containers and in the reverse order.
    pub(super) async fn answer(&self, plan: &Plan, batch: Vec<Supplied>) -> Result<Vec<Result<Supplied, Flaw>>, Fault> {
        let questions: Vec<_> = batch.iter().map(|supplied| self.question(plan, supplied)).collect();
        let mut outcomes: Vec<_> = batch.into_iter().map(Ok).collect();
        let accepts = |supplied: &Supplied, answer: &Answer| {
            supplied.case(plan).is_some_and(|case| verdict::passes(&case, plan.setting.runtime, answer.clone()))
        };
        for member in &self.members {
            let mut live: Vec<_> = (0..outcomes.len())
                .filter(|&at| outcomes[at].is_ok() && member.desk.has(&questions[at].target))
                .collect();
            let asked = |live: &[usize]| live.iter().map(|&at| questions[at].clone()).collect::<Vec<_>>();
            let answers = member.first.ask_all(&asked(&live), |_, observation| Ok(answer_in(observation))).await?;
            let mut claims = BTreeMap::new();
            for (&at, answer) in live.iter().zip(answers) {
                let Ok(supplied) = &outcomes[at] else { continue };
                match answer.and_then(|answer| claim(plan, supplied, answer)) {
                    Ok(claim) => drop(claims.insert(at, claim)),
                    Err(flaw) => outcomes[at] = Err(flaw),
                }
            }
            live = claims.keys().rev().copied().collect();
            let agrees = |position: usize, observation| {
                let again = answer_in(observation);
                Ok(again
                    .and_then(|again| accepts(&claims[&live[position]], &again).then_some(()).ok_or(Flaw::Unstable)))
            };
            for (at, agreed) in live.iter().zip(member.second.ask_all(&asked(&live), agrees).await?) {
                let answers = claims.remove(at).into_iter().flat_map(|claim| claim.answers);
                match (agreed, &mut outcomes[*at]) {
                    (Err(flaw), outcome) => *outcome = Err(flaw),
                    (Ok(()), Ok(supplied)) => {
                        let new: Vec<_> = answers.filter(|answer| !accepts(supplied, answer)).collect();
                        supplied.answers.extend(new);
                    }
                    (Ok(()), Err(_)) => {}
                }
            }
        }
        Ok(outcomes)
    }

    /// A generated case leaves the candidate four times as long as the reference needs.
    fn question(&self, plan: &Plan, supplied: &Supplied) -> Question {
        let question = supplied.question(plan);
        let timeout = question.timeout / if supplied.draft.is_some() { 4 } else { 1 };
        Question { target: self.reference.target(&question.target), timeout, ..question }
    }
}

fn answer_in(observation: Observation) -> Result<Answer, Flaw> {
    observation.result.map_err(|lapse| if lapse == Lapse::TimedOut { Flaw::Slow } else { Flaw::NoAnswer })
}

/// The case that one answer alone would make.
fn claim(plan: &Plan, supplied: &Supplied, answer: Answer) -> Result<Supplied, Flaw> {
    let compares_errors =
        plan.groups[supplied.id.group].generate.as_ref().is_some_and(|generate| generate.compares_errors);
    if answer.is_error() && supplied.draft.is_some() && !compares_errors {
        return Err(Flaw::Threw);
    }
    let claim = Supplied { id: supplied.id, draft: supplied.draft.clone(), answers: vec![answer] };
    if claim.case(plan).is_some() { Ok(claim) } else { Err(Flaw::NoAnswer) }
}

impl Flaw {
    fn words(self) -> &'static str {
        match self {
            Self::Threw => "threw or exited with an error",
            Self::Unstable => "disagreed with itself",
            Self::Slow => "was too slow",
            Self::NoAnswer => "crashed or gave no writable result",
        }
    }
}

pub(super) fn could_not_run(pending: &Group, fault: &Fault) -> Event {
    Event::Note(format!("The pending group {} could not run. {}", quoted(&pending.name), fault.cause))
}

pub(super) fn unusable(plan: &Plan, group: usize, how: &str, advice: &str) -> Fault {
    let name = quoted(&plan.groups[group].name);
    Fault::new(Reason::ReferenceUnusable, format!("The reference of the group {name} {how}."), advice)
}

fn no_input(group: &str) -> Fault {
    Fault::new(
        Reason::ManifestInvalid,
        format!("The generator found no input that keeps to the schemas of the group {}.", quoted(group)),
        "Loosen the schemas, or list values under enum. A command's arguments cannot hold NUL.",
    )
}
