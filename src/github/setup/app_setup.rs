//! Gets the GitHub App that posts the check: makes one or takes an existing one, stores its key, and
//! waits until it is installed.

use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted_path, url_encoded};
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::browser::ManifestPage;
use super::choices::{Choices, Person, could_not, wait_for};
use super::secrets::Vault;
use super::survey::Setup;
use crate::github::app::App;
use crate::github::client::Client;
use crate::github::protect::Launcher;
use crate::github::request_error::RequestError;
use crate::host::read_file;

pub(super) const APP_KEY: &str = "HOLDOUT_APP_PRIVATE_KEY";
/// The environment's note while its key is being replaced, and so may be any App's.
const UNFINISHED: &str = "unfinished";
/// An App's name has at most 34 characters.
const NAME_CHARACTERS: usize = 20;

pub(super) enum AppSource {
    New,
    /// The user has given an App's key, which is still to be stored.
    Given(Box<Credentials>),
    /// The environment has this App's key. `install_url` is there unless the App was seen installed.
    Stored {
        id: u64,
        install_url: Option<String>,
    },
}

/// This type has no `Debug`, because it holds a private key.
pub(super) struct Credentials {
    id: u64,
    pem: String,
    app: App,
    /// The App's own page on GitHub.
    url: String,
}

impl AppSource {
    pub(super) async fn find(
        client: &Client,
        choices: &Choices,
        vault: &Vault,
        merged: &[Launcher],
    ) -> Result<Self, RunError> {
        if let (Some(id), Some(path)) = (choices.app_id, &choices.app_key) {
            let pem = String::from_utf8_lossy(&read_file(path, "App's key")?).into_owned();
            let Ok(mut credentials) = Credentials::new(id, pem, String::new()) else {
                return Err(RunError::launcher(
                    format!("{} is not an RSA private key in PEM.", quoted_path(path)),
                    "Give the .pem file that GitHub made for the App.",
                ));
            };
            credentials.check(client).await?;
            return Ok(Self::Given(Box::new(credentials)));
        }

        let mut words = vault.app_note.iter().flat_map(|note| note.split(' '));
        let noted_id = words.next().and_then(|it| it.parse().ok());
        let merged_id = merged.iter().find_map(|it| {
            it.input("app-id")
                .to_string()
                .trim_matches('"')
                .parse()
                .ok()
        });
        // With no note, somebody has stored the key by hand.
        let is_by_hand = vault.has(APP_KEY) && vault.app_note.is_none();
        let stored_id = if is_by_hand {
            choices.app_id.or(merged_id)
        } else {
            noted_id
        };
        match (stored_id.filter(|_| vault.has(APP_KEY)), choices.app_id) {
            (Some(id), given) if given.is_none_or(|given| given == id) => Ok(Self::Stored {
                id,
                install_url: words.next().map(str::to_owned),
            }),
            (None, None) if !is_by_hand => Ok(Self::New),
            (_, None) => Err(RunError::launcher(
                format!(
                    "The environment has a secret {APP_KEY}, and no workflow says which App's it is."
                ),
                "Pass that App's ID as --app-id.",
            )),
            (_, Some(id)) => Err(RunError::launcher(
                format!("The environment does not have the key of App {id}."),
                "Make a private key on the App's page, and pass its file as --app-key.",
            )),
        }
    }

    pub(super) fn id(&self) -> Option<u64> {
        match self {
            Self::New => None,
            Self::Given(credentials) => Some(credentials.id),
            Self::Stored { id, .. } => Some(*id),
        }
    }
}

impl Credentials {
    fn new(id: u64, pem: String, url: String) -> Result<Self, RunError> {
        let app = App::new(Some(&id.to_string()), Some(&pem))?;
        let app = app.ok_or_else(|| RunError::bug("an App has no ID"))?;
        Ok(Self { id, pem, app, url })
    }

    async fn get(&self, client: &Client, path: &str) -> Result<Value, RequestError> {
        let cannot_sign = || RequestError::NoClient("the App's key cannot sign".to_owned());
        self.app
            .client(client)
            .ok_or_else(cannot_sign)?
            .get(path)
            .await
    }

