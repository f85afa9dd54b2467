//! Removes containers in the background, and lets a run wait until they are really gone.

use std::collections::BTreeSet;
use std::sync::{MutexGuard, PoisonError};

use holdout_protocol::error::RunError;

use super::Sandbox;
use super::errors::failure;
use super::retries::retried;
use super::sweep::unless_gone;

impl Sandbox {
    /// Returns once the engine has confirmed the removal of every container that has been dropped.
    pub async fn finish_removals(&self) -> Result<(), RunError> {
        // A closed tracker still takes new requests. Closing it only lets the wait end.
        self.requests.close();
        self.requests.wait().await;
        let left: Vec<_> = self.unconfirmed().iter().cloned().collect();
        for id in left {
            retried(|| self.remove(&id)).await?;
        }
        Ok(())
    }

    /// If the removal fails, the sweep at the end of the run finds the container by its label.
    pub(super) fn start_removal(&self, id: String) {
        self.unconfirmed().insert(id.clone());
        let sandbox = self.clone();
        self.requests
            .spawn(async move { sandbox.remove(&id).await });
    }

    async fn remove(&self, id: &str) -> Result<(), RunError> {
        let removal = unless_gone(self.engine.remove_container(id).await);
        removal.map_err(|error| failure("remove a container", &error))?;
        self.unconfirmed().remove(id);
        Ok(())
    }

    fn unconfirmed(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.dropped.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
