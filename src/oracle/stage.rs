//! Makes a subject of a tree: copies it into a volume, proves the copy, and builds it.

use std::collections::BTreeSet;

use super::{Session, bounded, installed};
use crate::evidence::{Event, Log};
use crate::fault::{Fault, Reason};
use crate::plan::Build;
use crate::question::{Proof, Runtime, WORKSPACE};
use crate::runtime::{Keeper, Subject};
use crate::sandbox::{Container, USER_ID, retried};
use crate::snapshot::{Found, Listing, Tree, Uid};
use crate::text::{ForeignText, quoted};

/// A tree in the engine, not yet built.
pub(super) struct Copied {
    staged: Staged,
    purpose: Purpose,
    /// Whether a pull request wrote it, so that nothing new in it may shadow the code that the plan means.
    is_candidate: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Cases,
    /// Cases, of a reference to which the plan's build does not apply.
    Unbuilt,
    /// A suite may write to its tree, as a build may.
    Suite,
}

/// A tree in the engine that can be asked.
pub(crate) struct Staged {
    pub(super) subject: Subject,
    pub(super) listing: Listing,
    /// For a build: the container that keeps the size-capped volume in being, and the way to read the result.
    for_build: Option<(Keeper, Container)>,
}

impl Session<'_> {
    /// The inner error is the log of a build that failed.
    pub(crate) async fn stage(&self, tree: &Tree, builds: bool) -> Result<Result<Staged, Log>, Fault> {
        let purpose = if builds { Purpose::Cases } else { Purpose::Unbuilt };
        let copy = retried(|| async { self.fill(self.empty(purpose).await?, tree, purpose).await });
        self.build(bounded("Copying the snapshot", copy).await?).await
    }

    /// For the owner's commands, which give no verdict but run code all the same.
    pub(crate) async fn stage_proved(&self, tree: &Tree) -> Result<Result<Staged, Log>, Fault> {
        self.build(self.copy_in_sound_sandbox(tree, Purpose::Cases).await?).await
    }

    async fn copy_in_sound_sandbox(&self, tree: &Tree, purpose: Purpose) -> Result<Copied, Fault> {
        let (copy, proof) = self.copy_proved(tree, purpose).await?;
        proof.objection(self.plan().requires_canaries).map_or(Ok(copy), Err)
    }

    /// Builds a writable copy, runs a command in it with these variables too, and reads one file that it leaves.
    pub(crate) async fn run_and_read(
        &self,
        tree: &Tree,
        command: &[String],
        env: Vec<(String, String)>,
        (path, limit): (&str, u64),
    ) -> Result<(Result<i64, &'static str>, ForeignText, Vec<u8>), Fault> {
        let copy = self.copy_in_sound_sandbox(tree, Purpose::Suite).await?;
        let Staged { mut subject, for_build, .. } = self.build(copy).await?.map_err(|log| self.build_failed(log))?;
        let (_keeper, hatch) = for_build.ok_or_else(|| Fault::bug("a writable tree has no keeper"))?;
        subject.setting.env.retain(|(name, _)| env.iter().all(|(ours, _)| ours != name));
        subject.setting.env.extend(env);
        let (mut text, budget) = (ForeignText::default(), self.plan().budget);
        let ended = tokio::time::timeout(budget, subject.run(command, budget, &mut text))
            .await
            .unwrap_or(Ok(Err("ran out of time")))?;
        let read = hatch
            .download(&format!("{WORKSPACE}/{path}"), move |tar| {
                let (mut archive, mut content) = (tar::Archive::new(tar), Vec::new());
                archive.entries()?.next().map_or(Ok(0), |file| {
                    std::io::Read::read_to_end(&mut std::io::Read::take(file?, limit), &mut content)
                })?;
                Ok(content)
            })
            .await?;
        Ok((ended, text, read))
    }

    pub(crate) fn build_failed(&self, log: Log) -> Fault {
        self.emit(Event::Log(log));
        Fault::new(Reason::BuildFailed, "The build failed.", "Fix the build; its log is shown here.")
    }

    /// The canaries' container starts while the files are on their way.
    pub(super) async fn copy_proved(&self, tree: &Tree, purpose: Purpose) -> Result<(Copied, Proof), Fault> {
        let attempt = || async {
            let subject = self.empty(purpose).await?;
            let (cage, copy) = tokio::try_join!(subject.cage(), self.fill(subject.clone(), tree, purpose))?;
            let proof = cage.prove(copy.staged.listing.sample()).await?;
            Ok((Copied { is_candidate: !self.run.options.is_trusted, ..copy }, proof))
        };
        bounded("Copying the snapshot", retried(attempt)).await
    }

    async fn empty(&self, purpose: Purpose) -> Result<Subject, Fault> {
        let plan = self.plan();
        Ok(Subject {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: self.sandbox.volume(self.writable_mib(purpose)).await?,
            setting: plan.setting.clone(),
            budget: plan.budget,
            command_files: BTreeSet::new(),
        })
    }

    async fn fill(&self, subject: Subject, tree: &Tree, purpose: Purpose) -> Result<Copied, Fault> {
        let tree = self.prepared(tree, purpose);
        let keeper = match self.writable_mib(purpose) {
            Some(_) => Some(subject.keeper().await?),
            None => None,
        };
        let (hatch, listing) = put(&subject, tree, keeper.is_some()).await?;
        let staged = Staged { subject, listing, for_build: keeper.map(|keeper| (keeper, hatch)) };
        Ok(Copied { staged, purpose, is_candidate: false })
    }

    /// `None` for a tree that nothing writes to.
    fn writable_mib(&self, purpose: Purpose) -> Option<i64> {
        let size = self.plan().build.as_ref().map(|build| build.size_mib);
        match purpose {
            Purpose::Cases => size,
            Purpose::Unbuilt => None,
            Purpose::Suite => size.or(Some(Build::DEFAULT_SIZE_MIB)),
        }
    }

    pub(super) async fn build(&self, copied: Copied) -> Result<Result<Staged, Log>, Fault> {
        let Copied { mut staged, purpose, is_candidate } = copied;
        if is_candidate {
            self.refuse_shadowed_imports(&staged.listing, purpose).await?;
        }
        let mut unbuilt = None;
        if let (Some(build), Some((_, hatch))) = (&self.plan().build, &staged.for_build) {
            self.emit(Event::Stage("building"));
            if let Some(log) = run_build(&staged.subject, build).await? {
                return Ok(Err(log));
            }
            let built = hatch.download(WORKSPACE, |tar| Listing::read_tar(tar));
            let built = bounded("Reading the build's output", built).await?;
            unbuilt = Some(std::mem::replace(&mut staged.listing, built));
        }
        if is_candidate {
            self.refuse_shadowed_code(unbuilt.as_ref().unwrap_or(&staged.listing), &staged.listing).await?;
        }
        Ok(Ok(staged))
    }

    /// Without what could stand in for the source, and with what the plan adds.
    pub(super) fn prepared(&self, tree: &Tree, purpose: Purpose) -> Tree {
        let (plan, mut tree) = (self.plan(), tree.clone());
        if purpose == Purpose::Suite || matches!(plan.setting.runtime, Runtime::Python | Runtime::Command) {
            // Python would run committed bytecode without looking at the source beside it.
            tree.retain(|path| !path.split(|&byte| byte == b'/').any(|name| name == b"__pycache__"));
        }
        if let Some(build) = plan.build.as_ref().filter(|_| purpose != Purpose::Unbuilt) {
            tree.retain(|path| !build.outputs.matches(path));
            if let Some(mut restored) = self.base_tree.as_ref().filter(|_| !build.restore.is_empty()).cloned() {
                tree.retain(|path| !build.restore.matches(path));
                restored.retain(|path| build.restore.matches(path));
                tree.overlay(restored);
            }
        }
        let listing = (!plan.files.is_empty()).then(|| tree.listing());
        for (path, content) in plan
            .files
            .iter()
            .filter(|(path, _)| listing.as_ref().is_some_and(|listing| listing.find(path) == Found::Nothing))
        {
            tree.add_file(path, content);
        }
        installed::add_to(&mut tree, plan);
        plan.links.iter().for_each(|(path, target)| tree.add_link(path, target));
        tree
    }
}

