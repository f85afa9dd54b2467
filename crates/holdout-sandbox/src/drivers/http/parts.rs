//! What a service's pod needs of the engine, and the lock-down of each of its containers.

use holdout_protocol::error::RunError;
use holdout_protocol::http::SideContainer;
use holdout_protocol::question::WORKSPACE;

use crate::engine::{
    Image, NATIVE_WORKER, PodProfile, Profile, Sandbox, SideProfile, Volume, retried,
};
use crate::native;
use crate::workspace::Workspace;

/// The same parts serve every tree of a run.
pub struct ServiceParts {
    /// The volume that holds the native worker.
    pub(crate) worker: Volume,
    /// The image of each side container, in the plan's order.
    pub(crate) side_images: Vec<Image>,
}

impl ServiceParts {
    pub async fn new(
        sandbox: &Sandbox,
        image: &Image,
        side_images: Vec<Image>,
    ) -> Result<Self, RunError> {
        Ok(Self {
            worker: retried(|| native::upload(sandbox, image)).await?,
            side_images,
        })
    }

    /// Gives the lock-down of a side container, without the plan's variables.
    ///
    /// It sees nothing of the tree. The worker's volume stands in the tree's place, so the same
    /// canaries apply to it as to any other container.
    pub(crate) fn side_profile<'a>(
        &'a self,
        side: &SideContainer,
        image: &'a Image,
        command: Vec<String>,
    ) -> Profile<'a> {
        let mut folders = vec!["/run".to_owned()];
        folders.extend(image.volumes.iter().chain(&side.writable).cloned());
        Profile {
            image,
            command,
            env: vec![("HOME".to_owned(), "/tmp".to_owned())],
            limits: side.limits,
            workspace: &self.worker,
            writable: false,
            has_own_copy: false,
            shared: None,
            dependencies: None,
            native_worker: None,
            side: Some(SideProfile::new(side.user, folders)),
            knows_localhost: true,
            lifetime: None,
        }
    }
}

impl Workspace {
    /// Lists the side containers, each with its image and the parts of the pod.
    pub(crate) fn sides(&self) -> Vec<(&SideContainer, &Image, &ServiceParts)> {
        let (Some(service), Some(parts)) = (&self.setting.service, &self.service_parts) else {
            return Vec::new();
        };
        let sides = service.sides.iter().zip(&parts.side_images);
        sides.map(|(side, image)| (side, image, &**parts)).collect()
    }
}

/// Gives the command of the native worker in the service's container.
pub(crate) fn worker_command(mode: &str) -> Vec<String> {
    command_in(NATIVE_WORKER, mode)
}

pub(super) fn pod(workspace: &Workspace) -> PodProfile<'_> {
    let mut sidecars = Vec::new();
    for (side, image, parts) in workspace.sides() {
        let mut profile = parts.side_profile(side, image, command_in(WORKSPACE, "supervise"));
        let is_overridden = |name: &str| side.env.iter().any(|(own, _)| own == name);
        profile.env.retain(|(name, _)| !is_overridden(name));
        profile.env.extend(side.env.iter().cloned());
        sidecars.push(profile);
    }
    PodProfile {
        main: workspace.profile_for_cases(worker_command("supervise")),
        sidecars,
    }
}

fn command_in(folder: &str, mode: &str) -> Vec<String> {
    vec![
        format!("{folder}/{}", native::PROGRAM_NAME),
        mode.to_owned(),
    ]
}
