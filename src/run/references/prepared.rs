//! Gets a plan's references ready to be asked.
//!
//! Each one is copied, built and loaded once, however many groups name it. All of that happens
//! before it is sent any case, so an error that it prints cannot hold a hidden input and can be
//! shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::{Group, Origin, Reference};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Target, Visibility};
use holdout_sandbox::worker::Worker;

use super::origin;
use crate::run::cases::{WorkerPool, template_questions};
use crate::run::errors::bounded;
use crate::run::prepare::{PreparedTree, Purpose};
use crate::run::session::Session;

/// What identifies a prepared reference. Groups that name the same source share its containers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    origin: Origin,
    /// Whether the plan's build applies to it.
    builds: bool,
    /// Whether it is the base with the files that are approved as code.
    pub(super) is_approved: bool,
}

/// The references of a run, in the engine.
#[derive(Default)]
pub(crate) struct PreparedReferences {
    loaded: BTreeMap<Source, LoadedReference>,
    /// The groups whose references have all the code that the group needs.
    served: BTreeSet<usize>,
}

pub(super) struct LoadedReference {
    pub(super) pool: Arc<WorkerPool>,
    /// The worker in which the modules were tried. It has had no case, so it can take public or
    /// hidden ones.
    spare: Mutex<Option<Worker>>,
    /// A built tree stays in the engine only for as long as this is held.
    _prepared: PreparedTree,
}

/// How preparing each source ended. Failures are kept too, so that a reference that does not build
/// is not built again for each group.
type Attempts = BTreeMap<Source, Result<PreparedTree, RunError>>;

impl PreparedReferences {
    /// Tells whether the group's references are ready to answer it.
    pub(crate) fn serves(&self, group: usize) -> bool {
        self.served.contains(&group)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Source, &LoadedReference)> {
        self.loaded.iter()
    }

    /// Gives the worker pool of the origin that has this place among a reference's.
    pub(super) fn pool_at(&self, reference: &Reference, place: usize) -> Option<&Arc<WorkerPool>> {
        Some(&self.loaded.get(&sources(reference).nth(place)?)?.pool)
    }

    /// Gives the worker pools of those of a reference's origins that have this target.
    pub(super) fn pools_with(&self, reference: &Reference, target: &Target) -> Vec<&WorkerPool> {
        sources(reference)
            .filter_map(|source| self.loaded.get(&source))
            .map(|loaded| &*loaded.pool)
            .filter(|pool| pool.has(target))
            .collect()
    }
}

