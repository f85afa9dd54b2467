//! Gets one group's expectations from its references. For generated cases, it draws new inputs
//! until each case has one that the references can answer.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use holdout_core::cases;
use holdout_core::cases::{CaseId, ReferenceAnswers};
use holdout_core::evidence::{Event, Gaps, Log};
use holdout_core::inputs::Generator;
use holdout_core::plan::Reference;
use holdout_protocol::answer::Answer;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Target, Visibility};

use super::description::accepted_operations;
use super::outcomes::{Answered, Unusable, is_unwritable};
use super::reference_set::ReferenceSet;
use crate::run::session::Session;

/// A reference must be usable on one input in this many.
const ONE_IN: usize = 10;
/// With fewer cases than this, bad luck alone could miss [`ONE_IN`]. So inputs are drawn for this
/// many before a reference is refused.
const SMALLEST_SAMPLE: usize = 20;
/// How many inputs are asked at a time. Batches bound the memory for inputs, and let a hopeless
/// reference be refused early.
const BATCH: usize = 500;
/// The limit on the size of all the expectations of a run.
const MOST_KEPT_BYTES: usize = 512 << 20;

/// Collects the expectations of one group's cases of one visibility.
pub(super) struct GroupCollector<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) reference_set: &'a ReferenceSet,
    pub(super) reference: &'a Reference,
    pub(super) group: usize,
    pub(super) visibility: Visibility,
    /// The run's targets for which a reference has disagreed with itself.
    pub(super) unsteady: &'a mut BTreeSet<Arc<Target>>,
    /// The size of all the answers that the run has kept.
    pub(super) kept_bytes: &'a mut usize,
    pub(super) gaps: Gaps,
}

