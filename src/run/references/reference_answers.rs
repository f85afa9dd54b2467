//! Gets expectations from the references, and draws new inputs until each generated case has one that they can answer.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases;
use holdout_core::cases::{CaseId, ReferenceAnswers, ShardIndex};
use holdout_core::evidence::{Event, Gaps, Log};
use holdout_core::plan::Reference;
use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Target, Visibility};
use tokio::time::{Instant, timeout_at};

use super::prepared::{PreparedReferences, models};
use super::reference_set::{Answered, ReferenceSet, Unusable};
use crate::run::session::Session;

/// A reference must be usable on one input in this many.
const ONE_IN: usize = 10;
/// With fewer cases than this, bad luck alone could miss that share, so more are drawn before the run is refused.
const SAMPLE: usize = 20;
/// Inputs are drawn in batches, which bounds the memory for them and lets a hopeless reference be refused early.
const BATCH: usize = 500;
/// For all the expectations of a run.
const KEPT_BYTES: usize = 512 << 20;

/// Emits the expectations of a run, first the public ones and later the hidden ones.
pub(crate) struct AnswerCollector<'a> {
    session: &'a Session<'a>,
    pub(crate) references: PreparedReferences,
    /// The candidate's targets for which a reference has disagreed with itself.
    pub(crate) unsteady: BTreeSet<Arc<Target>>,
    counted_time_left: Duration,
    /// As for the candidate, pending groups have a budget of their own.
    pending_time_left: Duration,
    kept_bytes: usize,
}

/// Fills in one group's cases of one exposure.
struct GroupCollector<'a> {
    session: &'a Session<'a>,
    reference_set: &'a ReferenceSet,
    reference: &'a Reference,
    group: usize,
    visibility: Visibility,
    unsteady: &'a mut BTreeSet<Arc<Target>>,
    kept_bytes: &'a mut usize,
    gaps: Gaps,
}

impl Session<'_> {
    /// Emits the expectation of every case that awaits one. It is for the owner's commands, which run no candidate.
    pub(crate) async fn collect_answers(&self) -> Result<PreparedReferences, RunError> {
        let mut collector = AnswerCollector::prepare(self).await?;
        for visibility in [Visibility::Public, Visibility::Hidden] {
            let groups = collector.groups(visibility);
            collector.collect_answers(&groups, visibility).await?;
        }
        Ok(collector.references)
    }

    fn share(&self) -> ShardIndex {
        self.run.options.share().unwrap_or(ShardIndex::WHOLE)
    }
}

impl<'a> AnswerCollector<'a> {
    pub(crate) async fn prepare(session: &'a Session<'a>) -> Result<Self, RunError> {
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
    pub(crate) fn groups(&self, visibility: Visibility) -> Vec<usize> {
        let all = &self.session.plan().groups;
        let awaits = |&number: &usize| {
            self.references.serves(number) && !models(&all[number], visibility).is_empty()
        };
        let mut groups: Vec<_> = (0..all.len()).filter(awaits).collect();
        groups.sort_by_key(|&number| all[number].pending);
        groups
    }

    pub(crate) async fn collect_answers(
        &mut self,
        groups: &[usize],
        visibility: Visibility,
    ) -> Result<(), RunError> {
        if groups.is_empty() {
            return Ok(());
        }
        let session = self.session;
        session.emit(Event::Stage("asking the reference"));
        let reference_set = ReferenceSet::new(&self.references);
        for &group in groups {
            if let Err(error) = self.collect_group(&reference_set, group, visibility).await {
                session.excuse_if_pending(group, visibility, error)?;
            }
        }
        match session.run.options.share() {
            None => session.run.check_input_diversity(
                session.events,
                &session.case_set(),
                session.tree.digest(),
                visibility,
            ),
            // That takes all of a group's cases, so a shard leaves it to the merge.
            Some(_) => Ok(()),
        }
    }

    async fn collect_group(
        &mut self,
        reference_set: &ReferenceSet,
        number: usize,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let session = self.session;
        let plan = session.plan();
        let group = &plan.groups[number];
        let first = cases::of_group(plan, number)
            .find(|id| id.needs_reference(plan) && id.visibility(plan) == visibility);
        let (Some(reference), Some(first)) = (&group.reference, first) else {
            return Ok(());
        };
        let mut group_collector = GroupCollector {
            session,
            reference_set,
            reference,
            group: number,
            visibility,
            unsteady: &mut self.unsteady,
            kept_bytes: &mut self.kept_bytes,
            gaps: Gaps {
                first,
                replaced: 0,
                partly_answered: 0,
            },
        };
        let time_left = if group.pending {
            &mut self.pending_time_left
        } else {
            &mut self.counted_time_left
        };
        let deadline = Instant::now() + *time_left;
        let filled = timeout_at(deadline, group_collector.fill()).await;
        *time_left = deadline.saturating_duration_since(Instant::now());
        filled.unwrap_or_else(|_| {
            let advice = "Raise budget_secs, lower count, or bound the inputs with schemas.";
            Err(group_collector.unusable("ran out of time", advice))
        })
    }
}

impl GroupCollector<'_> {
    async fn fill(&mut self) -> Result<(), RunError> {
        self.fill_written().await?;
        self.fill_generated().await?;
        if self.gaps.replaced > 0 || self.gaps.partly_answered > 0 {
            self.session.emit(Event::Gaps(self.gaps));
        }
        Ok(())
    }

