//! Asks the workers of a mutated tree two things: which switches a case passes, and whether cases
//! still pass with one mutant switched on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::compare::choose_reply;
use holdout_core::inspect;
use holdout_protocol::answer::{Answer, NoAnswer, Observation};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Question;
use holdout_protocol::text::ForeignText;
use holdout_sandbox::worker::{EntryPoint, MutantChoice, Worker};

use super::result::Fate;
use super::sandbox::hidden_question;
use crate::run::WorkerPool;

/// A mutant counts as hung after this long, plus five times what the code takes without it.
const GRACE_TIME: Duration = Duration::from_secs(1);
const LARGEST_BATCH: usize = 128;
/// How often a module may fail to load, for no fault of the mutant's, before the run is given up.
const LOAD_ATTEMPTS: usize = 3;

/// For each module, the numbers of the switches that loading it passes.
pub(super) type ReachedByLoad = HashMap<String, HashSet<usize>>;

/// What a case did with every mutant off.
pub(super) struct Trace {
    id: CaseId,
    pub(super) question: Question,
    took: Duration,
    /// The numbers of the switches that the case passed, in ascending order.
    pub(super) reached: Vec<usize>,
}

/// The mutant to switch on.
#[derive(Clone, Copy)]
pub(super) struct MutantSwitch {
    pub(super) number: usize,
    /// Whether loading a module passes the switch, so that the module must be loaded anew.
    pub(super) is_reached_by_load: bool,
}

pub(super) struct MutantRunner<'a> {
    case_set: &'a CaseSet,
    pool: WorkerPool,
    idle: Mutex<Vec<IdleWorker>>,
    reached_by_load: Mutex<ReachedByLoad>,
    slowest_start: Mutex<Duration>,
}

#[derive(Default)]
struct IdleWorker {
    slot: Option<Worker>,
    /// Whether its module was loaded under a mutant, whose effect then lives on in the module.
    is_tainted: bool,
}

enum BatchResult {
    Passed,
    /// It holds the index of the first case in the batch that failed.
    FailedAt(usize),
    TimedOut,
}

impl<'a> MutantRunner<'a> {
    pub(super) fn new(case_set: &'a CaseSet, pool: WorkerPool) -> Self {
        Self {
            case_set,
            pool,
            idle: Mutex::default(),
            reached_by_load: Mutex::default(),
            slowest_start: Mutex::default(),
        }
    }

    /// Runs a case with every mutant off, and notes what it reaches. Gives `None` if the case fails
    /// even so.
    pub(super) async fn trace(&self, id: CaseId) -> Result<Option<Trace>, RunError> {
        let question = hidden_question(self.case_set, id);
        let started = Instant::now();
        let mut slot = self.take_idle().slot;
        let ready = self
            .pool
            .ready(
                &mut slot,
                &question,
                Some(MutantChoice::Trace),
                EntryPoint::First,
                &mut ForeignText::default(),
            )
            .await?;
        let Some((worker, _turn)) = ready else {
            return Ok(None);
        };
        self.note_start_time(started);
        let observation = worker.ask(&question, choose_reply).await?;

        let by_load = std::mem::take(&mut worker.mutant_selector().reached_by_load);
        lock(&self.reached_by_load)
            .entry(question.target.module().to_owned())
            .or_default()
            .extend(by_load);
        let mut reached = std::mem::take(&mut worker.mutant_selector().reached_by_case);
        reached.sort_unstable();
        lock(&self.idle).push(IdleWorker {
            slot,
            is_tainted: false,
        });

        let took = match &observation.exchange {
            Some(exchange) => exchange.ended - exchange.sent,
            None => Duration::ZERO,
        };
        let passes = self
            .answer(id, observation)
            .is_ok_and(|answer| self.passes(id, answer));
        Ok(passes.then_some(Trace {
            id,
            question,
            took,
            reached,
        }))
    }

    /// Gives the switches that loading has passed. It also cuts the time allowed for loading to
    /// what tracing has shown to be enough, because a mutant can make loading hang.
    pub(super) fn finish_tracing(&mut self) -> ReachedByLoad {
        let slowest_start = *lock(&self.slowest_start);
        self.pool.limit_loading(GRACE_TIME + 3 * slowest_start);
        std::mem::take(&mut *lock(&self.reached_by_load))
    }

    /// Tries a mutant on the cases that reach it, and gives its fate in each of their groups.
    pub(super) async fn test(
        &self,
        mutant: MutantSwitch,
        traces: Vec<&Trace>,
    ) -> Result<BTreeMap<usize, Fate>, RunError> {
        let mut fates = BTreeMap::new();
        if traces.is_empty() {
            return Ok(fates);
        }
        let IdleWorker {
            mut slot,
            is_tainted,
        } = self.take_idle();
        let needs_reload = mutant.is_reached_by_load || is_tainted;
        if needs_reload
            && let Some(worker) = &mut slot
            && !worker.is_spent()
        {
            worker.unload().await?;
        }
        for group in traces.chunk_by(|left, right| left.id.group == right.id.group) {
            let fate = self.fate_in_group(&mut slot, mutant, group).await?;
            fates.insert(group[0].id.group, fate);
        }
        lock(&self.idle).push(IdleWorker {
            slot,
            is_tainted: mutant.is_reached_by_load,
        });
        Ok(fates)
    }

