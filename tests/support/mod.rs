//! What the integration tests share. They drive the real command against the real engine, and only
//! GitHub, registries and the judge's model have stand-ins.
//!
//! | file | its job |
//! |---|---|
//! | `fixture` | makes a candidate's repository and a pinned plan |
//! | `outcome` | checks a run's report and exit code, and has the assertions on them |
//! | `engine` | calls the engine, and has a proxy that records or disturbs a run's requests |
//! | `faults` | runs through that proxy with faults that a seed chooses |
//! | `runner` | starts the action as GitHub's runner does |
//! | `act` | runs whole workflows under nektos/act |
//! | `github`, `judge` | stand in for GitHub's API and for a model's provider |
//! | `hosting`, `app_key` | stand in for a repository's settings on GitHub, and for an App's key |
//! | `registry` | makes packages, and serves them as a Python index and as a Node registry |
//! | `http` | has the little HTTP that the proxy and the stand-in for GitHub need |
#![allow(dead_code, reason = "each test binary uses its own share")]

pub(crate) mod act;
pub(crate) mod app_key;
pub(crate) mod engine;
pub(crate) mod faults;
pub(crate) mod fixture;
pub(crate) mod github;
pub(crate) mod hosting;
pub(crate) mod http;
pub(crate) mod judge;
pub(crate) mod outcome;
pub(crate) mod registry;
pub(crate) mod runner;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The starts of the names of variables that would change what holdout does.
const SETTING_PREFIXES: [&str; 4] = ["GITHUB_", "INPUT_", "DOCKER_", "HOLDOUT_"];

/// Gives the command under test, without the settings of the machine that runs the tests.
pub(crate) fn holdout() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdout"));
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy().to_ascii_uppercase();
        let is_setting = SETTING_PREFIXES
            .iter()
            .any(|prefix| text.starts_with(prefix));
        if is_setting || text.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.env(
        "XDG_STATE_HOME",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("state"),
    );
    command
}

/// Gives a command that runs `script` in a shell whose `holdout` is the one under test.
pub(crate) fn shell(script: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    let program = Path::new(env!("CARGO_BIN_EXE_holdout"));
    let path = format!(
        "{}:{}",
        program.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    command
        .args(["-ec", script])
        .env("PATH", path)
        .env_remove("GITHUB_ACTIONS")
        .current_dir(folder);
    command
}

/// Gives the pinned reference of an image of this machine's `node`, `python` or `sh`. Flags may
/// follow that word. Each image is made once for all tests.
pub(crate) fn image(interpreter: &str) -> String {
    static IMAGES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut images = IMAGES.lock().unwrap_or_else(PoisonError::into_inner);
    images
        .entry(interpreter.to_owned())
        .or_insert_with(|| {
            succeed(
                holdout()
                    .args(["image", "from-host"])
                    .args(interpreter.split(' ')),
            )
        })
        .clone()
}

/// Leaves out the lines of progress, which a run prints only if it is slow.
pub(crate) fn without_progress(log: &str) -> String {
    let line = regex::Regex::new(r"(?m)^\d+0 s: [a-z' ]+(\(\d+ answers? so far\))?\n").unwrap();
    line.replace_all(log, "").into_owned()
}

/// Runs `command`, asserts that it exits with 0, and gives its stdout, trimmed.
#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?} cannot start: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    stdout.trim().to_owned()
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn random_word() -> String {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).unwrap();
    hex::encode(bytes)
}

/// Gives the absolute path of a file in holdout's own repository.
pub(crate) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Gives the path of a tool that `scripts/test` fetches and names in `variable`.
pub(crate) fn tool(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run the tests with scripts/test"))
}

/// Polls `holds` until it is true, and fails the test after two minutes.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never happened that {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub(crate) fn assert_valid(schema: &Value, value: &Value) {
    if let Err(error) = jsonschema::validate(schema, value) {
        panic!(
            "{value} breaks {}: {error} at {}",
            schema["title"],
            error.instance_path()
        );
    }
}

pub(crate) fn schema(name: &str) -> Value {
    let bytes = std::fs::read(project(&format!("schemas/{name}.json"))).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}
