//! The steps of a check, in order, and what every job on the engine starts from.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::FutureExt;
use holdout_core::cases;
use holdout_core::cases::{CaseSet, ReferenceAnswers, ShardIndex};
use holdout_core::evidence::{Binding, Event, Role};
use holdout_core::plan::{GroupKind, Mode, Origin, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::setting::ImageRef;
use holdout_sandbox::engine::{Engine, Image, Sandbox, blocking};
use holdout_sandbox::snapshot::Tree;

use super::cases::Schedules;
use super::journal::Journal;
use super::prepare::{Copied, ImageJob, Purpose};
use super::references::AnswerCollector;
use super::{Run, no_base};

pub(crate) struct Session<'a> {
    pub(crate) run: &'a Run,
    pub(crate) events: &'a Journal<'a>,
    /// The cases that this run asks. The list grows as references answer. The tally keeps a list of its own, which it
    /// builds from the events alone, as it does in a replay.
    cases: Mutex<Arc<CaseSet>>,
    pub(crate) sandbox: Sandbox,
    pub(crate) image: Image,
    image_name: ImageRef,
    pub(crate) head: String,
    pub(crate) tree: Arc<Tree>,
    /// Only where the plan needs it.
    pub(crate) base_tree: Option<Tree>,
}

impl<'a> Session<'a> {
    /// `to_clean` gets the sandbox before anything is made in it.
    pub(crate) async fn open(
        run: &'a Run,
        events: &'a Journal<'a>,
        cases: Arc<CaseSet>,
        to_clean: &mut Option<Sandbox>,
    ) -> Result<Self, RunError> {
        let unopened = events.tally().error().cloned();
        unopened.map_or(Ok(()), Err)?;
        run.options
            .notes
            .iter()
            .for_each(|note| events.emit(Event::Note(note.clone())));
        if !run.options.is_trusted {
            run.check_mode()?;
        }
        events.emit(Event::Stage("reading the checkout"));
        let (source, engine) =
            tokio::join!(run.read_source(), Engine::connect(&run.options.engine));
        let ((head, tree), engine) = (source?, engine?);
        run.check_source(&head, &tree, events).await?;
        engine.check_lock_down()?;
        let need = run.plan.need_for_base(run.options.mode);
        let base_tree = match (&run.base, need) {
            _ if need.is_none() && !run.plan.origins().contains(&Origin::Base) => None,
            (Some(base), _) => Some(base.tree(&run.plan).await?),
            (None, _) if run.options.is_trusted => Some(Tree::clone(&tree)),
            (None, Some(need)) => return Err(no_base(need)),
            (None, None) => None,
        };

        events.emit(Event::Stage("finding the image"));
        let job = ImageJob {
            engine: &engine,
            options: &run.options,
            base: base_tree.as_ref(),
            candidate: Some(&tree),
        };
        let (image, image_name) = job
            .obtain(&run.plan.image, |log| events.emit(Event::Log(log)))
            .await?;
        let sandbox = to_clean.insert(Sandbox::new(engine).await?).clone();
        Ok(Self {
            run,
            events,
            cases: Mutex::new(cases),
            sandbox,
            image,
            image_name,
            head,
            tree,
            base_tree,
        })
    }

