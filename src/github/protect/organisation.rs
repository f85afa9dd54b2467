//! Turns a command about an organisation into one for each of its repositories.

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_protocol::text::url_encoded;

use super::command::{Api, Protect};
use super::launcher::Launcher;
use super::repository::Metadata;
use super::workflows;

#[derive(PartialEq)]
pub(crate) enum Presence {
    Absent,
    /// The workflows cannot be read, or do not give the check that is asked for.
    Uncertain,
    GivesCheck,
}

impl Protect {
    /// Gives this command for each repository of the organisation that is not archived, with the
    /// repository's name.
    pub(crate) async fn for_each_in(
        &self,
        organisation: &str,
    ) -> Result<Vec<(String, Self)>, RunError> {
        let path = format!("/orgs/{}/repos?sort=full_name", url_encoded(organisation));
        let repositories = self.client().list(&path, None).await.map_err(|error| {
            RunError::launcher(
                format!("The organisation's repositories cannot be listed: {error}."),
                "Check its name. For one repository, write OWNER/NAME.",
            )
        })?;
        let mut commands = Vec::new();
        for repository in repositories.iter().filter(|it| it["archived"] != true) {
            let name = repository["full_name"].as_str().unwrap_or_default();
            let command = Self {
                api: Api(self.client().for_repository(name)?),
                ..self.clone()
            };
            commands.push((name.to_owned(), command));
        }
        Ok(commands)
    }

    /// Looks for holdout in the workflows of the default branch.
    pub(crate) async fn presence(&self) -> Result<Presence, RunError> {
        let metadata = Metadata::read(self.client()).await?;
        let jobs = workflows::in_repository(self.client(), &metadata.default_branch).await;
        let gives_check = |launcher: &Launcher| {
            let check = launcher.requirable_check(self.own_app());
            launcher.mode() == Mode::Oracle
                && check.is_some()
                && (self.check.is_none() || self.check == check)
        };
        Ok(match jobs {
            Ok(jobs) if jobs.launchers.is_empty() => Presence::Absent,
            Ok(jobs) if jobs.launchers.iter().any(gives_check) => Presence::GivesCheck,
            _ => Presence::Uncertain,
        })
    }
}
