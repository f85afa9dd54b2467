//! A judge behind `codex exec --json`. That is an agent on the host, so it gets no tool and nothing of the candidate's
//! but the text.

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

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const HOMES: [&str; 2] = ["HOME", "CODEX_HOME"];
const FLAGS: &str =
    "exec --json --ephemeral --skip-git-repo-check --sandbox read-only --color never";
const SETTINGS: &str = "features.shell_tool=false features.unified_exec=false features.shell_snapshot=false \
    features.apply_patch_freeform=false features.js_repl=false features.multi_agent=false features.apps=false \
    web_search=\"disabled\" notify=[] project_doc_max_bytes=0";

pub(crate) struct Codex {
    pub(super) setup: JudgeSetup,
    program: PathBuf,
    homes: Vec<(&'static str, PathBuf)>,
    timeout: Duration,
}

impl Codex {
    pub(super) async fn open(
        name: &Path,
        repository: &Path,
        timeout: Duration,
    ) -> Result<Self, RunError> {
        if is_in_actions() {
            let cause = "--judge-command is refused inside GitHub Actions: an agent would read the candidate's text there.";
            return Err(RunError::launcher(cause, "Use --judge-url."));
        }
        let unusable = |why: &dyn std::fmt::Display| {
            let cause = format!(
                "The judge's command {} cannot be used: {why}.",
                quoted_path(name)
            );
            RunError::launcher(
                cause,
                "Give the name or the path of the codex program, with no arguments.",
            )
        };
        let program = resolve(name).ok_or_else(|| unusable(&"there is no such program"))?;
        let homes = HOMES
            .into_iter()
            .filter_map(|name| Some((name, std::path::absolute(std::env::var_os(name)?).ok()?)));
        let homes: Vec<_> = homes.collect();
        let others = [
            ("program", program.clone()),
            ("TMPDIR", std::env::temp_dir()),
        ];
        let root = repository
            .canonicalize()
            .map_err(|error| unusable(&error))?;
        for (what, path) in homes.iter().chain(&others) {
            if path
                .canonicalize()
                .as_ref()
                .unwrap_or(path)
                .starts_with(&root)
            {
                let cause = format!(
                    "The judge's {what} is inside the candidate's repository, at {}.",
                    quoted_path(path)
                );
                return Err(RunError::launcher(
                    cause,
                    "Keep it outside, where the pull request cannot change it.",
                ));
            }
        }
        let (digest, _) = std::fs::File::open(&program)
            .and_then(Digest::of_reader)
            .map_err(|error| unusable(&error))?;
        let sha256 =
            Digest::of_parts([&digest.0[..], FLAGS.as_bytes(), SETTINGS.as_bytes()]).to_string();
        let codex = Self {
            setup: JudgeSetup {
                provider: ProviderKind::Codex,
                sha256,
            },
            program,
            homes,
            timeout,
        };

        // No setting turns MCP servers off, so they must not be there.
        let list = |command: &mut Command, _: &Path| {
            command.args(["mcp", "list", "--json"]);
            Ok(())
        };
        let (listed, _) = codex.run("", list).await;
        let listed = listed.map_err(|error| unusable(&error))?;
        match serde_json::from_slice::<Vec<serde_json::Value>>(&listed.stdout)
            .ok()
            .filter(|_| listed.mishap.is_none())
        {
            Some(servers) if servers.iter().all(|server| server["enabled"] == false) => Ok(codex),
            Some(_) => Err(RunError::launcher(
                "The judge's command has an MCP server, whose tools the candidate's text could call.",
                "Disable it, or set CODEX_HOME to a folder whose config.toml has none.",
            )),
            None => Err(unusable(
                &"it does not answer \"mcp list --json\" as codex does",
            )),
        }
    }

    pub(super) async fn ask(&self, brief: &JudgeRequest) -> JudgeResponse {
        let arguments = |command: &mut Command, folder: &Path| {
            let [schema, catalog] = ["schema.json", "models.json"].map(|name| folder.join(name));
            std::fs::write(&schema, brief.schema.to_json())?;
            std::fs::write(&catalog, self::catalog(brief))?;
            command
                .args(FLAGS.split(' '))
                .args(["--model", &brief.model])
                .arg("--output-schema")
                .arg(schema);
            command.args(SETTINGS.split(' ').flat_map(|setting| ["-c", setting]));
            command.args([
                "-c",
                &format!("model_catalog_json={}", json!(catalog.to_string_lossy())),
                "-",
            ]);
            Ok(())
        };
        let (ended, leftovers) = self.run(&brief.bundle, arguments).await;
        let response = match ended {
            Ok(Ended {
                stdout,
                mishap: None,
                ..
            }) => JudgeResponse::new(&self.setup, &stdout, None),
            Ok(Ended {
                stdout,
                stderr,
                mishap,
                ..
            }) => JudgeResponse::new(&self.setup, &[stderr, stdout].concat(), mishap),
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

    /// `prepare` gets a folder beside the empty one in which the command runs. Also gives what could not be removed.
    async fn run(
        &self,
        input: &str,
        prepare: impl FnOnce(&mut Command, &Path) -> io::Result<()>,
    ) -> (io::Result<Ended>, Option<String>) {
        let mut private = tempfile::Builder::new();
        let folder = match private
            .prefix("holdout-judge-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
        {
            Ok(folder) => folder,
            Err(error) => return (Err(error), None),
        };
        let (path, mut command) = (folder.path().to_owned(), Command::new(&self.program));
        command
            .env_clear()
            .env("PATH", PATH)
            .envs(self.homes.iter().cloned())
            .current_dir(path.join("empty"));
        let ended = match std::fs::create_dir(path.join("empty"))
            .and_then(|()| prepare(&mut command, &path))
        {
            Ok(()) => process::run(&mut command, input, self.timeout).await,
            Err(error) => Err(error),
        };
        let unremoved = folder
            .close()
            .err()
            .map(|_| format!("The judge's folder {} was not removed.", quoted_path(&path)));
        let lingers = ended.as_ref().is_ok_and(|ended| ended.lingers);
        (
            ended,
            lingers
                .then(|| "A process of the judge's command is still there.".to_owned())
                .or(unremoved),
        )
    }
}

/// The real path, so that no link can be turned elsewhere between the check and the run.
fn resolve(name: &Path) -> Option<PathBuf> {
    let is_path = name.as_os_str().as_encoded_bytes().contains(&b'/');
    if is_path {
        Some(name.to_owned())
    } else {
        find_on_path(name)
    }?
    .canonicalize()
    .ok()
    .filter(|path| is_program(path))
}

/// Describes the model as one that takes only text. Nothing else stops `view_image`, which reads the host's files and
/// shows in no event.
fn catalog(brief: &JudgeRequest) -> String {
    let model = json!({
        "slug": brief.model,
        "display_name": brief.model,
        "description": null,
        "base_instructions": brief.instructions,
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
