//! `holdout plan sample`: the generated cases that one tree meets.

use futures_util::FutureExt;
use holdout_core::cases;
use holdout_protocol::text::escaped_json;
use holdout_protocol::value::Value;
use tokio_util::sync::CancellationToken;

use super::owner::OwnerFlags;
use super::{console, owner};

pub(super) async fn run(flags: OwnerFlags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    super::owner::confirm("holdout plan sample")?;
    let run = flags.prepare().await?;
    anyhow::ensure!(
        run.plan.groups.iter().any(|group| group.generate.is_some()),
        "no group of the plan has generate"
    );
    let case_set = owner::work(&run, cancel, &|_| {}, |session| {
        async { session.collect_answers().await.map(|_| session.case_set()) }.boxed()
    })
    .await?;
    for id in
        cases::all(&run.plan).filter(|&id| id.is_generated(&run.plan) && case_set.is_ready(id))
    {
        let group = ("group", run.plan.groups[id.group].name.as_str().into());
        console::output(&escaped_json(
            &Value::object([group].into_iter().chain(case_set.case(id).written())).to_json(),
        ))?;
    }
    Ok(0)
}
