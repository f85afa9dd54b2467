//! How strong a plan is: it must pass the trusted code, and fail controls and mutants of that code.

mod baseline;
mod controls;
mod hunt;
mod population;
mod result;
mod summary;

pub(crate) use result::Calibration;

use self::baseline::Baseline;
use crate::cases::{self, Book, CaseId};
use crate::fault::{Fault, Reason};
use crate::oracle::{Session, Staged};
use crate::plan::Globs;
use crate::question::{Exposure, Question, Runtime};
use crate::snapshot::Tree;

pub(crate) struct Settings {
    /// The files to mutate. `None` for all that the modules load, less tests and vendored code.
    pub(crate) files: Option<Globs>,
    pub(crate) max_mutants: usize,
    pub(crate) only: Option<Kind>,
    pub(crate) min_score: Option<f64>,
    /// Gets the step, how much of it is done, and how much there is.
    pub(crate) progress: Box<dyn Fn(&'static str, usize, usize) + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Written,
    Generated,
}

pub(crate) async fn run(session: &Session<'_>, settings: Settings) -> Result<Calibration, Fault> {
    drop(session.supply().await?);
    let (plan, book) = (session.plan(), session.book());
    let kind = |id: CaseId| if id.is_generated(plan) { Kind::Generated } else { Kind::Written };
    let counted = cases::of_kind(plan, crate::plan::Kind::Counted);
    let ids: Vec<_> = counted.filter(|&id| settings.only.is_none_or(|only| only == kind(id))).collect();
    if ids.is_empty() {
        return Err(Fault::launcher("The plan has no case of the kind that --only names.", "Leave that flag out."));
    }

    let trusted = stage(session, &session.tree, "The trusted code does not build.", "Mend the build.").await?;
    let baseline = Baseline::measure(session, &trusted, &book, &ids, &settings).await?;
    drop(trusted);
    let mut calibration = Calibration::new(plan, &baseline, settings.min_score);
    controls::run(&book, &baseline, &mut calibration);
    match plan.setting.runtime {
        Runtime::Node | Runtime::Python if settings.max_mutants > 0 => {
            hunt::run(session, &book, &baseline, &settings, &mut calibration).await?;
        }
        Runtime::Node | Runtime::Python => {}
        _ => {
            calibration.warnings.push("Only the node and python runtimes of holdout-v1 have source mutants.".to_owned())
        }
    }
    Ok(calibration.finished())
}

async fn stage(session: &Session<'_>, tree: &Tree, cause: &str, advice: &str) -> Result<Staged, Fault> {
    session.stage_proved(tree).await?.map_err(|log| {
        session.emit(crate::evidence::Event::Log(log));
        Fault::new(Reason::BuildFailed, cause, advice)
    })
}

/// Nothing that these containers say is shown, so public cases may share them.
fn question(book: &Book, id: CaseId) -> Question {
    Question { exposure: Exposure::Hidden, ..book.case(id).question.clone() }
}
