//! The parts of a plan that are not about cases: its image, its dependencies, its build and its
//! suite.

use std::time::Duration;

use holdout_protocol::runtime::Language;
use holdout_protocol::setting::ImageRef;

use super::dockerfile::Dockerfile;
use super::globs::Globs;

/// Where the image of a run's containers comes from.
pub enum ImageSource {
    Pinned(ImageRef),
    Built(ImageRecipe),
}

/// How to build the image.
pub struct ImageRecipe {
    pub dockerfile: Dockerfile,
    /// The files of the tree that the Dockerfile may use.
    pub context: Globs,
    /// Whether those files are the candidate's. Otherwise they are the base commit's.
    pub context_from_candidate: bool,
}

/// Where a tree lists the packages that its code needs.
#[derive(Clone)]
pub struct Dependencies {
    pub language: Language,
    /// The paths of the locks and the manifests.
    pub files: Vec<String>,
    /// The names of Python's extras and dependency groups.
    pub groups: Vec<String>,
    /// The requirements that no file declares.
    pub add: Vec<String>,
    /// The source of packages for files that name none.
    pub index: Option<String>,
    /// The time for fetching one list of packages. Installing it gets the same again.
    pub timeout: Duration,
    pub size_mib: i64,
}

/// The commands that build the code before any case is asked.
pub struct Build {
    pub commands: Vec<Vec<String>>,
    pub outputs: Globs,
    /// The files that are taken from the base commit.
    pub restore: Globs,
    pub timeout: Duration,
    pub size_mib: i64,
}

/// The repository's own tests, for `holdout verify`.
pub struct Suite {
    pub command: Vec<String>,
    /// The files that are taken from the base commit.
    pub restore: Globs,
}

/// What a maintainer may approve, beyond what any plan with approvals allows.
#[derive(Clone, Copy, Default)]
pub struct Approvals {
    /// Whether a change to the image's context can be approved.
    pub context: bool,
    /// Whether every edit of a test needs an approval.
    pub test_edits: bool,
    /// Whether a maintainer may approve their own pull request.
    pub own: bool,
}

impl ImageSource {
    pub fn is_built_from_candidate(&self) -> bool {
        matches!(self, Self::Built(recipe) if recipe.context_from_candidate)
    }
}

impl Build {
    pub const DEFAULT_SIZE_MIB: i64 = 1024;
}
