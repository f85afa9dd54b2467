//! Gets expectations from the references, and draws new inputs until each generated case has one that they can answer.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::Session;
use super::panel::{Answered, Flaw, Panel};
use super::reference::{References, models};
use crate::cases::{self, CaseId, Share, Supplied};
use crate::evidence::{Event, Gaps, Log};
use crate::fault::{Fault, Reason};
use crate::plan::Reference;
use crate::question::{Answer, Exposure, Reply, Target};

/// A reference must be usable on one input in this many.
const ONE_IN: usize = 10;
/// With fewer cases than this, bad luck alone could miss that share, so more are drawn before the run is refused.
const SAMPLE: usize = 20;
/// Inputs are drawn in batches, which bounds the memory for them and lets a hopeless reference be refused early.
const BATCH: usize = 500;
/// For all the expectations of a run.
const KEPT_BYTES: usize = 512 << 20;

/// Emits the expectations of a run, first the public ones and later the hidden ones.
pub(super) struct Supplier<'a> {
    session: &'a Session<'a>,
    pub(super) references: References,
    /// The candidate's targets for which a reference has disagreed with itself.
    pub(super) unsteady: BTreeSet<Arc<Target>>,
    counted_time_left: Duration,
    /// As for the candidate, pending groups have a budget of their own.
    pending_time_left: Duration,
    kept_bytes: usize,
}

/// Fills in one group's cases of one exposure.
struct Filler<'a> {
    session: &'a Session<'a>,
    panel: &'a Panel,
    reference: &'a Reference,
    group: usize,
    exposure: Exposure,
    unsteady: &'a mut BTreeSet<Arc<Target>>,
    kept_bytes: &'a mut usize,
    gaps: Gaps,
}

impl Session<'_> {
    /// Emits the expectation of every case that awaits one. It is for the owner's commands, which run no candidate.
    pub(crate) async fn supply(&self) -> Result<References, Fault> {
        let mut supplier = Supplier::prepare(self).await?;
        for exposure in [Exposure::Public, Exposure::Hidden] {
            let groups = supplier.groups(exposure);
            supplier.supply(&groups, exposure).await?;
        }
        Ok(supplier.references)
    }

    fn share(&self) -> Share {
        self.run.options.share().unwrap_or(Share::WHOLE)
    }
}

impl<'a> Supplier<'a> {
    pub(super) async fn prepare(session: &'a Session<'a>) -> Result<Self, Fault> {
        let plan = session.plan();
        Ok(Self {
            session,
            references: session.prepare_references(0..plan.groups.len()).await?,
            unsteady: BTreeSet::new(),
            counted_time_left: plan.budget,
            pending_time_left: plan.budget,
            kept_bytes: 0,
        })
    }

    /// The groups that await expectations of this exposure, with the pending ones last.
    pub(super) fn groups(&self, exposure: Exposure) -> Vec<usize> {
        let all = &self.session.plan().groups;
        let awaits = |&number: &usize| self.references.serves(number) && !models(&all[number], exposure).is_empty();
        let mut groups: Vec<_> = (0..all.len()).filter(awaits).collect();
        groups.sort_by_key(|&number| all[number].pending);
        groups
    }

    pub(super) async fn supply(&mut self, groups: &[usize], exposure: Exposure) -> Result<(), Fault> {
        if groups.is_empty() {
            return Ok(());
        }
        let session = self.session;
        session.emit(Event::Stage("asking the reference"));
        let panel = Panel::new(&self.references);
        for &group in groups {
            if let Err(fault) = self.supply_group(&panel, group, exposure).await {
                session.excuse_if_pending(group, exposure, fault)?;
            }
        }
        match session.run.options.share() {
            None => session.run.check_variety(session.events, session.tree.digest(), exposure),
            // That takes all of a group's cases, so a shard leaves it to the merge.
            Some(_) => Ok(()),
        }
    }

