//! `holdout setup`: makes holdout's check a required one, through GitHub's API.
//!
//! It keeps no state of its own on disk. Each start reads the repository, and lists only the steps
//! that are missing, so it can be run again after any failure. A key passes only through memory, on
//! its way into a secret. It adds to what others have made, and refuses what it would have to alter.
//!
//! | file | its job |
//! |---|---|
//! | `survey.rs` | reads the repository and the checkout, and changes nothing; start reading here |
//! | `steps.rs` | lists the missing steps, describes them, and carries them out |
//! | `draft.rs` | reads the plan and the workflow that `holdout init` wrote, and checks them |
//! | `secrets.rs` | keeps the secrets, in an environment that only the default branch can use |
//! | `app_setup.rs` | makes the App or checks an existing one, and waits until it is installed |
//! | `browser.rs` | serves the page that hands the App's manifest to GitHub |
//! | `files.rs` | writes the texts of the workflows and of CODEOWNERS |
//! | `proposal.rs` | opens the pull request with those files, and waits for its merge |
//! | `choices.rs` | holds what the user asked for, and what the other files share |

mod app_setup;
mod browser;
mod choices;
mod draft;
mod files;
mod proposal;
mod secrets;
mod steps;
mod survey;

pub(crate) use self::choices::{Choices, Person};
pub(crate) use self::steps::Progress;
pub(crate) use self::survey::Setup;
