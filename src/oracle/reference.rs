//! Gets a plan's references ready to be asked.
//!
//! Each one is copied, built and loaded once, however many groups name it. All of that happens before any case is
//! sent, so an error that it prints can be shown: it cannot hold a hidden input.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::{Desk, Session, Staged, bounded, origin};
use crate::evidence::{Event, Log};
use crate::fault::Fault;
use crate::plan::{Expectation, Group, Origin, Reference};
use crate::question::{Exposure, Question, Target};
use crate::runtime::Lane;

/// An origin, and whether the plan's build applies to it. Groups that agree in both share containers.
pub(super) type Source = (Origin, bool);

/// The references of a run, in the engine.
#[derive(Default)]
pub(crate) struct References {
    loaded: BTreeMap<Source, Loaded>,
    /// The groups whose references have all the code that they need.
    served: BTreeSet<usize>,
}

pub(super) struct Loaded {
    pub(super) desk: Arc<Desk>,
    /// The container in which the modules were tried. It has had no case, so it can take either kind.
    spare: Mutex<Option<Lane>>,
    /// A built tree stays in the engine only for as long as this is held.
    _staged: Staged,
}

impl References {
    pub(super) fn serves(&self, group: usize) -> bool {
        self.served.contains(&group)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Source, &Loaded)> {
        self.loaded.iter()
    }

    /// The desks of those of a reference's origins that have this target.
    pub(super) fn desks_with(&self, reference: &Reference, target: &Target) -> Vec<&Desk> {
        let loaded = sources(reference).filter_map(|source| self.loaded.get(&source));
        loaded.map(|loaded| &*loaded.desk).filter(|desk| desk.has(target)).collect()
    }
}

impl Loaded {
    pub(super) fn take_spare(&self) -> Option<Lane> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Session<'_> {
    /// Prepares the references of these groups. A pending group whose reference is broken gets only a note.
    pub(super) async fn prepare_references(&self, groups: impl Iterator<Item = usize>) -> Result<References, Fault> {
        let plan = self.plan();
        let mut groups: Vec<_> = groups.filter(|&number| !wanted_targets(&plan.groups[number]).is_empty()).collect();
        groups.sort_by_key(|&number| plan.groups[number].pending);

        let mut staged = BTreeMap::new();
        let mut staged_groups = Vec::new();
        for number in groups {
            self.emit(Event::Stage("preparing the reference"));
            match self.stage_sources(&plan.groups[number], &mut staged).await {
                Ok(()) => staged_groups.push(number),
                Err(fault) => self.excuse_if_pending(number, Exposure::Public, fault)?,
            }
        }

        let mut references = References::default();
        for (source, staged) in staged {
            let Ok(staged) = staged else { continue };
            let users = staged_groups.iter().map(|&number| &plan.groups[number]).filter(|group| uses(group, &source));
            let loaded = self.load(staged, users.flat_map(wanted_targets).collect()).await?;
            references.loaded.insert(source, loaded);
        }
        for number in staged_groups {
            match self.check_targets(number, &references) {
                Ok(()) => references.served.extend([number]),
                Err(fault) => self.excuse_if_pending(number, Exposure::Public, fault)?,
            }
        }
        Ok(references)
    }

    /// A pending group is no part of the verdict, so a fault in its reference does not stop the run.
    pub(super) fn excuse_if_pending(&self, group: usize, exposure: Exposure, fault: Fault) -> Result<(), Fault> {
        self.run.excuse_if_pending(self.events, group, exposure, fault)
    }

    /// `known` keeps failures too, so that a reference that does not build is not built again for each group.
    async fn stage_sources(
        &self,
        group: &Group,
        known: &mut BTreeMap<Source, Result<Staged, Fault>>,
    ) -> Result<(), Fault> {
        let needed: Vec<_> = group.reference.iter().flat_map(sources).collect();
        for source in needed {
            if !known.contains_key(&source) {
                known.insert(source.clone(), self.stage_source(&source).await);
            }
            if let Err(fault) = &known[&source] {
                return Err(fault.clone());
            }
        }
        Ok(())
    }

    async fn stage_source(&self, (origin, builds): &Source) -> Result<Staged, Fault> {
        let tree = bounded("Reading a reference", self.reference_tree(origin)).await?;
        let staged = self.stage(&tree, *builds).await?;
        staged.map_err(|log| self.broken(origin, "does not build", vec![log]))
    }

    async fn load(&self, staged: Staged, wanted: Vec<(Arc<Target>, Duration)>) -> Result<Loaded, Fault> {
        let wanted: Vec<_> = wanted.iter().map(|(target, timeout)| (&**target, *timeout)).collect();
        let mut desk = Desk::new(self, &staged, self.plan().setting.isolation.warm(), wanted);
        let spare = bounded("Loading a reference", desk.probe(None)).await?;
        Ok(Loaded { desk: Arc::new(desk), spare: Mutex::new(spare), _staged: staged })
    }

    /// A commit that lacks a target has no say on it, so long as another has it: a change may add a function.
    fn check_targets(&self, number: usize, references: &References) -> Result<(), Fault> {
        let group = &self.plan().groups[number];
        let Some(reference) = &group.reference else { return Ok(()) };
        let targets: Vec<_> = wanted_targets(group).into_iter().map(|(target, _)| target).collect();
        let is_covered = targets.iter().all(|target| !references.desks_with(reference, target).is_empty());
        for source in sources(reference) {
            let loaded = references.loaded.get(&source).ok_or_else(|| Fault::bug("a reference was not loaded"))?;
            let logs: Vec<Log> = targets.iter().filter_map(|target| loaded.desk.why_lacks(target)).cloned().collect();
            if logs.is_empty() {
                continue;
            }
            if !is_covered {
                return Err(self.broken(&source.0, "lacks code that the plan calls, or fails to load it", logs));
            }
            let origin = origin::name(&source.0);
            let group = self.run.group_in_words(number, Exposure::Public);
            self.emit(Event::Note(format!(
                "The reference {origin} lacks or fails to load code of {group}, and had no say on it."
            )));
        }
        Ok(())
    }
}

pub(super) fn sources(reference: &Reference) -> impl Iterator<Item = Source> {
    reference.origins.iter().map(|origin| (origin.clone(), reference.builds))
}

fn uses(group: &Group, source: &Source) -> bool {
    group.reference.iter().flat_map(sources).any(|used| used == *source)
}

/// What a group asks of its references, with the time that a case of each target has.
fn wanted_targets(group: &Group) -> BTreeSet<(Arc<Target>, Duration)> {
    let Some(reference) = &group.reference else { return BTreeSet::new() };
    let questions = [Exposure::Public, Exposure::Hidden].into_iter().flat_map(|exposure| models(group, exposure));
    questions.map(|question| (reference.target(&question.target), question.timeout)).collect()
}

/// The questions of a group that its references may get something like, with this exposure.
pub(super) fn models(group: &Group, exposure: Exposure) -> Vec<&Question> {
    let written = group
        .cases
        .iter()
        .filter(|case| case.question.exposure == exposure && matches!(case.expectation, Expectation::Awaited));
    let generate = group.generate.iter().filter(|generate| generate.blank.question.exposure == exposure);
    let generated = generate.flat_map(|generate| {
        let lenders = generate.lenders(&group.cases).map(|(_, case)| case);
        let parents = lenders.filter(|case| generate.varies(case) || generate.fills(case));
        parents.chain(Some(&generate.blank).filter(|_| !generate.rules().shapes.is_empty()))
    });
    written.chain(generated).map(|case| &case.question).collect()
}
