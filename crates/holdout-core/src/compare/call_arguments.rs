//! Decides whether the arguments of an observed tool call fit those of a wanted one.

use holdout_protocol::question::Arguments;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::Tolerance;
use holdout_protocol::value::Value;

use super::equal::Equality;
use super::normal::Normal;
use super::normalise::Normaliser;
use crate::plan::Comparison;

/// The arguments of a wanted or an observed call.
pub(super) enum CallArguments {
    /// A wanted call that gives none, or an observed one whose arguments a record has lost.
    Any,
    /// Arguments that cannot be written as values, such as a callback. They fit only `Any`.
    Formless,
    /// The positional arguments and the named ones.
    Given([Normal; 2]),
}

/// Compares arguments as a case's `compare` asks.
pub(super) struct Matcher {
    normaliser: Normaliser,
    pub(super) comparison: Comparison,
}

impl Matcher {
    pub(super) fn new(tolerance: Tolerance, runtime: Runtime) -> Self {
        let trim = tolerance.trim;
        Self {
            normaliser: Normaliser { runtime, trim },
            comparison: Comparison {
                absolute: tolerance.absolute,
                relative: tolerance.relative,
                ..Comparison::default()
            },
        }
    }

    pub(super) fn wanted(&self, arguments: Option<&Arguments>) -> CallArguments {
        match arguments {
            Some(_) => self.observed(arguments),
            None => CallArguments::Any,
        }
    }

    pub(super) fn observed(&self, arguments: Option<&Arguments>) -> CallArguments {
        let Some(Arguments { args, kwargs }) = arguments else {
            return CallArguments::Formless;
        };
        let empty = Value::object([]);
        let positional = self.normaliser.normalise(args);
        let named = self.normaliser.normalise(kwargs.as_ref().unwrap_or(&empty));
        match (positional, named) {
            (Some(positional), Some(named)) => CallArguments::Given([positional, named]),
            _ => CallArguments::Formless,
        }
    }

    pub(super) fn fits(&self, wanted: &CallArguments, observed: &CallArguments) -> bool {
        let comparison = &self.comparison;
        match (wanted, observed) {
            (CallArguments::Any, _) | (_, CallArguments::Any) => true,
            (CallArguments::Given(wanted), CallArguments::Given(observed)) => wanted
                .iter()
                .zip(observed)
                .all(|(wanted, observed)| Equality { comparison }.same(wanted, observed)),
            _ => false,
        }
    }
}
