//! Makes the volumes and containers of one run, and removes all of them at its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bollard::models::ContainerCreateBody;
use holdout_protocol::digest::nonce;
use holdout_protocol::error::{Reason, RunError, with_sources};
use tokio::time::{sleep, timeout};

use super::confirm;
use super::connection::{Engine, cannot_enforce};
use super::container::Container;
use super::image::Image;
use super::maker::Maker;
use super::profile::{self, Profile};
use super::sweep::{MAKER_LABEL, RUN_LABEL};
use super::tracker::RequestTracker;
use super::volume::{Storage, Volume};

/// How long the clean-up keeps trying. Each file in the run's volumes adds a millisecond.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the clean-up waits for the requests that are under way, before its first sweep.
const REQUESTS_TIMEOUT: Duration = Duration::from_secs(3);
const SWEEP_TIMEOUT: Duration = Duration::from_secs(15);
const PAUSE_BETWEEN_SWEEPS: Duration = Duration::from_millis(100);
/// Removing an empty volume takes about as long as removing this many files.
const FILES_PER_VOLUME: usize = 50;

/// One run's share of the engine. All that it makes is labelled with the run's ID.
#[derive(Clone)]
pub struct Sandbox {
    tracker: RequestTracker,
    run_id: String,
    /// The [`Maker`] of this process, as JSON.
    maker: String,
    /// The number of files in all of the run's volumes. The clean-up allows time for each.
    file_count: Arc<AtomicU32>,
}

/// Proof that the engine has no container and no volume of the run left. Only [`Sandbox::clean_up`]
/// can make one, and a run has no verdict without it.
pub struct EngineClean(());

