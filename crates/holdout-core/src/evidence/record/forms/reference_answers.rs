//! What the references answered to a case, as a record has it. The answers are redacted.

use holdout_protocol::value::{Secrets, Value};

use super::answer::{answer, read_answer};
use super::input::{input, read_input};
use crate::cases::{CaseId, ReferenceAnswers};
use crate::evidence::flaw::EvidenceFlaw;
use crate::evidence::record::fields::{Fields, Read, Written, typed};
use crate::inputs::Draft;
use crate::plan::Plan;

pub(crate) fn reference_answers(given: &ReferenceAnswers, secrets: &Secrets) -> Written {
    let mut fields = vec![("case", given.id.to_string().into())];
    if let Some(draft) = &given.draft {
        if let Some(parent) = &draft.parent {
            fields.push(("parent", typed(parent)));
        }
        fields.push(("input", input(&draft.input)));
    }
    if given.is_whole {
        fields.push(("whole", Value::Bool(true)));
    }
    if given.is_reread {
        fields.push(("reread", Value::Bool(true)));
    }
    let redacted = given.answers.iter().map(|one| one.redacted(secrets));
    fields.push(("accepted", redacted.map(|one| answer(&one)).collect()));
    fields
}

/// Reads the answers, and refuses them unless their case needs a reference and they can be its
/// expectation.
pub(crate) fn read_reference_answers(fields: &mut Fields, plan: &Plan) -> Read<ReferenceAnswers> {
    let id = read_id(fields, plan)?;
    let mut draft = None;
    if id.is_generated(plan) {
        draft = Some(Draft {
            parent: fields.typed("parent")?,
            input: read_input(fields.take("input")?)?,
        });
    }
    let is_whole: Option<bool> = fields.typed("whole")?;
    let is_reread: Option<bool> = fields.typed("reread")?;
    let given = ReferenceAnswers {
        id,
        draft,
        answers: fields.list("accepted", read_answer)?,
        is_whole: is_whole.unwrap_or(false),
        is_reread: is_reread.unwrap_or(false),
    };
    if !id.needs_reference(plan) || given.case(plan).is_none() {
        return Err(EvidenceFlaw::ForeignCase);
    }
    Ok(given)
}

/// Reads which case a line is about, and refuses one that the plan does not have.
pub(crate) fn read_id(fields: &mut Fields, plan: &Plan) -> Read<CaseId> {
    let text: String = fields.typed("case")?;
    CaseId::parse(&text, plan).ok_or(EvidenceFlaw::ForeignCase)
}
