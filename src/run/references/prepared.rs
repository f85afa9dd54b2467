//! Gets a plan's references ready to be asked.
//!
//! Each one is copied, built and loaded once, however many groups name it. All of that happens before any case is
//! sent, so an error that it prints can be shown: it cannot hold a hidden input.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::{Expectation, Group, Origin, Reference};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Question, Target, Visibility};
use holdout_sandbox::worker::Worker;

use super::origin;
use crate::run::bounded;
use crate::run::cases::WorkerPool;
use crate::run::prepare::PreparedTree;
use crate::run::session::Session;

/// An origin, and whether the plan's build applies to it. Groups that agree in both share containers.
pub(crate) type Source = (Origin, bool);

/// The references of a run, in the engine.
#[derive(Default)]
pub(crate) struct PreparedReferences {
    loaded: BTreeMap<Source, Loaded>,
    /// The groups whose references have all the code that they need.
    served: BTreeSet<usize>,
}

pub(crate) struct Loaded {
    pub(crate) pool: Arc<WorkerPool>,
    /// The container in which the modules were tried. It has had no case, so it can take either kind.
    spare: Mutex<Option<Worker>>,
    /// A built tree stays in the engine only for as long as this is held.
    _prepared: PreparedTree,
}

impl PreparedReferences {
    pub(crate) fn serves(&self, group: usize) -> bool {
        self.served.contains(&group)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&Source, &Loaded)> {
        self.loaded.iter()
    }

    /// The desks of those of a reference's origins that have this target.
    pub(crate) fn pools_with(&self, reference: &Reference, target: &Target) -> Vec<&WorkerPool> {
        let loaded = sources(reference).filter_map(|source| self.loaded.get(&source));
        loaded
            .map(|loaded| &*loaded.pool)
            .filter(|pool| pool.has(target))
            .collect()
    }
}

