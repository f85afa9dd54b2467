//! The checked plan, as the rest of holdout sees it. Both protocols end in these types.
//!
//! Nothing here imports a reader. No type that holds an expected value may get `Debug`, `Display`
//! or `Serialize`, because a stray print would then leak a hidden case.
//!
//! | file | holds |
//! |---|---|
//! | `plan` | the whole plan |
//! | `setup`, `dockerfile`, `globs` | the image, the dependencies, the build and the suite |
//! | `group`, `case` | a group, and one case in it |
//! | `expectation`, `expected_calls` | what a case must answer, and how it must call its tools |
//! | `scenario` | what a service must answer |
//! | `reference`, `generate` | expected values from trusted code, and generated inputs |
//! | `split_tests`, `conventions` | a group that runs the repository's own tests, and which files those are |
//! | `judge`, `exemplars` | a group's judge, and the outputs that it is tested on |

mod case;
mod conventions;
mod dockerfile;
mod exemplars;
mod expectation;
mod expected_calls;
mod generate;
mod globs;
mod group;
mod judge;
mod plan;
mod reference;
mod scenario;
mod setup;
mod split_tests;

pub use self::case::Case;
pub use self::conventions::{Conventions, is_node_config};
pub(super) use self::dockerfile::Dockerfile;
pub use self::exemplars::Exemplars;
pub(super) use self::exemplars::{JudgedPart, judged_text};
pub use self::expectation::{CHECK_KEYS, Check, CommandExpectation, Comparison, Expectation};
pub use self::expected_calls::{ExpectedCall, ExpectedCalls};
pub use self::generate::Generate;
pub use self::globs::Globs;
pub use self::group::{Group, GroupKind};
pub use self::judge::Judge;
pub use self::plan::{Mode, Plan, Show};
pub use self::reference::{Origin, Reference};
pub use self::scenario::{
    Predicate, Property, Relation, ResponseAssertion, ResponseCheck, ScenarioExpectation, StepCheck,
};
pub use self::setup::{Approvals, Build, Dependencies, ImageRecipe, ImageSource, Suite};
pub use self::split_tests::{HiddenTests, SplitTests};