    /// Checks that the key is the App's and that the App may post checks, and notes the App's page.
    async fn check(&mut self, client: &Client) -> Result<(), RunError> {
        let description = self.get(client, "/app").await.map_err(|error| {
            RunError::launcher(
                format!("The App could not sign in: {error}."),
                "Check that --app-id and --app-key belong together.",
            )
        })?;
        if description["permissions"]["checks"] != "write" {
            return Err(RunError::launcher(
                "The App may not post checks.",
                "Give it the permission Checks: write.",
            ));
        }
        self.url = description["html_url"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        Ok(())
    }

    fn install_url(&self) -> String {
        format!("{}/installations/new", self.url)
    }
}

impl Setup {
    pub(super) async fn set_up_app(&mut self, person: &dyn Person) -> Result<(), RunError> {
        let credentials = match self.app.replace(AppSource::New) {
            Some(AppSource::Given(credentials)) => {
                self.store_key(&credentials).await?;
                *credentials
            }
            _ => self.create_app(person).await?,
        };
        let client = self.client().clone();
        let is_installed = async || {
            let installation = credentials.get(&client, &client.path("installation")).await;
            let found = RequestError::unless_missing(installation);
            Ok(found
                .map_err(could_not("see whether the App is installed"))?
                .is_some())
        };
        if !is_installed().await? {
            person.tell(&format!(
                "Install the App on this repository: {}",
                credentials.install_url()
            ));
            wait_for("the App's installation", person, is_installed).await?;
        }
        self.vault
            .note_app(&client, &credentials.id.to_string())
            .await?;
        self.protect.app_id = Some(credentials.id);
        Ok(())
    }

    /// Has the user confirm the App in their browser, which then goes on to its installation.
    async fn create_app(&mut self, person: &dyn Person) -> Result<Credentials, RunError> {
        let page = ManifestPage::open().await?;
        person.tell(&format!(
            "Confirm the App in a browser on this machine: {}",
            page.url()
        ));
        person.open(&page.url());
        let answer = page.serve(&self.creation_url()?, self.manifest()?).await?;

        let path = format!("/app-manifests/{}/conversions", url_encoded(&answer.code));
        let lost = |error: RunError| RunError {
            advice: format!(
                "{} GitHub may have made the App. Delete it in the account's settings, or make a key for it \
                 there and pass --app-id and --app-key.",
                error.advice
            ),
            ..error
        };
        let converting = self.anonymous.send_once(Method::POST, &path, None).await;
        let made = converting
            .map_err(could_not("get the App's key"))
            .map_err(lost)?;
        let text = |key: &str| made[key].as_str().unwrap_or_default().to_owned();
        let credentials = Credentials::new(
            made["id"].as_u64().unwrap_or_default(),
            text("pem"),
            text("html_url"),
        )?;
        self.store_key(&credentials).await.map_err(lost)?;
        answer.send_browser_to(credentials.install_url()).await;
        Ok(credentials)
    }

    /// Stores the key, so that after a failure at any point the note never names the wrong App.
    async fn store_key(&mut self, credentials: &Credentials) -> Result<(), RunError> {
        let client = self.client().clone();
        self.vault.note_app(&client, UNFINISHED).await?;
        self.vault.store(&client, APP_KEY, &credentials.pem).await?;
        let note = format!("{} {}", credentials.id, credentials.install_url());
        self.vault.note_app(&client, &note).await
    }

    /// Gives the page on which GitHub asks the repository's owner to confirm a manifest.
    fn creation_url(&self) -> Result<Url, RunError> {
        let owner = &self.repository["owner"];
        let path = match owner["login"].as_str() {
            Some(login) if owner["type"] == "Organization" => {
                format!("/organizations/{}/settings/apps/new", url_encoded(login))
            }
            _ => "/settings/apps/new".to_owned(),
        };
        let home = Url::parse(self.repository["html_url"].as_str().unwrap_or_default());
        home.and_then(|it| it.join(&path)).map_err(|_| {
            RunError::launcher(
                "GitHub gave no address for the repository.",
                "Check --api-url.",
            )
        })
    }

    fn manifest(&self) -> Result<Value, RunError> {
        let name: String = self
            .client()
            .repository_name()
            .chars()
            .take(NAME_CHARACTERS)
            .collect();
        Ok(json!({
            // All Apps on GitHub share one set of names.
            "name": format!("holdout {name} {}", &nonce()?[..4]),
            "url": self.repository["html_url"],
            "description": "Posts holdout's check, so that no workflow can imitate it.",
            "public": false,
            "default_permissions": { "checks": "write", "statuses": "write" },
        }))
    }
}
