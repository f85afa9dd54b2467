//! The plan: what a maintainer asks of a pull request, read from bytes that matched a pin.
//!
//! This folder holds expected values, and touches no file, network or engine. It keeps two
//! promises:
//!
//! - A [`Plan`] can be made only from bytes that matched the pin. It holds a `Pinned`, which only
//!   [`Pin::check`] can make.
//! - An expectation cannot be printed by accident. No type that holds one has `Debug`, `Display` or
//!   `Serialize`, and a refusal names a place in the plan without quoting a case.
//!
//! | part | job |
//! |---|---|
//! | `text`, `pin` | the bytes, and the proof that they matched the pin |
//! | `syntax/` | from bytes to a document, which is a tree of values with their lines |
//! | `read/` | from a document to the model, for both protocols |
//! | `model/` | the checked plan, which the rest of holdout works with |
//! | `write`, `write_scenario` | from a case of the model back to the values of a plan |
//! | `plan_copy` | recognises a copy of the plan among other files |
//! | `protocol`, `limits`, `paths` | the names, limits and rules for paths that these parts share |

mod limits;
mod model;
mod paths;
mod pin;
mod plan_copy;
mod protocol;
mod read;
pub mod syntax;
mod text;
mod write;
mod write_scenario;

pub use self::limits::{JUDGED_BYTES, MAX_PROBLEMS, MAX_REVISIONS, PLAN_BYTES};
pub use self::model::{
    Approvals, Build, CHECK_KEYS, Case, Check, CommandExpectation, Comparison, Conventions,
    Dependencies, Exemplars, Expectation, ExpectedCall, ExpectedCalls, Generate, Globs, Group,
    GroupKind, HiddenTests, ImageRecipe, ImageSource, Judge, Mode, Origin, Plan, Predicate,
    Property, Reference, Relation, ResponseAssertion, ResponseCheck, ScenarioExpectation, Show,
    SplitTests, StepCheck, Suite, is_node_config,
};
pub use self::pin::Pin;
pub use self::protocol::Protocol;
pub(crate) use self::read::scenario_of;
pub use self::syntax::read_yaml;
pub use self::text::PlanText;
pub use self::write_scenario::{written_pairs, written_scenario, written_step};

#[cfg(test)]
mod service_tests;
#[cfg(test)]
mod split_tests_tests;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