impl LoadedReference {
    pub(super) fn take_spare(&self) -> Option<Worker> {
        self.spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

impl Session<'_> {
    /// Prepares the references of the groups with these numbers. A pending group whose reference is
    /// broken gets only a note.
    pub(crate) async fn prepare_references(
        &self,
        mut groups: Vec<usize>,
    ) -> Result<PreparedReferences, RunError> {
        let plan = self.plan();
        groups.retain(|&number| !wanted_targets(&plan.groups[number]).is_empty());
        groups.sort_by_key(|&number| plan.groups[number].pending);
        let excuse_if_pending = |number, error| {
            self.run
                .excuse_if_pending(self.journal, number, Visibility::Public, error)
        };

        // 1. Copy and build each source.
        let mut attempts = Attempts::new();
        let mut built_groups = Vec::new();
        for number in groups {
            self.emit(Event::Stage("preparing the reference"));
            let group = &plan.groups[number];
            match self.prepare_sources(group, &mut attempts).await {
                Ok(()) => built_groups.push(number),
                Err(error) => excuse_if_pending(number, error)?,
            }
        }

        // 2. Load in each source the code that its groups call.
        let mut references = PreparedReferences::default();
        for (source, attempt) in attempts {
            let Ok(prepared) = attempt else { continue };
            let wanted = built_groups
                .iter()
                .map(|&number| &plan.groups[number])
                .filter(|group| uses(group, &source))
                .flat_map(wanted_targets)
                .collect();
            let loaded = self.load(prepared, wanted).await?;
            references.loaded.insert(source, loaded);
        }

        // 3. Check that each group has all its code.
        for number in built_groups {
            match self.check_targets(number, &references) {
                Ok(()) => {
                    references.served.insert(number);
                }
                Err(error) => excuse_if_pending(number, error)?,
            }
        }
        Ok(references)
    }

    /// Prepares those of a group's sources that have not been tried. Fails at the first broken one.
    async fn prepare_sources(
        &self,
        group: &Group,
        attempts: &mut Attempts,
    ) -> Result<(), RunError> {
        let mut needed: Vec<_> = group.reference.iter().flat_map(sources).collect();
        needed.retain(|source| self.has_source(source));
        for source in needed {
            if !attempts.contains_key(&source) {
                let attempt = self.prepare_source(&source).await;
                attempts.insert(source.clone(), attempt);
            }
            if let Err(error) = &attempts[&source] {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    fn has_source(&self, source: &Source) -> bool {
        !source.is_approved || self.changes.has_approved_code()
    }

    async fn prepare_source(&self, source: &Source) -> Result<PreparedTree, RunError> {
        let purpose = if source.builds {
            Purpose::Cases
        } else {
            Purpose::CasesWithoutBuild
        };
        if source.is_approved {
            let built = self
                .prepare_approved(&self.changes.approved_code(), purpose)
                .await?;
            let how = "does not build with the approved files";
            return built.map_err(|log| self.broken_reference(&source.origin, how, vec![log]));
        }
        let tree = bounded("Reading a reference", self.reference_tree(&source.origin)).await?;
        let built = self.prepare_trusted(&tree, purpose).await?;
        built.map_err(|log| self.broken_reference(&source.origin, "does not build", vec![log]))
    }

    async fn load(
        &self,
        prepared: PreparedTree,
        wanted: Vec<(Arc<Target>, Duration)>,
    ) -> Result<LoadedReference, RunError> {
        let wanted: Vec<_> = wanted
            .iter()
            .map(|(target, timeout)| (&**target, *timeout))
            .collect();
        let isolation = self.plan().setting.isolation.reusing_containers();
        let mut pool = WorkerPool::new(self, &prepared, isolation, wanted);
        let spare = bounded("Loading a reference", pool.probe(None)).await?;
        Ok(LoadedReference {
            pool: Arc::new(pool),
            spare: Mutex::new(spare),
            _prepared: prepared,
        })
    }

    /// Checks that each target of a group is in at least one of its references.
    ///
    /// A reference that lacks a target only has no say on it, because a change may add a function.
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
        for source in sources(reference).filter(|source| self.has_source(source)) {
            let Some(loaded) = references.loaded.get(&source) else {
                return Err(RunError::bug("a reference was not loaded"));
            };
            let logs: Vec<Log> = targets
                .iter()
                .filter_map(|target| loaded.pool.why_lacks(target))
                .cloned()
                .collect();
            if logs.is_empty() {
                continue;
            }
            if !is_covered {
                let how = match self.plan().setting.service {
                    Some(_) => "does not become ready",
                    None => "lacks code that the plan calls, or fails to load it",
                };
                return Err(self.broken_reference(&source.origin, how, logs));
            }
            let mut origin = origin::name(&source.origin);
            if source.is_approved {
                origin += " with the approved files";
            }
            let group = self.run.group_in_words(number, Visibility::Public);
            self.emit(Event::Note(format!(
                "The reference {origin} lacks or fails to load code of {group}, and had no say on \
                 it."
            )));
        }
        Ok(())
    }
}

/// Gives the source of each of a reference's origins, in the plan's order. If the base is among
/// them, the approved code comes last, although only a run with such an approval prepares it.
pub(super) fn sources(reference: &Reference) -> impl Iterator<Item = Source> {
    let source = |origin: &Origin, is_approved| Source {
        origin: origin.clone(),
        builds: reference.builds,
        is_approved,
    };
    let origins = reference.origins.iter();
    let base = origins.clone().find(|origin| **origin == Origin::Base);
    let planned = origins.map(move |origin| source(origin, false));
    planned.chain(base.map(|origin| source(origin, true)))
}

fn uses(group: &Group, source: &Source) -> bool {
    let Some(reference) = &group.reference else {
        return false;
    };
    sources(reference).any(|used| used == *source)
}

/// Gives the targets that a group asks of its references, each with the time limit of a case.
fn wanted_targets(group: &Group) -> BTreeSet<(Arc<Target>, Duration)> {
    let mut wanted = BTreeSet::new();
    let Some(reference) = &group.reference else {
        return wanted;
    };
    for visibility in [Visibility::Public, Visibility::Hidden] {
        for question in template_questions(group, visibility) {
            wanted.insert((reference.target(&question.target), question.timeout));
        }
    }
    wanted
}