    pub(crate) fn plan(&self) -> &'a Plan {
        &self.run.plan
    }

    /// Gives the run's cases as they are now.
    pub(crate) fn case_set(&self) -> Arc<CaseSet> {
        Arc::clone(&self.cases.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds the case that a reference's answers make to the run's list, and records those answers.
    pub(crate) fn add_case(&self, answers: ReferenceAnswers) {
        // Answers that do not fit their case have made the tally fail the run already.
        let Some(resolved) = self.events.emit_reference_answers(answers) else {
            return;
        };
        let was_added =
            Arc::make_mut(&mut self.cases.lock().unwrap_or_else(PoisonError::into_inner))
                .add(resolved);
        if !was_added {
            self.emit(Event::Failed(RunError::bug(
                "a case got its expectation twice",
            )));
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.events.emit(event);
    }

    pub(crate) async fn check(&self) -> Result<(), RunError> {
        let asked = match self.run.options.mode {
            Mode::Oracle => self.ask_candidate().await,
            Mode::Suite => self.run_suite().await,
        };
        self.emit(Event::Stage("checking the checkout and cleaning up"));
        let unchanged = tokio::select! {
            unchanged = self.run.check_unchanged(&self.head, &self.tree) => unchanged,
            // Removing a large copy takes as long as reading it again. The clean-up proper comes later, and checks.
            never = self.sandbox.clean_up().then(|_| std::future::pending()) => never,
        };
        let unchanged = unchanged.map(|checked| self.events.confirm_source(checked));
        asked.and(unchanged)
    }

    /// Copies the tree, and proves the sandbox on that copy.
    pub(crate) async fn copy_candidate(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<Copied, RunError> {
        self.emit(Event::Stage("copying the snapshot"));
        let (copy, proof) = self.copy_proved(tree, purpose).await?;
        let is_head =
            match self.run.options.compares_with_head || self.run.options.share().is_some() {
                true => Some(self.is_head().await),
                false => None,
            };
        let base = self.run.base.as_ref().map(|base| base.commit.clone());
        let (head, tree, image) = (
            self.head.clone(),
            self.tree.digest(),
            self.image_name.to_string(),
        );
        self.emit(Event::Bound(Binding {
            head,
            tree,
            is_head,
            image,
            base,
        }));
        let objection = proof.objection(self.plan().requires_canaries);
        self.emit(Event::Proved(Box::new(proof)));
        objection.map_or(Ok(copy), Err)
    }

    async fn is_head(&self) -> bool {
        let (checkout, head) = (self.run.checkout.clone(), self.head.clone());
        blocking(move || checkout.commit_tree(&head))
            .await
            .is_ok_and(|committed| committed.digest() == self.tree.digest())
    }

    async fn ask_candidate(&self) -> Result<(), RunError> {
        // A shard leaves all that follows the cases to the merge.
        let share = self.run.options.share();
        let judge = if share.is_none() {
            self.run.open_judge().await?
        } else {
            None
        };
        let copy = self.copy_candidate(&self.tree, Purpose::Cases).await?;
        let mut collector = AnswerCollector::prepare(self).await?;
        collector
            .collect_answers(&collector.groups(Visibility::Public), Visibility::Public)
            .await?;
        let mut order = cases::ordered(
            self.plan(),
            self.tree.digest(),
            share.unwrap_or(ShardIndex::WHOLE),
        );
        order
            .retain(|id| !id.needs_reference(self.plan()) || collector.references.serves(id.group));
        let candidate = match self.build(copy).await? {
            Ok(candidate) => candidate,
            Err(log) => {
                self.emit(Event::Log(log));
                self.emit(Event::BuildFailed);
                return Ok(());
            }
        };
        let mut schedules = Schedules::new(self, &candidate, Role::Candidate, &order);
        // Nothing hidden starts until all that is public has ended. Otherwise a hidden container could signal its
        // inputs to a public one, by its use of the processor or of a cache. That holds for the references too, as
        // an approved commit is its author's code.
        for visibility in [Visibility::Public, Visibility::Hidden] {
            if visibility == Visibility::Hidden {
                self.collect_hidden_answers(&mut collector, &mut schedules)
                    .await?;
            }
            schedules.run(visibility).await?;
            self.recheck(&candidate, &collector, &order, visibility, &mut schedules)
                .await?;
            if share.is_none() {
                self.shrink(&candidate, &collector.references, visibility)
                    .await;
            }
        }
        if schedules.is_out_of_time() {
            self.emit(Event::BudgetSpent);
        }
        drop((schedules, collector));
        if share.is_none() {
            self.run.ask_judge(judge.as_ref(), self.events).await?;
            self.run.note_if_out_of_reach(&self.tree, self.events).await;
            self.compare_with_base(&order).await;
        }
        Ok(())
    }

    async fn collect_hidden_answers(
        &self,
        collector: &mut AnswerCollector<'_>,
        schedules: &mut Schedules<'_>,
    ) -> Result<(), RunError> {
        let mut groups = collector.groups(Visibility::Hidden);
        if schedules.has_stopped() {
            groups.retain(|&group| self.plan().groups[group].kind() != GroupKind::Counted);
        }
        if groups.is_empty() {
            return Ok(());
        }
        // While the candidate's code runs, it could slow a reference down until hard inputs were replaced.
        schedules.drop_containers();
        self.sandbox.finish_removals().await?;
        collector.collect_answers(&groups, Visibility::Hidden).await
    }
}

impl Run {
    fn check_mode(&self) -> Result<(), RunError> {
        let (cause, advice) = match self.options.mode {
            Mode::Oracle if self.plan.groups.is_empty() => (
                "The plan has a suite, and no cases.",
                "Run it with holdout verify.",
            ),
            Mode::Suite if self.plan.suite.is_none() => (
                "The plan has no suite.",
                "Add one, or run it with holdout oracle.",
            ),
            _ => return Ok(()),
        };
        Err(RunError::new(Reason::ManifestInvalid, cause, advice))
    }
}
