//! A judge behind `codex exec --json`.
//!
//! Codex is an agent that runs on the host, and it reads text that the candidate wrote. It
//! therefore gets no tools, and nothing of the candidate's but that text.

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::judge::{
    JudgeFailure, JudgeRequest, JudgeResponse, JudgeSetup, ProviderKind,
};
use holdout_protocol::text::quoted_path;
use serde_json::json;

use super::process;
use super::process::Ended;
use crate::host::{find_on_path, is_in_actions, is_program};

/// The `PATH` that codex gets in place of the launcher's.
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// The only variables that codex inherits. They lead to its sign-in and its configuration.
const HOME_VARIABLES: [&str; 2] = ["HOME", "CODEX_HOME"];
const FLAGS: &str =
    "exec --json --ephemeral --skip-git-repo-check --sandbox read-only --color never";
/// The settings that turn codex's tools off. Like [`FLAGS`], this text is a part of the judge's
/// digest.
const SETTINGS: &str = "features.shell_tool=false features.unified_exec=false \
    features.shell_snapshot=false features.apply_patch_freeform=false features.js_repl=false \
    features.multi_agent=false features.apps=false web_search=\"disabled\" notify=[] \
    project_doc_max_bytes=0";

pub(crate) struct Codex {
    pub(super) setup: JudgeSetup,
    program: PathBuf,
    /// Each of [`HOME_VARIABLES`] that is set, with its absolute path.
    homes: Vec<(&'static str, PathBuf)>,
    timeout: Duration,
}

/// The result of running codex once.
struct Invocation {
    ended: io::Result<Ended>,
    /// A sentence on what could not be cleaned up afterwards.
    leftovers: Option<String>,
}

impl Codex {
    /// Finds the program `name`, and checks that it is safe to ask: the pull request in
    /// `repository` cannot have changed it, and it has no MCP server.
    pub(super) async fn open(
        name: &Path,
        repository: &Path,
        timeout: Duration,
    ) -> Result<Self, RunError> {
        if is_in_actions() {
            return Err(RunError::launcher(
                "--judge-command is refused inside GitHub Actions: an agent would read the \
                 candidate's text there.",
                "Use --judge-url.",
            ));
        }
        let program = resolve(name).ok_or_else(|| unusable(name, "there is no such program"))?;
        let homes = home_folders();

        let root = repository
            .canonicalize()
            .map_err(|error| unusable(name, error))?;
        for (variable, folder) in &homes {
            check_outside_repository(variable, folder, &root)?;
        }
        check_outside_repository("program", &program, &root)?;
        check_outside_repository("TMPDIR", &std::env::temp_dir(), &root)?;

        let setup = setup_of(&program).map_err(|error| unusable(name, error))?;
        let codex = Self {
            setup,
            program,
            homes,
            timeout,
        };
        codex.check_no_mcp_server(name).await?;
        Ok(codex)
    }

    pub(super) async fn ask(&self, request: &JudgeRequest) -> JudgeResponse {
        let Invocation { ended, leftovers } = self
            .run(&request.bundle, |command, folder| {
                add_exec_arguments(command, folder, request)
            })
            .await;
        let response = match ended {
            Ok(ended) if ended.failure.is_none() => {
                JudgeResponse::new(&self.setup, &ended.stdout, None)
            }
            Ok(ended) => {
                let output = [ended.stderr, ended.stdout].concat();
                JudgeResponse::new(&self.setup, &output, ended.failure)
            }
            Err(error) => JudgeResponse::new(
                &self.setup,
                error.to_string().as_bytes(),
                Some(JudgeFailure::Unreachable),
            ),
        };
        JudgeResponse {
            leftovers,
            ..response
        }
    }

    /// Refuses a codex that has an enabled MCP server, because no setting turns those off. `name`
    /// is the program as the launcher gave it.
    async fn check_no_mcp_server(&self, name: &Path) -> Result<(), RunError> {
        let list_servers = |command: &mut Command, _: &Path| {
            command.args(["mcp", "list", "--json"]);
            Ok(())
        };
        let invocation = self.run("", list_servers).await;
        let ended = invocation.ended.map_err(|error| unusable(name, error))?;
        let servers: Vec<serde_json::Value> = match serde_json::from_slice(&ended.stdout) {
            Ok(servers) if ended.failure.is_none() => servers,
            _ => {
                let why = "it does not answer \"mcp list --json\" as codex does";
                return Err(unusable(name, why));
            }
        };
        if servers.iter().all(|server| server["enabled"] == false) {
            return Ok(());
        }
        Err(RunError::launcher(
            "The judge's command has an MCP server, whose tools the candidate's text could call.",
            "Disable it, or set CODEX_HOME to a folder whose config.toml has none.",
        ))
    }

