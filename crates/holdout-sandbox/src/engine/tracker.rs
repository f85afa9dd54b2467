//! Runs the requests that make, start or remove something, each as a task of its own.
//!
//! A caller is cancelled when its time is up, but the engine finishes a dropped request anyway,
//! perhaps after the run's last sweep. A tracked request outlives its caller, so that the clean-up
//! can wait for it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bollard::errors::Error;
use holdout_protocol::error::RunError;
use tokio_util::task::TaskTracker;

use super::connection::Engine;
use super::errors::failure;
use super::retries::retried;
use super::sweep::ok_if_gone;

/// The engine, with the requests that one run has under way. Clones share those requests.
#[derive(Clone)]
pub(super) struct RequestTracker {
    pub(super) engine: Engine,
    pub(super) tasks: TaskTracker,
    /// The IDs of the containers that have been dropped, until the engine confirms their removal.
    unconfirmed_removals: Arc<Mutex<BTreeSet<String>>>,
}

impl RequestTracker {
    pub(super) fn new(engine: Engine) -> Self {
        Self {
            engine,
            tasks: TaskTracker::new(),
            unconfirmed_removals: Arc::default(),
        }
    }

    /// Sends a request that outlives its caller. If it fails, `action` completes the sentence "The
    /// engine failed to".
    pub(super) async fn send<T: Send + 'static>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, RunError> {
        let response = self.send_raw(request).await?;
        response.map_err(|error| failure(action, &error))
    }

    /// Sends a request that outlives its caller, and gives the engine's own response.
    pub(super) async fn send_raw<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<Result<T, Error>, RunError> {
        let engine = self.engine.clone();
        self.tasks
            .spawn(async move { engine.request(request).await })
            .await
            .map_err(|_| RunError::bug("a request to the engine panicked"))
    }

    /// Starts to remove a container in the background. If that fails, the sweep at the end of the
    /// run finds the container by its label.
    pub(super) fn start_removal(&self, id: String) {
        self.unconfirmed().insert(id.clone());
        let tracker = self.clone();
        self.tasks.spawn(async move { tracker.remove(&id).await });
    }

    /// Waits for the requests that are under way, and then repeats each removal that has failed.
    pub(super) async fn finish_removals(&self) -> Result<(), RunError> {
        // A closed tracker still takes new requests. Closing it only lets the wait end.
        self.tasks.close();
        self.tasks.wait().await;
        let left: Vec<_> = self.unconfirmed().iter().cloned().collect();
        for id in left {
            retried(|| self.remove(&id)).await?;
        }
        Ok(())
    }

    async fn remove(&self, id: &str) -> Result<(), RunError> {
        let removal = ok_if_gone(self.engine.remove_container(id).await);
        removal.map_err(|error| failure("remove a container", &error))?;
        self.unconfirmed().remove(id);
        Ok(())
    }

    fn unconfirmed(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.unconfirmed_removals
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
