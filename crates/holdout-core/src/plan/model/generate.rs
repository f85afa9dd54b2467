//! How a group generates cases: by varying its written ones, or by drawing inputs from schemas.

use holdout_protocol::runtime::Runtime;

use super::case::Case;
use crate::inputs;
use crate::inputs::{Place, Rules, Shape};

pub struct Generate {
    /// How many cases there are in all: [`Self::count_per_tree`] for the candidate's tree, and then
    /// as many for each earlier tree.
    pub count: usize,
    pub count_per_tree: usize,
    /// Whether new cases may be variations of the written ones.
    pub mutates: bool,
    /// Where the reference has its OpenAPI description: a file of its tree or, with a leading
    /// slash, a path that it serves.
    pub openapi: Option<String>,
    /// Whether an input on which the reference throws is kept.
    pub compares_errors: bool,
    /// The case that stands for each generated one until that is drawn. It has their visibility,
    /// and an empty part in its input for each schema.
    pub template: Case,
    /// The compiled schemas, each with the place in the input that it fills.
    pub(in crate::plan) shapes: Vec<(Place, Shape)>,
    pub(in crate::plan) runtime: Runtime,
}

impl Generate {
    /// Gives the rules that a generated or a shrunk input must keep.
    pub fn rules(&self) -> Rules<'_> {
        Rules {
            runtime: self.runtime,
            shapes: &self.shapes,
        }
    }

    /// Tells whether inputs can be drawn without any written case.
    pub fn has_schemas(&self) -> bool {
        !self.shapes.is_empty() || self.openapi.is_some()
    }

    /// Tells whether new cases may be variations of `case`. A case that allows several answers is
    /// not varied, because its variations would have no single right answer.
    pub fn varies(&self, case: &Case) -> bool {
        self.mutates && !case.expectation.is_loose() && inputs::can_vary(&case.question.input)
    }

    /// Tells whether inputs from the schemas may be put into `case`.
    pub fn fills(&self, case: &Case) -> bool {
        self.has_schemas()
            && !case.expectation.is_loose()
            && case.question.target == self.template.question.target
    }

    /// Lists the cases that new ones may be made from, with their numbers. A hidden case never
    /// seeds public ones, which would give it away.
    pub fn seed_cases<'a>(
        &self,
        cases: &'a [Case],
    ) -> impl Iterator<Item = (usize, &'a Case)> + Clone + use<'a> {
        let visibility = self.template.question.visibility;
        cases
            .iter()
            .enumerate()
            .filter(move |(_, case)| case.can_seed && case.question.visibility <= visibility)
    }
}
