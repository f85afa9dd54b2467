//! Finds out which cases reach each mutant, and whether one of those fails on it.
//!
//! Each sound case first runs once with every mutant off, and reports the switches that it passes.
//! A mutant then has to meet only the cases that reach it.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use holdout_core::cases::CaseSet;
use holdout_protocol::error::RunError;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{counted, quoted, shortened};

use super::baseline::Baseline;
use super::mutant_runner::{MutantRunner, MutantSwitch, ReachedByLoad, Trace};
use super::population::Population;
use super::result::{Calibration, Fate};
use super::sandbox::prepare;
use super::settings::Settings;
use super::split_tests::SortedGroup;
use crate::run::{PreparedTree, Session, WorkerPool, in_parallel};

const TESTING: &str = "testing mutants";
const NARROWING_ADVICE: &str = "Name the files to mutate with --mutate, or pass --max-mutants 0.";

/// Tests a sample of the trusted code's mutants, and adds their fates to `calibration`.
pub(super) async fn run(
    session: &Session<'_>,
    case_set: &CaseSet,
    baseline: &Baseline,
    test_groups: &[SortedGroup<'_>],
    settings: &Settings,
    calibration: &mut Calibration,
) -> Result<(), RunError> {
    let population = Population::of(&session.tree, case_set.plan(), settings.files.as_ref());
    if !population.unparsed.is_empty() {
        calibration
            .warnings
            .push(unparsed_warning(&population.unparsed));
    }
    let mut traced = None;
    if !baseline.sound.is_empty() {
        let tracing = trace_cases(
            session,
            case_set,
            baseline,
            &population,
            settings,
            calibration,
        );
        traced = Some(tracing.await?);
    }

    let mut reached = HashSet::new();
    if let Some(traced) = &traced {
        reached = traced.coverage.all_reached();
    }
    for group in test_groups {
        reached.extend(population.markers(|path| group.tests.is_code(path.as_bytes())));
    }
    let mut mutants = population.in_files_that_ran(&reached);
    calibration.mutants_found = mutants.len();
    mutants.truncate(settings.max_mutants);

    let mut fates = vec![BTreeMap::new(); mutants.len()];
    if let Some(traced) = &traced {
        // The mutants that need the module loaded anew go last, so that the others share a load.
        mutants.sort_by_key(|(_, mutant)| traced.coverage.is_reached_by_load(mutant.number));
        let test = |index: usize| traced.test(mutants[index].1.number);
        fates = with_progress(TESTING, settings, mutants.len(), traced.workers, test).await?;
    }
    for group in test_groups {
        let Some(mutated) = group
            .with_mutants(session, &population, NARROWING_ADVICE)
            .await?
        else {
            let name = quoted(&case_set.plan().groups[group.number].name);
            calibration.warnings.push(format!(
                "The tests of {name} failed on the code with its mutants switched off, and met \
                 none. {NARROWING_ADVICE}"
            ));
            continue;
        };
        let test = |index: usize| mutated.fate(mutants[index].1.number);
        let at_once = session.pods_at_once();
        let of_group = with_progress(TESTING, settings, mutants.len(), at_once, test).await?;
        for (fates_by_group, fate) in fates.iter_mut().zip(of_group) {
            fates_by_group.insert(group.number, fate);
        }
    }
    for ((path, mutant), fates_by_group) in mutants.into_iter().zip(fates) {
        calibration.add_mutant(path, mutant, &fates_by_group);
    }
    Ok(())
}

/// Builds the code with its mutants, and finds the switches that each sound case passes.
async fn trace_cases<'a>(
    session: &Session<'_>,
    case_set: &'a CaseSet,
    baseline: &Baseline,
    population: &Population,
    settings: &Settings,
    calibration: &mut Calibration,
) -> Result<TracedCases<'a>, RunError> {
    let cause = "The code does not build with its mutants in it.";
    let prepared = prepare(session, &population.tree, cause, NARROWING_ADVICE).await?;
    let targets: Vec<_> = baseline
        .sound
        .iter()
        .map(|case| &case_set.case(case.id).question)
        .map(|question| (&*question.target, question.timeout))
        .collect();
    let pool = WorkerPool::new(session, &prepared, Isolation::Process, targets);
    let workers = pool.workers;
    let mut runner = MutantRunner::new(case_set, pool);

    let trace = |index: usize| runner.trace(baseline.sound[index].id);
    let step = "finding what each case reaches";
    let traces = with_progress(step, settings, baseline.sound.len(), workers, trace).await?;
    let traces: Vec<_> = traces.into_iter().flatten().collect();
    if traces.len() < baseline.sound.len() {
        let cases = counted(baseline.sound.len() - traces.len(), "case");
        calibration.warnings.push(format!(
            "{cases} failed on the code with its mutants switched off, and met none. \
             {NARROWING_ADVICE}"
        ));
    }
    let coverage = Coverage {
        traces,
        by_load: runner.finish_tracing(),
    };
    Ok(TracedCases {
        runner,
        coverage,
        workers,
        _prepared: prepared,
    })
}

/// The cases, ready to be tried on any mutant.
struct TracedCases<'a> {
    runner: MutantRunner<'a>,
    coverage: Coverage,
    workers: usize,
    /// A built tree stays in the engine only for as long as this is held.
    _prepared: PreparedTree,
}

impl TracedCases<'_> {
    /// Gives the mutant's fate in each group that reaches it.
    async fn test(&self, number: usize) -> Result<BTreeMap<usize, Fate>, RunError> {
        let switch = MutantSwitch {
            number,
            is_reached_by_load: self.coverage.is_reached_by_load(number),
        };
        self.runner
            .test(switch, self.coverage.cases_reaching(number))
            .await
    }
}

/// The switches that the cases, and the loading of their modules, have passed.
struct Coverage {
    traces: Vec<Trace>,
    by_load: ReachedByLoad,
}

impl Coverage {
    fn all_reached(&self) -> HashSet<usize> {
        let by_cases = self.traces.iter().flat_map(|trace| &trace.reached);
        by_cases
            .chain(self.by_load.values().flatten())
            .copied()
            .collect()
    }

    fn is_reached_by_load(&self, number: usize) -> bool {
        self.by_load
            .values()
            .any(|reached| reached.contains(&number))
    }

    fn cases_reaching(&self, number: usize) -> Vec<&Trace> {
        self.traces
            .iter()
            .filter(|trace| self.reaches(trace, number))
            .collect()
    }

    /// Tells whether a case passes the switch, or calls a module whose loading does.
    fn reaches(&self, trace: &Trace, number: usize) -> bool {
        if trace.reached.binary_search(&number).is_ok() {
            return true;
        }
        let module = trace.question.target.module();
        self.by_load
            .get(module)
            .is_some_and(|reached| reached.contains(&number))
    }
}

/// Does `work` for each index below `count`, several at once, and reports each that is done.
async fn with_progress<T, F: Future<Output = Result<T, RunError>>>(
    step: &'static str,
    settings: &Settings,
    count: usize,
    at_once: usize,
    work: impl Fn(usize) -> F,
) -> Result<Vec<T>, RunError> {
    let finished = &AtomicUsize::new(0);
    let work_and_report = |index| {
        let job = work(index);
        async move {
            let result = job.await?;
            let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
            (settings.progress)(step, done, count);
            Ok(result)
        }
    };
    in_parallel(count, at_once, work_and_report).await
}

fn unparsed_warning(paths: &[String]) -> String {
    let names: Vec<_> = paths.iter().map(quoted).collect();
    let names = shortened(&names.join(", "), 400);
    format!("These files could not be parsed, and have no mutants: {names}.")
}
