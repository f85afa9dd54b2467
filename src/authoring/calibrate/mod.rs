//! How strong a plan is: it must pass the trusted code, and fail controls and mutants of that code.

mod baseline;
mod controls;
mod population;
mod result;
mod run_mutants;
mod summary;

use holdout_core::cases;
use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::plan::Globs;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Question, Visibility};
use holdout_sandbox::snapshot::Tree;

use self::baseline::Baseline;
use self::result::Calibration;
use crate::run::{PreparedTree, Session};

pub(crate) struct Settings {
    /// The files to mutate. `None` for all that the modules load, less tests and vendored code.
    pub(crate) files: Option<Globs>,
    pub(crate) max_mutants: usize,
    pub(crate) only: Option<CaseOrigin>,
    pub(crate) min_score: Option<f64>,
    /// Gets the step, how much of it is done, and how much there is.
    pub(crate) progress: Box<dyn Fn(&'static str, usize, usize) + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CaseOrigin {
    Written,
    Generated,
}

pub(crate) async fn run(
    session: &Session<'_>,
    settings: Settings,
) -> Result<Calibration, RunError> {
    drop(session.collect_answers().await?);
    let (plan, case_set) = (session.plan(), session.case_set());
    let kind = |id: CaseId| {
        if id.is_generated(plan) {
            CaseOrigin::Generated
        } else {
            CaseOrigin::Written
        }
    };
    let counted = cases::of_kind(plan, holdout_core::plan::GroupKind::Counted);
    let ids: Vec<_> = counted
        .filter(|&id| settings.only.is_none_or(|only| only == kind(id)))
        .collect();
    if ids.is_empty() {
        return Err(RunError::launcher(
            "The plan has no case of the kind that --only names.",
            "Leave that flag out.",
        ));
    }

    let trusted = prepare(
        session,
        &session.tree,
        "The trusted code does not build.",
        "Mend the build.",
    )
    .await?;
    let baseline = Baseline::measure(session, &trusted, &case_set, &ids, &settings).await?;
    drop(trusted);
    let mut calibration = Calibration::new(plan, &baseline, settings.min_score);
    controls::run(&case_set, &baseline, &mut calibration);
    if !plan.setting.runtime.capabilities().can_switch_mutants {
        calibration.warnings.push(
            "Only the node and python runtimes of holdout-v1 have source mutants.".to_owned(),
        );
    } else if settings.max_mutants > 0 {
        run_mutants::run(session, &case_set, &baseline, &settings, &mut calibration).await?;
    }
    Ok(calibration.finished())
}

async fn prepare(
    session: &Session<'_>,
    tree: &Tree,
    cause: &str,
    advice: &str,
) -> Result<PreparedTree, RunError> {
    session.prepare_proved(tree).await?.map_err(|log| {
        session.emit(holdout_core::evidence::Event::Log(log));
        RunError::new(Reason::BuildFailed, cause, advice)
    })
}

/// Nothing that these containers say is shown, so public cases may share them.
fn question(case_set: &CaseSet, id: CaseId) -> Question {
    Question {
        visibility: Visibility::Hidden,
        ..case_set.case(id).question.clone()
    }
}
