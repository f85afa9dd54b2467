//! Images, volumes and containers on the Docker engine, and the removal of all that a run made.
//!
//! Everything inside a container is the candidate. The host believes its own clock and what the engine reports.

mod bridge;
mod container;
mod engine;
mod image;
mod profile;
mod registry;

use std::collections::HashMap;
use std::time::Duration;

use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, VolumeCreateRequest};
use bollard::query_parameters::{
    ListContainersOptions, ListVolumesOptions, RemoveContainerOptions, RemoveVolumeOptions,
};
use tokio_util::task::TaskTracker;

pub(crate) use bridge::blocking;
pub(crate) use container::{Chunk, Container, Streams};
pub(crate) use engine::{Engine, EngineAddress};
pub(crate) use image::{Image, tagged};
pub(crate) use profile::{Profile, USER_ID};
pub(crate) use registry::Login;

use crate::digest::nonce;
use crate::fault::{Fault, Reason, with_sources};

/// Every container and volume of a run carries this label, with the run's ID.
const RUN_LABEL: &str = "holdout.run";

/// One run's share of the engine.
#[derive(Clone)]
pub(crate) struct Sandbox {
    engine: Engine,
    run: String,
    /// Requests that make or remove something. They outlive a cancelled caller, so that clean-up can wait for them:
    /// the engine would finish a dropped request anyway, perhaps after the last sweep.
    requests: TaskTracker,
}

#[derive(Clone)]
pub(crate) struct Volume {
    name: String,
}

impl Sandbox {
    pub(crate) fn new(engine: Engine) -> Result<Self, Fault> {
        Ok(Self { engine, run: nonce()?, requests: TaskTracker::new() })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// With a size, the volume is a tmpfs, which keeps its files only while some running container mounts it.
    pub(crate) async fn volume(&self, size_mib: Option<i64>) -> Result<Volume, Fault> {
        let name = format!("holdout-{}", nonce()?);
        let tmpfs = |size| {
            let options = format!("size={size}m,nr_inodes=1000000,mode=755,nosuid,nodev");
            [("type", "tmpfs"), ("device", "tmpfs"), ("o", &options)]
                .map(|(key, value)| (key.into(), value.into()))
                .into()
        };
        let request = VolumeCreateRequest {
            name: Some(name.clone()),
            driver: Some("local".to_owned()),
            driver_opts: size_mib.map(tmpfs),
            labels: Some(self.labels()),
            ..VolumeCreateRequest::default()
        };
        let docker = self.engine.docker.clone();
        self.tracked("create a volume", async move { docker.create_volume(request).await }).await?;
        Ok(Volume { name })
    }

    /// A locked-down container, not yet started.
    pub(crate) async fn container(&self, profile: &Profile<'_>) -> Result<Container, Fault> {
        self.create(profile.body(self.engine.cpus)).await
    }

    /// A container that is never started, through which files enter and leave a volume.
    pub(crate) async fn hatch(&self, image: &Image, volume: &Volume) -> Result<Container, Fault> {
        self.create(profile::hatch(image, volume)).await
    }

    /// Removes all that this run made, and sees that it is gone. It keeps trying, as the engine may be restarting.
    pub(crate) async fn clean_up(&self) -> Result<(), Fault> {
        self.requests.close();
        let mut last_error = None;
        let sweeps = async {
            loop {
                let was_quiet = self.requests.is_empty();
                match tokio::time::timeout(Duration::from_secs(15), self.sweep()).await {
                    Ok(Ok(0)) if was_quiet => return,
                    Ok(Ok(1..)) if last_error.is_none() => continue,
                    Ok(Err(error)) => last_error = Some(with_sources(&error)),
                    _ => {}
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let finished = tokio::time::timeout(Duration::from_secs(20), async {
            // Most removals are under way already. A stalled one must not hold the others up.
            let _ = tokio::time::timeout(Duration::from_secs(3), self.requests.wait()).await;
            sweeps.await;
        });
        let finished = finished.await;
        finished.map_err(|_| self.leftovers(last_error.as_deref().unwrap_or("the engine did not finish in time")))
    }

    pub(crate) fn leftovers(&self, why: &str) -> Fault {
        let filter = format!("--filter label={RUN_LABEL}={}", self.run);
        Fault::new(
            Reason::CleanupFailed,
            format!("The run's containers and volumes could not all be removed: {why}."),
            format!("Check the engine, then remove what docker ps -a {filter} and docker volume ls {filter} list."),
        )
    }

    /// Gives the number of things that it found.
    async fn sweep(&self) -> Result<usize, Error> {
        let docker = &self.engine.docker;
        let filters = Some(HashMap::from([("label".to_owned(), vec![format!("{RUN_LABEL}={}", self.run)])]));
        let options = ListContainersOptions { all: true, filters: filters.clone(), ..ListContainersOptions::default() };
        let containers = docker.list_containers(Some(options)).await?;
        let removals = containers.iter().filter_map(|container| container.id.as_deref()).map(|id| self.remove(id));
        futures_util::future::join_all(removals).await.into_iter().collect::<Result<(), _>>()?;
        let volumes = docker.list_volumes(Some(ListVolumesOptions { filters })).await?.volumes.unwrap_or_default();
        for volume in &volumes {
            docker.remove_volume(&volume.name, None::<RemoveVolumeOptions>).await?;
        }
        Ok(containers.len() + volumes.len())
    }

    async fn create(&self, body: ContainerCreateBody) -> Result<Container, Fault> {
        let (sandbox, body) = (self.clone(), ContainerCreateBody { labels: Some(self.labels()), ..body });
        let request = async move {
            let created = sandbox.engine.docker.create_container(None, body).await?;
            Ok((Container::new(sandbox, created.id), created.warnings))
        };
        let (container, warnings) = self.tracked("create a container", request).await?;
        // This is how the engine says that it dropped a limit.
        match warnings.iter().find(|warning| warning.contains("kernel does not support")) {
            Some(warning) => Err(engine::unfit(warning.trim_end_matches('.'))),
            None => Ok(container),
        }
    }

    async fn remove(&self, id: &str) -> Result<(), Error> {
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        self.engine.docker.remove_container(id, Some(options)).await
    }

    async fn tracked<T: Send + 'static>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Fault> {
        let response =
            self.requests.spawn(request).await.map_err(|_| Fault::bug("a request to the engine panicked"))?;
        response.map_err(|error| engine::failure(action, &error))
    }

    fn labels(&self) -> HashMap<String, String> {
        HashMap::from([(RUN_LABEL.to_owned(), self.run.clone())])
    }
}
