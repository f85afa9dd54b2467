//! The cases of one run: the plan's, with what its references have supplied.

use std::collections::HashMap;
use std::sync::Arc;

use super::{CaseId, Supplied};
use crate::plan::{Case, Plan};
use crate::question::Answer;

#[derive(Clone)]
pub(crate) struct Book {
    plan: Arc<Plan>,
    supplied: HashMap<CaseId, Page>,
}

#[derive(Clone)]
struct Page {
    case: Arc<Case>,
    /// The written case that it varies, if it varies one.
    parent: Option<usize>,
    /// Whether every reference refused the input.
    is_error: bool,
}

impl Book {
    pub(crate) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, supplied: HashMap::new() }
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn shared_plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub(crate) fn case(&self, id: CaseId) -> &Case {
        self.supplied.get(&id).map_or(id.planned(&self.plan), |page| &page.case)
    }

    pub(crate) fn parent(&self, id: CaseId) -> Option<usize> {
        self.supplied.get(&id)?.parent
    }

    pub(crate) fn expects_error(&self, id: CaseId) -> bool {
        self.supplied.get(&id).is_some_and(|page| page.is_error)
    }

    /// Whether the case has an expectation, and so can be asked.
    pub(crate) fn is_ready(&self, id: CaseId) -> bool {
        !id.is_supplied(&self.plan) || self.supplied.contains_key(&id)
    }

    /// Gives whether the case was waiting for this. An expectation is never replaced.
    #[must_use]
    pub(crate) fn supply(&mut self, supplied: &Supplied) -> bool {
        let (id, parent) = (supplied.id, supplied.draft.as_ref().and_then(|draft| draft.parent));
        let case = supplied.case(&self.plan).filter(|_| !self.is_ready(id));
        let is_error = supplied.answers.iter().all(Answer::is_error);
        case.is_some_and(|case| self.supplied.insert(id, Page { case: Arc::new(case), parent, is_error }).is_none())
    }
}
