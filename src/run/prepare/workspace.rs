//! Makes a subject of a tree: copies it into a volume, proves the copy, and builds it.

use std::collections::BTreeSet;

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Build;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::Proof;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::runtime::Language;
use holdout_protocol::text::{ForeignText, quoted};
use holdout_sandbox::canary::CanaryContainer;
use holdout_sandbox::engine::{Container, USER_ID, UploadError, retried};
use holdout_sandbox::snapshot::{Found, Listing, Tree, Uid};
use holdout_sandbox::worker::VolumeHolder;
use holdout_sandbox::workspace::Workspace;

use super::installed;
use crate::run::bounded;
use crate::run::session::Session;

/// A tree in the engine, not yet built.
pub(crate) struct Copied {
    prepared: PreparedTree,
    purpose: Purpose,
    /// Whether a pull request wrote it, so that nothing new in it may shadow the code that the plan means.
    is_candidate: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Cases,
    /// Cases, of a reference to which the plan's build does not apply.
    Unbuilt,
    /// A suite may write to its tree, as a build may.
    Suite,
}

/// A tree in the engine that can be asked.
pub(crate) struct PreparedTree {
    pub(crate) workspace: Workspace,
    pub(crate) listing: Listing,
    /// For a build: the container that keeps the size-capped volume in being, and the way to read the result.
    for_build: Option<(VolumeHolder, Container)>,
}