impl GroupCollector<'_> {
    /// Emits the expectations, and then how many inputs a reference could not answer.
    pub(super) async fn collect(&mut self) -> Result<(), RunError> {
        self.collect_written().await?;
        self.collect_generated().await?;
        if self.gaps.replaced > 0 || self.gaps.partly_answered > 0 {
            self.session.emit(Event::Gaps(self.gaps));
        }
        Ok(())
    }

    /// Makes the error for a reference that cannot answer this group.
    pub(super) fn unusable(&self, how: &str, advice: &str) -> RunError {
        let run = self.session.run;
        run.unusable_reference(self.group, self.visibility, how, advice)
    }

    /// Collects for the written cases. Their inputs cannot be replaced, so each must be answered.
    async fn collect_written(&mut self) -> Result<(), RunError> {
        let plan = self.session.plan();
        let awaited: Vec<_> = cases::of_group(plan, self.group)
            .filter(|&id| {
                self.is_in_share(id)
                    && id.needs_reference(plan)
                    && !id.is_generated(plan)
                    && id.visibility(plan) == self.visibility
            })
            .collect();
        for ids in awaited.chunks(BATCH) {
            let batch = ids
                .iter()
                .map(|&id| ReferenceAnswers::unanswered(id, None))
                .collect();
            let outcomes = self.ask(batch).await?;
            for (&id, outcome) in ids.iter().zip(outcomes) {
                match outcome {
                    Ok(answered) => self.keep(answered)?,
                    Err(reason) => return Err(self.unanswered_case(id, reason)),
                }
            }
        }
        Ok(())
    }

    async fn collect_generated(&mut self) -> Result<(), RunError> {
        let plan = self.session.plan();
        let Some(generate) = &plan.groups[self.group].generate else {
            return Ok(());
        };
        if generate.template.question.visibility != self.visibility {
            return Ok(());
        }
        let api = Box::pin(self.read_description(generate)).await?;
        let mut accepted = BTreeSet::new();
        let trees = [self.session.tree.digest()]
            .into_iter()
            .chain(plan.earlier_trees().iter().copied());
        let generators: Vec<_> = trees
            .filter_map(|tree| cases::generator(plan, self.group, cases::seed(plan, tree)))
            .map(|generator| generator.with_api(api.as_ref()))
            .collect();

        let count = generate.count;
        let own_indexes = (0..count).filter(|&index| self.is_in_share(self.case_id(index, count)));
        let mut search = InputSearch::new(own_indexes);
        while !search.open.is_empty() {
            let draws = search.next_batch();
            let batch = self.draw_inputs(&generators, &draws, count)?;
            let outcomes = self.ask(batch).await?;
            for (draw, outcome) in draws.into_iter().zip(outcomes) {
                match outcome {
                    Ok(answered) if draw.index < count => {
                        let answers = &answered.reference_answers.answers;
                        accepted.extend(api.iter().flat_map(|it| accepted_operations(it, answers)));
                        self.keep(answered)?;
                    }
                    // An index past the count only enlarges the sample, and makes no case.
                    Ok(_) => {}
                    Err(reason) => {
                        // A throw is no gap, because the plan says to skip inputs that only throw.
                        if reason != Unusable::Threw {
                            self.gaps.replaced += 1;
                        }
                        search.try_again(draw, reason);
                    }
                }
            }
            search.enlarge_small_sample(count);
            if search.is_hopeless() {
                return Err(self.too_few_usable(&search));
            }
        }
        if let Some(api) = &api {
            self.note_untested_operations(api, &accepted);
        }
        Ok(())
    }

    /// Draws from the generator of the tree that each index belongs to. An index past the count
    /// goes on from the last of the first tree.
    fn draw_inputs(
        &self,
        generators: &[Generator<'_>],
        draws: &[Draw],
        count: usize,
    ) -> Result<Vec<ReferenceAnswers>, RunError> {
        let mut batch = Vec::new();
        let per_tree = count / generators.len();
        for &Draw { index, attempt } in draws {
            let (tree, index_in_tree) = match index.checked_sub(count) {
                Some(surplus) => (0, per_tree + surplus),
                None => (index / per_tree, index % per_tree),
            };
            let Some(draft) = generators[tree].draw(index_in_tree, attempt) else {
                return Err(self.no_input());
            };
            let id = self.case_id(index, count);
            batch.push(ReferenceAnswers::unanswered(id, Some(draft)));
        }
        Ok(batch)
    }

    /// Gives the ID of the generated case at `index` of `count`. An index past the count makes no
    /// case, and borrows the ID of the last one.
    fn case_id(&self, index: usize, count: usize) -> CaseId {
        let written = self.session.plan().groups[self.group].cases.len();
        CaseId {
            group: self.group,
            index: written + index.min(count - 1),
        }
    }

    fn is_in_share(&self, id: CaseId) -> bool {
        self.session.run.options.share_of_cases().owns(id)
    }

    /// Asks the references a batch, and remembers the targets on which one disagreed with itself.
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
            let reason = match outcome {
                Ok(answered) => answered.gap,
                Err(reason) => Some(*reason),
            };
            if reason == Some(Unusable::Unstable) {
                self.unsteady.insert(target);
            }
        }
        Ok(outcomes)
    }

    /// Makes a case of an answered input.
    fn keep(&mut self, answered: Answered) -> Result<(), RunError> {
        let answers = &answered.reference_answers.answers;
        *self.kept_bytes += answers.iter().map(Answer::weight).sum::<usize>();
        if *self.kept_bytes > MOST_KEPT_BYTES {
            let advice = "Lower count, or bound the inputs with schemas.";
            return Err(self.unusable("gave answers past the limit of 512 MiB in all", advice));
        }
        if answered.gap.is_some() {
            self.gaps.partly_answered += 1;
        }
        self.note_unwritable_steps(answers);
        if answered.rests_on_approval {
            self.session
                .emit(Event::AnswerApproved(answered.reference_answers.id));
        }
        self.session.add_case(answered.reference_answers);
        Ok(())
    }

    /// Emits a note if a step's result cannot be written. Such a case is kept, because a step may
    /// return what has no form, such as its own object, and still affect the later steps.
    fn note_unwritable_steps(&self, answers: &[Answer]) {
        if answers.iter().flat_map(Answer::replies).any(is_unwritable) {
            let group = self.session.run.group_in_words(self.group, self.visibility);
            self.session.emit(Event::Note(format!(
                "In {group}, steps whose results cannot be written are checked only for not \
                 throwing."
            )));
        }
    }

    /// Makes the error for a written case that the references cannot answer.
    fn unanswered_case(&self, id: CaseId, reason: Unusable) -> RunError {
        let case = if self.session.run.may_detail(self.visibility) {
            format!("cases[{}]", id.index)
        } else {
            "a written case".to_owned()
        };
        if let Some(text) = self
            .reference_set
            .trouble_with(id)
            .filter(|_| self.may_quote())
        {
            let title = format!("The reference has no usable answer to {case}.");
            self.session.emit(Event::Log(Log { title, text }));
        }
        let advice = match reason {
            Unusable::Unwritable => self.explain_unwritable(),
            Unusable::ServerError => {
                "If it lacks its tables or its data, make them in service.setup. If the error is \
                 meant, write its status under expected."
            }
            _ => "Give that case an expectation of its own, or remove it.",
        };
        self.unusable(&format!("{} on {case}", reason.words()), advice)
    }

    /// Makes the error for a reference that can answer too few of the generated inputs.
    fn too_few_usable(&self, search: &InputSearch) -> RunError {
        let commonest = search.commonest_reason();
        let how = if self.session.run.may_detail(self.visibility) {
            let reasons: Vec<_> = search
                .rejections
                .iter()
                .map(|(reason, count)| format!("{} on {count}", reason.words()))
                .collect();
            format!(
                "was usable on {} of {} inputs, which is under a tenth: it {}",
                search.usable(),
                search.drawn,
                reasons.join(", ")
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
            Unusable::Stopped => "Give the stubs a reply for any call, under service.stubs.",
            Unusable::NoAnswer | Unusable::ServerError => "Narrow the inputs with schemas.",
        };
        self.unusable(&how, advice)
    }

    /// Emits why a result could not be written, if that may be shown, and gives the advice.
    fn explain_unwritable(&self) -> &'static str {
        if self.may_quote()
            && let Some(text) = self.reference_set.why_unwritable(self.group)
        {
            let title = "A result of the reference cannot be written.".to_owned();
            self.session.emit(Event::Log(Log { title, text }));
        }
        "Check such a result through steps, or leave out a property that has no form with \
         compare.ignore."
    }

    /// Tells whether what the reference sent or printed may be shown.
    fn may_quote(&self) -> bool {
        let run = self.session.run;
        // A folder may hold a solution that is as secret as the plan.
        run.may_detail(self.visibility) && (self.reference.has_commits() || run.options.is_private)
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

/// One try at finding an input for a generated case.
struct Draw {
    /// The case's position among the group's generated cases.
    index: usize,
    /// How many inputs have been drawn for the case before.
    attempt: u32,
}

impl Draw {
    fn first(index: usize) -> Self {
        Self { index, attempt: 0 }
    }
}

/// The progress of the search for usable inputs.
struct InputSearch {
    /// The next try of each index that still needs an input.
    open: VecDeque<Draw>,
    /// How many usable inputs are wanted in all.
    wanted: usize,
    drawn: usize,
    /// How many inputs were rejected for each reason.
    rejections: BTreeMap<Unusable, usize>,
}

impl InputSearch {
    fn new(indexes: impl Iterator<Item = usize>) -> Self {
        let open: VecDeque<_> = indexes.map(Draw::first).collect();
        Self {
            wanted: open.len(),
            open,
            drawn: 0,
            rejections: BTreeMap::new(),
        }
    }

    fn next_batch(&mut self) -> Vec<Draw> {
        let size = self.open.len().min(BATCH);
        self.drawn += size;
        self.open.drain(..size).collect()
    }

    fn try_again(&mut self, rejected: Draw, reason: Unusable) {
        *self.rejections.entry(reason).or_default() += 1;
        self.open.push_back(Draw {
            index: rejected.index,
            attempt: rejected.attempt + 1,
        });
    }

    /// Adds indexes past the group's `count`, if the search would fail on too small a sample.
    fn enlarge_small_sample(&mut self, count: usize) {
        if self.needs_too_many_draws() && self.wanted < SMALLEST_SAMPLE {
            let extra_indexes = (count..).take(SMALLEST_SAMPLE - self.wanted);
            self.open.extend(extra_indexes.map(Draw::first));
            self.wanted = SMALLEST_SAMPLE;
        }
    }

    /// Tells whether to give up: the share of [`ONE_IN`] cannot be reached any more, or a batch's
    /// worth of inputs has shown under half of that share.
    fn is_hopeless(&self) -> bool {
        let is_far_below = self.drawn >= BATCH && 2 * ONE_IN * self.usable() < self.drawn;
        self.needs_too_many_draws() || is_far_below
    }

    /// Tells whether the search would miss [`ONE_IN`] even if every further input were usable.
    fn needs_too_many_draws(&self) -> bool {
        self.drawn + self.open.len() > ONE_IN * self.wanted
    }

    fn usable(&self) -> usize {
        self.wanted - self.open.len()
    }

    fn commonest_reason(&self) -> Unusable {
        match self.rejections.iter().max_by_key(|(_, count)| **count) {
            Some((&reason, _)) => reason,
            None => Unusable::NoAnswer,
        }
    }
}