    /// Runs codex once with `input` on its stdin, and cleans up after it. `prepare` adds the
    /// arguments, and gets a private folder for any files that they name.
    async fn run(
        &self,
        input: &str,
        prepare: impl FnOnce(&mut Command, &Path) -> io::Result<()>,
    ) -> Invocation {
        let folder = tempfile::Builder::new()
            .prefix("holdout-judge-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let folder = match folder {
            Ok(folder) => folder,
            Err(error) => {
                return Invocation {
                    ended: Err(error),
                    leftovers: None,
                };
            }
        };
        let path = folder.path().to_owned();
        let ended = self.run_in(&path, input, prepare).await;

        let is_removed = folder.close().is_ok();
        let leftovers = if ended.as_ref().is_ok_and(|ended| ended.has_survivors) {
            Some("A process of the judge's command is still there.".to_owned())
        } else if !is_removed {
            Some(format!(
                "The judge's folder {} was not removed.",
                quoted_path(&path)
            ))
        } else {
            None
        };
        Invocation { ended, leftovers }
    }

    /// Runs codex with a bare environment, in an empty subfolder of `folder`.
    async fn run_in(
        &self,
        folder: &Path,
        input: &str,
        prepare: impl FnOnce(&mut Command, &Path) -> io::Result<()>,
    ) -> io::Result<Ended> {
        let working_folder = folder.join("empty");
        std::fs::create_dir(&working_folder)?;
        let mut command = Command::new(&self.program);
        command
            .env_clear()
            .env("PATH", PATH)
            .envs(self.homes.iter().cloned())
            .current_dir(working_folder);
        prepare(&mut command, folder)?;
        process::run(&mut command, input, self.timeout).await
    }
}

/// Finds the program that a name or a path stands for. It gives the real path, so that no link can
/// be pointed elsewhere between the checks and the run.
fn resolve(name: &Path) -> Option<PathBuf> {
    let is_path = name.as_os_str().as_encoded_bytes().contains(&b'/');
    let path = if is_path {
        name.to_owned()
    } else {
        find_on_path(name)?
    };
    path.canonicalize().ok().filter(|path| is_program(path))
}

fn home_folders() -> Vec<(&'static str, PathBuf)> {
    let mut homes = Vec::new();
    for variable in HOME_VARIABLES {
        if let Some(value) = std::env::var_os(variable)
            && let Ok(folder) = std::path::absolute(value)
        {
            homes.push((variable, folder));
        }
    }
    homes
}

/// Refuses a `path` under the repository's real `root`. `what` names the path in the error.
fn check_outside_repository(what: &str, path: &Path, root: &Path) -> Result<(), RunError> {
    let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if !real_path.starts_with(root) {
        return Ok(());
    }
    Err(RunError::launcher(
        format!(
            "The judge's {what} is inside the candidate's repository, at {}.",
            quoted_path(path)
        ),
        "Keep it outside, where the pull request cannot change it.",
    ))
}

/// Identifies this judge by the program's bytes, and by the flags and settings that it is run with.
fn setup_of(program: &Path) -> io::Result<JudgeSetup> {
    let (program_digest, _) = Digest::of_reader(File::open(program)?)?;
    let digest = Digest::of_parts([&program_digest.0[..], FLAGS.as_bytes(), SETTINGS.as_bytes()]);
    Ok(JudgeSetup {
        provider: ProviderKind::Codex,
        sha256: digest.to_string(),
    })
}

/// Adds the arguments that make codex answer `request`, and writes the files that they name into
/// `folder`.
fn add_exec_arguments(
    command: &mut Command,
    folder: &Path,
    request: &JudgeRequest,
) -> io::Result<()> {
    let schema_path = folder.join("schema.json");
    let catalog_path = folder.join("models.json");
    std::fs::write(&schema_path, request.schema.to_json())?;
    std::fs::write(&catalog_path, model_catalog(request))?;

    command.args(FLAGS.split(' '));
    command.args(["--model", &request.model]);
    command.arg("--output-schema").arg(schema_path);
    for setting in SETTINGS.split(' ') {
        command.args(["-c", setting]);
    }
    let quoted_catalog_path = json!(catalog_path.to_string_lossy());
    command.args(["-c", &format!("model_catalog_json={quoted_catalog_path}")]);
    // A dash makes codex read its prompt from stdin.
    command.arg("-");
    Ok(())
}

/// Describes the model to codex as one that takes only text. Nothing else turns off the tool
/// `view_image`, which reads the host's files and shows in no event.
fn model_catalog(request: &JudgeRequest) -> String {
    let model = json!({
        "slug": request.model,
        "display_name": request.model,
        "description": null,
        "base_instructions": request.instructions,
        "input_modalities": ["text"],
        "shell_type": "disabled",
        "apply_patch_tool_type": null,
        "experimental_supported_tools": [],
        "supports_parallel_tool_calls": false,
        "supported_reasoning_levels": [],
        "supports_reasoning_summaries": false,
        "support_verbosity": false,
        "default_verbosity": null,
        "visibility": "none",
        "supported_in_api": true,
        "priority": 0,
        "upgrade": null,
        "truncation_policy": { "mode": "bytes", "limit": 10_000 },
    });
    json!({ "models": [model] }).to_string()
}

fn unusable(name: &Path, why: impl Display) -> RunError {
    RunError::launcher(
        format!(
            "The judge's command {} cannot be used: {why}.",
            quoted_path(name)
        ),
        "Give the name or the path of the codex program, with no arguments.",
    )
}
