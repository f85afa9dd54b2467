//! Asks trusted code everything twice, in other containers and in another order.

use std::sync::Arc;

use crate::evidence::{Event, Log};
use crate::fault::{Fault, Reason};
use crate::oracle::{Desk, Pool, Session};
use crate::plan::Protocol;
use crate::question::{Answer, Exposure, Lapse, Observation, Question};

pub(super) type Outcome = Result<Answer, Lapse>;

pub(super) struct Asked {
    /// For each question.
    pub(super) outcomes: Vec<[Outcome; 2]>,
    pub(super) load_errors: Vec<Log>,
}

/// With `must_load`, code that is missing or does not load is an error. Otherwise its questions have no answer.
/// `keep` gets each question's place.
pub(super) async fn ask(
    session: &Session<'_>,
    questions: Vec<Question>,
    must_load: bool,
    keep: impl Fn(usize, Observation) -> Outcome + Sync,
) -> Result<Asked, Fault> {
    let staged = session.stage_proved(&session.tree).await?.map_err(|log| session.build_failed(log))?;
    // Nothing that these containers print is shown, so public cases may share them.
    let mut questions: Vec<_> =
        questions.into_iter().map(|question| Question { exposure: Exposure::Hidden, ..question }).collect();
    let wanted: Vec<_> = questions.iter().map(|question| (&*question.target, question.timeout)).collect();
    let is_json_rpc = session.plan().protocol == Protocol::JsonRpc;
    let isolation = session.plan().setting.isolation;
    let mut desk = Desk::new(session, &staged, if is_json_rpc { isolation } else { isolation.warm() }, wanted);
    let spare = if is_json_rpc { None } else { desk.probe(None).await? };
    desk.failures.iter().for_each(|log| session.emit(Event::Log(log.clone())));
    if must_load && !desk.failures.is_empty() {
        return Err(Fault::new(
            Reason::LoadFailed,
            "Code that the plan calls is missing or does not load.",
            "Fix the error shown here.",
        ));
    }
    session.emit(Event::Stage("running each case twice"));
    let desk = Arc::new(desk);
    let first = Pool::new(&desk, spare).ask_all(&questions, |at, seen| Ok(keep(at, seen))).await?;
    questions.reverse();
    let second =
        Pool::new(&desk, None).ask_all(&questions, |at, seen| Ok(keep(questions.len() - 1 - at, seen))).await?;
    let outcomes = first.into_iter().zip(second.into_iter().rev()).map(Into::into).collect();
    Ok(Asked { outcomes, load_errors: desk.failures.clone() })
}
