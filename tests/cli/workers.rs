//! Runs the workers' own tests, which need no engine.

use std::process::Command;

use crate::support::{project, succeed, tool};

#[test]
fn the_python_workers_tests_pass() {
    let mut command = Command::new("python3");
    command
        .args(["-B", "-m", "unittest"])
        .env("PYTHONPATH", tool("HOLDOUT_TEST_PANDAS"));
    let output = command
        .current_dir(project("crates/holdout-sandbox/workers/python/tests"))
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("Ran 0 tests"),
        "{log}"
    );
}

#[test]
fn the_node_workers_tests_pass() {
    let log = succeed(Command::new("node").arg(project(
        "crates/holdout-sandbox/workers/node/tests/values.test.cjs",
    )));
    assert!(log.contains("each vector has its form"), "{log}");
}
