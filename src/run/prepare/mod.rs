//! Gets a tree ready to be asked: reads it, copies it into the engine, proves the sandbox on that
//! copy, and builds it.
//!
//! This folder may touch the engine, the checkout and the sources of packages.
//! It reads the plan's settings and targets, and
//! never an expected value. Each file below uses only those under it.
//!
//! | file | its job |
//! |---|---|
//! | `workspace.rs` | copies and builds in one go, for callers with nothing to do in between |
//! | `build.rs` | runs the plan's build on a copy |
//! | `copy.rs` | copies a tree into a volume, and runs the canaries on it |
//! | `dependencies.rs` | gives a tree the packages that its own files name |
//! | `package_checks.rs` | says what a candidate's packages may not be |
//! | `shadows/` | refuses a new file that would be loaded in place of the one that the plan means |
//! | `upload.rs` | sends a tree to the engine, and verifies what arrived |
//! | `contents.rs` | decides which files a copy has |
//! | `installed/` | adds to a tree what installing the project would add |
//! | `locate.rs` | checks on the host that the code under test is in the tree |
//! | `image.rs` | finds, pulls or builds the plan's image |
//! | `source.rs` | reads the checkout, and checks that it stays as it was |

mod build;
mod contents;
mod copy;
mod dependencies;
mod image;
mod installed;
pub(super) mod locate;
mod package_checks;
mod shadows;
mod source;
mod upload;
mod workspace;

pub(super) use self::build::BuildOutcome;
pub(super) use self::contents::Purpose;
pub(crate) use self::copy::PreparedTree;
pub(crate) use self::image::ImageJob;
pub(super) use self::upload::{Access, upload_tree};