    async fn fill_written(&mut self) -> Result<(), RunError> {
        let plan = self.session.plan();
        let awaited: Vec<_> = cases::of_group(plan, self.group)
            .filter(|&id| self.session.share().owns(id))
            .filter(|id| {
                id.needs_reference(plan)
                    && !id.is_generated(plan)
                    && id.visibility(plan) == self.visibility
            })
            .collect();
        for ids in awaited.chunks(BATCH) {
            let batch = ids
                .iter()
                .map(|&id| ReferenceAnswers::unanswered(id, None))
                .collect();
            for (&id, outcome) in ids.iter().zip(self.ask(batch).await?) {
                let answered = outcome.map_err(|flaw| self.unanswered_case(id, flaw))?;
                self.keep(answered)?;
            }
        }
        Ok(())
    }

    async fn fill_generated(&mut self) -> Result<(), RunError> {
        let plan = self.session.plan();
        let number = self.group;
        let group = &plan.groups[number];
        let generate = group
            .generate
            .as_ref()
            .filter(|generate| generate.blank.question.visibility == self.visibility);
        let Some(generate) = generate else {
            return Ok(());
        };
        let seed = cases::seed(plan, self.session.tree.digest());
        let Some(generator) = cases::generator(plan, number, seed) else {
            return Ok(());
        };

        // Indexes past the count are drawn only to tell whether the reference is usable, and make no case.
        let id = |index: usize| CaseId {
            group: number,
            index: group.cases.len() + index.min(generate.count - 1),
        };
        let own = (0..generate.count).filter(|&index| self.session.share().owns(id(index)));
        // Each index that still needs an input, with the number of inputs that it has been given.
        let mut open: VecDeque<_> = own.map(|index| (index, 0)).collect();
        let mut wanted = open.len();
        let mut drawn = 0;
        let mut flaws = BTreeMap::<Unusable, usize>::new();
        while !open.is_empty() {
            let turns: Vec<_> = open.drain(..open.len().min(BATCH)).collect();
            let mut batch = Vec::new();
            for &(index, attempt) in &turns {
                let draft = generator
                    .draw(index, attempt)
                    .ok_or_else(|| self.no_input())?;
                batch.push(ReferenceAnswers::unanswered(id(index), Some(draft)));
            }
            drawn += turns.len();
            for ((index, attempt), outcome) in turns.into_iter().zip(self.ask(batch).await?) {
                match outcome {
                    Ok(answered) if index < generate.count => self.keep(answered)?,
                    Ok(_) => {}
                    Err(flaw) => {
                        *flaws.entry(flaw).or_default() += 1;
                        // The plan itself says that inputs which only throw are to be skipped.
                        self.gaps.replaced += usize::from(flaw != Unusable::Threw);
                        open.push_back((index, attempt + 1));
                    }
                }
            }
            if drawn + open.len() > ONE_IN * wanted && wanted < SAMPLE {
                open.extend(
                    (generate.count..)
                        .take(SAMPLE - wanted)
                        .map(|index| (index, 0)),
                );
                wanted = SAMPLE;
            }
            let usable = wanted - open.len();
            if drawn + open.len() > ONE_IN * wanted
                || (drawn >= BATCH && 2 * ONE_IN * usable < drawn)
            {
                return Err(self.too_few_usable(usable, drawn, &flaws));
            }
        }
        Ok(())
    }

    /// Also remembers the targets on which a reference disagreed with itself.
    async fn ask(
        &mut self,
        batch: Vec<ReferenceAnswers>,
    ) -> Result<Vec<Result<Answered, Unusable>>, RunError> {
        let plan = self.session.plan();
        let targets: Vec<_> = batch
            .iter()
            .map(|input| input.question(plan).target)
            .collect();
        let outcomes = self
            .reference_set
            .answer(plan, self.reference, batch)
            .await?;
        for (target, outcome) in targets.into_iter().zip(&outcomes) {
            if let Err(Unusable::Unstable)
            | Ok(Answered {
                gap: Some(Unusable::Unstable),
                ..
            }) = outcome
            {
                self.unsteady.insert(target);
            }
        }
        Ok(outcomes)
    }