/// Fills the subject's volume, and reads it back. Gives the way in, and what is there.
pub(super) async fn put(subject: &Subject, tree: Tree, is_writable: bool) -> Result<(Container, Listing), Fault> {
    let (hatch, listing) = (subject.sandbox.hatch(&subject.image, &subject.volume).await?, tree.listing());
    subject.sandbox.count_files(listing.after(b"").count());
    let owner = Uid(if is_writable { USER_ID } else { 0 });
    let uploaded = hatch.upload(move |out| tree.write_tar(out, &format!("{}/", &WORKSPACE[1..]), owner)).await;
    uploaded.map_err(|fault| match is_writable && fault.cause.contains("no space left") {
        true => Fault::new(
            Reason::BuildFailed,
            "The tree does not fit the build's space.",
            "Raise build.size_mib in the plan.",
        ),
        false => fault,
    })?;
    verify(&hatch, &listing).await.map(|()| (hatch, listing))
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
        let how = match tokio::time::timeout_at(deadline, subject.run(command, build.timeout, &mut text)).await {
            Err(_) => format!("ran past the build's limit of {:?}", build.timeout),
            Ok(ended) => match ended? {
                Ok(0) => continue,
                Ok(code) => format!("exited with code {code}"),
                Err(how) => how.to_owned(),
            },
        };
        return Ok(Some(Log { title: format!("The build command {} {how}.", quoted(command.join(" "))), text }));
    }
    Ok(None)
}
