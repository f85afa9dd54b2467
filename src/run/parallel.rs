//! Work that overlaps, on the one thread.

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use holdout_protocol::error::RunError;

/// Does the work for each number below `count`, starting in order, and gives the results in order.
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
