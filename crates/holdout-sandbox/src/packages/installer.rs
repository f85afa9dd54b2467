//! Starts the containers that resolve and install packages, and holds what they have installed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::Setting;
use holdout_protocol::text::ForeignText;
use serde::Serialize;

use super::programs;
use super::resolver::Resolver;
use crate::engine::{DependencyMount, Image, Pod, PodProfile, Sandbox, UploadError, retried};
use crate::snapshot::{Tree, Uid};
use crate::workspace::Workspace;

pub struct Installer {
    pub sandbox: Sandbox,
    pub image: Image,
    pub language: Language,
    /// The plan's setting. Its variables are not passed on, because they may hold secrets.
    pub setting: Setting,
    pub size_mib: i64,
    pub timeout: Duration,
}

/// Packages that are ready to be mounted.
pub struct Installed {
    mount: DependencyMount,
    /// The volume has a size limit, so it keeps its files only while this pod runs.
    _holder: Pod,
}

impl Installer {
    /// Starts the program that chooses packages. It runs none of their code.
    pub async fn start_resolver(
        &self,
        job: &(impl Serialize + Sync),
    ) -> Result<Resolver, RunError> {
        let workspace = self.workspace(Tree::default(), job).await?;
        let pod = start(&workspace, programs::of(self.language).resolve).await?;
        Ok(Resolver::new(pod))
    }

    /// Installs the packages in `downloads`, which may run their scripts and builds. What is
    /// printed goes to `log`. The inner error says how the installer failed.
    pub async fn install(
        &self,
        downloads: Tree,
        job: &(impl Serialize + Sync),
        log: &mut ForeignText,
    ) -> Result<Result<Installed, String>, RunError> {
        let programs = programs::of(self.language);
        let mount = DependencyMount {
            volume: self.sandbox.shared_volume(self.size_mib).await?,
            folder: programs.folder,
            is_writable: false,
        };
        let mut workspace = self.workspace(downloads, job).await?;
        workspace.dependencies = Some(mount.clone());
        let holder = start(&workspace, programs.wait).await?;

        workspace.dependencies = Some(DependencyMount {
            is_writable: true,
            ..mount.clone()
        });
        // The volume's pages count as memory of the container that writes them.
        workspace.setting.limits.memory_mib += self.size_mib;
        let command = words(programs.install);
        let running = workspace.run(&command, self.timeout, log);
        Ok(match tokio::time::timeout(self.timeout, running).await {
            Err(_elapsed) => Err(format!("ran past its limit of {:?}", self.timeout)),
            Ok(ended) => match ended? {
                Ok(0) => Ok(Installed {
                    mount,
                    _holder: holder,
                }),
                Ok(code) => Err(format!("exited with code {code}")),
                Err(how) => Err(how.to_owned()),
            },
        })
    }

    /// Lists what `installed` has that could run in the place of the project's code, each thing
    /// with a key and a name. Gives `None` if the installation could not be read.
    pub async fn survey(
        &self,
        installed: &Installed,
        job: &(impl Serialize + Sync),
    ) -> Result<Option<BTreeMap<String, String>>, RunError> {
        let mut workspace = self.workspace(Tree::default(), job).await?;
        workspace.dependencies = Some(installed.mount());
        let pod = start(&workspace, programs::of(self.language).survey).await?;
        let mut messages = Resolver::new(pod);
        let findings = tokio::time::timeout(self.timeout, messages.next()).await;
        findings.unwrap_or(Ok(None))
    }

    /// Makes a workspace that has `files`, holdout's programs and their job.
    async fn workspace(
        &self,
        mut files: Tree,
        job: &(impl Serialize + Sync),
    ) -> Result<Workspace, RunError> {
        for (name, source) in programs::of(self.language).files {
            files.add_file(name, source.as_bytes());
        }
        let job = serde_json::to_vec(job).map_err(|_| RunError::bug("a job is no JSON"))?;
        files.add_file("job.json", &job);
        self.sandbox.count_files(files.listing().after(b"").count());

        let upload = || async {
            let volume = self.sandbox.volume(None).await?;
            let container = self.sandbox.copy_container(&self.image, &volume).await?;
            let files = files.clone();
            let prefix = format!("{}/", &WORKSPACE[1..]);
            let uploading = container.upload(move |out| files.write_tar(out, &prefix, Uid(0)));
            match uploading.await {
                Ok(()) => Ok(volume),
                Err(UploadError::NoSpace(error) | UploadError::Other(error)) => Err(error),
            }
        };
        Ok(Workspace {
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: retried(upload).await?,
            dependencies: None,
            service_parts: None,
            setting: Setting {
                env: Vec::new(),
                is_writable: false,
                ..self.setting.clone()
            },
            budget: self.timeout,
            command_files: BTreeSet::new(),
        })
    }
}

impl Installed {
    pub fn mount(&self) -> DependencyMount {
        self.mount.clone()
    }
}

async fn start(workspace: &Workspace, command: &[&str]) -> Result<Pod, RunError> {
    let profile = PodProfile::of_one(workspace.profile(words(command), &[]));
    retried(|| async { Ok(Pod::start(&workspace.sandbox, &profile).await?) }).await
}

fn words(command: &[&str]) -> Vec<String> {
    command.iter().map(|&word| word.to_owned()).collect()
}
