//! What is known of the repository under audit, apart from its launchers.

use holdout_protocol::error::RunError;

use super::rules::Rules;
use super::workflows::EnvironmentUse;
use crate::github::client::Client;

/// What GitHub says of the repository itself.
pub(super) struct Metadata {
    pub(super) default_branch: String,
    /// This is false only if the owner is known to be a user.
    pub(super) may_be_in_organisation: bool,
}

/// The repository under audit.
pub(super) struct Repository<'a> {
    pub(super) client: &'a Client,
    pub(super) protected_branch: &'a str,
    pub(super) default_branch: &'a str,
    pub(super) may_be_in_organisation: bool,
    /// The rules of the protected branch.
    pub(super) rules: Rules,
    /// The environments that jobs other than the launchers use.
    pub(super) other_environments: Vec<EnvironmentUse>,
}

impl Metadata {
    pub(super) async fn read(client: &Client) -> Result<Self, RunError> {
        let found = client
            .get(&client.repository_path())
            .await
            .map_err(|error| unreadable(&error.to_string()))?;
        let Some(default_branch) = found["default_branch"].as_str() else {
            return Err(unreadable("it names no default branch"));
        };
        Ok(Self {
            default_branch: default_branch.to_owned(),
            may_be_in_organisation: found["owner"]["type"] != "User",
        })
    }
}

fn unreadable(why: &str) -> RunError {
    RunError::launcher(
        format!("The repository cannot be read: {why}."),
        "Check its name, and set GH_TOKEN for a private one.",
    )
}