    /// Asks a group's cases until one kills the mutant. The batches start small and grow, because
    /// most mutants die on the first case, while a survivor must meet every case.
    async fn fate_in_group(
        &self,
        slot: &mut Option<Worker>,
        mutant: MutantSwitch,
        mut remaining: &[&Trace],
    ) -> Result<Fate, RunError> {
        let mut batch_size = 1;
        let mut growth = 4;
        let mut failed_loads = 0;
        while !remaining.is_empty() {
            let batch = next_batch(remaining, batch_size);
            let ready = self
                .pool
                .ready(
                    slot,
                    &batch[0].question,
                    Some(MutantChoice::On(mutant.number)),
                    EntryPoint::First,
                    &mut ForeignText::default(),
                )
                .await?;
            let Some((worker, _turn)) = ready else {
                if mutant.is_reached_by_load {
                    return Ok(Fate::Killed);
                }
                // Loading does not reach this mutant, so the machine must be the cause.
                failed_loads += 1;
                if failed_loads < LOAD_ATTEMPTS {
                    continue;
                }
                return Err(RunError::new(
                    Reason::InfrastructureFailed,
                    "The code stopped loading in time.",
                    "Run again on a quiet machine.",
                ));
            };
            match self.ask_batch(worker, batch).await? {
                BatchResult::TimedOut => return Ok(Fate::Hung),
                BatchResult::FailedAt(_) if batch.len() == 1 => return Ok(Fate::Killed),
                // An earlier case in the same process may be the cause, so a failure counts only
                // when its case runs alone. From here on, every case does.
                BatchResult::FailedAt(index) => {
                    remaining = &remaining[index..];
                    batch_size = 1;
                    growth = 1;
                }
                BatchResult::Passed => {
                    remaining = &remaining[batch.len()..];
                    batch_size = (batch_size * growth).min(LARGEST_BATCH);
                }
            }
        }
        Ok(Fate::Survived)
    }

    async fn ask_batch(
        &self,
        worker: &mut Worker,
        batch: &[&Trace],
    ) -> Result<BatchResult, RunError> {
        let usual_time: Duration = batch.iter().map(|trace| trace.took).sum();
        let timeout = GRACE_TIME + 5 * usual_time;
        let first = batch[0];
        let answers = if first.has_tools() {
            let question = Question {
                timeout,
                ..first.question.clone()
            };
            let observation = worker.ask(&question, choose_reply).await?;
            self.answer(first.id, observation)
                .map(|answer| vec![answer])
        } else {
            let questions: Vec<_> = batch.iter().map(|trace| &trace.question).collect();
            worker.ask_together(&questions, timeout).await?
        };
        let answers = match answers {
            Ok(answers) => answers,
            Err(NoAnswer::TimedOut) => return Ok(BatchResult::TimedOut),
            Err(_) => return Ok(BatchResult::FailedAt(0)),
        };
        for (index, (trace, answer)) in batch.iter().zip(answers).enumerate() {
            if !self.passes(trace.id, answer) {
                return Ok(BatchResult::FailedAt(index));
            }
        }
        Ok(BatchResult::Passed)
    }

    /// Takes an idle worker, or an empty slot for the pool to start one in.
    fn take_idle(&self) -> IdleWorker {
        lock(&self.idle).pop().unwrap_or_default()
    }

    fn note_start_time(&self, started: Instant) {
        let mut slowest = lock(&self.slowest_start);
        *slowest = started.elapsed().max(*slowest);
    }

    fn answer(&self, id: CaseId, observation: Observation) -> Result<Answer, NoAnswer> {
        inspect::answer_unless_calls_failed(
            self.case_set.case(id),
            self.case_set.plan(),
            observation,
        )
    }

    fn passes(&self, id: CaseId, answer: Answer) -> bool {
        let runtime = self.case_set.plan().setting.runtime;
        inspect::passes(self.case_set.case(id), runtime, answer)
    }
}

impl Trace {
    fn has_tools(&self) -> bool {
        self.question.script.is_some()
    }
}

/// Gives the first cases, up to `size` of them, that can be asked together. A case with tools needs
/// the stream to itself, so it is a batch of its own.
fn next_batch<'a, 'b>(traces: &'a [&'b Trace], size: usize) -> &'a [&'b Trace] {
    let without_tools = traces
        .iter()
        .take(size)
        .take_while(|trace| !trace.has_tools())
        .count();
    &traces[..without_tools.max(1)]
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
