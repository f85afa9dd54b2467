//! Finds out which cases reach each mutant, and whether one of them fails on it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::verdict;
use holdout_protocol::answer::{Answer, NoAnswer, Observation};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Question;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{ForeignText, counted, quoted, shortened};
use holdout_sandbox::worker::{EntryPoint, MutantChoice, Worker};

use super::baseline::Baseline;
use super::population::Population;
use super::result::{Calibration, Fate};
use super::{Settings, prepare, question};
use crate::run::{Session, WorkerPool, in_parallel};

/// A mutant hangs if it takes this, and five times as long as the code without it.
const PATIENCE: Duration = Duration::from_secs(1);
const LARGEST_BATCH: usize = 128;
const NARROW: &str = "Name the files to mutate with --mutate, or pass --max-mutants 0.";

struct Trace {
    id: CaseId,
    question: Question,
    took: Duration,
    reached: Vec<usize>,
}

struct MutantRun<'a> {
    case_set: &'a CaseSet,
    pool: WorkerPool,
    /// With whether the module was loaded under a mutant, which then lives on in it.
    idle: Mutex<Vec<(Option<Worker>, bool)>>,
    /// By module.
    reached_by_load: Mutex<HashMap<String, HashSet<usize>>>,
    slowest_start: Mutex<Duration>,
}

pub(super) async fn run(
    session: &Session<'_>,
    case_set: &CaseSet,
    baseline: &Baseline,
    settings: &Settings,
    calibration: &mut Calibration,
) -> Result<(), RunError> {
    let population = Population::of(&session.tree, case_set.plan(), settings.files.as_ref());
    if !population.unparsed.is_empty() {
        let names = shortened(
            &population
                .unparsed
                .iter()
                .map(quoted)
                .collect::<Vec<_>>()
                .join(", "),
            400,
        );
        calibration.warnings.push(format!(
            "These files could not be parsed, and have no mutants: {names}."
        ));
    }
    let prepared = prepare(
        session,
        &population.tree,
        "The code does not build with its mutants in it.",
        NARROW,
    )
    .await?;
    let wanted = baseline
        .sound
        .iter()
        .map(|&(id, _)| &case_set.case(id).question);
    let wanted: Vec<_> = wanted
        .map(|question| (&*question.target, question.timeout))
        .collect();
    let pool = WorkerPool::new(session, &prepared, Isolation::Process, wanted);
    let mut mutant_run = MutantRun {
        case_set,
        pool,
        idle: Mutex::default(),
        reached_by_load: Mutex::default(),
        slowest_start: Mutex::default(),
    };

    let traces = mutant_run
        .each(
            baseline.sound.len(),
            "finding what each case reaches",
            settings,
            |at| mutant_run.trace(baseline.sound[at].0),
        )
        .await?;
    let traces: Vec<_> = traces.into_iter().flatten().collect();
    if traces.len() < baseline.sound.len() {
        let cases = counted(baseline.sound.len() - traces.len(), "case");
        calibration.warnings.push(format!(
            "{cases} failed on the code with its mutants switched off, and met none. {NARROW}"
        ));
    }
    mutant_run
        .pool
        .limit_loading(PATIENCE + 3 * *lock(&mutant_run.slowest_start));
    let by_load = std::mem::take(&mut *lock(&mutant_run.reached_by_load));
    let reached = traces
        .iter()
        .flat_map(|trace| &trace.reached)
        .chain(by_load.values().flatten())
        .copied()
        .collect();
    let mut mutants = population.in_files_that_ran(&reached);
    calibration.mutants_found = mutants.len();
    mutants.truncate(settings.max_mutants);
    // Those that need the module loaded anew go together, so that the others need not.
    let is_static = |number| by_load.values().any(|reached| reached.contains(&number));
    mutants.sort_by_key(|(_, mutant)| is_static(mutant.number));

    let meets = |number, trace: &Trace| {
        trace.reached.binary_search(&number).is_ok()
            || by_load
                .get(trace.question.target.module())
                .is_some_and(|reached| reached.contains(&number))
    };
    let test = |at: usize| {
        let number = mutants[at].1.number;
        mutant_run.test(
            number,
            is_static(number),
            traces.iter().filter(|trace| meets(number, trace)).collect(),
        )
    };
    let fates = mutant_run
        .each(mutants.len(), "testing mutants", settings, test)
        .await?;
    mutants
        .into_iter()
        .zip(fates)
        .for_each(|((path, mutant), fates)| calibration.add_mutant(path, mutant, &fates));
    Ok(())
}

