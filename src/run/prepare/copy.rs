//! Copies a tree into a volume of the engine, and proves the sandbox on that copy.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdout_core::evidence::{Binding, Event};
use holdout_core::plan::Build;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::proof::Proof;
use holdout_sandbox::canary::CanaryContainer;
use holdout_sandbox::engine::{Container, blocking, retried};
use holdout_sandbox::snapshot::{Listing, Tree};
use holdout_sandbox::worker::VolumeHolder;
use holdout_sandbox::workspace::Workspace;

use super::contents::Purpose;
use super::upload::{Access, upload_tree};
use crate::packages::PackageList;
use crate::run::errors::bounded;
use crate::run::session::Session;

/// A tree in the engine that has not been built yet.
pub(crate) struct CopiedTree {
    pub(super) prepared: PreparedTree,
    pub(super) purpose: Purpose,
    /// Whether a pull request wrote the tree. If so, nothing new in it may shadow the code that the
    /// plan means.
    pub(super) is_candidate: bool,
    /// The packages that the build is to install.
    pub(super) packages: Option<Arc<PackageList>>,
}

/// A tree in the engine that can be asked.
pub(crate) struct PreparedTree {
    pub(crate) workspace: Workspace,
    pub(crate) listing: Listing,
    /// It is `None` for a tree that nothing writes to.
    pub(super) writable: Option<WritableVolume>,
}

/// The containers that go with a volume to which a build or a suite writes.
pub(super) struct WritableVolume {
    /// The volume has a size limit, so it keeps its files only while this container runs.
    _holder: VolumeHolder,
    /// What was written is read through this container.
    pub(super) copy_container: Container,
}

