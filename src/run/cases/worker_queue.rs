//! Keeps idle workers for callers that have questions of their own, and no schedule.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use holdout_protocol::answer::Observation;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Question;
use holdout_sandbox::worker::Worker;

use super::worker_pool::WorkerPool;
use crate::run::parallel::in_parallel;

/// Workers that wait for questions, all of one visibility. Dropping the queue removes them.
pub(crate) struct WorkerQueue {
    pool: Arc<WorkerPool>,
    idle: Mutex<Vec<Worker>>,
}

impl WorkerQueue {
    /// Makes a queue whose first worker is `spare`, which must have been sent no case of another
    /// visibility.
    pub(crate) fn new(pool: &Arc<WorkerPool>, spare: Option<Worker>) -> Self {
        Self {
            pool: Arc::clone(pool),
            idle: Mutex::new(spare.into_iter().collect()),
        }
    }

    /// Puts a question to an idle worker, or to a new one if none is idle.
    pub(crate) async fn ask(&self, question: &Question) -> Result<Observation, RunError> {
        let mut slot = self.lock_idle().pop();
        let observation = self.pool.ask(&mut slot, question).await?;
        if let Some(worker) = slot {
            self.lock_idle().push(worker);
        }
        Ok(observation)
    }

    /// Asks the questions in parallel, starting them in order. `keep` gets each question's position
    /// and observation, and its results are given in the order of the questions.
    pub(crate) async fn ask_all<T: Send>(
        &self,
        questions: &[Question],
        keep: impl Fn(usize, Observation) -> Result<T, RunError> + Sync,
    ) -> Result<Vec<T>, RunError> {
        let keep = &keep;
        let ask = |position: usize| async move {
            let observation = self.ask(&questions[position]).await?;
            keep(position, observation)
        };
        in_parallel(questions.len(), self.pool.workers, ask).await
    }

    fn lock_idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
