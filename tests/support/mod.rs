//! What the tests stand on: repositories, the real command, a proxy on the real engine, and stand-ins for GitHub and
//! for a model.
#![allow(dead_code, reason = "each test binary uses its own share")]

pub(crate) mod engine;
pub(crate) mod faults;
pub(crate) mod fixture;
pub(crate) mod github;
pub(crate) mod http;
pub(crate) mod judge;
pub(crate) mod outcome;
pub(crate) mod runner;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

/// The command under test, untouched by the machine that runs the tests.
pub(crate) fn holdout() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdout"));
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy().to_ascii_uppercase();
        if ["GITHUB_", "INPUT_", "DOCKER_", "HOLDOUT_"]
            .iter()
            .any(|start| text.starts_with(start))
            || text.ends_with("_PROXY")
        {
            command.env_remove(name);
        }
    }
    command.env(
        "XDG_STATE_HOME",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("state"),
    );
    command
}

/// The pinned reference of this machine's `node`, `python` or `sh`.
pub(crate) fn image(interpreter: &str) -> String {
    static IMAGES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut images = IMAGES
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    images
        .entry(interpreter.to_owned())
        .or_insert_with(|| succeed(holdout().args(["image", "from-host", interpreter])))
        .clone()
}

/// Gives stdout, trimmed.
#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?} cannot start: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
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

/// A path in this repository.
pub(crate) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The path of a tool that `scripts/test` fetches.
pub(crate) fn tool(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run the tests with scripts/test"))
}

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

pub(crate) fn signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub(crate) fn assert_valid(schema: &serde_json::Value, value: &serde_json::Value) {
    if let Err(error) = jsonschema::validate(schema, value) {
        panic!(
            "{value} breaks {}: {error} at {}",
            schema["title"],
            error.instance_path()
        );
    }
}

pub(crate) fn schema(name: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(project(&format!("schemas/{name}.json"))).unwrap())
        .unwrap()
}
