//! Finds the trusted code that a plan's references name, and gets it ready to be asked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Desk, Pool, Session, Staged, bounded, no_base, plan_copies};
use crate::digest::Digest;
use crate::evidence::{Event, Log};
use crate::fault::{Fault, Reason};
use crate::plan::{Group, Origin, Reference};
use crate::question::{Exposure, Question};
use crate::sandbox::blocking;
use crate::snapshot::Tree;
use crate::text::quoted;

/// Each origin in the engine, built or not.
#[derive(Default)]
pub(crate) struct References(BTreeMap<(Origin, bool), Staged>);

/// A group's references, for cases of one exposure. Each has two sets of containers, to be asked twice.
pub(super) struct Panel<'a> {
    pub(super) reference: &'a Reference,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) desk: Arc<Desk>,
    pub(super) first: Pool,
    pub(super) second: Pool,
}

impl Session<'_> {
    pub(super) async fn stage_reference(&self, reference: &Reference, known: &mut References) -> Result<(), Fault> {
        for origin in &reference.origins {
            let key = (origin.clone(), reference.builds);
            if known.0.contains_key(&key) {
                continue;
            }
            let tree = bounded("Reading a reference", self.reference_tree(origin)).await?;
            let staged = self.stage(&tree, reference.builds).await?;
            known.0.insert(key, staged.map_err(|log| self.broken(origin, "does not build", vec![log]))?);
        }
        Ok(())
    }

    /// A commit that lacks a target has no say on it, so long as another has it: a change may add a function.
    pub(super) async fn panel<'a>(
        &self,
        known: &References,
        group: &'a Group,
        questions: &[&Question],
    ) -> Result<Panel<'a>, Fault> {
        let reference = group.reference.as_ref().ok_or_else(|| Fault::bug("a group has lost its reference"))?;
        let wanted: BTreeSet<_> =
            questions.iter().map(|question| (reference.target(&question.target), question.timeout)).collect();
        let (mut members, mut failures) = (Vec::new(), Vec::new());
        for origin in &reference.origins {
            let staged = known.0.get(&(origin.clone(), reference.builds));
            let staged = staged.ok_or_else(|| Fault::bug("a reference was asked before it was copied"))?;
            let wanted = wanted.iter().map(|(target, timeout)| (&**target, *timeout));
            let mut desk = Desk::new(self, staged, self.plan().setting.isolation.warm(), wanted.collect::<Vec<_>>());
            let spare = desk.probe(None).await?;
            failures.extend(Some((origin, std::mem::take(&mut desk.failures))).filter(|(_, logs)| !logs.is_empty()));
            let desk = Arc::new(desk);
            members.push(Member { first: Pool::new(&desk, spare), second: Pool::new(&desk, None), desk });
        }
        let is_covered = wanted.iter().all(|(target, _)| members.iter().any(|member| member.desk.has(target)));
        match failures.into_iter().next() {
            Some((origin, logs)) if !is_covered => {
                Err(self.broken(origin, "lacks code that the plan calls, or fails to load it", logs))
            }
            failure => {
                if let Some((origin, _)) = failure {
                    let (origin, group) = (name(origin), quoted(&group.name));
                    self.emit(Event::Note(format!(
                        "The reference {origin} lacks or fails to load code of {group}, and had no say on it."
                    )));
                }
                Ok(Panel { reference, members })
            }
        }
    }

    async fn reference_tree(&self, origin: &Origin) -> Result<Tree, Fault> {
        let tree = match origin {
            Origin::Base => {
                let fault = || Fault { reason: Reason::ReferenceUnavailable, ..no_base("has the base as a reference") };
                return self.base_tree.clone().ok_or_else(fault);
            }
            Origin::Commit(id) => self.commit(id).await?,
            Origin::Folder { path, digest } => self.folder(path, *digest).await?,
        };
        let plan = Arc::clone(&self.run.plan);
        blocking(move || Ok(plan_copies::removed(&plan, tree))).await
    }

    /// Its objects are checked against their IDs, so it may come from the candidate's repository.
    async fn commit(&self, id: &str) -> Result<Tree, Fault> {
        if let Some(tree) = self.run.fetched.get(id) {
            return Ok(tree.clone());
        }
        let mut checkouts = self.run.base.iter().map(|base| &base.checkout).chain([&self.run.checkout]);
        let Some(checkout) = checkouts.find(|checkout| checkout.has_commit(id)).cloned() else {
            return Err(Fault::new(
                Reason::ReferenceUnavailable,
                format!("The reference's commit {id} is neither in the candidate's repository nor in the base's."),
                "Fetch it. If it approved a change that has been merged, take it out with holdout plan approve --remove.",
            ));
        };
        let id = id.to_owned();
        blocking(move || checkout.commit_tree(&id)).await.map_err(|fault| match fault.reason {
            Reason::SnapshotChanged => Fault { reason: Reason::ReferenceChanged, ..fault },
            _ => Fault { reason: Reason::ReferenceUnavailable, ..fault },
        })
    }

    async fn folder(&self, path: &str, pinned: Digest) -> Result<Tree, Fault> {
        let unavailable = |cause: String| {
            let advice = "Put the folder beside the plan, and check both out on the machine that runs holdout.";
            Fault::new(Reason::ReferenceUnavailable, format!("The reference {} {cause}", quoted(path)), advice)
        };
        let folder = self.run.plan_folder.as_ref().map(|folder| folder.join(path));
        let folder =
            folder.ok_or_else(|| unavailable("is a folder, but only the plan's file was fetched.".to_owned()))?;
        let tree = blocking(move || Tree::of_folder(&folder)).await;
        let tree = tree.map_err(|fault| unavailable(format!("is missing or unreadable. {}", fault.cause)))?;
        match tree.digest() {
            digest if digest == pinned => Ok(tree),
            digest => Err(Fault::new(
                Reason::ReferenceChanged,
                format!("The reference {} has the digest {digest}, and the plan pins {pinned}.", quoted(path)),
                "If you changed it, review the change and update its sha256. Otherwise, find out who did.",
            )),
        }
    }

    /// A folder may hold a solution that is as secret as the plan, and a log would quote it.
    fn broken(&self, origin: &Origin, how: &str, logs: Vec<Log>) -> Fault {
        let name = name(origin);
        let is_shown = self.run.options.is_private || !matches!(origin, Origin::Folder { .. });
        for Log { title, text } in logs.into_iter().filter(|_| is_shown) {
            self.emit(Event::Log(Log { title: format!("In the reference {name}: {title}"), text }));
        }
        let advice = match is_shown {
            true => "Mend it, or name a reference that has the code. Mark the group pending until the base has it.",
            false => "The plan's owner can see the error by running holdout oracle --reveal.",
        };
        Fault::new(Reason::ReferenceUnavailable, format!("The reference {name} {how}."), advice)
    }
}

fn name(origin: &Origin) -> String {
    match origin {
        Origin::Base => "base".to_owned(),
        Origin::Commit(id) => id.clone(),
        Origin::Folder { path, .. } => quoted(path),
    }
}

/// The questions of a group that its references may get something like, with this exposure.
pub(super) fn models(group: &Group, exposure: Exposure) -> Vec<&Question> {
    let written = group.cases.iter().filter(|case| {
        case.question.exposure == exposure && matches!(case.expectation, crate::plan::Expectation::Awaited)
    });
    let generate = group.generate.iter().filter(|generate| generate.blank.question.exposure == exposure);
    let generated = generate.flat_map(|generate| {
        let lenders = generate.lenders(&group.cases).map(|(_, case)| case);
        let parents = lenders.filter(|case| generate.varies(case) || generate.fills(case));
        parents.chain(Some(&generate.blank).filter(|_| !generate.rules().shapes.is_empty()))
    });
    written.chain(generated).map(|case| &case.question).collect()
}
