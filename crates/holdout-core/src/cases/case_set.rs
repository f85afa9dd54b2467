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
    resolved: HashMap<CaseId, ResolvedCase>,
}

/// A case whose expectation is what the references answered. Copies of it share the case itself.
#[derive(Clone)]
pub struct ResolvedCase {
    id: CaseId,
    case: Arc<Case>,
    /// The written case that it varies, if it varies one.
    parent: Option<usize>,
    /// Whether every reference refused the input.
    is_error: bool,
}

impl ResolvedCase {
    /// Gives `None` where an answer cannot serve as an expectation.
    pub(crate) fn of(plan: &Plan, answers: &ReferenceAnswers) -> Option<Self> {
        Some(Self {
            id: answers.id,
            case: Arc::new(answers.case(plan)?),
            parent: answers.draft.as_ref().and_then(|draft| draft.parent),
            is_error: answers.answers.iter().all(Answer::is_error),
        })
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

    pub fn case(&self, id: CaseId) -> &Case {
        self.resolved
            .get(&id)
            .map_or(id.planned(&self.plan), |resolved| &resolved.case)
    }

    pub fn parent(&self, id: CaseId) -> Option<usize> {
        self.resolved.get(&id)?.parent
    }

    pub fn expects_error(&self, id: CaseId) -> bool {
        self.resolved
            .get(&id)
            .is_some_and(|resolved| resolved.is_error)
    }

    /// Whether the case has an expectation, and so can be asked.
    pub fn is_ready(&self, id: CaseId) -> bool {
        !id.needs_reference(&self.plan) || self.resolved.contains_key(&id)
    }

    /// Adds a case that waited for its references. Gives false if it was not waiting: an expectation is never replaced.
    #[must_use]
    pub fn add(&mut self, resolved: ResolvedCase) -> bool {
        if self.is_ready(resolved.id) {
            return false;
        }
        self.resolved.insert(resolved.id, resolved);
        true
    }
}
