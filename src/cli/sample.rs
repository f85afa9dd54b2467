//! `holdout plan sample`: prints the generated cases that one checkout would meet.

use anyhow::ensure;
use holdout_core::cases;
use holdout_protocol::text::escaped_json;
use holdout_protocol::value::Value;
use tokio_util::sync::CancellationToken;

use super::owner::OwnerFlags;
use super::{console, owner};

pub(super) async fn run(flags: OwnerFlags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    owner::confirm("holdout plan sample")?;
    let run = flags.prepare().await?;
    let plan = &run.plan;
    ensure!(
        plan.groups.iter().any(|group| group.generate.is_some()),
        "no group of the plan has generate"
    );
    let case_set = owner::run_job(&run, cancel, &|_| {}, |session| {
        Box::pin(async {
            session.collect_answers().await?;
            Ok(session.case_set())
        })
    })
    .await?;
    let generated = cases::all(plan).filter(|&id| id.is_generated(plan) && case_set.is_ready(id));
    for id in generated {
        let mut fields = vec![("group", plan.groups[id.group].name.as_str().into())];
        fields.extend(case_set.case(id).written());
        console::output(&escaped_json(&Value::object(fields).to_json()))?;
    }
    Ok(0)
}