impl Session<'_> {
    /// The inner error is the log of a build that failed.
    pub(crate) async fn prepare(
        &self,
        tree: &Tree,
        builds: bool,
    ) -> Result<Result<PreparedTree, Log>, RunError> {
        let purpose = if builds {
            Purpose::Cases
        } else {
            Purpose::Unbuilt
        };
        let copy = retried(|| async { self.fill(self.empty(purpose).await?, tree, purpose).await });
        self.build(bounded("Copying the snapshot", copy).await?)
            .await
    }

    /// For the owner's commands, which give no verdict but run code all the same.
    pub(crate) async fn prepare_proved(
        &self,
        tree: &Tree,
    ) -> Result<Result<PreparedTree, Log>, RunError> {
        self.build(self.copy_in_sound_sandbox(tree, Purpose::Cases).await?)
            .await
    }

    async fn copy_in_sound_sandbox(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<Copied, RunError> {
        let (copy, proof) = self.copy_proved(tree, purpose).await?;
        proof
            .objection(self.plan().requires_canaries)
            .map_or(Ok(copy), Err)
    }

    /// Builds a writable copy, runs a command in it with these variables too, and reads one file that it leaves.
    pub(crate) async fn run_and_read(
        &self,
        tree: &Tree,
        command: &[String],
        env: Vec<(String, String)>,
        (path, limit): (&str, u64),
    ) -> Result<(Result<i64, &'static str>, ForeignText, Vec<u8>), RunError> {
        let copy = self.copy_in_sound_sandbox(tree, Purpose::Suite).await?;
        let PreparedTree {
            mut workspace,
            for_build,
            ..
        } = self
            .build(copy)
            .await?
            .map_err(|log| self.build_failed(log))?;
        let (_volume_holder, copy_container) =
            for_build.ok_or_else(|| RunError::bug("a writable tree has no keeper"))?;
        workspace
            .setting
            .env
            .retain(|(name, _)| env.iter().all(|(ours, _)| ours != name));
        workspace.setting.env.extend(env);
        let (mut text, budget) = (ForeignText::default(), self.plan().budget);
        let ended = tokio::time::timeout(budget, workspace.run(command, budget, &mut text))
            .await
            .unwrap_or(Ok(Err("ran out of time")))?;
        let read = copy_container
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

    pub(crate) fn build_failed(&self, log: Log) -> RunError {
        self.emit(Event::Log(log));
        RunError::new(
            Reason::BuildFailed,
            "The build failed.",
            "Fix the build; its log is shown here.",
        )
    }

    /// The canaries' container starts while the files are on their way.
    pub(crate) async fn copy_proved(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<(Copied, Proof), RunError> {
        let attempt = || async {
            let workspace = self.empty(purpose).await?;
            let (canary_container, copy) = tokio::try_join!(
                CanaryContainer::start(&workspace),
                self.fill(workspace.clone(), tree, purpose)
            )?;
            let proof = canary_container
                .prove(copy.prepared.listing.sample())
                .await?;
            Ok((
                Copied {
                    is_candidate: !self.run.options.is_trusted,
                    ..copy
                },
                proof,
            ))
        };
        bounded("Copying the snapshot", retried(attempt)).await
    }

    async fn empty(&self, purpose: Purpose) -> Result<Workspace, RunError> {
        let plan = self.plan();
        Ok(Workspace {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: self.sandbox.volume(self.writable_mib(purpose)).await?,
            setting: plan.setting.clone(),
            budget: plan.budget,
            command_files: BTreeSet::new(),
        })
    }

    async fn fill(
        &self,
        workspace: Workspace,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<Copied, RunError> {
        let tree = self.tree_to_copy(tree, purpose);
        let volume_holder = match self.writable_mib(purpose) {
            Some(_) => Some(VolumeHolder::start(&workspace).await?),
            None => None,
        };
        let (copy_container, listing) = put(&workspace, tree, volume_holder.is_some()).await?;
        let prepared = PreparedTree {
            workspace,
            listing,
            for_build: volume_holder.map(|volume_holder| (volume_holder, copy_container)),
        };
        Ok(Copied {
            prepared,
            purpose,
            is_candidate: false,
        })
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

    pub(crate) async fn build(
        &self,
        copied: Copied,
    ) -> Result<Result<PreparedTree, Log>, RunError> {
        let Copied {
            mut prepared,
            purpose,
            is_candidate,
        } = copied;
        if is_candidate {
            self.refuse_shadowed_imports(&prepared.listing, purpose)
                .await?;
        }
        let mut unbuilt = None;
        if let (Some(build), Some((_, copy_container))) = (&self.plan().build, &prepared.for_build)
        {
            self.emit(Event::Stage("building"));
            if let Some(log) = run_build(&prepared.workspace, build).await? {
                return Ok(Err(log));
            }
            let built = copy_container.download(WORKSPACE, |tar| Listing::read_tar(tar));
            let built = bounded("Reading the build's output", built).await?;
            unbuilt = Some(std::mem::replace(&mut prepared.listing, built));
        }
        if is_candidate {
            self.refuse_shadowed_code(
                unbuilt.as_ref().unwrap_or(&prepared.listing),
                &prepared.listing,
            )
            .await?;
        }
        Ok(Ok(prepared))
    }

    /// Without what could stand in for the source, and with what the plan adds.
    pub(crate) fn tree_to_copy(&self, tree: &Tree, purpose: Purpose) -> Tree {
        let (plan, mut tree) = (self.plan(), tree.clone());
        if purpose == Purpose::Suite || plan.setting.runtime.may_run(Language::Python) {
            // Python would run committed bytecode without looking at the source beside it.
            tree.retain(|path| {
                !path
                    .split(|&byte| byte == b'/')
                    .any(|name| name == b"__pycache__")
            });
        }
        if let Some(build) = plan.build.as_ref().filter(|_| purpose != Purpose::Unbuilt) {
            tree.retain(|path| !build.outputs.matches(path));
            if let Some(mut restored) = self
                .base_tree
                .as_ref()
                .filter(|_| !build.restore.is_empty())
                .cloned()
            {
                tree.retain(|path| !build.restore.matches(path));
                restored.retain(|path| build.restore.matches(path));
                tree.overlay(restored);
            }
        }
        let listing = (!plan.files.is_empty()).then(|| tree.listing());
        for (path, content) in plan.files.iter().filter(|(path, _)| {
            listing
                .as_ref()
                .is_some_and(|listing| listing.find(path) == Found::Nothing)
        }) {
            tree.add_file(path, content);
        }
        installed::add_to(&mut tree, plan);
        plan.links
            .iter()
            .for_each(|(path, target)| tree.add_link(path, target));
        tree
    }
}

/// Fills the subject's volume, and reads it back. Gives the way in, and what is there.
pub(crate) async fn put(
    workspace: &Workspace,
    tree: Tree,
    is_writable: bool,
) -> Result<(Container, Listing), RunError> {
    let (copy_container, listing) = (
        workspace
            .sandbox
            .copy_container(&workspace.image, &workspace.volume)
            .await?,
        tree.listing(),
    );
    workspace.sandbox.count_files(listing.after(b"").count());
    let owner = Uid(if is_writable { USER_ID } else { 0 });
    let uploaded = copy_container
        .upload(move |out| tree.write_tar(out, &format!("{}/", &WORKSPACE[1..]), owner))
        .await;
    uploaded.map_err(|error| match error {
        UploadError::NoSpace(_) if is_writable => RunError::new(
            Reason::BuildFailed,
            "The tree does not fit the build's space.",
            "Raise build.size_mib in the plan.",
        ),
        UploadError::NoSpace(error) | UploadError::Other(error) => error,
    })?;
    verify(&copy_container, &listing)
        .await
        .map(|()| (copy_container, listing))
}

async fn verify(copy_container: &Container, source: &Listing) -> Result<(), RunError> {
    let copy = copy_container
        .download(WORKSPACE, |tar| Listing::read_tar(tar))
        .await?;
    if let Some(path) = source.difference(&copy) {
        return Err(RunError::new(
            Reason::SnapshotChanged,
            format!(
                "The engine's copy of {} differs from the checkout.",
                quoted(path)
            ),
            "Stop whatever writes to the checkout, and check that the engine's storage is case-sensitive.",
        ));
    }
    match source.other_spelling() {
        Some(name)
            if copy_container
                .has_path(format!("{WORKSPACE}/{name}"))
                .await? =>
        {
            Err(RunError::new(
                Reason::BackendUnavailable,
                "The engine's volumes ignore the case of names, so the cases would not see the tree as it is.",
                "Put the engine's data on a case-sensitive file system.",
            ))
        }
        _ => Ok(()),
    }
}

/// Gives the log of a build that failed.
async fn run_build(workspace: &Workspace, build: &Build) -> Result<Option<Log>, RunError> {
    let deadline = tokio::time::Instant::now() + build.timeout;
    let mut text = ForeignText::default();
    for command in &build.commands {
        let how = match tokio::time::timeout_at(
            deadline,
            workspace.run(command, build.timeout, &mut text),
        )
        .await
        {
            Err(_) => format!("ran past the build's limit of {:?}", build.timeout),
            Ok(ended) => match ended? {
                Ok(0) => continue,
                Ok(code) => format!("exited with code {code}"),
                Err(how) => how.to_owned(),
            },
        };
        return Ok(Some(Log {
            title: format!("The build command {} {how}.", quoted(command.join(" "))),
            text,
        }));
    }
    Ok(None)
}
