//! `holdout plan sample`: the generated cases that one tree meets.

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::console;
use super::owner::{self, OwnerFlags};
use crate::cases;
use crate::text::escaped_json;
use crate::value::Value;

pub(super) async fn run(flags: OwnerFlags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    super::owner::confirm("holdout plan sample")?;
    let run = flags.prepare().await?;
    anyhow::ensure!(run.plan.groups.iter().any(|group| group.generate.is_some()), "no group of the plan has generate");
    let book =
        owner::work(&run, cancel, &|_| {}, |session| async { session.supply().await.map(|_| session.book()) }.boxed())
            .await?;
    for id in cases::all(&run.plan).filter(|&id| id.is_generated(&run.plan) && book.is_ready(id)) {
        let group = ("group", run.plan.groups[id.group].name.as_str().into());
        console::output(&escaped_json(&Value::object([group].into_iter().chain(book.case(id).written())).to_json()))?;
    }
    Ok(0)
}
