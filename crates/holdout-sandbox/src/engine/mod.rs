//! Images, volumes and containers on the Docker engine, and the removal of all that a run made.
//!
//! Everything inside a container is the candidate. The host believes its own clock and what the engine reports.

mod bridge;
mod confirm;
mod connection;
mod container;
mod errors;
mod image;
mod maker;
mod pod;
mod profile;
mod registry;
mod removals;
mod retries;
mod streams;
mod sweep;

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, VolumeCreateRequest};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::{Reason, RunError, with_sources};
use tokio_util::task::TaskTracker;

pub use self::bridge::blocking;
pub use self::connection::{Engine, EngineChoice};
pub use self::container::Container;
pub use self::errors::{StartError, UploadError};
pub use self::image::{Image, tagged};
pub use self::pod::{Member, Pod, PodProfile};
pub use self::profile::{Profile, USER_ID};
pub use self::registry::Login;
pub use self::retries::{Retries, retried};
pub use self::streams::{Chunk, Streams};

/// Every container and volume of a run carries this label, with the run's ID.
const RUN_LABEL: &str = "holdout.run";
/// And this one, which says what process made it.
const MAKER_LABEL: &str = "holdout.maker";

/// One run's share of the engine.
#[derive(Clone)]
pub struct Sandbox {
    engine: Engine,
    run: String,
    maker: String,
    /// Requests that make or remove something. They outlive a cancelled caller, so that clean-up can wait for them:
    /// the engine would finish a dropped request anyway, perhaps after the last sweep.
    requests: TaskTracker,
    /// In all its volumes, as removing them takes time.
    files: Arc<AtomicU32>,
    /// The containers that have been dropped, until the engine confirms their removal.
    dropped: Arc<Mutex<BTreeSet<String>>>,
}

/// Proof that the engine has no container and no volume of the run left. Only [`Sandbox::clean_up`] can make one, and
/// a run has no verdict without it.
pub struct EngineClean(());

#[derive(Clone)]
pub struct Volume {
    name: String,
}

impl Sandbox {
    pub async fn new(engine: Engine) -> Result<Self, RunError> {
        let maker = serde_json::to_string(&maker::Maker::this(&engine).await).unwrap_or_default();
        Ok(Self {
            engine,
            run: nonce()?,
            maker,
            requests: TaskTracker::new(),
            files: Arc::default(),
            dropped: Arc::default(),
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// With a size, the volume is a tmpfs, which keeps its files only while some running container mounts it.
    pub async fn volume(&self, size_mib: Option<i64>) -> Result<Volume, RunError> {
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
        self.tracked("create a volume", async move {
            docker.create_volume(request).await
        })
        .await?;
        Ok(Volume { name })
    }

    /// A locked-down container, not yet started. The engine has confirmed every setting of it.
    pub async fn container(&self, profile: &Profile<'_>) -> Result<Container, RunError> {
        let body = profile.body(&self.engine);
        let declared = serde_json::to_value(&body).unwrap_or_default();
        let container = self.create(body).await?;
        let reported = serde_json::to_value(container.inspect().await?).unwrap_or_default();
        match confirm::difference(&declared, &profile.variables(), &reported) {
            None if declared.is_object() => Ok(container),
            setting => Err(connection::unfit(&format!(
                "it reports another {} than was asked for",
                setting.unwrap_or_default()
            ))),
        }
    }

    /// The lock-down that [`Self::container`] would declare, without the command.
    pub fn declared(&self, profile: &Profile<'_>) -> serde_json::Value {
        serde_json::to_value(ContainerCreateBody {
            entrypoint: None,
            ..profile.body(&self.engine)
        })
        .unwrap_or_default()
    }

    /// A container that is never started, through which files enter and leave a volume.
    pub async fn copy_container(
        &self,
        image: &Image,
        volume: &Volume,
    ) -> Result<Container, RunError> {
        self.create(profile::copy_container(image, volume)).await
    }

    pub fn count_files(&self, files: usize) {
        self.files.fetch_add(files as u32, Ordering::Relaxed);
    }

    /// Removes all that this run made, and sees that it is gone. It keeps trying, as the engine may be restarting.
    pub async fn clean_up(&self) -> Result<EngineClean, RunError> {
        self.requests.close();
        let mut last_error = None;
        let sweeps = async {
            loop {
                let was_quiet = self.requests.is_empty();
                match tokio::time::timeout(Duration::from_secs(15), self.engine.sweep(&self.run))
                    .await
                {
                    Ok(Ok(0)) if was_quiet => return,
                    Ok(Ok(1..)) if last_error.is_none() => continue,
                    Ok(Err(error)) => last_error = Some(with_sources(&error)),
                    _ => {}
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let finished = tokio::time::timeout(
            Duration::from_secs(20)
                + Duration::from_millis(self.files.load(Ordering::Relaxed).into()),
            async {
                // Most removals are under way already. A stalled one must not hold the others up.
                let _ = tokio::time::timeout(Duration::from_secs(3), self.requests.wait()).await;
                sweeps.await;
            },
        );
        match finished.await {
            Ok(()) => Ok(EngineClean(())),
            Err(_) => Err(self.leftovers(
                last_error
                    .as_deref()
                    .unwrap_or("the engine did not finish in time"),
            )),
        }
    }

    pub fn leftovers(&self, why: &str) -> RunError {
        let filter = format!("--filter label={RUN_LABEL}={}", self.run);
        RunError::new(
            Reason::CleanupFailed,
            format!("The run's containers and volumes could not all be removed: {why}."),
            format!(
                "Check the engine, then remove what docker ps -a {filter} and docker volume ls {filter} list."
            ),
        )
    }

    async fn create(&self, body: ContainerCreateBody) -> Result<Container, RunError> {
        let (sandbox, body) = (
            self.clone(),
            ContainerCreateBody {
                labels: Some(self.labels()),
                ..body
            },
        );
        let request = async move {
            let created = sandbox.engine.docker.create_container(None, body).await?;
            Ok((Container::new(sandbox, created.id), created.warnings))
        };
        let (container, warnings) = self.tracked("create a container", request).await?;
        // This is how the engine says that it dropped a limit.
        match warnings
            .iter()
            .find(|warning| warning.contains("kernel does not support"))
        {
            Some(warning) => Err(connection::unfit(warning.trim_end_matches('.'))),
            None => Ok(container),
        }
    }

    async fn tracked<T: Send + 'static>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, RunError> {
        let response = self.tracked_response(request).await?;
        response.map_err(|error| errors::failure(action, &error))
    }

    /// Sends a request that outlives its caller, and gives the engine's own response.
    async fn tracked_response<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<Result<T, Error>, RunError> {
        let engine = self.engine.clone();
        self.requests
            .spawn(async move { engine.request(request).await })
            .await
            .map_err(|_| RunError::bug("a request to the engine panicked"))
    }

    fn labels(&self) -> HashMap<String, String> {
        HashMap::from([
            (RUN_LABEL.to_owned(), self.run.clone()),
            (MAKER_LABEL.to_owned(), self.maker.clone()),
        ])
    }
}
