//! Runs the steps of a calibration in order: the trusted code, the controls, and the mutants.

use holdout_core::cases;
use holdout_core::cases::CaseId;
use holdout_core::plan::{GroupKind, Plan};
use holdout_protocol::error::RunError;

use super::baseline::Baseline;
use super::result::Calibration;
use super::sandbox::prepare;
use super::settings::{CaseOrigin, Settings};
use super::split_tests::SortedGroup;
use super::{controls, run_mutants};
use crate::run::Session;

/// Calibrates the session's plan against the session's tree, which is taken to be correct.
pub(crate) async fn run(
    session: &Session<'_>,
    settings: Settings,
) -> Result<Calibration, RunError> {
    // This gives an expectation to each case that awaits a reference's answer.
    drop(session.collect_answers().await?);
    let plan = session.plan();
    let case_set = session.case_set();
    let ids = chosen_cases(plan, settings.only)?;

    let mut baseline = Baseline::default();
    if ids.is_empty() {
        session.prove_sandbox(&session.tree).await?;
    } else {
        let cause = "The trusted code does not build.";
        let trusted = prepare(session, &session.tree, cause, "Mend the build.").await?;
        baseline = Baseline::measure(session, &trusted, &case_set, &ids, &settings).await?;
    }
    let mut calibration = Calibration::new(plan, &baseline, settings.min_score);
    controls::run(&case_set, &baseline, &mut calibration);

    let mut test_groups = Vec::new();
    for (number, tests) in plan.split_tests() {
        let group = &plan.groups[number];
        if !group.pending && settings.only.is_none() {
            (settings.progress)("sorting the tests, and finding the weak ones", 0, 0);
            let sorted = Box::pin(SortedGroup::of(session, number, tests)).await?;
            calibration.add_tests(sorted.result(&group.name).await?);
            test_groups.push(sorted);
        }
    }

    if !plan.setting.runtime.capabilities().can_switch_mutants {
        calibration.warnings.push(
            "Only the node and python runtimes of holdout-v1 have source mutants.".to_owned(),
        );
    } else if settings.max_mutants > 0 {
        run_mutants::run(
            session,
            &case_set,
            &baseline,
            &test_groups,
            &settings,
            &mut calibration,
        )
        .await?;
    }
    Ok(calibration.finished())
}

fn chosen_cases(plan: &Plan, only: Option<CaseOrigin>) -> Result<Vec<CaseId>, RunError> {
    let mut ids: Vec<_> = cases::of_kind(plan, GroupKind::Counted).collect();
    if let Some(origin) = only {
        ids.retain(|&id| CaseOrigin::of(id, plan) == origin);
    } else if plan.has_split_tests() {
        return Ok(ids);
    }
    if ids.is_empty() {
        return Err(RunError::launcher(
            "The plan has no case of the kind that --only names.",
            "Leave that flag out.",
        ));
    }
    Ok(ids)
}
