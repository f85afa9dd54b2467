//! Defines what a list of packages resolves to, and holds the talk with a resolver's container.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use holdout_core::changes::PackageVersions;
use holdout_core::evidence::Log;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{ForeignText, quoted};
use holdout_sandbox::packages::Resolver;
use holdout_sandbox::snapshot::Tree;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::errors::{from_address, not_locked, refused};
use super::origins::Origins;

const DOWNLOADS_AT_ONCE: usize = 8;

/// The packages that one list stands for in the plan's image, downloaded and checked.
#[derive(Default)]
pub(crate) struct Choice {
    pub(crate) versions: PackageVersions,
    /// Those of `versions` that no lock names.
    pub(crate) resolved: PackageVersions,
    /// The sources that each package may come from.
    pub(crate) origins: Origins,
    /// The installer's files, and its job.
    pub(crate) downloads: Tree,
    pub(crate) job: serde_json::Value,
    /// The folders in which the project's code will look for packages.
    pub(crate) folders: Vec<String>,
}

impl Choice {
    /// Two choices with the same digest can share one installation.
    pub(crate) fn digest(&self) -> Digest {
        let job = self.job.to_string();
        Digest::of_parts([&self.downloads.digest().0[..], job.as_bytes()])
    }

    pub(super) fn add_package(&mut self, name: &str, version: &str, is_locked: bool) {
        let add = |versions: &mut PackageVersions| {
            let known = versions.entry(name.to_owned()).or_default();
            known.insert(version.to_owned());
        };
        add(&mut self.versions);
        if !is_locked {
            add(&mut self.resolved);
        }
    }

    /// Awaits several downloads at a time. Each gives a path for the installer, and its content.
    pub(super) async fn add_downloads(
        &mut self,
        downloads: Vec<impl Future<Output = Result<(String, Bytes), RunError>>>,
    ) -> Result<(), RunError> {
        let mut done = stream::iter(downloads).buffered(DOWNLOADS_AT_ONCE);
        while let Some((path, content)) = done.try_next().await? {
            self.downloads.add_content(&path, content.into(), false);
        }
        Ok(())
    }
}

/// `workers/packages/README.md` describes these.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message<T> {
    Page(String),
    File(String, String),
    Done(T),
    Refused(Refusal),
}

#[derive(Deserialize)]
struct Refusal {
    why: Why,
    package: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Why {
    Address,
    Invalid,
    NoFile,
    NoInstaller,
    NoUserSite,
    NotLocked,
    Unreadable,
    Unresolved,
}

/// What a resolver needs from the host, or its result.
pub(super) enum Turn<T> {
    Page(String),
    /// It holds the names of the package and of its file.
    File(String, String),
    Done(T),
}

/// Takes what a resolver has printed, for the report.
pub(super) type OnLog<'a> = &'a (dyn Fn(Log) + Sync);

/// Waits for the resolver's next turn. `lock` is the path of the list's lock, if it has one.
pub(super) async fn next_turn<T: DeserializeOwned>(
    resolver: &mut Resolver,
    lock: &str,
    on_log: OnLog<'_>,
) -> Result<Turn<T>, RunError> {
    let (error, text) = match resolver.next().await? {
        Some(Message::Page(name)) => return Ok(Turn::Page(name)),
        Some(Message::File(name, filename)) => return Ok(Turn::File(name, filename)),
        Some(Message::Done(result)) => return Ok(Turn::Done(result)),
        Some(Message::Refused(refusal)) => (refusal.error(lock), ForeignText::new(refusal.text)),
        None => (stopped(), resolver.log.clone()),
    };
    if text != ForeignText::default() {
        let title = "The package manager said this.".to_owned();
        on_log(Log { title, text });
    }
    Err(error)
}

pub(super) fn stopped() -> RunError {
    refused(
        "The program that chooses the packages stopped early.",
        "Read its log, which is shown here.",
    )
}

impl Refusal {
    fn error(&self, lock: &str) -> RunError {
        let package = quoted(self.package.trim());
        let of_image =
            |cause: String, advice| RunError::new(Reason::DependenciesUnusable, cause, advice);
        match self.why {
            Why::Address => from_address(&self.package),
            Why::NotLocked => not_locked(lock, &self.package),
            Why::Invalid => refused(format!("{package} is no valid requirement."), "Correct it."),
            Why::NoFile => refused(
                format!("The lock has no file of {package} for the image's Python."),
                "Lock a release that has one, or choose another image.",
            ),
            Why::Unreadable => refused(
                format!("The metadata of {package} cannot be read."),
                "Depend on another release.",
            ),
            Why::Unresolved if self.package.is_empty() => refused(
                "No set of published packages meets the requirements.",
                "Correct those that the package manager names here.",
            ),
            Why::Unresolved => refused(
                format!("No set of published packages meets the requirements, at {package}."),
                "Correct those that the package manager names here.",
            ),
            Why::NoInstaller => of_image(
                format!("The plan has dependencies, and its image has no {package}."),
                "Choose an image that has it. holdout image from-host needs --installer for that.",
            ),
            Why::NoUserSite => of_image(
                format!("The image's Python, {package}, ignores packages of its user's."),
                "Choose an image whose python3 is no virtual environment, and that does not set \
                 PYTHONNOUSERSITE.",
            ),
        }
    }
}