impl Sandbox {
    pub async fn new(engine: Engine) -> Result<Self, RunError> {
        let maker = Maker::of_this_process(&engine).await;
        Ok(Self {
            tracker: RequestTracker::new(engine),
            run_id: nonce()?,
            maker: serde_json::to_string(&maker).unwrap_or_default(),
            file_count: Arc::default(),
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.tracker.engine
    }

    /// Creates an empty volume. With a size, it is a tmpfs, which keeps its files only while some
    /// running container mounts it.
    pub async fn volume(&self, size_mib: Option<i64>) -> Result<Volume, RunError> {
        match size_mib {
            Some(size_mib) => self.create_volume(Storage::Memory { size_mib }).await,
            None => self.create_volume(Storage::Disk).await,
        }
    }

    /// Creates an empty tmpfs for the containers of one pod. Its files go when they do.
    pub async fn shared_volume(&self, size_mib: i64) -> Result<Volume, RunError> {
        self.count_files(FILES_PER_VOLUME);
        self.create_volume(Storage::SharedMemory { size_mib }).await
    }

    async fn create_volume(&self, storage: Storage) -> Result<Volume, RunError> {
        let volume = Volume {
            name: format!("holdout-{}", nonce()?),
        };
        let body = volume.create_request(storage, self.labels());
        let docker = self.engine().docker.clone();
        let request = async move { docker.create_volume(body).await };
        self.tracker.send("create a volume", request).await?;
        Ok(volume)
    }

    /// Creates a locked-down container, and does not start it. Fails unless the engine reports
    /// every setting as it was declared.
    pub async fn container(&self, profile: &Profile<'_>) -> Result<Container, RunError> {
        // The engine's request types are large. Without the box they would be part of every
        // caller's future, and a debug build would overflow a thread's default stack.
        Box::pin(self.create_and_confirm(profile)).await
    }

    async fn create_and_confirm(&self, profile: &Profile<'_>) -> Result<Container, RunError> {
        let body = profile.body(self.engine());
        let declared = serde_json::to_value(&body).unwrap_or_default();
        let container = self.create(body).await?;
        let reported = serde_json::to_value(container.inspect().await?).unwrap_or_default();

        let differing = confirm::differing_settings(&declared, &profile.variables(), &reported);
        // A declaration that could not be serialised has no settings, and so would match anything.
        if differing.is_empty() && declared.is_object() {
            return Ok(container);
        }
        Err(cannot_enforce(&format!(
            "it reports another {} than was asked for",
            differing.join(" and ")
        )))
    }

    /// Gives the lock-down that [`Self::container`] would declare, without the command.
    pub(crate) fn declared(&self, profile: &Profile<'_>) -> serde_json::Value {
        let body = ContainerCreateBody {
            entrypoint: None,
            ..profile.body(self.engine())
        };
        serde_json::to_value(body).unwrap_or_default()
    }

    /// Creates a container that is never started, through which files enter and leave a volume.
    pub async fn copy_container(
        &self,
        image: &Image,
        volume: &Volume,
    ) -> Result<Container, RunError> {
        Box::pin(self.create(profile::copy_container(image, volume))).await
    }

    /// Notes that this many files go into a volume, so that the clean-up allows time to remove
    /// them.
    pub fn count_files(&self, files: usize) {
        self.file_count.fetch_add(files as u32, Ordering::Relaxed);
    }

    /// Waits until the engine has confirmed the removal of every container that has been dropped.
    pub async fn finish_removals(&self) -> Result<(), RunError> {
        self.tracker.finish_removals().await
    }

    /// Removes all that this run made, and checks that it is gone. It keeps trying, because the
    /// engine may be restarting.
    pub async fn clean_up(&self) -> Result<EngineClean, RunError> {
        self.tracker.tasks.close();
        let file_count = self.file_count.load(Ordering::Relaxed);
        let time_limit = CLEAN_UP_TIMEOUT + Duration::from_millis(file_count.into());

        let mut last_error = None;
        let finished = timeout(time_limit, self.sweep_until_clean(&mut last_error)).await;
        if finished.is_ok() {
            return Ok(EngineClean(()));
        }
        let why = last_error
            .as_deref()
            .unwrap_or("the engine did not finish in time");
        Err(self.clean_up_error(why))
    }

    /// Gives the error for a clean-up that failed, which tells the user how to find what is left.
    pub fn clean_up_error(&self, why: &str) -> RunError {
        let filter = format!("--filter label={RUN_LABEL}={}", self.run_id);
        RunError::new(
            Reason::CleanupFailed,
            format!("The run's containers and volumes could not all be removed: {why}."),
            format!(
                "Check the engine, then remove what docker ps -a {filter} and docker volume ls \
                 {filter} list."
            ),
        )
    }

    /// Sweeps until a sweep finds nothing, and no request that could still make something was under
    /// way when it began. The caller cancels this when its time is up, and then reads `last_error`.
    async fn sweep_until_clean(&self, last_error: &mut Option<String>) {
        // Most removals are under way already. A stalled one must not hold the others up.
        let _ = timeout(REQUESTS_TIMEOUT, self.tracker.tasks.wait()).await;
        loop {
            let was_quiet = self.tracker.tasks.is_empty();
            match timeout(SWEEP_TIMEOUT, self.engine().sweep(&self.run_id)).await {
                Ok(Ok(0)) if was_quiet => return,
                // The sweep removed something and the engine is well, so the next needs no pause.
                Ok(Ok(1..)) if last_error.is_none() => continue,
                Ok(Err(error)) => *last_error = Some(with_sources(&error)),
                _ => {}
            }
            sleep(PAUSE_BETWEEN_SWEEPS).await;
        }
    }

    async fn create(&self, mut body: ContainerCreateBody) -> Result<Container, RunError> {
        body.labels = Some(self.labels());
        let tracker = self.tracker.clone();
        // The `Container` is made inside the tracked request. If the caller has been cancelled by
        // then, it is dropped at once, which removes it.
        let request = async move {
            let created = tracker.engine.docker.create_container(None, body).await?;
            Ok((Container::new(tracker, created.id), created.warnings))
        };
        let (container, warnings) = self.tracker.send("create a container", request).await?;

        for warning in &warnings {
            // The engine drops a limit that the kernel cannot enforce, and only warns of that.
            if warning.contains("kernel does not support") {
                return Err(cannot_enforce(warning.trim_end_matches('.')));
            }
        }
        Ok(container)
    }

    fn labels(&self) -> HashMap<String, String> {
        HashMap::from([
            (RUN_LABEL.to_owned(), self.run_id.clone()),
            (MAKER_LABEL.to_owned(), self.maker.clone()),
        ])
    }
}
