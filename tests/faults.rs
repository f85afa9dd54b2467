//! Tests two hundred runs through a faulty engine. They take minutes, so they run only when asked
//! for, with `scripts/test --test faults`.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::print_stdout,
    reason = "a test fails by panicking"
)]

mod support;

use std::collections::BTreeMap;

#[test]
fn no_fault_gives_a_false_verdict_a_hang_or_lasting_leftovers() {
    // Three threads share the seeds, because most of the time goes to waiting for stalls to end.
    let runs: Vec<_> = std::thread::scope(|scope| {
        let threads = [0, 1, 2].map(|first| {
            scope.spawn(move || {
                (first..200)
                    .step_by(3)
                    .map(support::faults::run)
                    .collect::<Vec<_>>()
            })
        });
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    let mut verdicts = BTreeMap::<_, usize>::new();
    for run in &runs {
        *verdicts.entry(&run.verdict).or_default() += 1;
    }
    let troubled = runs.iter().filter(|run| run.faults > 0).count();
    println!(
        "{troubled} of {} runs met a fault: {verdicts:?}",
        runs.len()
    );
    assert!(troubled >= 190 && verdicts.len() == 3);
}
