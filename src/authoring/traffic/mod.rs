//! Turns requests that were once made, with their responses, into a scenario that can be made again.
//!
//! This folder works on values in memory: it opens no file and runs nothing.
//!
//! | file | its job |
//! |---|---|
//! | `har.rs` | reads the exchanges in a HAR file |
//! | `noted.rs` | reads those that a test suite made |
//! | `steps.rs` | makes a step of each exchange |
//! | `captures.rs` | finds the values that a response gave to a later request |
//! | `credentials.rs` | keeps passwords and tokens out of a plan |

mod captures;
mod credentials;
mod har;
mod noted;
mod steps;

pub(crate) use self::har::read_har;
pub(crate) use self::noted::{NotedScenario, noted_scenarios};
pub(crate) use self::steps::{Credentials, scenario_of};

#[cfg(test)]
mod tests;