impl MutantRun<'_> {
    async fn each<T, F: Future<Output = Result<T, RunError>>>(
        &self,
        count: usize,
        step: &'static str,
        settings: &Settings,
        work: impl Fn(usize) -> F,
    ) -> Result<Vec<T>, RunError> {
        let done = AtomicUsize::new(0);
        let counting = |at| {
            let (work, done) = (work(at), &done);
            async move {
                work.await.inspect(|_| {
                    (settings.progress)(step, done.fetch_add(1, Ordering::Relaxed) + 1, count)
                })
            }
        };
        in_parallel(count, self.pool.workers, counting).await
    }

    /// `None` where the case fails though no mutant is on.
    async fn trace(&self, id: CaseId) -> Result<Option<Trace>, RunError> {
        let (question, started) = (question(self.case_set, id), Instant::now());
        let (mut slot, _) = lock(&self.idle).pop().unwrap_or_default();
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
        {
            let mut slowest = lock(&self.slowest_start);
            *slowest = started.elapsed().max(*slowest);
        }
        let observation = worker
            .ask(&question, holdout_core::compare::choose_reply)
            .await?;
        let by_load = std::mem::take(&mut worker.mutant_selector().reached_by_load);
        lock(&self.reached_by_load)
            .entry(question.target.module().to_owned())
            .or_default()
            .extend(by_load);
        let mut reached = std::mem::take(&mut worker.mutant_selector().reached_by_case);
        reached.sort_unstable();
        lock(&self.idle).push((slot, false));
        let took = observation
            .exchange
            .as_ref()
            .map(|exchange| exchange.ended - exchange.sent)
            .unwrap_or_default();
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

    /// The mutant's fate in each group that reaches it.
    async fn test(
        &self,
        number: usize,
        is_static: bool,
        traces: Vec<&Trace>,
    ) -> Result<BTreeMap<usize, Fate>, RunError> {
        let mut fates = BTreeMap::new();
        if traces.is_empty() {
            return Ok(fates);
        }
        let (mut slot, is_tainted) = lock(&self.idle).pop().unwrap_or_default();
        if let Some(worker) = slot
            .as_mut()
            .filter(|worker| (is_static || is_tainted) && !worker.is_spent())
        {
            worker.unload().await?;
        }
        for traces in traces.chunk_by(|left, right| left.id.group == right.id.group) {
            fates.insert(
                traces[0].id.group,
                self.fate(&mut slot, number, is_static, traces).await?,
            );
        }
        lock(&self.idle).push((slot, is_static));
        Ok(fates)
    }

    /// Batches grow, as most mutants die at once and the others must meet every case.
    async fn fate(
        &self,
        slot: &mut Option<Worker>,
        number: usize,
        is_static: bool,
        mut rest: &[&Trace],
    ) -> Result<Fate, RunError> {
        let (mut size, mut growth, mut failed_loads) = (1, 4, 0);
        while !rest.is_empty() {
            // A case with tools needs the stream to itself.
            let plain = rest
                .iter()
                .take(size)
                .take_while(|trace| trace.question.script.is_none())
                .count();
            let batch = &rest[..plain.max(1)];
            let questions: Vec<_> = batch.iter().map(|trace| &trace.question).collect();
            let ready = self
                .pool
                .ready(
                    slot,
                    questions[0],
                    Some(MutantChoice::On(number)),
                    EntryPoint::First,
                    &mut ForeignText::default(),
                )
                .await?;
            let Some((worker, _turn)) = ready else {
                failed_loads += 1;
                match (is_static, failed_loads) {
                    (true, _) => return Ok(Fate::Killed),
                    // Loading does not reach this mutant, so the cause is the machine's.
                    (false, ..3) => continue,
                    _ => {
                        return Err(RunError::new(
                            Reason::InfrastructureFailed,
                            "The code stopped loading in time.",
                            "Run again on a quiet machine.",
                        ));
                    }
                }
            };
            let usual: Duration = batch.iter().map(|trace| trace.took).sum();
            let timeout = PATIENCE + 5 * usual;
            let answers = if plain > 0 {
                worker.ask_together(&questions, timeout).await?
            } else {
                let seen = worker
                    .ask(
                        &Question {
                            timeout,
                            ..questions[0].clone()
                        },
                        holdout_core::compare::choose_reply,
                    )
                    .await?;
                self.answer(batch[0].id, seen).map(|answer| vec![answer])
            };
            let failure = match answers {
                Ok(answers) => batch
                    .iter()
                    .zip(answers)
                    .position(|(trace, answer)| !self.passes(trace.id, answer)),
                Err(NoAnswer::TimedOut) => return Ok(Fate::Hung),
                Err(_) => Some(0),
            };
            match failure {
                Some(_) if batch.len() == 1 => return Ok(Fate::Killed),
                // An earlier case in the same process may be the cause, so only a failure on its own counts.
                Some(first) => (rest, size, growth) = (&rest[first..], 1, 1),
                None => (rest, size) = (&rest[batch.len()..], (size * growth).min(LARGEST_BATCH)),
            }
        }
        Ok(Fate::Survived)
    }

    fn answer(&self, id: CaseId, observation: Observation) -> Result<Answer, NoAnswer> {
        verdict::answer_if_well_called(self.case_set.case(id), self.case_set.plan(), observation)
    }

    fn passes(&self, id: CaseId, answer: Answer) -> bool {
        verdict::passes(
            self.case_set.case(id),
            self.case_set.plan().setting.runtime,
            answer,
        )
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
