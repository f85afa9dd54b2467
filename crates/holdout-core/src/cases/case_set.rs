//! The cases of one run: those that the plan has whole, and those that the references' answers have
//! completed.

use std::collections::HashMap;
use std::sync::Arc;

use holdout_protocol::answer::Answer;

use super::case_id::CaseId;
use super::reference_answers::ReferenceAnswers;
use crate::inspect::scenarios::is_turned_away;
use crate::plan::{Case, Plan};

/// The cases of a run, by ID. A case that needs a reference cannot be asked until its
/// [`ResolvedCase`] has been added.
#[derive(Clone)]
pub struct CaseSet {
    plan: Arc<Plan>,
    resolved: HashMap<CaseId, ResolvedCase>,
}

/// A case whose expectation is what the references answered. Copies of it share the case itself.
#[derive(Clone)]
pub struct ResolvedCase {
    id: CaseId,
    case: Arc<Case>,
    /// The position of the written case that this one was made from, if there is one.
    parent: Option<usize>,
    /// Whether every reference refused the input.
    is_error: bool,
    /// Whether it is a scenario that reaches none of the service's own code.
    is_turned_away: bool,
    /// Whether the references were asked again, and these answers take the place of the first.
    is_reread: bool,
}

impl ResolvedCase {
    /// Makes the case from the references' answers. Gives `None` if an answer cannot serve as an
    /// expectation.
    pub(crate) fn of(plan: &Plan, answers: &ReferenceAnswers) -> Option<Self> {
        Some(Self {
            id: answers.id,
            case: Arc::new(answers.case(plan)?),
            parent: answers.draft.as_ref().and_then(|draft| draft.parent),
            is_error: answers.answers.iter().all(Answer::is_error),
            is_turned_away: is_turned_away(plan, answers),
            is_reread: answers.is_reread,
        })
    }

    fn has_input_of(&self, other: &Self) -> bool {
        self.case.has_baseline() && self.case.question == other.case.question
    }
}

impl CaseSet {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            plan,
            resolved: HashMap::new(),
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn shared_plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Gives the resolved case if there is one, and otherwise the case as the plan has it.
    pub fn case(&self, id: CaseId) -> &Case {
        match self.resolved.get(&id) {
            Some(resolved) => &resolved.case,
            None => id.planned(&self.plan),
        }
    }

    /// Gives the position of the written case that a generated one was made from.
    pub fn parent(&self, id: CaseId) -> Option<usize> {
        self.resolved.get(&id)?.parent
    }

    /// Tells whether every reference refused the case's input.
    pub fn expects_error(&self, id: CaseId) -> bool {
        self.resolved
            .get(&id)
            .is_some_and(|resolved| resolved.is_error)
    }

    /// Tells whether the references turned each request of a scenario away, as malformed or unknown.
    pub fn is_turned_away(&self, id: CaseId) -> bool {
        self.resolved.get(&id).is_some_and(|it| it.is_turned_away)
    }

    /// Tells whether the case has an expectation, and so can be asked.
    pub fn is_ready(&self, id: CaseId) -> bool {
        !id.needs_reference(&self.plan) || self.resolved.contains_key(&id)
    }

    /// Adds a case that waited for its references. Gives false if it was not waiting. Only a
    /// scenario's expectation is ever replaced, and only once, when its references are asked again.
    #[must_use]
    pub fn add(&mut self, resolved: ResolvedCase) -> bool {
        let is_due = match self.resolved.get(&resolved.id) {
            Some(first) => resolved.is_reread && !first.is_reread && first.has_input_of(&resolved),
            None => !resolved.is_reread && resolved.id.needs_reference(&self.plan),
        };
        if !is_due {
            return false;
        }
        self.resolved.insert(resolved.id, resolved);
        true
    }
}