impl Session<'_> {
    /// Copies the tree that the verdict is about, and proves the sandbox on that copy. The binding
    /// and the proof are emitted, even if the proof then ends the run.
    pub(crate) async fn copy_candidate(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<CopiedTree, RunError> {
        let packages = Box::pin(self.announce_packages()).await?;
        self.emit(Event::Stage("copying the snapshot"));
        let (copy, proof) = self.copy_with_canaries(tree, purpose).await?;
        self.emit(Event::Bound(self.binding(packages).await));
        let objection = proof.objection(self.plan().requires_canaries);
        self.emit(Event::Proved(Box::new(proof)));
        match objection {
            Some(error) => Err(error),
            None => Ok(copy),
        }
    }

    /// Copies a tree and proves the sandbox on that copy, without emitting the proof.
    pub(super) async fn copy_proved(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<CopiedTree, RunError> {
        let (copy, proof) = self.copy_with_canaries(tree, purpose).await?;
        match proof.objection(self.plan().requires_canaries) {
            Some(error) => Err(error),
            None => Ok(copy),
        }
    }

    /// Copies the base or a reference, without running the canaries again.
    pub(super) async fn copy_trusted(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<CopiedTree, RunError> {
        self.copy_without_canaries(tree, purpose, false).await
    }

    /// Copies another selection of the candidate's files, without running the canaries again.
    pub(super) async fn copy_untrusted(&self, tree: &Tree) -> Result<CopiedTree, RunError> {
        let is_candidate = !self.run.options.is_trusted;
        self.copy_without_canaries(tree, Purpose::Cases, is_candidate)
            .await
    }

    async fn copy_without_canaries(
        &self,
        tree: &Tree,
        purpose: Purpose,
        is_candidate: bool,
    ) -> Result<CopiedTree, RunError> {
        let packages = self.package_list(tree, is_candidate).await?;
        let attempt = || async {
            let workspace = self.empty_workspace(purpose).await?;
            Ok(CopiedTree {
                prepared: self
                    .fill(workspace, tree, purpose, packages.as_deref())
                    .await?,
                purpose,
                is_candidate,
                packages: packages.clone(),
            })
        };
        bounded("Copying the snapshot", retried(attempt)).await
    }

    async fn start_canaries(&self, workspace: &Workspace) -> Result<CanaryContainer, RunError> {
        if self.plan().has_split_tests() {
            CanaryContainer::start_as_in_pod(workspace).await
        } else {
            CanaryContainer::start(workspace).await
        }
    }

    async fn copy_with_canaries(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<(CopiedTree, Proof), RunError> {
        let is_candidate = !self.run.options.is_trusted;
        let packages = self.package_list(tree, is_candidate).await?;
        let attempt = || async {
            let workspace = self.empty_workspace(purpose).await?;
            // The canary container starts while the files are on their way.
            let (canary_container, prepared) = tokio::try_join!(
                self.start_canaries(&workspace),
                self.fill(workspace.clone(), tree, purpose, packages.as_deref())
            )?;
            let mut proof = canary_container.prove(prepared.listing.sample()).await?;
            Box::pin(CanaryContainer::prove_sides(&workspace, &mut proof)).await?;
            let copy = CopiedTree {
                prepared,
                purpose,
                is_candidate,
                packages: packages.clone(),
            };
            Ok((copy, proof))
        };
        bounded("Copying the snapshot", retried(attempt)).await
    }

    async fn empty_workspace(&self, purpose: Purpose) -> Result<Workspace, RunError> {
        let plan = self.plan();
        Ok(Workspace {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: self.sandbox.volume(self.writable_mib(purpose)).await?,
            dependencies: None,
            setting: plan.setting.clone(),
            service_parts: self.service_parts.clone(),
            budget: plan.budget,
            command_files: BTreeSet::new(),
        })
    }

    /// Uploads a tree into an empty workspace.
    async fn fill(
        &self,
        workspace: Workspace,
        tree: &Tree,
        purpose: Purpose,
        packages: Option<&PackageList>,
    ) -> Result<PreparedTree, RunError> {
        let mut tree = self.tree_to_copy(tree, purpose);
        if let Some(packages) = packages {
            packages.add_links_to(&mut tree);
        }
        if self.writable_mib(purpose).is_none() {
            let (_copy_container, listing) =
                upload_tree(&workspace, tree, Access::ReadOnly).await?;
            return Ok(PreparedTree {
                workspace,
                listing,
                writable: None,
            });
        }
        let holder = VolumeHolder::start(&workspace).await?;
        let (copy_container, listing) = upload_tree(&workspace, tree, Access::Writable).await?;
        Ok(PreparedTree {
            workspace,
            listing,
            writable: Some(WritableVolume {
                _holder: holder,
                copy_container,
            }),
        })
    }

    /// Gives the size limit of the volume, or `None` for a tree that nothing writes to.
    fn writable_mib(&self, purpose: Purpose) -> Option<i64> {
        let build_size = self.plan().build.as_ref().map(|build| build.size_mib);
        match purpose {
            Purpose::Cases => build_size,
            Purpose::CasesWithoutBuild => None,
            Purpose::Suite => Some(build_size.unwrap_or(Build::DEFAULT_SIZE_MIB)),
        }
    }

    /// Describes what the run's verdict is about.
    async fn binding(&self, packages: Option<Digest>) -> Binding {
        let options = &self.run.options;
        let is_head = if options.compares_with_head || options.is_shard() {
            Some(self.tree_equals_head().await)
        } else {
            None
        };
        Binding {
            head: self.head.clone(),
            tree: self.tree.digest(),
            is_head,
            image: self.image_name.to_string(),
            base: self.run.base_commit(),
            approvals: self.changes.digests(),
            packages: packages.map(|digest| digest.to_string()),
        }
    }

    async fn tree_equals_head(&self) -> bool {
        let checkout = self.run.checkout.clone();
        let head = self.head.clone();
        blocking(move || checkout.commit_tree(&head))
            .await
            .is_ok_and(|committed| committed.digest() == self.tree.digest())
    }
}
