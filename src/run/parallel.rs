//! Overlaps pieces of async work within one task, so that they can borrow from their caller.

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use holdout_protocol::error::RunError;

/// Calls `work` for each number below `count`, starting them in order, with at most `at_once` under
/// way. Gives the results in the same order, or the first error.
pub(crate) async fn in_parallel<T, F: Future<Output = Result<T, RunError>>>(
    count: usize,
    at_once: usize,
    work: impl Fn(usize) -> F,
) -> Result<Vec<T>, RunError> {
    let numbered = stream::iter(0..count)
        .map(|position| work(position).map_ok(move |result| (position, result)));
    let mut results: Vec<_> = numbered.buffer_unordered(at_once).try_collect().await?;
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