    async fn supply_group(&mut self, panel: &Panel, number: usize, exposure: Exposure) -> Result<(), Fault> {
        let session = self.session;
        let plan = session.plan();
        let group = &plan.groups[number];
        let first = cases::of_group(plan, number).find(|id| id.is_supplied(plan) && id.exposure(plan) == exposure);
        let (Some(reference), Some(first)) = (&group.reference, first) else { return Ok(()) };
        let mut filler = Filler {
            session,
            panel,
            reference,
            group: number,
            exposure,
            unsteady: &mut self.unsteady,
            kept_bytes: &mut self.kept_bytes,
            gaps: Gaps { first, replaced: 0, partly_answered: 0 },
        };
        let time_left = if group.pending { &mut self.pending_time_left } else { &mut self.counted_time_left };
        let deadline = Instant::now() + *time_left;
        let filled = timeout_at(deadline, filler.fill()).await;
        *time_left = deadline.saturating_duration_since(Instant::now());
        filled.unwrap_or_else(|_| {
            let advice = "Raise budget_secs, lower count, or bound the inputs with schemas.";
            Err(filler.unusable("ran out of time", advice))
        })
    }
}

impl Filler<'_> {
    async fn fill(&mut self) -> Result<(), Fault> {
        self.fill_written().await?;
        self.fill_generated().await?;
        if self.gaps.replaced > 0 || self.gaps.partly_answered > 0 {
            self.session.emit(Event::Gaps(self.gaps));
        }
        Ok(())
    }

    async fn fill_written(&mut self) -> Result<(), Fault> {
        let plan = self.session.plan();
        let awaited: Vec<_> = cases::of_group(plan, self.group)
            .filter(|&id| self.session.share().owns(id))
            .filter(|id| id.is_supplied(plan) && !id.is_generated(plan) && id.exposure(plan) == self.exposure)
            .collect();
        for ids in awaited.chunks(BATCH) {
            let batch = ids.iter().map(|&id| Supplied::unanswered(id, None)).collect();
            for (&id, outcome) in ids.iter().zip(self.ask(batch).await?) {
                let answered = outcome.map_err(|flaw| self.unanswered_case(id, flaw))?;
                self.keep(answered)?;
            }
        }
        Ok(())
    }

    async fn fill_generated(&mut self) -> Result<(), Fault> {
        let plan = self.session.plan();
        let number = self.group;
        let group = &plan.groups[number];
        let generate = group.generate.as_ref().filter(|generate| generate.blank.question.exposure == self.exposure);
        let Some(generate) = generate else { return Ok(()) };
        let seed = cases::seed(plan, self.session.tree.digest());
        let Some(generator) = cases::generator(plan, number, seed) else { return Ok(()) };

        // Indexes past the count are drawn only to tell whether the reference is usable, and make no case.
        let id = |index: usize| CaseId { group: number, index: group.cases.len() + index.min(generate.count - 1) };
        let own = (0..generate.count).filter(|&index| self.session.share().owns(id(index)));
        // Each index that still needs an input, with the number of inputs that it has been given.
        let mut open: VecDeque<_> = own.map(|index| (index, 0)).collect();
        let mut wanted = open.len();
        let mut drawn = 0;
        let mut flaws = BTreeMap::<Flaw, usize>::new();
        while !open.is_empty() {
            let turns: Vec<_> = open.drain(..open.len().min(BATCH)).collect();
            let mut batch = Vec::new();
            for &(index, attempt) in &turns {
                let draft = generator.draw(index, attempt).ok_or_else(|| self.no_input())?;
                batch.push(Supplied::unanswered(id(index), Some(draft)));
            }
            drawn += turns.len();
            for ((index, attempt), outcome) in turns.into_iter().zip(self.ask(batch).await?) {
                match outcome {
                    Ok(answered) if index < generate.count => self.keep(answered)?,
                    Ok(_) => {}
                    Err(flaw) => {
                        *flaws.entry(flaw).or_default() += 1;
                        // The plan itself says that inputs which only throw are to be skipped.
                        self.gaps.replaced += usize::from(flaw != Flaw::Threw);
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
                return Err(self.too_few_usable(usable, drawn, &flaws));
            }
        }
        Ok(())
    }

    /// Also remembers the targets on which a reference disagreed with itself.
    async fn ask(&mut self, batch: Vec<Supplied>) -> Result<Vec<Result<Answered, Flaw>>, Fault> {
        let plan = self.session.plan();
        let targets: Vec<_> = batch.iter().map(|input| input.question(plan).target).collect();
        let outcomes = self.panel.answer(plan, self.reference, batch).await?;
        for (target, outcome) in targets.into_iter().zip(&outcomes) {
            if let Err(Flaw::Unstable) | Ok(Answered { gap: Some(Flaw::Unstable), .. }) = outcome {
                self.unsteady.insert(target);
            }
        }
        Ok(outcomes)
    }

    fn keep(&mut self, Answered { supplied, gap }: Answered) -> Result<(), Fault> {
        *self.kept_bytes += supplied.answers.iter().map(Answer::weight).sum::<usize>();
        if *self.kept_bytes > KEPT_BYTES {
            let advice = "Lower count, or bound the inputs with schemas.";
            return Err(self.unusable("gave answers past the limit of 512 MiB in all", advice));
        }
        self.gaps.partly_answered += usize::from(gap.is_some());
        self.note_unwritable_steps(&supplied);
        self.session.emit(Event::Supplied(supplied));
        Ok(())
    }

    fn unanswered_case(&self, id: CaseId, flaw: Flaw) -> Fault {
        let case = match self.session.run.may_detail(self.exposure) {
            true => format!("cases[{}]", id.index),
            false => "a written case".to_owned(),
        };
        let advice = match flaw {
            Flaw::Unwritable => self.explain_unwritable(),
            _ => "Give that case an expectation of its own, or remove it.",
        };
        self.unusable(&format!("{} on {case}", flaw.words()), advice)
    }

    /// Shows the type or the limit at fault where that may be shown, and gives the advice.
    fn explain_unwritable(&self) -> &'static str {
        let run = self.session.run;
        // A folder may hold a solution that is as secret as the plan.
        let may_quote = run.may_detail(self.exposure) && (self.reference.has_commits() || run.options.is_private);
        if let Some(text) = self.panel.why_unwritable(self.group).filter(|_| may_quote) {
            self.session
                .emit(Event::Log(Log { title: "A result of the reference cannot be written.".to_owned(), text }));
        }
        "Check such a result through steps, or leave out a property that has no form with compare.ignore."
    }

    /// A step may return what has no form, such as its own object, and still have its effect on the later steps.
    fn note_unwritable_steps(&self, supplied: &Supplied) {
        let run = self.session.run;
        let is_unwritable =
            |answer: &Answer| answer.replies().iter().any(|reply| matches!(reply, Reply::Unwritable(_)));
        if supplied.answers.iter().any(is_unwritable) {
            let group = run.group_in_words(self.group, self.exposure);
            let note = format!("In {group}, steps whose results cannot be written are checked only for not throwing.");
            self.session.emit(Event::Note(note));
        }
    }

    fn too_few_usable(&self, usable: usize, drawn: usize, flaws: &BTreeMap<Flaw, usize>) -> Fault {
        let commonest = flaws.iter().max_by_key(|(_, count)| **count).map_or(Flaw::NoAnswer, |(flaw, _)| *flaw);
        let how = if self.session.run.may_detail(self.exposure) {
            let flaws: Vec<_> = flaws.iter().map(|(flaw, count)| format!("{} on {count}", flaw.words())).collect();
            format!("was usable on {usable} of {drawn} inputs, which is under a tenth: it {}", flaws.join(", "))
        } else {
            format!("was usable on too few inputs, under a tenth: it {} most often", commonest.words())
        };
        let advice = match commonest {
            Flaw::Threw => "Narrow the inputs with schemas, or keep throws with errors: compare.",
            Flaw::Unstable => "Make its answers repeat, or leave what varies out with compare.ignore.",
            Flaw::Slow => "Bound the inputs with schemas, or raise case_timeout_secs.",
            Flaw::Unwritable => self.explain_unwritable(),
            Flaw::NoAnswer => "Narrow the inputs with schemas.",
        };
        self.unusable(&how, advice)
    }

    fn unusable(&self, how: &str, advice: &str) -> Fault {
        self.session.run.unusable(self.group, self.exposure, how, advice)
    }

    fn no_input(&self) -> Fault {
        let group = self.session.run.group_in_words(self.group, self.exposure);
        Fault::new(
            Reason::ManifestInvalid,
            format!("The generator found no input that keeps to the schemas of {group}."),
            "Loosen the schemas, or list values under enum. A command's arguments cannot hold NUL.",
        )
    }
}