impl Loaded {
    pub(crate) fn take_spare(&self) -> Option<Worker> {
        self.spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

impl Session<'_> {
    /// Prepares the references of these groups. A pending group whose reference is broken gets only a note.
    pub(crate) async fn prepare_references(
        &self,
        groups: impl Iterator<Item = usize>,
    ) -> Result<PreparedReferences, RunError> {
        let plan = self.plan();
        let mut groups: Vec<_> = groups
            .filter(|&number| !wanted_targets(&plan.groups[number]).is_empty())
            .collect();
        groups.sort_by_key(|&number| plan.groups[number].pending);

        let mut prepared = BTreeMap::new();
        let mut prepared_groups = Vec::new();
        for number in groups {
            self.emit(Event::Stage("preparing the reference"));
            match self
                .prepare_sources(&plan.groups[number], &mut prepared)
                .await
            {
                Ok(()) => prepared_groups.push(number),
                Err(error) => self.excuse_if_pending(number, Visibility::Public, error)?,
            }
        }

        let mut references = PreparedReferences::default();
        for (source, prepared) in prepared {
            let Ok(prepared) = prepared else { continue };
            let users = prepared_groups
                .iter()
                .map(|&number| &plan.groups[number])
                .filter(|group| uses(group, &source));
            let loaded = self
                .load(prepared, users.flat_map(wanted_targets).collect())
                .await?;
            references.loaded.insert(source, loaded);
        }
        for number in prepared_groups {
            match self.check_targets(number, &references) {
                Ok(()) => references.served.extend([number]),
                Err(error) => self.excuse_if_pending(number, Visibility::Public, error)?,
            }
        }
        Ok(references)
    }

    /// A pending group is no part of the verdict, so a fault in its reference does not stop the run.
    pub(crate) fn excuse_if_pending(
        &self,
        group: usize,
        visibility: Visibility,
        error: RunError,
    ) -> Result<(), RunError> {
        self.run
            .excuse_if_pending(self.events, group, visibility, error)
    }

    /// `known` keeps failures too, so that a reference that does not build is not built again for each group.
    async fn prepare_sources(
        &self,
        group: &Group,
        known: &mut BTreeMap<Source, Result<PreparedTree, RunError>>,
    ) -> Result<(), RunError> {
        let needed: Vec<_> = group.reference.iter().flat_map(sources).collect();
        for source in needed {
            if !known.contains_key(&source) {
                known.insert(source.clone(), self.prepare_source(&source).await);
            }
            if let Err(error) = &known[&source] {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    async fn prepare_source(&self, (origin, builds): &Source) -> Result<PreparedTree, RunError> {
        let tree = bounded("Reading a reference", self.reference_tree(origin)).await?;
        let prepared = self.prepare(&tree, *builds).await?;
        prepared.map_err(|log| self.broken(origin, "does not build", vec![log]))
    }

    async fn load(
        &self,
        prepared: PreparedTree,
        wanted: Vec<(Arc<Target>, Duration)>,
    ) -> Result<Loaded, RunError> {
        let wanted: Vec<_> = wanted
            .iter()
            .map(|(target, timeout)| (&**target, *timeout))
            .collect();
        let mut pool = WorkerPool::new(
            self,
            &prepared,
            self.plan().setting.isolation.warm(),
            wanted,
        );
        let spare = bounded("Loading a reference", pool.probe(None)).await?;
        Ok(Loaded {
            pool: Arc::new(pool),
            spare: Mutex::new(spare),
            _prepared: prepared,
        })
    }

    /// A commit that lacks a target has no say on it, so long as another has it: a change may add a function.
    fn check_targets(
        &self,
        number: usize,
        references: &PreparedReferences,
    ) -> Result<(), RunError> {
        let group = &self.plan().groups[number];
        let Some(reference) = &group.reference else {
            return Ok(());
        };
        let targets: Vec<_> = wanted_targets(group)
            .into_iter()
            .map(|(target, _)| target)
            .collect();
        let is_covered = targets
            .iter()
            .all(|target| !references.pools_with(reference, target).is_empty());
        for source in sources(reference) {
            let loaded = references
                .loaded
                .get(&source)
                .ok_or_else(|| RunError::bug("a reference was not loaded"))?;
            let logs: Vec<Log> = targets
                .iter()
                .filter_map(|target| loaded.pool.why_lacks(target))
                .cloned()
                .collect();
            if logs.is_empty() {
                continue;
            }
            if !is_covered {
                return Err(self.broken(
                    &source.0,
                    "lacks code that the plan calls, or fails to load it",
                    logs,
                ));
            }
            let origin = origin::name(&source.0);
            let group = self.run.group_in_words(number, Visibility::Public);
            self.emit(Event::Note(format!(
                "The reference {origin} lacks or fails to load code of {group}, and had no say on it."
            )));
        }
        Ok(())
    }
}

pub(crate) fn sources(reference: &Reference) -> impl Iterator<Item = Source> {
    reference
        .origins
        .iter()
        .map(|origin| (origin.clone(), reference.builds))
}

fn uses(group: &Group, source: &Source) -> bool {
    group
        .reference
        .iter()
        .flat_map(sources)
        .any(|used| used == *source)
}

/// What a group asks of its references, with the time that a case of each target has.
fn wanted_targets(group: &Group) -> BTreeSet<(Arc<Target>, Duration)> {
    let Some(reference) = &group.reference else {
        return BTreeSet::new();
    };
    let questions = [Visibility::Public, Visibility::Hidden]
        .into_iter()
        .flat_map(|visibility| models(group, visibility));
    questions
        .map(|question| (reference.target(&question.target), question.timeout))
        .collect()
}

/// The questions of a group that its references may get something like, with this exposure.
pub(crate) fn models(group: &Group, visibility: Visibility) -> Vec<&Question> {
    let written = group.cases.iter().filter(|case| {
        case.question.visibility == visibility && matches!(case.expectation, Expectation::Awaited)
    });
    let generate = group
        .generate
        .iter()
        .filter(|generate| generate.blank.question.visibility == visibility);
    let generated = generate.flat_map(|generate| {
        let seed_cases = generate.seed_cases(&group.cases).map(|(_, case)| case);
        let parents = seed_cases.filter(|case| generate.varies(case) || generate.fills(case));
        parents.chain(Some(&generate.blank).filter(|_| !generate.rules().shapes.is_empty()))
    });
    written
        .chain(generated)
        .map(|case| &case.question)
        .collect()
}
