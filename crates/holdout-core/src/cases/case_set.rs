//! The cases of one run: the plan's, with what its references have supplied.

use std::collections::HashMap;
use std::sync::Arc;

use holdout_protocol::answer::Answer;

use super::CaseId;
use super::reference_answers::ReferenceAnswers;
use crate::plan::{Case, Plan};

#[derive(Clone)]
pub struct CaseSet {
    plan: Arc<Plan>,
    reference_answers: HashMap<CaseId, ResolvedCase>,
}

#[derive(Clone)]
struct ResolvedCase {
    case: Arc<Case>,
    /// The written case that it varies, if it varies one.
    parent: Option<usize>,
    /// Whether every reference refused the input.
    is_error: bool,
}

impl CaseSet {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self { plan, reference_answers: HashMap::new() }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn shared_plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn case(&self, id: CaseId) -> &Case {
        self.reference_answers.get(&id).map_or(id.planned(&self.plan), |page| &page.case)
    }

    pub fn parent(&self, id: CaseId) -> Option<usize> {
        self.reference_answers.get(&id)?.parent
    }

    pub fn expects_error(&self, id: CaseId) -> bool {
        self.reference_answers.get(&id).is_some_and(|page| page.is_error)
    }

    /// Whether the case has an expectation, and so can be asked.
    pub fn is_ready(&self, id: CaseId) -> bool {
        !id.needs_reference(&self.plan) || self.reference_answers.contains_key(&id)
    }

    /// Gives whether the case was waiting for this. An expectation is never replaced.
    #[must_use]
    pub fn add_reference_answers(&mut self, reference_answers: &ReferenceAnswers) -> bool {
        let (id, parent) = (reference_answers.id, reference_answers.draft.as_ref().and_then(|draft| draft.parent));
        let case = reference_answers.case(&self.plan).filter(|_| !self.is_ready(id));
        let is_error = reference_answers.answers.iter().all(Answer::is_error);
        case.is_some_and(|case| {
            self.reference_answers.insert(id, ResolvedCase { case: Arc::new(case), parent, is_error }).is_none()
        })
    }
}
