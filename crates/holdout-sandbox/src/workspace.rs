//! A tree that is in a volume of the engine, with the image and the settings that run it.
//!
//! The tree may be the candidate's, the base's or a reference's. All of them get the same
//! lock-down.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::setting::Setting;
use holdout_protocol::text::{ForeignText, quoted};

use crate::drivers::ServiceParts;
use crate::engine::{Chunk, DependencyMount, Image, Profile, Sandbox, StartError, Volume, retried};
use crate::line_ends;

/// The exit code of a process that was killed.
pub const KILLED: i64 = 137;

/// Where installed Python packages are mounted. Python takes it for its user's own folder.
pub(crate) const PYTHON_PACKAGES: &str = "/dependencies";
/// Where installed Node packages are mounted. Node finds it by searching upwards from the tree.
pub(crate) const NODE_PACKAGES: &str = "/node_modules";

/// The `PATH` of an image that sets none.
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone)]
pub struct Workspace {
    pub sandbox: Sandbox,
    pub image: Image,
    pub volume: Volume,
    pub dependencies: Option<DependencyMount>,
    pub setting: Setting,
    /// It is `None` unless the plan has a service.
    pub service_parts: Option<Arc<ServiceParts>>,
    /// The time for all cases together, which no single case outlasts.
    pub budget: Duration,
    /// The words of the plan's commands that name files in the tree.
    pub command_files: BTreeSet<String>,
}

impl Workspace {
    /// Runs one command of a build or a suite, with the tree writable, and appends what it prints
    /// to `log`.
    ///
    /// Gives the exit code, or the words that say why there is none.
    pub async fn run(
        &self,
        command: &[String],
        lifetime: Duration,
        log: &mut ForeignText,
    ) -> Result<Result<i64, &'static str>, RunError> {
        let program = &command[0];
        let profile = Profile {
            writable: true,
            lifetime: Some(lifetime),
            ..self.profile(command.to_vec(), &self.setting.env)
        };
        let container = retried(|| self.sandbox.container(&profile)).await?;
        if line_ends::cannot_start(&container, program).await {
            return Ok(Err(line_ends::HAS_CRLF));
        }

        let is_in_the_tree = program.contains('/') && !program.starts_with('/');
        let mut streams = match container.start(program).await {
            Ok(streams) => streams,
            Err(StartError::NoSuchProgram(_)) if is_in_the_tree => {
                return Ok(Err("is missing, or is not executable"));
            }
            Err(error) => return Err(error.into()),
        };
        let append_to_log = |(Chunk::Stdout(bytes) | Chunk::Stderr(bytes))| {
            log.push_keeping_end(&bytes);
            None::<()>
        };
        streams.exchange(b"", true, append_to_log).await?;

        let exit = container.wait().await?;
        if exit.code == 0 {
            return Ok(Ok(0));
        }
        if let Some(script) = line_ends::given_to_shell(&container, command).await {
            log.push_keeping_end(
                format!("\n{} {}.", quoted(script), line_ends::HAS_CRLF).as_bytes(),
            );
        }
        if exit.out_of_memory {
            return Ok(Err("ran out of memory"));
        }
        Ok(Ok(exit.code))
    }

    /// Gives the lock-down for a container that answers cases.
    pub(crate) fn profile_for_cases(&self, command: Vec<String>) -> Profile<'_> {
        Profile {
            has_own_copy: self.setting.is_writable,
            ..self.profile(command, &self.setting.env)
        }
    }

    /// Gives the lock-down for a container that sees the tree read-only, and has `variables`
    /// besides holdout's own.
    pub(crate) fn profile(
        &self,
        command: Vec<String>,
        variables: &[(String, String)],
    ) -> Profile<'_> {
        Profile {
            image: &self.image,
            command,
            env: self.env(variables),
            limits: self.setting.limits,
            workspace: &self.volume,
            writable: false,
            has_own_copy: false,
            shared: None,
            dependencies: self.dependencies.as_ref(),
            native_worker: self.service_parts.as_ref().map(|parts| &parts.worker),
            side: None,
            knows_localhost: self.setting.runtime.capabilities().knows_localhost,
            lifetime: None,
        }
    }

    /// Gives holdout's own variables, and then `overrides`. No variable comes from the host.
    fn env(&self, overrides: &[(String, String)]) -> Vec<(String, String)> {
        let image_path = self.image.variable("PATH").unwrap_or(SYSTEM_PATH);
        let mut path = format!("{image_path}:{NODE_PACKAGES}/.bin");
        let folder = self.dependencies.as_ref().map(|mount| mount.folder);
        let has_python_packages = folder == Some(PYTHON_PACKAGES);
        if has_python_packages {
            path += &format!(":{PYTHON_PACKAGES}/bin");
        }
        let mut defaults = vec![
            ("PATH", path),
            ("HOME", "/tmp".to_owned()),
            ("TMPDIR", "/tmp".to_owned()),
            ("LANG", "C.UTF-8".to_owned()),
            ("TZ", "UTC".to_owned()),
            ("PYTHONHASHSEED", "0".to_owned()),
        ];
        if has_python_packages {
            defaults.push(("PYTHONUSERBASE", PYTHON_PACKAGES.to_owned()));
        }
        if self.setting.runtime.starts_programs() {
            // A command runs outside the tree, where `python3 -m` would find only a copy that the
            // image has.
            let mut python_path = format!("{WORKSPACE}:{WORKSPACE}/src");
            if let Some(of_the_image) = self.image.variable("PYTHONPATH") {
                python_path += &format!(":{of_the_image}");
            }
            defaults.push(("PYTHONPATH", python_path));
        }
        defaults.retain(|(name, _)| overrides.iter().all(|(overridden, _)| overridden != name));

        let defaults = defaults
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value));
        defaults.chain(overrides.iter().cloned()).collect()
    }
}
