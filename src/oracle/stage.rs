//! Makes a subject of a tree: copies it into a volume, proves the copy, and builds it.

use std::collections::BTreeSet;

use super::{Events, Run, bounded, locate, schedule};
use crate::cases::CaseId;
use crate::evidence::{Event, Log, Role};
use crate::fault::{Fault, Reason};
use crate::plan::Build;
use crate::question::{Runtime, Target, WORKSPACE};
use crate::runtime::Subject;
use crate::sandbox::{Container, Image, Sandbox, USER_ID};
use crate::snapshot::{Listing, Owner, Tree};
use crate::text::{ForeignText, quoted};

pub(super) struct Stage<'a> {
    pub(super) run: &'a Run,
    pub(super) sandbox: &'a Sandbox,
    pub(super) image: &'a Image,
    pub(super) events: &'a Events<'a>,
    pub(super) role: Role,
}

/// A tree in the engine.
pub(super) struct Copy {
    subject: Subject,
    listing: Listing,
    /// For a build: the container that keeps the size-capped volume in being, and the way to read the result.
    for_build: Option<(crate::runtime::Keeper, Container)>,
}

impl Stage<'_> {
    /// `base` supplies the files that the build restores.
    pub(super) async fn copy(&self, tree: &Tree, base: Option<&Tree>) -> Result<Copy, Fault> {
        let plan = &self.run.plan;
        let tree = self.prepared(tree, base);
        let listing = tree.listing();
        let subject = Subject {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: self.sandbox.volume(plan.build.as_ref().map(|build| build.size_mib)).await?,
            setting: plan.setting.clone(),
            command_files: BTreeSet::new(),
        };
        let keeper = match plan.build {
            Some(_) => Some(subject.keeper().await?),
            None => None,
        };
        let hatch = self.sandbox.hatch(self.image, &subject.volume).await?;
        let owner = Owner(if keeper.is_some() { USER_ID } else { 0 });
        let uploaded = hatch.upload(move |out| tree.write_tar(out, &format!("{}/", &WORKSPACE[1..]), owner)).await;
        uploaded.map_err(|fault| match keeper.is_some() && fault.cause.contains("no space left") {
            true => Fault::new(
                Reason::BuildFailed,
                "The tree does not fit the build's space.",
                "Raise build.size_mib in the plan.",
            ),
            false => fault,
        })?;
        verify(&hatch, &listing).await?;
        Ok(Copy { subject, listing, for_build: keeper.map(|keeper| (keeper, hatch)) })
    }

    pub(super) async fn build_and_ask(&self, copy: Copy, cases: &[CaseId]) -> Result<(), Fault> {
        let Copy { mut subject, mut listing, for_build } = copy;
        if let (Some(build), Some((_, hatch))) = (&self.run.plan.build, &for_build) {
            self.events.emit(Event::Stage("building"));
            if let Some(log) = run_build(&subject, build).await? {
                if self.role == Role::Base {
                    return Err(Fault::new(Reason::BuildFailed, "Its build failed.", ""));
                }
                self.events.emit(Event::Log(log));
                self.events.emit(Event::BuildFailed);
                return Ok(());
            }
            listing =
                bounded("Reading the build's output", hatch.download(WORKSPACE, |tar| Listing::read_tar(tar))).await?;
        }
        let targets: BTreeSet<&Target> = cases.iter().map(|id| &*id.case(&self.run.plan).question.target).collect();
        subject.command_files = locate::command_files(targets.iter().copied(), &listing);
        let absent = targets.into_iter().filter_map(|target| {
            Some((target, locate::absence(target, subject.setting.runtime, &listing, &self.run.checkout)?))
        });
        schedule::run(self, &subject, cases, &absent.collect()).await
    }

    /// Without what could stand in for the source, and with what the plan adds.
    fn prepared(&self, tree: &Tree, base: Option<&Tree>) -> Tree {
        let (plan, mut tree) = (&self.run.plan, tree.clone());
        if matches!(plan.setting.runtime, Runtime::Python | Runtime::Command) {
            // Python would run committed bytecode without looking at the source beside it.
            tree.retain(|path| !path.split(|&byte| byte == b'/').any(|name| name == b"__pycache__"));
        }
        if let Some(build) = &plan.build {
            tree.retain(|path| !build.outputs.matches(path));
            if let Some(mut restored) = base.cloned() {
                tree.retain(|path| !build.restore.matches(path));
                restored.retain(|path| build.restore.matches(path));
                tree.overlay(restored);
            }
        }
        plan.links.iter().for_each(|(path, target)| tree.add_link(path, target));
        tree
    }
}

async fn verify(hatch: &Container, source: &Listing) -> Result<(), Fault> {
    let copy = hatch.download(WORKSPACE, |tar| Listing::read_tar(tar)).await?;
    if let Some(path) = source.difference(&copy) {
        return Err(Fault::new(
            Reason::SnapshotChanged,
            format!("The engine's copy of {} differs from the checkout.", quoted(path)),
            "Stop whatever writes to the checkout, and check that the engine's storage is case-sensitive.",
        ));
    }
    match source.other_spelling() {
        Some(name) if hatch.has_path(format!("{WORKSPACE}/{name}")).await? => Err(Fault::new(
            Reason::BackendUnavailable,
            "The engine's volumes ignore the case of names, so the cases would not see the tree as it is.",
            "Put the engine's data on a case-sensitive file system.",
        )),
        _ => Ok(()),
    }
}

/// Gives the log of a build that failed.
async fn run_build(subject: &Subject, build: &Build) -> Result<Option<Log>, Fault> {
    let deadline = tokio::time::Instant::now() + build.timeout;
    let mut text = ForeignText::default();
    for command in &build.commands {
        let ended = tokio::time::timeout_at(deadline, subject.build(command, &mut text)).await;
        if let Err(how) =
            ended.unwrap_or_else(|_| Ok(Err(format!("ran past the build's limit of {:?}", build.timeout))))?
        {
            return Ok(Some(Log { title: format!("The build command {} {how}.", quoted(command.join(" "))), text }));
        }
    }
    Ok(None)
}