    fn keep(
        &mut self,
        Answered {
            reference_answers,
            gap,
        }: Answered,
    ) -> Result<(), RunError> {
        *self.kept_bytes += reference_answers
            .answers
            .iter()
            .map(Answer::weight)
            .sum::<usize>();
        if *self.kept_bytes > KEPT_BYTES {
            let advice = "Lower count, or bound the inputs with schemas.";
            return Err(self.unusable("gave answers past the limit of 512 MiB in all", advice));
        }
        self.gaps.partly_answered += usize::from(gap.is_some());
        self.note_unwritable_steps(&reference_answers);
        self.session.add_case(reference_answers);
        Ok(())
    }

    fn unanswered_case(&self, id: CaseId, flaw: Unusable) -> RunError {
        let case = match self.session.run.may_detail(self.visibility) {
            true => format!("cases[{}]", id.index),
            false => "a written case".to_owned(),
        };
        let advice = match flaw {
            Unusable::Unwritable => self.explain_unwritable(),
            _ => "Give that case an expectation of its own, or remove it.",
        };
        self.unusable(&format!("{} on {case}", flaw.words()), advice)
    }

    /// Shows the type or the limit at fault where that may be shown, and gives the advice.
    fn explain_unwritable(&self) -> &'static str {
        let run = self.session.run;
        // A folder may hold a solution that is as secret as the plan.
        let may_quote = run.may_detail(self.visibility)
            && (self.reference.has_commits() || run.options.is_private);
        if let Some(text) = self
            .reference_set
            .why_unwritable(self.group)
            .filter(|_| may_quote)
        {
            self.session.emit(Event::Log(Log {
                title: "A result of the reference cannot be written.".to_owned(),
                text,
            }));
        }
        "Check such a result through steps, or leave out a property that has no form with compare.ignore."
    }

    /// A step may return what has no form, such as its own object, and still have its effect on the later steps.
    fn note_unwritable_steps(&self, reference_answers: &ReferenceAnswers) {
        let run = self.session.run;
        let is_unwritable = |answer: &Answer| {
            answer
                .replies()
                .iter()
                .any(|reply| matches!(reply, Reply::Unwritable(_)))
        };
        if reference_answers.answers.iter().any(is_unwritable) {
            let group = run.group_in_words(self.group, self.visibility);
            let note = format!(
                "In {group}, steps whose results cannot be written are checked only for not throwing."
            );
            self.session.emit(Event::Note(note));
        }
    }

    fn too_few_usable(
        &self,
        usable: usize,
        drawn: usize,
        flaws: &BTreeMap<Unusable, usize>,
    ) -> RunError {
        let commonest = flaws
            .iter()
            .max_by_key(|(_, count)| **count)
            .map_or(Unusable::NoAnswer, |(flaw, _)| *flaw);
        let how = if self.session.run.may_detail(self.visibility) {
            let flaws: Vec<_> = flaws
                .iter()
                .map(|(flaw, count)| format!("{} on {count}", flaw.words()))
                .collect();
            format!(
                "was usable on {usable} of {drawn} inputs, which is under a tenth: it {}",
                flaws.join(", ")
            )
        } else {
            format!(
                "was usable on too few inputs, under a tenth: it {} most often",
                commonest.words()
            )
        };
        let advice = match commonest {
            Unusable::Threw => {
                "Narrow the inputs with schemas, or keep throws with errors: compare."
            }
            Unusable::Unstable => {
                "Make its answers repeat, or leave what varies out with compare.ignore."
            }
            Unusable::Slow => "Bound the inputs with schemas, or raise case_timeout_secs.",
            Unusable::Unwritable => self.explain_unwritable(),
            Unusable::NoAnswer => "Narrow the inputs with schemas.",
        };
        self.unusable(&how, advice)
    }

    fn unusable(&self, how: &str, advice: &str) -> RunError {
        self.session
            .run
            .unusable(self.group, self.visibility, how, advice)
    }

    fn no_input(&self) -> RunError {
        let group = self.session.run.group_in_words(self.group, self.visibility);
        RunError::new(
            Reason::ManifestInvalid,
            format!("The generator found no input that keeps to the schemas of {group}."),
            "Loosen the schemas, or list values under enum. A command's arguments cannot hold NUL.",
        )
    }
}
